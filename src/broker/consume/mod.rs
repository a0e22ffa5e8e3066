//! Taking messages out: consumers, deliveries and their settlement.

mod batch;
mod consumer;
mod delivery;
mod link;
mod options;
mod plain;

pub use batch::Batch;
pub use consumer::Consumer;
pub use delivery::Delivery;
pub use options::ConsumerOptions;

use self::link::{Link, Received};
use super::Client;
use super::client::authorize;
use super::sync::Arc;
#[cfg(doc)]
use crate::ErrorKind;
use crate::error::Result;
use crate::topology::{Binding, Queue};

impl<T: Send + Sync + 'static> Client<T> {
    /// Starts a consumer that takes a message when it asks for one, and acks by hand. Several on one
    /// queue share its messages.
    ///
    /// # Errors
    /// [`ErrorKind::NotFound`] if the queue is undeclared; [`ErrorKind::AccessRefused`] if it has an
    /// exclusive consumer.
    pub fn consume(&self, queue: &str) -> Result<Consumer<T>> {
        self.consume_with(queue, ConsumerOptions::new())
    }

    /// Starts a consumer with options.
    ///
    /// # Errors
    /// As [`consume`](Self::consume); [`ErrorKind::AccessRefused`] if it cannot be exclusive.
    pub fn consume_with(&self, queue: &str, options: ConsumerOptions) -> Result<Consumer<T>> {
        self.operate(|host, work| {
            authorize!(self, host, Consume(queue));
            Consumer::start(self, self.reach(host, queue)?, options, work)
        })
    }

    /// Receives a copy of every message that `exchange` routes by `key`, from now until the consumer
    /// is dropped. There is nothing to ack.
    ///
    /// The messages wait in a private queue without a limit. For a limit, declare a queue yourself;
    /// for more keys, bind the consumer's [`queue`](Consumer::queue) again.
    ///
    /// ```
    /// use leveret::{Broker, Message};
    ///
    /// let broker = Broker::new();
    /// let mut watch = broker.subscribe("amq.topic", "order.#")?;
    /// broker.publish("amq.topic", Message::new("order.paid", 17))?;
    /// assert_eq!(*watch.recv()?.body(), 17);
    ///
    /// drop(watch);
    /// assert!(broker.route("amq.topic", "order.paid")?.is_empty());
    /// # Ok::<(), leveret::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`bind`](Self::bind).
    pub fn subscribe(&self, exchange: &str, key: &str) -> Result<Consumer<T>> {
        self.change(|host, work| {
            let private = Queue::new("").transient().exclusive().auto_delete();
            let binding = Binding::new(exchange, host.topology.name_for(&private)).key(key);
            authorize!(self, host, Bind(&binding));
            authorize!(self, host, Consume(binding.destination().name()));
            let id = self.declare_in(host, private, work)?;
            let cell = Arc::clone(host.cell(id));
            (host.topology.bind(binding))
                .and_then(|_| Consumer::start(self, &cell, ConsumerOptions::new().auto_ack(), work))
                .inspect_err(|_| host.delete(&cell, work))
        })
    }

    /// Takes a queue's next message, if it has one, to be settled by hand.
    ///
    /// # Errors
    /// [`ErrorKind::NotFound`] if the queue is undeclared.
    pub fn get(&self, queue: &str) -> Result<Option<Delivery<T>>> {
        self.pull(queue, false)
    }

    /// Takes a queue's next message, if it has one, and acks it.
    ///
    /// # Errors
    /// [`ErrorKind::NotFound`] if the queue is undeclared.
    pub fn get_and_ack(&self, queue: &str) -> Result<Option<Delivery<T>>> {
        self.pull(queue, true)
    }

    fn pull(&self, queue: &str, auto_ack: bool) -> Result<Option<Delivery<T>>> {
        let received = self.operate(|host, work| {
            authorize!(self, host, Consume(queue));
            let link = Link::new(self, self.reach(host, queue)?);
            link.cell.apply(work, |state, now, effects| {
                self.check_channel_open()?;
                let handout = state.get(self.channel_id(), auto_ack, now, effects);
                Ok(handout.map(|handout| link.accept(handout, state)))
            })
        })?;
        Ok(received.map(Received::open))
    }
}
