//! A publisher's way past the host's lock, for a bare message whose route it has cached.
//!
//! Invariant: all that is kept here was true of the host in one `era`, which ends as soon as anyone locks
//! the host for writing. The era is checked once the queues are locked, so whoever changes the host and
//! then looks at a queue finds the message there, or it takes the locked way.

use super::express::{Entered, enter};
use super::{Publication, Published};
use crate::broker::cell::QueueCell;
use crate::broker::shared::Shared;
use crate::broker::stats::Tally;
use crate::broker::sync::Arc;
use crate::message::ExchangeName;
use crate::topology::{Entrance, QueueId, Router};

/// Each publisher has its own table of the queues, which must stay small and quick to make.
const MOST_QUEUES: usize = 1024;
const LEAST_PRICE: usize = 16;

pub(super) struct Shortcut<T> {
    known: Option<Known<T>>,
    /// Making one costs a step for each queue, so it waits for that many publishes without one. That
    /// bounds what a host that keeps changing costs, and what a publisher that is used once does.
    price: usize,
    publishes_without: usize,
}

struct Known<T> {
    era: u64,
    entrance: Entrance,
    /// By queue index.
    queues: Box<[Option<Arc<QueueCell<T>>>]>,
    tally: Tally,
}

impl<T> Shortcut<T> {
    pub(super) fn new() -> Self {
        Self { known: None, price: 0, publishes_without: 0 }
    }

    /// For a publication that may take the express path. Hands it back if it has done nothing.
    #[inline(always)]
    pub(super) fn take(
        &mut self,
        broker: &Shared<T>,
        exchange: &ExchangeName,
        router: &mut Router,
        publication: Publication<T>,
    ) -> Result<Published, Publication<T>> {
        let message = &publication.parcel.message;
        let Some(known) = self.known.as_mut().filter(|_| message.is_bare()) else {
            return Err(publication);
        };
        let Some(routes) = router.recall(known.entrance, message.key()) else {
            return Err(publication);
        };
        let cell = |id: QueueId| known.queues.get(id.index())?.as_deref();
        let entered = enter(routes, cell, || broker.era() == known.era, exchange, publication)?;
        known.tally.count(matches!(entered, Entered::Nowhere(_)));
        Ok(entered.conclude(broker))
    }

    /// Called for each publish that did not take the shortcut. No lock may be held.
    #[inline]
    pub(super) fn maintain(&mut self, broker: &Shared<T>, exchange: &str) {
        if self.known.as_ref().is_none_or(|known| known.era != broker.era()) {
            self.renew(broker, exchange);
        }
    }

    #[inline(never)]
    fn renew(&mut self, broker: &Shared<T>, exchange: &str) {
        self.known = None;
        self.publishes_without += 1;
        if self.publishes_without < self.price {
            return;
        }
        let host = broker.host.read();
        self.price = host.queues.len().max(LEAST_PRICE);
        if self.publishes_without < self.price {
            return;
        }
        self.publishes_without = 0;
        let is_possible = !host.closed && host.taps.is_empty() && host.queues.len() <= MOST_QUEUES;
        let entrance = is_possible.then(|| host.topology.entrance(exchange).ok()).flatten();
        self.known = entrance.map(|entrance| Known {
            era: broker.era(),
            entrance,
            queues: host.queues.as_slice().into(),
            tally: host.counters(entrance.exchange).open_tally(),
        });
    }
}
