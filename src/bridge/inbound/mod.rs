//! From a remote queue to a local one.

mod receiver;

pub(super) use receiver::Receiver;

use super::Outbound;
use crate::{
    Binding, Broker, Destination, Error, ErrorKind, Exchange, Publisher, Queue, Result, Topology,
};

/// A link on which a remote queue feeds a local one.
///
/// A message stays unacked on RabbitMQ until a local consumer settles it: an ack becomes a remote ack,
/// and a rejection a remote rejection. So processes can share a queue, and one that crashes loses
/// nothing. A message that does not decode is rejected.
///
/// The local queue is declared, transient, if it is missing. Limits, retries and dead letters are the
/// remote queue's job, so it may have no length limit or dead-letter exchange, and not delete itself.
///
/// ```
/// use leveret::bridge::{Bridge, Inbound};
///
/// // The remote queue "billing" feeds the local queue "invoices", ten messages at a time.
/// let link = Inbound::new("billing").to("invoices").prefetch(10);
/// let builder = Bridge::builder("amqp://guest:guest@localhost").inbound(link);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use = "a link does nothing until it is given to a bridge"]
pub struct Inbound {
    remote: String,
    local: String,
    prefetch: u16,
}

impl Inbound {
    /// A link from this remote queue to the local queue of the same name.
    pub fn new(queue: impl Into<String>) -> Self {
        let remote = queue.into();
        Self { local: remote.clone(), remote, prefetch: 256 }
    }

    /// Feeds a local queue of another name.
    pub fn to(mut self, queue: impl Into<String>) -> Self {
        self.local = queue.into();
        self
    }

    /// Holds at most this many unsettled messages; 256 by default, and at least 1. A lower number
    /// shares slow work between processes more evenly.
    pub fn prefetch(mut self, count: u16) -> Self {
        self.prefetch = count.max(1);
        self
    }

    fn declare_local_queue<T: Send + Sync + 'static>(
        &self,
        broker: &Broker<T>,
        outboxes: &[String],
    ) -> Result<()> {
        if outboxes.contains(&self.local) {
            return Err(self.unfit("is an outbox, so messages would loop"));
        }
        if broker.check_queue(&self.local).is_err_and(|it| it.kind() == ErrorKind::NotFound) {
            broker.declare_queue(Queue::new(&self.local).transient())?;
        }
        Ok(())
    }

    /// The way into the local queue. It is an exchange that leads nowhere else, so that a message keeps
    /// its key, and never meets an outbound link.
    fn entrance<T: Send + Sync + 'static>(&self, broker: &Broker<T>) -> Result<Publisher<T>> {
        let topology = broker.topology();
        let settings = topology.queue_settings(&self.local)?;
        if settings.dead_letter_exchange().is_some() {
            return Err(
                self.unfit("has a dead-letter exchange, so a rejected message would go two ways")
            );
        }
        if settings.has_length_limit() {
            return Err(self.unfit("has a length limit; the link's prefetch bounds it"));
        }
        if settings.expires().is_some() || topology.queue(&self.local)?.is_auto_delete() {
            return Err(self.unfit("may delete itself, and its messages with it"));
        }
        let name = format!("bridge.in.{}", self.local);
        broker.declare_exchange(Exchange::fanout(&name).transient())?;
        broker.bind(Binding::new(&name, &self.local))?;
        broker.publisher(&name)
    }

    /// Refuses a binding that is in force on both sides, as it is when a program has gained a bridge
    /// and kept its declarations.
    pub(super) fn check_not_bound_twice(
        &self,
        local: &Topology,
        remote: &Topology,
        outbound: &[Outbound],
    ) -> Result<()> {
        let bindings = |side: &Topology, queue: &String| {
            Vec::from_iter(
                side.bindings_to(&Destination::Queue(queue.clone())).into_iter().flatten(),
            )
        };
        let (here, there) = (bindings(local, &self.local), bindings(remote, &self.remote));
        let is_repeated = |here: &&Binding| {
            there.iter().any(|there| outbound.iter().any(|link| link.carries(here, there)))
        };
        here.iter().find(is_repeated).map_or(Ok(()), |binding| {
            Err(self
                .unfit(&format!("would get each message twice: {binding} is also on the cluster")))
        })
    }

    fn unfit(&self, why: &str) -> Error {
        Error::precondition_failed(format!("queue {:?} {why}", self.local))
    }
}
