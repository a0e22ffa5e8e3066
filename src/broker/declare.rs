//! A client's operations on exchanges, queues and bindings.

use super::Client;
use super::client::authorize;
use super::host::{Host, check_declarable};
use super::stats::{ExchangeStats, QueueStats};
use super::sync::Arc;
use super::work::Work;
use crate::error::{Error, Result};
use crate::topology::{Binding, Destination, Exchange, Queue, QueueId, Retry};
#[cfg(doc)]
use crate::{ErrorKind, Topology};

/// The condition for [`Client::delete_queue_if`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeleteIf {
    /// It has no consumers.
    Unused,
    /// It has no ready messages. Unsettled ones do not count.
    Empty,
    /// It has neither.
    UnusedAndEmpty,
}

impl<T: Send + Sync + 'static> Client<T> {
    /// Declares an exchange.
    ///
    /// # Errors
    /// As [`Topology::declare_exchange`].
    pub fn declare_exchange(&self, exchange: Exchange) -> Result<()> {
        self.change_durably(|host, _| {
            authorize!(self, host, DeclareExchange(&exchange));
            host.declare_exchange(exchange)
        })
    }

    /// An exchange's counts: AMQP's passive declare.
    ///
    /// # Errors
    /// As [`Topology::exchange`].
    pub fn check_exchange(&self, name: &str) -> Result<ExchangeStats> {
        self.operate(|host, _| {
            authorize!(self, host, CheckExchange(name));
            host.topology.exchange(name).and_then(|_| host.exchange_stats(name))
        })
    }

    /// Deletes an exchange. Returns whether it existed.
    ///
    /// # Errors
    /// As [`Topology::delete_exchange`].
    pub fn delete_exchange(&self, name: &str) -> Result<bool> {
        self.change_durably(|host, _| {
            authorize!(self, host, DeleteExchange(name));
            host.topology.delete_exchange(name)
        })
    }

    /// Deletes an exchange that is the source of no binding. Returns whether it existed.
    ///
    /// # Errors
    /// As [`Topology::delete_exchange_if_unused`].
    pub fn delete_exchange_if_unused(&self, name: &str) -> Result<bool> {
        self.change_durably(|host, _| {
            authorize!(self, host, DeleteExchange(name));
            host.topology.delete_exchange_if_unused(name)
        })
    }

    /// Declares a queue. For the name that an unnamed one was given, see
    /// [`queue_name`](Self::queue_name).
    ///
    /// # Errors
    /// As [`Topology::declare_queue`]; [`ErrorKind::PreconditionFailed`] for a byte limit on a
    /// broker without a [size function](crate::BrokerBuilder::body_size).
    pub fn declare_queue(&self, queue: Queue) -> Result<QueueId> {
        self.change_durably(|host, work| self.declare_in(host, queue, work))
    }

    /// Declares a work queue and all that its retries need, and returns the work queue's handle.
    ///
    /// # Errors
    /// As [`Topology::declare_retry`] and [`declare_queue`](Self::declare_queue).
    pub fn declare_retry(&self, retry: Retry) -> Result<QueueId> {
        let parts = retry.expand()?;
        self.change_durably(|host, work| {
            parts.queues.iter().try_for_each(|queue| self.vet(host, queue))?;
            #[cfg(feature = "policies")]
            self.authorize_all(&host.topology, &parts.exchanges, &parts.bindings)?;
            let names = parts.exchanges.iter().map(Exchange::name);
            let new: Vec<_> =
                names.filter(|name| host.topology.find_exchange(name).is_none()).collect();
            let id = host.topology.declare_retry(retry)?;
            new.into_iter().for_each(|name| host.open_exchange(name));
            for queue in parts.queues {
                let part = host.topology.queue_id(queue.name())?;
                host.open_queue(&self.shared, part, self.connection_id(), work)?;
            }
            Ok(id)
        })
    }

    /// A queue's counts: AMQP's passive declare. It counts as a use of a queue that
    /// [expires](Queue::expires), which [`Broker::queue_stats`](crate::Broker::queue_stats) does not.
    ///
    /// # Errors
    /// [`ErrorKind::NotFound`] if the queue is undeclared.
    pub fn check_queue(&self, name: &str) -> Result<QueueStats> {
        self.operate(|host, work| {
            authorize!(self, host, CheckQueue(name));
            let cell = self.reach(host, name)?;
            cell.apply(work, |state, now, _| state.touch(now));
            Ok(cell.stats())
        })
    }

    /// The name of a queue.
    ///
    /// # Errors
    /// [`ErrorKind::NotFound`] if the handle is stale.
    pub fn queue_name(&self, id: QueueId) -> Result<String> {
        self.operate(|host, _| Ok(host.topology.queue(id)?.name().into()))
    }

    /// Discards a queue's ready messages, and returns how many there were.
    ///
    /// # Errors
    /// [`ErrorKind::NotFound`] if the queue is undeclared.
    pub fn purge_queue(&self, queue: &str) -> Result<u64> {
        let cell = self.operate(|host, _| {
            authorize!(self, host, Purge(queue));
            self.reach(host, queue).cloned()
        })?;
        let purged =
            self.shared.perform(|work| cell.apply(work, |state, _, effects| state.purge(effects)));
        #[cfg(feature = "durable")]
        if let Some(queue) = &cell.durable {
            queue.discard_undecodable();
            queue.journal.flush().wait()?;
        }
        Ok(purged)
    }

    /// Deletes a queue, if there is one, and returns how many messages were ready. All its messages
    /// are discarded, and its consumers fail with [`ErrorKind::QueueDeleted`].
    ///
    /// # Errors
    /// As [`Topology::delete_queue`].
    pub fn delete_queue(&self, name: &str) -> Result<u64> {
        self.delete(name, None)
    }

    /// Like [`delete_queue`](Self::delete_queue), under a condition.
    ///
    /// # Errors
    /// Also [`ErrorKind::PreconditionFailed`] if the condition does not hold.
    pub fn delete_queue_if(&self, name: &str, condition: DeleteIf) -> Result<u64> {
        self.delete(name, Some(condition))
    }

    /// Adds a binding. Returns whether it is new. Once this returns, every publish sees it.
    ///
    /// # Errors
    /// As [`Topology::bind`].
    pub fn bind(&self, binding: Binding) -> Result<bool> {
        self.change_durably(|host, _| {
            authorize!(self, host, Bind(&binding));
            self.check_destination(host, &binding)?;
            host.topology.bind(binding)
        })
    }

    /// Removes a binding. Returns whether it existed.
    ///
    /// # Errors
    /// As [`Topology::unbind`].
    pub fn unbind(&self, binding: &Binding) -> Result<bool> {
        self.change_durably(|host, _| {
            authorize!(self, host, Unbind(binding));
            self.check_destination(host, binding)?;
            host.topology.unbind(binding)
        })
    }

    pub(super) fn declare_in(
        &self,
        host: &mut Host<T>,
        queue: Queue,
        work: &mut Work<T>,
    ) -> Result<QueueId> {
        self.vet(host, &queue)?;
        let id = host.topology.declare_queue(queue)?;
        host.open_queue(&self.shared, id, self.connection_id(), work)?;
        Ok(id)
    }

    /// The checks that a broker adds to a topology's.
    fn vet(&self, host: &Host<T>, queue: &Queue) -> Result<()> {
        authorize!(self, host, DeclareQueue(queue));
        self.check_not_locked(host.find(queue.name()))?;
        check_declarable(&self.shared, queue)
    }

    fn check_destination(&self, host: &Host<T>, binding: &Binding) -> Result<()> {
        match binding.destination() {
            Destination::Queue(name) => self.check_not_locked(host.find(name)),
            Destination::Exchange(_) => Ok(()),
        }
    }

    fn delete(&self, name: &str, condition: Option<DeleteIf>) -> Result<u64> {
        self.change_durably(|host, work| {
            authorize!(self, host, DeleteQueue(name));
            let Some(cell) = host.find(name).map(Arc::clone) else {
                return host.topology.delete_queue(name).map(|_| 0);
            };
            self.check_not_locked(Some(&cell))?;
            let has_undecodable = false;
            #[cfg(feature = "durable")]
            let has_undecodable =
                has_undecodable || cell.durable.as_ref().is_some_and(|it| it.has_undecodable());
            host.delete_if(&cell, work, |state, _| match condition {
                Some(DeleteIf::Unused | DeleteIf::UnusedAndEmpty) if state.consumer_count() > 0 => {
                    Err(Error::precondition_failed(format!("queue {name:?} has consumers")))
                }
                Some(DeleteIf::Empty | DeleteIf::UnusedAndEmpty)
                    if state.ready_len() > 0 || has_undecodable =>
                {
                    Err(Error::precondition_failed(format!("queue {name:?} is not empty")))
                }
                _ => Ok(()),
            })
        })
    }
}
