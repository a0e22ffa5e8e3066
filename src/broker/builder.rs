use std::fmt;

use super::clock::{Clock, ManualClock};
use super::host::{Host, check_measurable};
use super::scope::BROKER;
use super::shared::{Observer, Shared, SizeFunction};
use super::stats::{Discard, DiscardCounters};
use super::sync::{Arc, AtomicU64, Mutex, RwLock};
use super::{Broker, Client};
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
    topology: Topology,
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
        let queues = Vec::from_iter(self.topology.queues().map(|(id, _)| id));
        let broker = self.build_without_queues();
        broker.change(|host, work| {
            #[cfg(feature = "policies")]
            host.topology.policies().try_for_each(|policy| broker.check_enforceable(policy))?;
            queues.into_iter().try_for_each(|id| {
                let limit = host.topology.queue_settings(id)?.max_length_bytes();
                check_measurable(&broker.shared, host.topology.queue(id)?.name(), limit)?;
                host.open_queue(&broker.shared, id, BROKER, work)
            })
        })?;
        Ok(broker)
    }

    pub(super) fn build_without_queues(self) -> Broker<T> {
        let shared = Arc::new(Shared {
            host: RwLock::new(Host::new(self.topology)),
            clock: self.clock.map_or_else(Clock::system, |manual| manual.0),
            size_of: self.size_of,
            on_discard: self.on_discard,
            discards: DiscardCounters::default(),
            blocked: Mutex::default(),
            issued_ids: AtomicU64::new(0),
        });
        Broker(Client { shared, scope: None })
    }
}

impl<T> fmt::Debug for BrokerBuilder<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BrokerBuilder").field("clock", &self.clock).finish_non_exhaustive()
    }
}
