//! Watching live traffic without taking part in it.

use super::Broker;
use super::cell::QueueCell;
use super::consume::{Consumer, ConsumerOptions};
use super::host::Host;
use super::publish::Parcel;
use super::scope::BROKER;
use super::sync::Arc;
use super::work::Work;
use crate::error::Result;
use crate::limits::check_length;
use crate::matcher::TopicMatcher;
use crate::message::Message;
use crate::queue::{Admission, Arrival};
use crate::topology::Queue;

/// A queue outside the topology, which routing therefore cannot see.
pub(super) struct Tap<T> {
    exchange: Box<str>,
    pattern: TopicMatcher<()>,
    pub(super) cell: Arc<QueueCell<T>>,
}

const BACKLOG: u64 = 10_000;

impl<T: Send + Sync + 'static> Broker<T> {
    /// Watches what is published to `exchange`, dead letters and unroutable messages included, with
    /// a key that matches the topic `pattern`, whatever the exchange's type.
    ///
    /// Unlike a [subscription](crate::Client::subscribe), a tap changes no route, alternate,
    /// `mandatory` outcome or count, and never holds a publisher up. It keeps the newest 10,000
    /// messages; its [`stats`](Consumer::stats) count those that it has missed.
    ///
    /// ```
    /// use leveret::{Broker, Message};
    ///
    /// let broker = Broker::new();
    /// let mut tap = broker.tap("amq.direct", "#")?;
    /// assert_eq!(broker.publish("amq.direct", Message::new("stray", ()))?.queue_count(), 0);
    /// assert_eq!(tap.recv()?.key(), "stray");
    /// # Ok::<(), leveret::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`NotFound`](crate::ErrorKind::NotFound) if the exchange is undeclared.
    pub fn tap(&self, exchange: &str, pattern: &str) -> Result<Consumer<T>> {
        check_length("pattern", pattern)?;
        let queue = Queue::new("amq.tap").auto_delete().max_length(BACKLOG);
        let cell = QueueCell::new(&self.shared, None, &queue, queue.settings()?, BROKER);
        self.change(|host, work| {
            host.topology.require_exchange(exchange)?;
            let consumer = Consumer::start(self, &cell, ConsumerOptions::new().auto_ack(), work)?;
            let pattern = TopicMatcher::from_iter([(pattern, ())]);
            host.taps.push(Tap { exchange: exchange.into(), pattern, cell });
            Ok(consumer)
        })
    }
}

impl<T> Work<T> {
    #[inline]
    pub(super) fn feed_taps(&mut self, host: &Host<T>, message: &Message<T>) {
        for tap in &host.taps {
            tap.feed(message, self);
        }
    }
}

impl<T> Tap<T> {
    #[inline(never)]
    fn feed(&self, message: &Message<T>, work: &mut Work<T>) {
        if *self.exchange == *message.exchange() && self.pattern.matches(message.key()).count() > 0
        {
            let parcel = Parcel::untracked(message.clone());
            let arrival = Arrival { size: 0, priority: 0, expiration: None };
            self.cell.apply(work, |state, now, effects| {
                state.enqueue(parcel, arrival, Admission::Forced, now, effects)
            });
        }
    }
}
