use std::fmt;
use std::task::{Poll, Waker};
use std::time::Duration;

use super::link::{Link, Received};
use super::plain::{PlainReceive, Plainly};
use super::{Batch, ConsumerOptions, Delivery};
#[cfg(doc)]
use crate::ErrorKind;
use crate::broker::cell::{QueueCell, State};
use crate::broker::publish::Parcel;
use crate::broker::sync::Arc;
use crate::broker::waiting::{block, block_for, suspend};
use crate::broker::work::Work;
use crate::broker::{Client, QueueStats};
use crate::error::Result;
use crate::queue::{ConsumerId, Effects, Time};

/// Receives the messages of one queue, from a thread or a task.
///
/// Dropping it cancels it. Deliveries that it has received can still be settled; messages that were
/// only assigned to it are requeued.
///
/// Once the consumer has ended, every receive fails: with [`ErrorKind::QueueDeleted`] if its queue
/// is gone, and with [`ErrorKind::Closed`] if its channel or the broker has closed.
///
/// With the `futures` feature it is a `Stream` of deliveries.
///
/// ```
/// use leveret::{Broker, ErrorKind, Message, Queue};
///
/// let broker = Broker::new();
/// broker.declare_queue(Queue::new("jobs"))?;
/// let mut worker = broker.consume("jobs")?;
/// assert!(worker.try_recv()?.is_none());
///
/// broker.publish("", Message::new("jobs", "resize"))?;
/// worker.recv()?.ack()?;
///
/// broker.delete_queue("jobs")?;
/// assert_eq!(worker.recv().unwrap_err().kind(), ErrorKind::QueueDeleted);
/// # Ok::<(), leveret::Error>(())
/// ```
#[must_use = "a consumer is cancelled when it is dropped"]
pub struct Consumer<T> {
    link: Arc<Link<T>>,
    id: ConsumerId,
    plain: Option<PlainReceive>,
    /// Whether the queue may think that a receive waits.
    is_waiting: bool,
}

impl<T> Consumer<T> {
    pub(in crate::broker) fn start(
        client: &Client<T>,
        cell: &Arc<QueueCell<T>>,
        ConsumerOptions(terms): ConsumerOptions,
        work: &mut Work<T>,
    ) -> Result<Self> {
        let link = Link::new(client, cell);
        let id = cell.apply(work, |state, now, effects| {
            client.check_channel_open()?;
            let added = state.add_consumer(client.channel_id(), terms, now, effects);
            added.map_err(|error| error.about(format_args!("queue {:?}", cell.name)))
        })?;
        Ok(Self { link, id, plain: PlainReceive::of(terms, cell), is_waiting: false })
    }

    /// The name of the queue.
    pub fn queue(&self) -> &str {
        &self.link.cell.name
    }

    /// The queue's counts, which can still be read after it has been deleted.
    pub fn stats(&self) -> QueueStats {
        self.link.cell.stats()
    }

    /// Blocks until there is a message.
    ///
    /// # Errors
    /// If the consumer has ended; see [`Consumer`].
    #[inline]
    pub fn recv(&mut self) -> Result<Delivery<T>> {
        block(|waker| self.poll_one(waker))
    }

    /// A message, if there is one now.
    ///
    /// # Errors
    /// If the consumer has ended.
    #[inline]
    pub fn try_recv(&mut self) -> Result<Option<Delivery<T>>> {
        match self.poll_one(None) {
            Poll::Ready(outcome) => outcome.map(Some),
            Poll::Pending => Ok(None),
        }
    }

    /// A message, or `None` if there is none within `timeout`.
    ///
    /// # Errors
    /// If the consumer has ended.
    pub fn recv_timeout(&mut self, timeout: Duration) -> Result<Option<Delivery<T>>> {
        let receive = Receive(self);
        block_for(timeout, |waker| receive.0.poll_one(waker)).transpose()
    }

    /// The next message, as a future for any runtime. Cancelling it, as `select!` does, loses
    /// nothing: the message stays in its place, unmarked.
    ///
    /// # Errors
    /// If the consumer has ended.
    pub async fn recv_async(&mut self) -> Result<Delivery<T>> {
        let receive = Receive(self);
        suspend(|waker| receive.0.poll_one(waker)).await
    }

    /// Blocks until there is a message, then takes up to `limit` under one lock. A limit of 0
    /// counts as 1.
    ///
    /// # Errors
    /// If the consumer has ended.
    pub fn recv_batch(&mut self, limit: usize) -> Result<Batch<T>> {
        block(|waker| self.poll_many(limit, waker))
    }

    /// Like [`recv_batch`](Self::recv_batch), but empty if there is no message now.
    ///
    /// # Errors
    /// If the consumer has ended.
    pub fn try_recv_batch(&mut self, limit: usize) -> Result<Batch<T>> {
        self.recv_batch_timeout(limit, Duration::ZERO)
    }

    /// Like [`recv_batch`](Self::recv_batch), but empty if there is no message within `timeout`.
    ///
    /// # Errors
    /// If the consumer has ended.
    pub fn recv_batch_timeout(&mut self, limit: usize, timeout: Duration) -> Result<Batch<T>> {
        let receive = Receive(self);
        block_for(timeout, |waker| receive.0.poll_many(limit, waker))
            .unwrap_or(Ok(Batch::default()))
    }

    /// Like [`recv_batch`](Self::recv_batch), as a future that is safe to cancel.
    ///
    /// # Errors
    /// If the consumer has ended.
    pub async fn recv_batch_async(&mut self, limit: usize) -> Result<Batch<T>> {
        let receive = Receive(self);
        suspend(|waker| receive.0.poll_many(limit, waker)).await
    }

    /// Blocks for each message in turn, until the consumer ends. The next receive says why it did.
    pub fn iter(&mut self) -> impl Iterator<Item = Delivery<T>> {
        std::iter::from_fn(|| self.recv().ok())
    }

    /// The messages that are there now.
    pub fn try_iter(&mut self) -> impl Iterator<Item = Delivery<T>> {
        std::iter::from_fn(|| self.try_recv().ok().flatten())
    }

    #[inline(always)]
    fn poll_one(&mut self, waker: Option<&Waker>) -> Poll<Result<Delivery<T>>> {
        match self.link.receive_plainly(self.id, self.plain) {
            Plainly::Received(delivery) => Poll::Ready(Ok(delivery)),
            Plainly::Empty if waker.is_none() => Poll::Pending,
            Plainly::Empty | Plainly::Unable => self.poll_busy_one(waker),
        }
    }

    #[inline(never)]
    fn poll_busy_one(&mut self, waker: Option<&Waker>) -> Poll<Result<Delivery<T>>> {
        self.poll(waker, |first, _| first).map_ok(Received::open)
    }

    fn poll_many(&mut self, limit: usize, waker: Option<&Waker>) -> Poll<Result<Batch<T>>> {
        let gather = |first, next: &mut dyn FnMut() -> Option<Received<T>>| {
            Vec::from_iter([first].into_iter().chain(std::iter::from_fn(next)).take(limit.max(1)))
        };
        self.poll(waker, gather).map_ok(|all| all.into_iter().map(Received::open).collect())
    }

    /// If there is a message, gives it to `gather`, with the means to take more under the same lock.
    #[inline]
    fn poll<R>(
        &mut self,
        waker: Option<&Waker>,
        gather: impl FnOnce(Received<T>, &mut dyn FnMut() -> Option<Received<T>>) -> R,
    ) -> Poll<Result<R>> {
        let (link, id, is_waiting) = (&self.link, self.id, &mut self.is_waiting);
        let receive = |state: &mut State<T>, now: Time, effects: &mut Effects<Parcel<T>>| {
            let mut next = || state.receive(id, now, effects).map(|it| link.accept(it, state));
            if let Some(first) = next() {
                *is_waiting = false;
                return Poll::Ready(Ok(gather(first, &mut next)));
            }
            if !state.has_consumer(id) {
                return Poll::Ready(Err(link.why_ended(state)));
            }
            if let Some(waker) = waker {
                state.wait(id, waker, effects);
                *is_waiting = true;
            }
            Poll::Pending
        };
        link.client.shared.perform(|work| link.cell.apply(work, receive))
    }

    fn command(&self, command: fn(&mut State<T>, ConsumerId, Time, &mut Effects<Parcel<T>>)) {
        let Link { client, cell } = &*self.link;
        client.shared.perform(|work| {
            cell.apply(work, |state, now, effects| command(state, self.id, now, effects));
        });
    }
}

/// A receive that may be given up. It then tells the queue, so that the consumer is no longer free.
struct Receive<'a, T>(&'a mut Consumer<T>);

impl<T> Drop for Receive<'_, T> {
    #[inline]
    fn drop(&mut self) {
        if std::mem::take(&mut self.0.is_waiting) {
            self.0.command(State::stop_waiting);
        }
    }
}

impl<T> Drop for Consumer<T> {
    fn drop(&mut self) {
        self.command(State::cancel);
    }
}

/// The stream ends when the consumer does; [`try_recv`](Consumer::try_recv) then says why.
///
/// A stream cannot tell when its caller stops polling. After a poll that was pending, one message
/// may wait for this consumer until it receives again or is dropped.
#[cfg(feature = "futures")]
impl<T> futures_core::Stream for Consumer<T> {
    type Item = Delivery<T>;

    fn poll_next(
        self: std::pin::Pin<&mut Self>,
        context: &mut std::task::Context<'_>,
    ) -> Poll<Option<Delivery<T>>> {
        self.get_mut().poll_one(Some(context.waker())).map(Result::ok)
    }
}

impl<T> fmt::Debug for Consumer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Consumer").field("queue", &self.queue()).finish_non_exhaustive()
    }
}
