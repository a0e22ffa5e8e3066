//! Learning that something is on disk.

use std::fmt;
use std::task::{Poll, Waker};
use std::time::Duration;

use crate::broker::sync::{Arc, Mutex};
use crate::broker::waiting::{block, block_for, suspend};
use crate::broker::{Broker, Publication};
use crate::error::{Error, ErrorKind, Result};
use crate::message::Message;

/// Resolves when a message, or all that came before a [`flush`](Broker::flush), is on disk.
///
/// Confirms let one publisher have many messages in each commit. As in RabbitMQ, a message that needs
/// no disk is confirmed as soon as it is published, so one confirm says nothing of earlier ones.
///
/// ```
/// use leveret::{Broker, Message, Queue, RawCodec};
///
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("bus");
/// let broker = Broker::open(path, RawCodec)?;
/// broker.declare_queue(Queue::new("rows"))?;
///
/// let mut confirms = Vec::new();
/// for row in 0..100 {
///     let (message, confirm) = Message::new("rows", row.to_string()).persistent().with_confirm();
///     broker.publish("", message)?; // does not wait for the disk
///     confirms.push(confirm);
/// }
/// confirms.iter_mut().try_for_each(|confirm| confirm.wait())?;
/// # Ok::<(), leveret::Error>(())
/// ```
#[must_use = "nothing is known to be on disk until its confirm has been waited for"]
pub struct Confirm(Arc<Mutex<Slot>>);

#[derive(Default)]
struct Slot {
    outcome: Option<Result<()>>,
    waker: Option<Waker>,
}

/// The other end of a [`Confirm`], which fails if this is dropped.
pub(in crate::broker) struct Confirmer(Option<Arc<Mutex<Slot>>>);

impl Confirmer {
    /// No lock may be held if the confirm can have a waiter.
    pub(in crate::broker) fn resolve(mut self, outcome: Result<()>) {
        self.resolve_once(|| outcome);
    }

    fn resolve_once(&mut self, outcome: impl FnOnce() -> Result<()>) {
        let Some(slot) = self.0.take() else { return };
        let resolved = Slot { outcome: Some(outcome()), waker: None };
        let waiting = std::mem::replace(&mut *slot.lock(), resolved);
        waiting.waker.into_iter().for_each(Waker::wake);
    }
}

impl Drop for Confirmer {
    fn drop(&mut self) {
        self.resolve_once(|| Err(Error::new(ErrorKind::Closed, "the message was never published")));
    }
}

impl Confirm {
    pub(in crate::broker) fn new() -> (Confirmer, Self) {
        let slot = Arc::new(Mutex::default());
        (Confirmer(Some(Arc::clone(&slot))), Self(slot))
    }

    /// Blocks until the confirm resolves.
    ///
    /// # Errors
    /// - [`ErrorKind::Storage`] if the write failed. The message is in its queues, and is written if
    ///   the store recovers.
    /// - The error of its publish, if that failed.
    /// - [`ErrorKind::Closed`] if the message was never published.
    pub fn wait(&mut self) -> Result<()> {
        block(|waker| self.poll(waker))
    }

    /// Whether the confirm has succeeded by now.
    ///
    /// # Errors
    /// As [`wait`](Self::wait).
    pub fn try_wait(&mut self) -> Result<bool> {
        self.wait_timeout(Duration::ZERO)
    }

    /// Like [`wait`](Self::wait), but false after `timeout`.
    ///
    /// # Errors
    /// As [`wait`](Self::wait).
    pub fn wait_timeout(&mut self, timeout: Duration) -> Result<bool> {
        Ok(block_for(timeout, |waker| self.poll(waker)).transpose()?.is_some())
    }

    /// Like [`wait`](Self::wait), as a future that is safe to cancel.
    ///
    /// # Errors
    /// As [`wait`](Self::wait).
    pub async fn wait_async(&mut self) -> Result<()> {
        suspend(|waker| self.poll(waker)).await
    }

    fn poll(&mut self, waker: Option<&Waker>) -> Poll<Result<()>> {
        // Declared first, so that the waker which it ends up with is dropped after unlocking.
        let mut waker = waker.cloned();
        let mut slot = self.0.lock();
        std::mem::swap(&mut slot.waker, &mut waker);
        slot.outcome.clone().map_or(Poll::Pending, Poll::Ready)
    }
}

impl<T> Message<T> {
    /// Pairs the message with a [`Confirm`]. Publishing it then does not wait for the disk, unless
    /// that has fallen 64 MiB behind.
    pub fn with_confirm(self) -> (Publication<T>, Confirm) {
        Publication::from(self).with_confirm()
    }
}

impl<T> Publication<T> {
    /// See [`Message::with_confirm`]. An earlier confirm for this publication fails.
    pub fn with_confirm(mut self) -> (Self, Confirm) {
        let (confirmer, confirm) = Confirm::new();
        self.confirmer = Some(confirmer);
        (self, confirm)
    }
}

impl<T> Broker<T> {
    /// A confirm for all that has been done so far, acks included, which otherwise reach the disk a
    /// moment after they return. After [`close`](Self::close) it says whether the last commit
    /// succeeded. Without a store it succeeds at once.
    pub fn flush(&self) -> Confirm {
        let (confirmer, confirm) = Confirm::new();
        match &self.shared.durable {
            Some(durable) => durable.journal.confirm(confirmer),
            None => confirmer.resolve(Ok(())),
        }
        confirm
    }
}

impl fmt::Debug for Confirm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Confirm").finish_non_exhaustive()
    }
}

impl fmt::Debug for Confirmer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Confirmer").finish_non_exhaustive()
    }
}
