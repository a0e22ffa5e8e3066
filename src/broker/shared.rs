//! What all handles on one broker share.
//!
//! Locks are taken in this order: the host, a store's turn, one queue, then a clock, a channel or a
//! store's journal. Only the express publish holds several queues, and says why that is safe. Waking,
//! dropping a body and calling an observer wait until none is held; see [`Work`].

use std::collections::BTreeMap;
use std::ops::DerefMut;
use std::panic::{RefUnwindSafe, UnwindSafe};

use super::cell::QueueCell;
use super::clock::Clock;
use super::host::Host;
use super::stats::{Discard, DiscardCounters};
use super::sync::{Arc, AtomicU64, Mutex, Ordering, RwLock};
use super::work::Work;
use crate::queue::Ticket;

pub(super) type SizeFunction<T> = Box<dyn Fn(&T) -> usize + Send + Sync>;
pub(super) type Observer<T> = Box<dyn Fn(&Discard<'_, T>) + Send + Sync>;

pub(super) struct Shared<T> {
    pub(super) host: RwLock<Host<T>>,
    /// How often the host has been locked for writing, which [`write`](Self::write) alone may do.
    pub(super) era: AtomicU64,
    pub(super) clock: Arc<Clock>,
    pub(super) size_of: Option<SizeFunction<T>>,
    pub(super) on_discard: Option<Observer<T>>,
    pub(super) discards: DiscardCounters,
    /// The queue that each blocked publish waits for, so that a change of topology can wake it.
    pub(super) blocked: Mutex<BTreeMap<Ticket, Arc<QueueCell<T>>>>,
    pub(super) issued_ids: AtomicU64,
    #[cfg(feature = "durable")]
    pub(super) durable: Option<super::durable::Durable<T>>,
}

impl<T> Shared<T> {
    /// A number above zero and above all earlier ones.
    pub(super) fn next_id(&self) -> u64 {
        self.issued_ids.fetch_add(1, Ordering::Relaxed) + 1
    }

    #[inline(always)]
    pub(super) fn era(&self) -> u64 {
        self.era.load(Ordering::SeqCst)
    }

    /// Locks the host for writing, and closes the publishers' shortcuts past that lock.
    pub(super) fn write(&self) -> impl DerefMut<Target = Host<T>> {
        let host = self.host.write();
        self.era.fetch_add(1, Ordering::SeqCst);
        host
    }

    /// Runs an operation, then all that follows from it. The caller holds no lock.
    #[inline(always)]
    pub(super) fn perform<R>(&self, operation: impl FnOnce(&mut Work<T>) -> R) -> R {
        let mut work = Work::new();
        let outcome = operation(&mut work);
        work.finish(self);
        outcome
    }

    /// Changes the host. Blocked publishes then route again.
    pub(super) fn change<R>(
        &self,
        work: &mut Work<T>,
        change: impl FnOnce(&mut Host<T>, &mut Work<T>) -> R,
    ) -> R {
        let mut host = self.write();
        let outcome = change(&mut host, work);
        #[cfg(feature = "durable")]
        self.durable.iter().for_each(|durable| durable.note_edits(&mut host));
        let mut awaited = Vec::from_iter(self.blocked.lock().values().cloned());
        let mut seen = std::collections::HashSet::new();
        awaited.retain(|cell| seen.insert(cell.id));
        for cell in awaited {
            cell.apply(work, |state, _, effects| state.wake_all_publishers(effects));
        }
        outcome
    }

    pub(super) fn close(&self) {
        self.clock.stop();
        self.perform(|work| self.write().close(work));
        #[cfg(feature = "durable")]
        self.durable.iter().for_each(|durable| durable.journal.close());
    }
}

impl<T> Drop for Shared<T> {
    fn drop(&mut self) {
        self.close();
    }
}

// User code runs only when the broker's own state is whole, so a caught panic finds it whole.
impl<T> UnwindSafe for Shared<T> {}
impl<T> RefUnwindSafe for Shared<T> {}
impl<T> RefUnwindSafe for QueueCell<T> {}
impl RefUnwindSafe for Clock {}
