//! Assertions about one message.

use std::collections::BTreeSet;
use std::fmt;
use std::panic::Location;

use crate::message::Headers;
use crate::topology::{Explanation, Topology};

/// One message, to assert where it goes.
///
/// An assertion returns a [`Failure`] that prints the message's [`Explanation`]. Pass it up with `?`,
/// from a test or from the body of a `proptest!`, or `unwrap` it.
///
/// ```
/// use leveret::testing::Probe;
/// use leveret::{Binding, Queue, Topology};
///
/// let mut topology = Topology::new();
/// topology.declare_queue(Queue::new("billing"))?;
/// topology.bind(Binding::new("amq.topic", "billing").key("order.paid"))?;
///
/// Probe::new(&topology, "amq.topic", "order.paid").reaches_exactly(["billing"])?;
///
/// let failure = Probe::new(&topology, "amq.topic", "order.payed").reaches("billing").unwrap_err();
/// assert!(failure.to_string().contains(r#"word 2 is "payed", not "paid""#));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "a probe checks nothing until it is asked a question"]
pub struct Probe<'a> {
    topology: &'a Topology,
    exchange: String,
    key: String,
    headers: Headers,
}

/// An assertion of a [`Probe`] that did not hold: what was expected, where in the test, and what
/// happened instead. `Debug` prints the same as `Display`, because test harnesses use it.
#[derive(Clone)]
pub struct Failure {
    expectation: String,
    location: &'static Location<'static>,
    outcome: String,
}

impl<'a> Probe<'a> {
    /// A message without headers that is published to `exchange` with `key`.
    pub fn new(
        topology: &'a Topology,
        exchange: impl Into<String>,
        key: impl Into<String>,
    ) -> Self {
        Self { topology, exchange: exchange.into(), key: key.into(), headers: Headers::new() }
    }

    /// Gives the message exactly these headers, which may include `CC` and `BCC`.
    pub fn with_headers(mut self, headers: Headers) -> Self {
        self.headers = headers;
        self
    }

    /// Asserts that the message reaches `queue`, and perhaps others.
    ///
    /// # Errors
    /// If it does not, if a queue that is named does not exist, or if
    /// [`explain`](Topology::explain_with_headers) refuses the message. Also if the answer depends
    /// on an exchange of a plugin's type.
    #[track_caller]
    pub fn reaches(&self, queue: &str) -> Result<(), Failure> {
        self.check(format!("reach queue {queue:?}"), [queue], |path| ends_in(path, queue))
    }

    /// Asserts that the message does not reach `queue`.
    ///
    /// # Errors
    /// If it does, and otherwise as [`reaches`](Self::reaches).
    #[track_caller]
    pub fn misses(&self, queue: &str) -> Result<(), Failure> {
        self.check(format!("miss queue {queue:?}"), [queue], |path| {
            path.is_complete() && !ends_in(path, queue)
        })
    }

    /// Asserts that the message reaches these queues, given in any order, and no other.
    ///
    /// # Errors
    /// As [`reaches`](Self::reaches).
    #[track_caller]
    pub fn reaches_exactly(
        &self,
        queues: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<(), Failure> {
        let queues = BTreeSet::from_iter(queues.into_iter().map(|it| it.as_ref().to_owned()));
        self.check(format!("reach exactly {queues:?}"), &queues, |path| {
            path.is_complete() && path.queues().iter().eq(&queues)
        })
    }

    /// Asserts that the message reaches at least one queue.
    ///
    /// # Errors
    /// As [`reaches`](Self::reaches).
    #[track_caller]
    pub fn reaches_some_queue(&self) -> Result<(), Failure> {
        self.check("reach a queue".into(), None::<&str>, |path| !path.queues().is_empty())
    }

    /// Asserts that the message is unroutable.
    ///
    /// # Errors
    /// If it reaches a queue, and otherwise as [`reaches`](Self::reaches).
    #[track_caller]
    pub fn reaches_no_queue(&self) -> Result<(), Failure> {
        self.check("reach no queue".into(), None::<&str>, |path| {
            path.is_complete() && path.queues().is_empty()
        })
    }

    /// The `named` queues must exist, or a typo would make `misses` pass for ever.
    #[track_caller]
    fn check(
        &self,
        expectation: String,
        named: impl IntoIterator<Item = impl AsRef<str>>,
        holds: impl FnOnce(&Explanation) -> bool,
    ) -> Result<(), Failure> {
        let Self { topology, exchange, key, headers } = self;
        let path = named
            .into_iter()
            .try_for_each(|queue| topology.queue_id(queue.as_ref()).map(drop))
            .and_then(|()| topology.explain_with_headers(exchange, key, headers));
        let outcome = match path {
            Ok(path) if holds(&path) => return Ok(()),
            Ok(path) => path.to_string(),
            Err(error) => error.to_string(),
        };
        Err(Failure { expectation, location: Location::caller(), outcome })
    }
}

fn ends_in(path: &Explanation, queue: &str) -> bool {
    path.queues().iter().any(|name| name == queue)
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { expectation, location, outcome } = self;
        write!(f, "{location}: expected the message to {expectation}, but:\n{outcome}")
    }
}

impl fmt::Debug for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Failure {}
