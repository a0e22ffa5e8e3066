use std::collections::HashMap;
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::error::Result;
use crate::message::{HeaderSource, Headers};
use crate::topology::{Binding, Topology, Visit};

/// Which bindings of a topology a set of test messages has exercised.
///
/// A binding is exercised once a message visits its source and matches it, even if another binding
/// takes the message to the same place. Alternates and the default exchange's implicit bindings are
/// not counted; the bindings of an exchange of a plugin's type are never exercised. Recording takes
/// `&self`, so that it works in the body of a `proptest!` and across threads.
///
/// ```
/// use leveret::testing::Coverage;
/// use leveret::{Binding, Queue, Topology};
///
/// let typo = Binding::new("amq.topic", "audit").key("ordr.*");
/// let mut topology = Topology::new();
/// topology.declare_queue(Queue::new("audit"))?;
/// topology.bind(typo.clone())?;
///
/// let coverage = Coverage::new(&topology);
/// coverage.record("amq.topic", "order.paid")?;
/// assert!(coverage.unexercised().eq([typo]));
/// # Ok::<(), leveret::Error>(())
/// ```
#[must_use]
pub struct Coverage<'a> {
    topology: &'a Topology,
    exercised: HashMap<Binding, AtomicBool>,
}

impl<'a> Coverage<'a> {
    /// Starts with no binding exercised.
    pub fn new(topology: &'a Topology) -> Self {
        let exercised = topology.bindings().map(|it| (it, AtomicBool::new(false))).collect();
        Self { topology, exercised }
    }

    /// Records a message without headers.
    ///
    /// # Errors
    /// As [`Topology::explain`].
    pub fn record(&self, exchange: &str, key: &str) -> Result<()> {
        self.record_with_headers(exchange, key, Headers::empty())
    }

    /// Records a message with headers.
    ///
    /// # Errors
    /// As [`Topology::explain_with_headers`].
    pub fn record_with_headers(
        &self,
        exchange: &str,
        key: &str,
        headers: &(impl HeaderSource + ?Sized),
    ) -> Result<()> {
        let explanation = self.topology.explain_with_headers(exchange, key, headers)?;
        let matched = explanation.visits().iter().flat_map(Visit::matched);
        for flag in matched.filter_map(|binding| self.exercised.get(binding)) {
            flag.store(true, Relaxed);
        }
        Ok(())
    }

    /// The bindings that no recorded message matched, in the order of [`Topology::bindings`].
    pub fn unexercised(&self) -> impl Iterator<Item = Binding> {
        self.topology.bindings().filter(|binding| !self.exercised[binding].load(Relaxed))
    }

    /// Asserts that every binding was exercised.
    ///
    /// # Panics
    /// If any was not, with all of those.
    #[track_caller]
    pub fn assert_complete(&self) {
        assert!(self.unexercised().next().is_none(), "{self}");
    }
}

/// A count, then one line for each binding that was not exercised.
impl fmt::Display for Coverage<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (missed, all) = (Vec::from_iter(self.unexercised()), self.exercised.len());
        write!(f, "bindings exercised: {} of {all}", all - missed.len())?;
        missed.iter().try_for_each(|binding| write!(f, "\n  no message matched {binding}"))
    }
}

impl fmt::Debug for Coverage<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Coverage")
            .field("unexercised", &Vec::from_iter(self.unexercised()))
            .finish_non_exhaustive()
    }
}
