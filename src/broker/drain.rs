//! Waiting until the consumers have caught up.

use std::task::{Poll, Waker};
use std::time::Duration;

use super::Broker;
use super::cell::QueueCell;
use super::host::broker_closed;
use super::shared::Shared;
use super::stats::QueueStats;
use super::sync::Arc;
use super::waiting::{block_for, suspend};
use crate::error::Result;

/// What a drain left behind.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use = "the drain may have timed out, or left messages in queues without consumers"]
pub struct DrainReport {
    is_caught_up: bool,
    left: Vec<(String, QueueStats)>,
}

impl DrainReport {
    /// Whether every queue that has consumers was empty and settled. False after a timeout.
    /// Other queues may still hold [messages](Self::messages_left).
    pub fn is_caught_up(&self) -> bool {
        self.is_caught_up
    }

    /// The queues that still hold ready or unacked messages, by name. Queues without consumers,
    /// such as a retry's delay queues, can be here even after a full drain.
    pub fn left(&self) -> impl Iterator<Item = (&str, &QueueStats)> {
        self.left.iter().map(|(name, stats)| (name.as_str(), stats))
    }

    /// The number of ready and unacked messages in all of those.
    pub fn messages_left(&self) -> u64 {
        self.left.iter().map(|(_, stats)| stats.ready() + stats.unacked()).sum()
    }
}

impl<T: Send + Sync + 'static> Broker<T> {
    /// Blocks until, at one moment, every queue that has consumers is empty and settled.
    ///
    /// Publishing goes on meanwhile, so that handlers can finish chains of work; stop your outside
    /// sources first. An auto-acked message counts as settled once it has been received.
    ///
    /// ```
    /// use leveret::{Broker, Message, Queue};
    ///
    /// let broker = Broker::new();
    /// broker.declare_queue(Queue::new("jobs"))?;
    /// let mut jobs = broker.consume("jobs")?;
    /// let worker = std::thread::spawn(move || jobs.iter().try_for_each(|job| job.ack()));
    /// broker.publish("", Message::new("jobs", 1))?;
    ///
    /// assert_eq!(broker.drain()?.messages_left(), 0);
    /// broker.close(); // ends the worker's loop
    /// worker.join().unwrap()?;
    /// # Ok::<(), leveret::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Closed`](crate::ErrorKind::Closed) if the broker is closed.
    pub fn drain(&self) -> Result<DrainReport> {
        self.drain_timeout(Duration::MAX)
    }

    /// Like [`drain`](Self::drain), waiting at most `timeout`. The report says whether that was
    /// [enough](DrainReport::is_caught_up).
    ///
    /// # Errors
    /// As [`drain`](Self::drain).
    pub fn drain_timeout(&self, timeout: Duration) -> Result<DrainReport> {
        let mut drain = Drain::new(&self.shared);
        let outcome = block_for(timeout, |waker| drain.poll(waker)).transpose()?;
        Ok(drain.report(outcome.is_some()))
    }

    /// Like [`drain`](Self::drain), without waiting.
    ///
    /// # Errors
    /// [`Closed`](crate::ErrorKind::Closed) if the broker is closed.
    pub fn try_drain(&self) -> Result<DrainReport> {
        self.drain_timeout(Duration::ZERO)
    }

    /// Like [`drain`](Self::drain), as a future. Put your runtime's timeout around it, and call
    /// [`try_drain`](Self::try_drain) for the report if that fires.
    ///
    /// # Errors
    /// [`Closed`](crate::ErrorKind::Closed) if the broker is closed.
    pub async fn drain_async(&self) -> Result<DrainReport> {
        let mut drain = Drain::new(&self.shared);
        suspend(|waker| drain.poll(waker)).await?;
        Ok(drain.report(true))
    }
}

/// Queues are looked at one by one, while handlers move work between them. So one quiet pass proves
/// nothing; two in a row with no activity between them do.
struct Drain<'a, T> {
    broker: &'a Shared<T>,
    id: u64,
    queues: Vec<Arc<QueueCell<T>>>,
    /// The activity of each of `queues` that this pass has found quiet.
    pass: Vec<u64>,
    /// The same for the pass before, if it was over the same queues.
    earlier_pass: Option<Vec<u64>>,
}

impl<'a, T> Drain<'a, T> {
    fn new(broker: &'a Shared<T>) -> Self {
        let id = broker.next_id();
        Self { broker, id, queues: Vec::new(), pass: Vec::new(), earlier_pass: None }
    }

    fn poll(&mut self, waker: Option<&Waker>) -> Poll<Result<()>> {
        self.stop_waiting();
        loop {
            while let Some(cell) = self.queues.get(self.pass.len()) {
                let Some(activity) = cell.poll_drained(self.id, waker) else {
                    return Poll::Pending;
                };
                self.pass.push(activity);
            }
            let host = self.broker.host.read();
            if host.closed {
                return Poll::Ready(Err(broker_closed()));
            }
            let same_queues = host.cells().map(Arc::as_ptr).eq(self.queues.iter().map(Arc::as_ptr));
            if same_queues && self.earlier_pass.as_ref() == Some(&self.pass) {
                return Poll::Ready(Ok(()));
            }
            self.earlier_pass = Some(std::mem::take(&mut self.pass)).filter(|_| same_queues);
            self.queues = host.cells().cloned().collect();
        }
    }

    fn stop_waiting(&self) {
        if let Some(cell) = self.queues.get(self.pass.len()) {
            drop(cell.forget_drain(self.id));
        }
    }

    fn report(&self, is_caught_up: bool) -> DrainReport {
        // The write lock stops every arrival, so no message can slip behind the scan.
        let host = self.broker.write();
        let mut left: Vec<_> = (host.cells().map(|cell| (cell, cell.stats())))
            .filter(|(_, stats)| stats.ready() + stats.unacked() > 0)
            .map(|(cell, stats)| (cell.name.to_string(), stats))
            .collect();
        left.sort_by(|(a, _), (b, _)| a.cmp(b));
        DrainReport { is_caught_up, left }
    }
}

impl<T> Drop for Drain<'_, T> {
    fn drop(&mut self) {
        self.stop_waiting();
    }
}
