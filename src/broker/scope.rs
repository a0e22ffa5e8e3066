//! Connections and channels: scopes whose end cleans up after their users.

use std::fmt;
use std::ops::Deref;

use super::cell::QueueCell;
use super::host::broker_closed;
use super::shared::Shared;
use super::sync::{Arc, AtomicBool, Mutex, Ordering, Weak};
use super::work::Work;
use super::{Broker, Client};
use crate::error::{Error, ErrorKind, Result};
use crate::queue::ChannelId;

pub(super) type ConnectionId = u64;

/// The connection and the channel that a [`Broker`] handle's own calls count as.
pub(super) const BROKER: u64 = 0;

pub(super) struct ChannelScope<T> {
    pub(super) id: ChannelId,
    pub(super) connection: ConnectionId,
    /// Set before the queues are visited, and read under a queue's lock after enrolling that queue:
    /// so a call either fails, or leaves something that the visit finds.
    closed: AtomicBool,
    queues: Mutex<Members<QueueCell<T>>>,
    #[cfg(feature = "policies")]
    pub(super) permissions: Option<Arc<crate::Permissions>>,
}

impl<T> ChannelScope<T> {
    #[inline]
    pub(super) fn check_open(&self) -> Result<()> {
        if self.closed.load(Ordering::SeqCst) { Err(closed("channel")) } else { Ok(()) }
    }

    /// Whether it is open, and may do anything.
    #[inline]
    pub(super) fn is_unrestricted(&self) -> bool {
        #[cfg(feature = "policies")]
        if self.permissions.is_some() {
            return false;
        }
        !self.closed.load(Ordering::SeqCst)
    }

    /// Notes a queue in which the channel is about to hold something.
    pub(super) fn enrol(&self, cell: &Arc<QueueCell<T>>) {
        self.queues.lock().add(cell);
    }

    fn close(&self, work: &mut Work<T>) {
        self.closed.store(true, Ordering::SeqCst);
        // The list stays, so that a second closer does not return before the requeueing is done.
        let queues = self.queues.lock().live();
        for cell in queues {
            cell.apply(work, |state, now, effects| state.close_channel(self.id, now, effects));
        }
    }
}

#[cold]
fn closed(scope: &str) -> Error {
    Error::new(ErrorKind::Closed, format!("the {scope} is closed"))
}

/// Weak references, each once, in order of joining. The dead are swept out as the list grows.
struct Members<M> {
    list: Vec<Weak<M>>,
    /// A weak reference keeps its address from being reused.
    addresses: ahash::AHashSet<usize>,
}

impl<M> Default for Members<M> {
    fn default() -> Self {
        Self { list: Vec::new(), addresses: ahash::AHashSet::new() }
    }
}

impl<M> Members<M> {
    fn add(&mut self, member: &Arc<M>) {
        if !self.addresses.insert(Arc::as_ptr(member).addr()) {
            return;
        }
        if self.list.len() == self.list.capacity() {
            for dead in self.list.extract_if(.., |member| member.strong_count() == 0) {
                self.addresses.remove(&dead.as_ptr().addr());
            }
            self.list.reserve(self.list.len());
        }
        self.list.push(Arc::downgrade(member));
    }

    fn live(&self) -> Vec<Arc<M>> {
        self.list.iter().filter_map(Weak::upgrade).collect()
    }
}

/// A scope for exclusive queues and a user's permissions, and the source of [`Channel`]s.
///
/// Closing or dropping it closes its channels and deletes its exclusive queues. Unlike in RabbitMQ,
/// a refused call closes nothing.
///
/// ```
/// use leveret::{Broker, ErrorKind, Queue};
///
/// let broker = Broker::<()>::new();
/// let connection = broker.connect()?;
/// connection.channel().declare_queue(Queue::new("replies").exclusive())?;
/// assert_eq!(broker.consume("replies").unwrap_err().kind(), ErrorKind::ResourceLocked);
///
/// connection.close();
/// assert_eq!(broker.consume("replies").unwrap_err().kind(), ErrorKind::NotFound);
/// # Ok::<(), leveret::Error>(())
/// ```
#[must_use = "a connection closes when it is dropped"]
pub struct Connection<T> {
    shared: Arc<Shared<T>>,
    id: ConnectionId,
    channels: Mutex<Members<ChannelScope<T>>>,
    #[cfg(feature = "policies")]
    pub(super) permissions: Option<Arc<crate::Permissions>>,
}

/// A scope for consumers and unsettled deliveries, with every operation of a [`Client`].
///
/// Closing or dropping it ends its consumers and requeues what they had not settled. Its
/// publishers, consumers and deliveries then fail with [`ErrorKind::Closed`].
///
/// ```
/// use leveret::{Broker, Message, Queue};
///
/// let broker = Broker::new();
/// broker.declare_queue(Queue::new("jobs"))?;
/// broker.publish("", Message::new("jobs", 1))?;
///
/// let connection = broker.connect()?;
/// let channel = connection.channel();
/// let delivery = channel.consume("jobs")?.recv()?;
/// channel.close();
///
/// assert!(delivery.ack().is_err());
/// assert!(broker.get_and_ack("jobs")?.is_some_and(|again| again.is_redelivered()));
/// # Ok::<(), leveret::Error>(())
/// ```
#[must_use = "a channel closes when it is dropped"]
pub struct Channel<T>(Client<T>);

impl<T: Send + Sync + 'static> Broker<T> {
    /// Opens a connection.
    ///
    /// # Errors
    /// [`ErrorKind::Closed`] if the broker is closed.
    pub fn connect(&self) -> Result<Connection<T>> {
        if self.is_closed() {
            return Err(broker_closed());
        }
        let (shared, id) = (Arc::clone(&self.shared), self.shared.next_id());
        Ok(Connection {
            shared,
            id,
            channels: Mutex::default(),
            #[cfg(feature = "policies")]
            permissions: None,
        })
    }
}

impl<T> Connection<T> {
    /// Opens a channel, which closes with this connection at the latest.
    pub fn channel(&self) -> Channel<T> {
        let scope = Arc::new(ChannelScope {
            id: self.shared.next_id(),
            connection: self.id,
            closed: AtomicBool::new(false),
            queues: Mutex::default(),
            #[cfg(feature = "policies")]
            permissions: self.permissions.clone(),
        });
        self.channels.lock().add(&scope);
        Channel(Client { shared: Arc::clone(&self.shared), scope: Some(scope) })
    }

    /// Closes the connection, as dropping it does.
    pub fn close(self) {}
}

impl<T> Channel<T> {
    /// Closes the channel, as dropping it does.
    pub fn close(self) {}
}

impl<T> Drop for Connection<T> {
    fn drop(&mut self) {
        let channels = self.channels.lock().live();
        self.shared.perform(|work| {
            channels.iter().for_each(|channel| channel.close(work));
            self.shared.change(work, |host, work| host.delete_exclusive(self.id, work));
        });
    }
}

impl<T> Drop for Channel<T> {
    fn drop(&mut self) {
        if let Some(scope) = &self.0.scope {
            self.0.shared.perform(|work| {
                scope.close(work);
                // A blocked publish then tries again, and fails if it is this channel's.
                self.0.shared.change(work, |_, _| ());
            });
        }
    }
}

impl<T> Deref for Channel<T> {
    type Target = Client<T>;

    fn deref(&self) -> &Client<T> {
        &self.0
    }
}

impl<T> fmt::Debug for Connection<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Connection").field("id", &self.id).finish_non_exhaustive()
    }
}

impl<T> fmt::Debug for Channel<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Channel").field("id", &self.0.channel_id()).finish_non_exhaustive()
    }
}
