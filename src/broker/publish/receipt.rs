//! Learning what became of a message.

use std::fmt;
use std::task::{Poll, Waker};
use std::time::Duration;

use crate::broker::host::broker_closed;
use crate::broker::sync::{Arc, Mutex};
use crate::broker::waiting::{block, block_for, suspend};
use crate::broker::work::Fate;
use crate::dispatch::{DiscardCounts, DiscardReason};
use crate::error::Result;

/// Resolves when every copy of one published message has been acked, dead-lettered or discarded.
///
/// It does not follow a dead letter, so under a [`Retry`](crate::Retry) it resolves at the first
/// rejection. A copy that a full `reject-publish` queue refuses counts like any other. If the
/// publish fails in another way, or never happens, the receipt resolves with no copies.
///
/// ```
/// use leveret::{Broker, Message};
///
/// let broker = Broker::new();
/// let mut watch = broker.subscribe("amq.topic", "#")?;
/// let (message, mut receipt) = Message::new("cache.flush", ()).with_receipt();
/// broker.publish("amq.topic", message)?;
///
/// assert!(receipt.try_wait()?.is_none());
/// watch.recv()?;
/// assert!(receipt.wait()?.all_acked());
/// # Ok::<(), leveret::Error>(())
/// ```
#[must_use = "a receipt is of no use unless it is waited for"]
pub struct Receipt(Arc<Mutex<Ledger>>);

/// What became of the copies of one message.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Settlement {
    acked: u64,
    dead_lettered: u64,
    discards: DiscardCounts,
}

#[derive(Default)]
struct Ledger {
    settlement: Settlement,
    cut_short: bool,
    is_final: bool,
    waker: Option<Waker>,
}

/// Shared by the copies of a message. The last to let go of it resolves the receipt.
pub(super) struct Tracker(Arc<Mutex<Ledger>>);

impl Tracker {
    pub(super) fn record(&self, fate: Fate) {
        let mut ledger = self.0.lock();
        match fate {
            Fate::Acked => ledger.settlement.acked += 1,
            Fate::DeadLettered => ledger.settlement.dead_lettered += 1,
            Fate::Discarded(DiscardReason::Closed) | Fate::Kept => ledger.cut_short = true,
            Fate::Discarded(reason) => ledger.settlement.discards.add(reason, 1),
        }
    }
}

impl Drop for Tracker {
    fn drop(&mut self) {
        let mut ledger = self.0.lock();
        ledger.is_final = true;
        let waker = ledger.waker.take();
        drop(ledger);
        waker.into_iter().for_each(Waker::wake);
    }
}

impl Receipt {
    pub(super) fn new() -> (Arc<Tracker>, Self) {
        let ledger = Arc::new(Mutex::default());
        (Arc::new(Tracker(Arc::clone(&ledger))), Self(ledger))
    }

    /// Blocks until the receipt resolves.
    ///
    /// # Errors
    /// [`Closed`](crate::ErrorKind::Closed) if the broker closed with a copy still in it.
    pub fn wait(&mut self) -> Result<Settlement> {
        block(|waker| self.poll(waker))
    }

    /// Like [`wait`](Self::wait), but `None` if it has not resolved yet.
    ///
    /// # Errors
    /// As [`wait`](Self::wait).
    pub fn try_wait(&mut self) -> Result<Option<Settlement>> {
        self.wait_timeout(Duration::ZERO)
    }

    /// Like [`wait`](Self::wait), but `None` after `timeout`.
    ///
    /// # Errors
    /// As [`wait`](Self::wait).
    pub fn wait_timeout(&mut self, timeout: Duration) -> Result<Option<Settlement>> {
        block_for(timeout, |waker| self.poll(waker)).transpose()
    }

    /// Like [`wait`](Self::wait), as a future that is safe to cancel.
    ///
    /// # Errors
    /// As [`wait`](Self::wait).
    pub async fn wait_async(&mut self) -> Result<Settlement> {
        suspend(|waker| self.poll(waker)).await
    }

    fn poll(&mut self, waker: Option<&Waker>) -> Poll<Result<Settlement>> {
        // Declared first, so that the waker which it ends up with is dropped after unlocking.
        let mut waker = waker.cloned();
        let mut ledger = self.0.lock();
        if !ledger.is_final {
            std::mem::swap(&mut ledger.waker, &mut waker);
            return Poll::Pending;
        }
        Poll::Ready(if ledger.cut_short {
            Err(broker_closed())
        } else {
            Ok(ledger.settlement.clone())
        })
    }
}

impl Settlement {
    /// Whether there was a copy, and every copy was acked.
    pub fn all_acked(&self) -> bool {
        self.acked > 0 && self.dead_lettered == 0 && self.discards.total() == 0
    }

    /// The copies that were acked.
    pub fn acked(&self) -> u64 {
        self.acked
    }

    /// The copies that went on as dead letters.
    pub fn dead_lettered(&self) -> u64 {
        self.dead_lettered
    }

    /// The copies that were discarded, by reason. An unroutable message counts as one.
    pub fn discards(&self) -> &DiscardCounts {
        &self.discards
    }
}

impl fmt::Debug for Receipt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Receipt").finish_non_exhaustive()
    }
}

impl fmt::Debug for Tracker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tracker").finish_non_exhaustive()
    }
}
