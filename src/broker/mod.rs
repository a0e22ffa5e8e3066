//! The thread-safe facade. It locks, calls the pure layers, and carries out their effects.

mod builder;
mod cell;
mod client;
mod clock;
mod consume;
mod declare;
mod departure;
mod drain;
#[cfg(feature = "durable")]
mod durable;
mod host;
#[cfg(feature = "policies")]
mod policies;
mod preview;
mod publish;
mod router;
mod scope;
mod shared;
mod stats;
mod sync;
mod tap;
mod waiting;
mod work;

use std::fmt;
use std::ops::Deref;

pub use builder::BrokerBuilder;
pub use client::Client;
pub use clock::ManualClock;
pub use consume::{Batch, Consumer, ConsumerOptions, Delivery};
pub use declare::DeleteIf;
pub use drain::DrainReport;
#[cfg(feature = "durable")]
pub use durable::{Confirm, Recovery, Undecodable};
pub use publish::{Publication, PublishError, Published, Publisher, Receipt, Settlement};
pub use scope::{Channel, Connection};
pub use stats::{Discard, ExchangeStats, QueueStats};

use crate::dispatch::DiscardCounts;
use crate::error::Result;
use crate::message::Message;
use crate::topology::Topology;

/// An in-process event bus for bodies of type `T`: one virtual host, shared between threads and
/// tasks. Clones are handles on one broker.
///
/// Declaring, publishing and consuming are the methods of [`Client`], which a broker dereferences
/// to. The broker lives until [`close`](Self::close), or until its last handle, publisher, consumer
/// and delivery have been dropped.
///
/// ```
/// use leveret::{Binding, Broker, Message, Queue};
///
/// let broker = Broker::new();
/// broker.declare_queue(Queue::new("billing"))?;
/// broker.bind(Binding::new("amq.topic", "billing").key("order.paid"))?;
/// let mut watch = broker.subscribe("amq.topic", "order.#")?;
/// let mut worker = broker.consume("billing")?;
///
/// assert_eq!(broker.publish("amq.topic", Message::new("order.paid", 42))?.queue_count(), 2);
///
/// assert_eq!(watch.recv()?.key(), "order.paid");
/// let delivery = worker.recv()?;
/// assert_eq!(*delivery.body(), 42);
/// delivery.ack()?;
/// # Ok::<(), leveret::Error>(())
/// ```
pub struct Broker<T>(Client<T>);

impl<T: Send + Sync + 'static> Broker<T> {
    /// A broker with only the built-in exchanges.
    pub fn new() -> Self {
        Broker::around(Self::builder().into_shared())
    }

    /// A broker with these declarations and empty queues. The topology's handles stay valid.
    ///
    /// # Errors
    /// [`PreconditionFailed`](crate::ErrorKind::PreconditionFailed) if a queue has a byte limit,
    /// which needs a [size function](BrokerBuilder::body_size).
    pub fn with_topology(topology: Topology) -> Result<Self> {
        Self::builder().topology(topology).build()
    }

    /// A builder, for a broker with a manual clock, a size function or a discard observer.
    pub fn builder() -> BrokerBuilder<T> {
        BrokerBuilder::new()
    }

    /// A copy of the current declarations.
    pub fn topology(&self) -> Topology {
        self.shared.host.read().topology.clone()
    }

    /// A queue's counts. Looking changes nothing, and works after [`close`](Self::close).
    ///
    /// # Errors
    /// [`NotFound`](crate::ErrorKind::NotFound) if the queue is undeclared.
    pub fn queue_stats(&self, queue: &str) -> Result<QueueStats> {
        Ok(self.shared.host.read().require(queue)?.stats())
    }

    /// An exchange's counts.
    ///
    /// # Errors
    /// [`NotFound`](crate::ErrorKind::NotFound) if the exchange is undeclared.
    pub fn exchange_stats(&self, exchange: &str) -> Result<ExchangeStats> {
        self.shared.host.read().exchange_stats(exchange)
    }

    /// Every discard since the broker started, those of deleted queues included.
    pub fn discards(&self) -> DiscardCounts {
        self.shared.discards.read()
    }

    /// The first `limit` ready messages of a queue, in the order that they would be delivered. They
    /// stay where they are.
    ///
    /// # Errors
    /// [`NotFound`](crate::ErrorKind::NotFound) if the queue is undeclared.
    pub fn browse(&self, queue: &str, limit: usize) -> Result<Vec<Message<T>>> {
        let host = self.shared.host.read();
        let copy = |state: &cell::State<T>| {
            state.browse().take(limit).map(|parcel| parcel.message.clone()).collect()
        };
        Ok(host.require(queue)?.read(copy))
    }

    /// Ends the broker for all handles. Every waiting call wakes, and it and all later ones fail
    /// with [`Closed`](crate::ErrorKind::Closed). Messages that are left are discarded, counted and
    /// shown to the [observer](BrokerBuilder::on_discard); [`drain`](Self::drain) first.
    ///
    /// Those that a store holds stay there. This returns once the store has been written and closed.
    pub fn close(&self) {
        self.shared.close();
    }

    /// Whether [`close`](Self::close) has been called.
    pub fn is_closed(&self) -> bool {
        self.shared.host.read().closed
    }
}

impl<T> Broker<T> {
    fn around(shared: shared::Shared<T>) -> Self {
        Self(Client { shared: sync::Arc::new(shared), scope: None })
    }
}

impl<T> Deref for Broker<T> {
    type Target = Client<T>;

    #[inline]
    fn deref(&self) -> &Client<T> {
        &self.0
    }
}

impl<T: Send + Sync + 'static> Default for Broker<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Clone for Broker<T> {
    fn clone(&self) -> Self {
        Self(self.0.duplicate())
    }
}

impl<T> fmt::Debug for Broker<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Broker").finish_non_exhaustive()
    }
}
