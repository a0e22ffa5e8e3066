//! The ways to say which queue is meant.

use std::num::NonZeroU32;

pub(super) use self::sealed::Which;

/// A handle on a declared queue.
///
/// It means something only in the topology that issued it, and in clones made afterwards. Once its
/// queue is deleted it is stale for good: it never stands for a newer queue, even of the same name.
///
/// ```
/// use leveret::{Queue, Topology};
///
/// let mut topology = Topology::new();
/// let old = topology.declare_queue(Queue::new("jobs"))?;
/// topology.delete_queue("jobs")?;
/// let new = topology.declare_queue(Queue::new("jobs"))?;
/// assert_eq!(old.index(), new.index());
/// assert!(topology.queue(old).is_err());
/// # Ok::<(), leveret::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct QueueId {
    pub(super) index: u32,
    pub(super) generation: NonZeroU32,
}

impl QueueId {
    /// A small number that no other live queue of the topology has, for a side table of your own.
    /// Indexes start at 0, and that of a deleted queue is reused.
    #[inline]
    pub fn index(self) -> usize {
        self.index as usize
    }

    #[inline]
    pub(super) fn slot(self) -> u32 {
        self.index
    }
}

/// A queue's name or its [`QueueId`], for the calls of a [`Topology`](super::Topology) that take
/// either. The trait is sealed.
///
/// ```
/// use leveret::{Queue, Topology};
///
/// let mut topology = Topology::new();
/// let jobs = topology.declare_queue(Queue::new("jobs"))?;
/// assert_eq!(topology.queue("jobs")?, topology.queue(jobs)?);
/// # Ok::<(), leveret::Error>(())
/// ```
pub trait QueueRef: sealed::Resolve {}

impl QueueRef for QueueId {}
impl QueueRef for &QueueId {}
impl<N: AsRef<str>> QueueRef for N {}

mod sealed {
    use super::QueueId;

    pub trait Resolve {
        fn which(&self) -> Which<'_>;
    }

    #[derive(Debug)]
    pub enum Which<'a> {
        Handle(QueueId),
        Name(&'a str),
    }

    impl Resolve for QueueId {
        #[inline]
        fn which(&self) -> Which<'_> {
            Which::Handle(*self)
        }
    }

    impl Resolve for &QueueId {
        fn which(&self) -> Which<'_> {
            Which::Handle(**self)
        }
    }

    impl<N: AsRef<str>> Resolve for N {
        fn which(&self) -> Which<'_> {
            Which::Name(self.as_ref())
        }
    }
}
