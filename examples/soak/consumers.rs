//! Consumers of every style, which misbehave on schedule.

use std::panic::{self, AssertUnwindSafe};
use std::time::Duration;

use futures_lite::future::block_on;
use leveret::{Broker, Consumer, ConsumerOptions, Delivery, Result};

use crate::ledger::{Id, Ledger};
use crate::routing::{self, Place};
use crate::{PUBLISHERS, fail};

pub(crate) const CONSUMERS: [(Place, Style); 8] = [
    (Place::Jobs, Style::Blocking),
    (Place::Jobs, Style::Prefetch),
    (Place::Jobs, Style::Async),
    (Place::Logs, Style::Batch),
    (Place::Logs, Style::AutoAck),
    (Place::Alerts, Style::Timed),
    (Place::Alerts, Style::Batch),
    (Place::Guest, Style::Prefetch),
];

/// How many times a consumer receives before it leaves, and another takes its place.
const SHIFT: usize = 2_000;

// These are primes, so that mishaps fall on every publisher and key.
const PANIC_ONCE_EVERY: u64 = 1_009;
const REQUEUE_EVERY: u64 = 1_013;
const REJECT_EVERY: u64 = 1_019;
const PANIC_ALWAYS_EVERY: u64 = 100_003;

#[derive(Clone, Copy)]
pub(crate) enum Style {
    Blocking,
    Timed,
    Async,
    Batch,
    Prefetch,
    AutoAck,
}

impl Style {
    fn options(self) -> ConsumerOptions {
        match self {
            Self::Prefetch => ConsumerOptions::new().prefetch(32),
            Self::AutoAck => ConsumerOptions::new().auto_ack(),
            _ => ConsumerOptions::new(),
        }
    }
}

pub(crate) struct Worker<'a> {
    ledger: &'a Ledger,
    place: Place,
    style: Style,
    /// The latest first delivery from each publisher.
    latest: [Option<Id>; PUBLISHERS],
}

impl<'a> Worker<'a> {
    pub(crate) fn new(ledger: &'a Ledger, place: Place, style: Style) -> Self {
        Self { ledger, place, style, latest: [None; PUBLISHERS] }
    }

    /// Works one shift after another, until the broker closes.
    pub(crate) fn run(mut self, broker: &Broker<Id>) -> Result<()> {
        let connection = broker.connect()?;
        loop {
            let channel = connection.channel();
            if self.place == Place::Guest {
                routing::declare_guest(&channel)?;
            }
            let mut consumer = channel.consume_with(self.place.name(), self.style.options())?;
            for _ in 0..SHIFT {
                self.receive(&mut consumer)?;
            }

            // Leaving with work in hand makes the channel take it back.
            let _unfinished = match self.style {
                Style::AutoAck => None,
                _ => consumer.try_recv()?.inspect(|delivery| self.check_order(delivery)),
            };
            channel.close();
        }
    }

    fn receive(&mut self, consumer: &mut Consumer<Id>) -> Result<()> {
        match self.style {
            Style::Blocking | Style::Prefetch => self.handle(consumer.recv()?),
            Style::Async => self.handle(block_on(consumer.recv_async())?),
            Style::Timed => match consumer.recv_timeout(Duration::from_micros(200))? {
                Some(delivery) => self.handle(delivery),
                None => Ok(()),
            },
            Style::Batch => {
                let batch = consumer.recv_batch(64)?;
                batch.iter().for_each(|delivery| self.check_order(delivery));
                let ids: Vec<_> = batch.iter().map(|delivery| *delivery.body()).collect();
                batch.ack()?;
                ids.into_iter().for_each(|id| self.ledger.acked(id, self.place));
                Ok(())
            }
            Style::AutoAck => {
                let delivery = consumer.recv()?;
                self.check_order(&delivery);
                self.ledger.acked(*delivery.body(), self.place);
                Ok(())
            }
        }
    }

    fn handle(&mut self, delivery: Delivery<Id>) -> Result<()> {
        self.check_order(&delivery);
        // A panic drops the delivery, and what becomes of it then is the broker's business.
        panic::catch_unwind(AssertUnwindSafe(|| self.settle(delivery))).unwrap_or(Ok(()))
    }

    fn settle(&self, delivery: Delivery<Id>) -> Result<()> {
        let id = *delivery.body();
        let is_first = !delivery.is_redelivered();
        let is_due = |period| id.0.is_multiple_of(period);

        if is_due(PANIC_ALWAYS_EVERY) || (is_first && is_due(PANIC_ONCE_EVERY)) {
            // Unlike `panic!`, this prints nothing.
            panic::resume_unwind(Box::new(()))
        } else if is_first && is_due(REQUEUE_EVERY) {
            delivery.requeue()
        } else if is_due(REJECT_EVERY) {
            delivery.reject()
        } else {
            delivery.ack().map(|()| self.ledger.acked(id, self.place))
        }
    }

    fn check_order(&mut self, delivery: &Delivery<Id>) {
        let id = *delivery.body();
        if !delivery.is_redelivered()
            && let Some(previous) = self.latest[id.publisher()].replace(id)
            && previous >= id
        {
            fail(format!("out of order: {id:?} came after {previous:?} in {:?}", self.place));
        }
    }
}
