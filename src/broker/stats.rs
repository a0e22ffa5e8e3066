//! Counts, and the notice of a discard.

// These only count, and order nothing, so the model checker need not explore them.
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::dispatch::{DiscardReason, Discards};
use crate::message::Message;

/// A queue's counts at one moment. They always add up:
/// `published = ready + unacked + acked + dead_lettered + discards.total()`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct QueueStats {
    pub(super) published: u64,
    pub(super) ready: u64,
    pub(super) unacked: u64,
    pub(super) acked: u64,
    pub(super) dead_lettered: u64,
    pub(super) discards: Discards,
    pub(super) consumers: usize,
}

impl QueueStats {
    /// Messages routed to the queue, dead letters and those that `reject-publish` refused included.
    pub fn published(&self) -> u64 {
        self.published
    }

    /// Messages that wait for a consumer. Limits apply to these.
    pub fn ready(&self) -> u64 {
        self.ready
    }

    /// Messages that are assigned to a consumer, or received and not yet settled.
    pub fn unacked(&self) -> u64 {
        self.unacked
    }

    /// Messages acked, by hand or automatically.
    pub fn acked(&self) -> u64 {
        self.acked
    }

    /// Messages that left as dead letters and reached a queue.
    pub fn dead_lettered(&self) -> u64 {
        self.dead_lettered
    }

    /// Messages that ended in any other way.
    pub fn discards(&self) -> &Discards {
        &self.discards
    }

    /// The number of consumers.
    pub fn consumers(&self) -> usize {
        self.consumers
    }
}

/// An exchange's counts since it was declared.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ExchangeStats {
    published: u64,
    unroutable: u64,
}

impl ExchangeStats {
    /// Messages and dead letters published to the exchange. Those that only passed through it, by a
    /// binding or as an alternate, are not counted.
    pub fn published(&self) -> u64 {
        self.published
    }

    /// How many of those reached no queue.
    pub fn unroutable(&self) -> u64 {
        self.unroutable
    }
}

/// A message that has just been discarded; see
/// [`BrokerBuilder::on_discard`](crate::BrokerBuilder::on_discard).
#[derive(Debug)]
pub struct Discard<'a, T> {
    pub(super) message: &'a Message<T>,
    pub(super) reason: DiscardReason,
    pub(super) queue: Option<&'a str>,
}

impl<'a, T> Discard<'a, T> {
    /// The message. Clone it to keep it.
    pub fn message(&self) -> &'a Message<T> {
        self.message
    }

    /// Why it was discarded.
    pub fn reason(&self) -> DiscardReason {
        self.reason
    }

    /// The queue that lost it, or `None` if it was published and reached none.
    pub fn queue(&self) -> Option<&'a str> {
        self.queue
    }
}

/// On a cache line of its own, so that publishers to different exchanges do not contend.
#[derive(Default)]
#[repr(align(64))]
pub(super) struct ExchangeCounters {
    routed: AtomicU64,
    unroutable: AtomicU64,
}

impl ExchangeCounters {
    #[inline]
    pub(super) fn count(&self, is_unroutable: bool) {
        (if is_unroutable { &self.unroutable } else { &self.routed }).fetch_add(1, Relaxed);
    }

    pub(super) fn read(&self) -> ExchangeStats {
        let unroutable = self.unroutable.load(Relaxed);
        ExchangeStats { published: self.routed.load(Relaxed) + unroutable, unroutable }
    }
}

#[derive(Default)]
#[repr(align(64))]
pub(super) struct DiscardCounters([AtomicU64; DiscardReason::ALL.len()]);

impl DiscardCounters {
    #[inline]
    pub(super) fn count(&self, reason: DiscardReason) {
        self.0[reason as usize].fetch_add(1, Relaxed);
    }

    pub(super) fn read(&self) -> Discards {
        let mut discards = Discards::default();
        for (reason, count) in DiscardReason::ALL.into_iter().zip(&self.0) {
            discards.add(reason, count.load(Relaxed));
        }
        discards
    }
}
