use std::fmt;

use super::cell::QueueCell;
use super::host::{Host, broker_closed};
use super::scope::{BROKER, ChannelScope, ConnectionId};
use super::shared::Shared;
use super::sync::Arc;
use super::work::Work;
use crate::error::{Error, ErrorKind, Result};
use crate::queue::ChannelId;

/// Fails unless the client's user may do an [`Operation`](crate::Operation). Without the `policies`
/// feature there are no users, and this is no code at all.
macro_rules! authorize {
    ($client:expr, $host:expr, $($operation:tt)+) => {
        #[cfg(feature = "policies")]
        $client.authorize(&$host.topology, crate::Operation::$($operation)+)?;
    };
}

pub(super) use authorize;

/// The operations of an AMQP client: declare, bind, publish and consume.
///
/// You never make one. A [`Broker`](crate::Broker) and a [`Channel`](crate::Channel) both
/// dereference to it, so call these methods on either, and take a `&Client<T>` to accept both.
///
/// Every method fails with [`ErrorKind::Closed`] once the broker or channel is closed. One that
/// names another connection's exclusive queue, other than by publishing, fails with
/// [`ErrorKind::ResourceLocked`]; the `Broker` handles together count as one connection.
///
/// On a broker with a store, a change to something durable returns once it is on disk. If that fails,
/// with [`ErrorKind::Storage`], the change holds in memory and is written when the store recovers.
///
/// ```
/// use leveret::{Binding, Broker, Client, Queue};
///
/// fn set_up(client: &Client<String>) -> leveret::Result<bool> {
///     client.declare_queue(Queue::new("audit"))?;
///     client.bind(Binding::new("amq.topic", "audit").key("#"))
/// }
///
/// let broker = Broker::new();
/// assert!(set_up(&broker)?);
/// assert!(!set_up(&broker.connect()?.channel())?); // the binding is no longer new
/// # Ok::<(), leveret::Error>(())
/// ```
pub struct Client<T> {
    pub(super) shared: Arc<Shared<T>>,
    pub(super) scope: Option<Arc<ChannelScope<T>>>,
}

impl<T> Client<T> {
    /// Not `Clone`, so that a channel's own handle is what closes it.
    pub(super) fn duplicate(&self) -> Self {
        Self { shared: Arc::clone(&self.shared), scope: self.scope.clone() }
    }

    pub(super) fn channel_id(&self) -> ChannelId {
        self.scope.as_ref().map_or(BROKER, |scope| scope.id)
    }

    pub(super) fn connection_id(&self) -> ConnectionId {
        self.scope.as_ref().map_or(BROKER, |scope| scope.connection)
    }

    #[inline]
    pub(super) fn check_channel_open(&self) -> Result<()> {
        self.scope.as_deref().map_or(Ok(()), ChannelScope::check_open)
    }

    #[inline]
    pub(super) fn check_open(&self, host: &Host<T>) -> Result<()> {
        if host.closed { Err(broker_closed()) } else { self.check_channel_open() }
    }

    /// Runs an operation that leaves the declarations as they are.
    #[inline]
    pub(super) fn operate<R>(
        &self,
        operation: impl FnOnce(&Host<T>, &mut Work<T>) -> Result<R>,
    ) -> Result<R> {
        self.shared.perform(|work| {
            let host = self.shared.host.read();
            self.check_open(&host)?;
            operation(&host, work)
        })
    }

    /// Runs an operation that changes the declarations.
    pub(super) fn change<R>(
        &self,
        operation: impl FnOnce(&mut Host<T>, &mut Work<T>) -> Result<R>,
    ) -> Result<R> {
        self.shared.perform(|work| {
            self.shared.change(work, |host, work| {
                self.check_open(host)?;
                operation(host, work)
            })
        })
    }

    /// Like [`change`](Self::change), but returns only once a store has the durable declarations.
    pub(super) fn change_durably<R>(
        &self,
        operation: impl FnOnce(&mut Host<T>, &mut Work<T>) -> Result<R>,
    ) -> Result<R> {
        let outcome = self.change(operation)?;
        #[cfg(feature = "durable")]
        self.shared.durable.iter().try_for_each(|durable| durable.journal.await_declarations())?;
        Ok(outcome)
    }

    /// A queue that this client may use.
    pub(super) fn reach<'h>(
        &self,
        host: &'h Host<T>,
        queue: &str,
    ) -> Result<&'h Arc<QueueCell<T>>> {
        let cell = host.require(queue)?;
        self.check_not_locked(Some(cell))?;
        Ok(cell)
    }

    pub(super) fn check_not_locked(&self, cell: Option<&Arc<QueueCell<T>>>) -> Result<()> {
        match cell {
            Some(cell) if cell.owner.is_some_and(|owner| owner != self.connection_id()) => {
                let text = format!("queue {:?} is exclusive to another connection", cell.name);
                Err(Error::new(ErrorKind::ResourceLocked, text))
            }
            _ => Ok(()),
        }
    }
}

impl<T> fmt::Debug for Client<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("channel", &self.channel_id()).finish_non_exhaustive()
    }
}
