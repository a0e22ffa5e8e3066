use std::fmt;

use super::Broker;
use super::clock::{Clock, ManualClock};
use super::host::{Host, check_measurable};
use super::scope::BROKER;
use super::shared::{Observer, Shared, SizeFunction};
use super::stats::{Discard, DiscardCounters};
use super::sync::{AtomicU64, Mutex, RwLock};
use super::work::Work;
use crate::error::Result;
use crate::topology::Topology;

/// Sets up a [`Broker`].
///
/// ```
/// use leveret::Broker;
///
/// let broker = Broker::<String>::builder()
///     .body_size(String::len)
///     .on_discard(|lost| eprintln!("{}: {:?}", lost.reason(), lost.message().body()))
///     .build()?;
/// # Ok::<(), leveret::Error>(())
/// ```
#[must_use = "a builder does nothing until `build` is called"]
pub struct BrokerBuilder<T> {
    pub(super) topology: Topology,
    clock: Option<ManualClock>,
    size_of: Option<SizeFunction<T>>,
    on_discard: Option<Observer<T>>,
}

impl<T: Send + Sync + 'static> BrokerBuilder<T> {
    pub(super) fn new() -> Self {
        Self { topology: Topology::new(), clock: None, size_of: None, on_discard: None }
    }

    /// Starts with these declarations. The topology's handles stay valid.
    pub fn topology(mut self, topology: Topology) -> Self {
        self.topology = topology;
        self
    }

    /// Uses this clock in place of the system's.
    pub fn clock(mut self, clock: &ManualClock) -> Self {
        self.clock = Some(clock.clone());
        self
    }

    /// Measures bodies for byte limits, once for each publish.
    pub fn body_size(mut self, size_of: impl Fn(&T) -> usize + Send + Sync + 'static) -> Self {
        self.size_of = Some(Box::new(size_of));
        self
    }

    /// Calls `observer` for every discarded message.
    ///
    /// It runs on the thread whose call caused the discard, or on the timer thread, with no lock
    /// held. It may call the broker, but should not block; if it owns a handle on the broker, only
    /// [`close`](Broker::close) will end that. A panic in it, or in the `Drop` of a body that a
    /// queue discards, goes to the panic hook and does not disturb the call.
    pub fn on_discard(
        mut self,
        observer: impl Fn(&Discard<'_, T>) + Send + Sync + 'static,
    ) -> Self {
        self.on_discard = Some(Box::new(observer));
        self
    }

    /// Makes the broker.
    ///
    /// # Errors
    /// [`PreconditionFailed`](crate::ErrorKind::PreconditionFailed) if a queue has a byte limit and
    /// there is no [size function](Self::body_size).
    pub fn build(self) -> Result<Broker<T>> {
        let broker = Broker::around(self.into_shared());
        broker.change(|host, work| broker.open_queues(host, work))?;
        Ok(broker)
    }

    pub(super) fn into_shared(self) -> Shared<T> {
        Shared {
            host: RwLock::new(Host::new(self.topology)),
            era: AtomicU64::new(0),
            clock: self.clock.map_or_else(Clock::system, |manual| manual.0),
            size_of: self.size_of,
            on_discard: self.on_discard,
            discards: DiscardCounters::default(),
            blocked: Mutex::default(),
            issued_ids: AtomicU64::new(0),
            #[cfg(feature = "durable")]
            durable: None,
        }
    }
}

impl<T: Send + Sync + 'static> Broker<T> {
    /// Makes the queues of the first topology live.
    pub(super) fn open_queues(&self, host: &mut Host<T>, work: &mut Work<T>) -> Result<()> {
        #[cfg(feature = "policies")]
        host.topology.policies().try_for_each(|policy| self.check_enforceable(policy))?;
        Vec::from_iter(host.topology.queues().map(|(id, _)| id)).into_iter().try_for_each(|id| {
            let limit = host.topology.queue_settings(id)?.max_length_bytes();
            check_measurable(&self.shared, host.topology.queue(id)?.name(), limit)?;
            host.open_queue(&self.shared, id, BROKER, work)
        })
    }
}

impl<T> fmt::Debug for BrokerBuilder<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BrokerBuilder").field("clock", &self.clock).finish_non_exhaustive()
    }
}
