//! The topology and the live queues, kept in step under one lock.

use std::collections::BTreeSet;
use std::convert::Infallible;

use super::cell::{QueueCell, State};
use super::scope::ConnectionId;
use super::shared::Shared;
use super::stats::{ExchangeCounters, ExchangeStats};
use super::sync::Arc;
use super::tap::Tap;
use super::work::Work;
use crate::error::{Error, ErrorKind, Result};
use crate::queue::{Ending, Time};
use crate::topology::{Exchange, Queue, QueueId, Topology};

pub(super) struct Host<T> {
    pub(super) topology: Topology,
    /// By queue index.
    pub(super) queues: Vec<Option<Arc<QueueCell<T>>>>,
    /// By exchange index.
    exchanges: Vec<ExchangeCounters>,
    /// The handle is always there; `None` only bounds a range.
    exclusive: BTreeSet<(ConnectionId, Option<QueueId>)>,
    pub(super) taps: Vec<Tap<T>>,
    pub(super) closed: bool,
}

impl<T> Host<T> {
    /// A host whose queues have yet to be opened.
    pub(super) fn new(topology: Topology) -> Self {
        let names = Vec::from_iter(topology.exchanges().map(|exchange| exchange.name().to_owned()));
        let mut host = Self {
            topology,
            queues: Vec::new(),
            exchanges: Vec::new(),
            exclusive: BTreeSet::new(),
            taps: Vec::new(),
            closed: false,
        };
        names.iter().for_each(|name| host.open_exchange(name));
        host
    }

    /// The cell of a queue that the topology has.
    #[inline]
    pub(super) fn cell(&self, id: QueueId) -> &Arc<QueueCell<T>> {
        self.queues[id.index()].as_ref().expect("every declared queue has a cell")
    }

    pub(super) fn cells(&self) -> impl Iterator<Item = &Arc<QueueCell<T>>> {
        self.queues.iter().flatten()
    }

    pub(super) fn find(&self, queue: &str) -> Option<&Arc<QueueCell<T>>> {
        self.topology.find_queue(queue).map(|id| self.cell(id))
    }

    pub(super) fn require(&self, queue: &str) -> Result<&Arc<QueueCell<T>>> {
        Ok(self.cell(self.topology.queue_id(queue)?))
    }

    #[inline]
    pub(super) fn counters(&self, exchange: u32) -> &ExchangeCounters {
        &self.exchanges[exchange as usize]
    }

    pub(super) fn exchange_stats(&self, name: &str) -> Result<ExchangeStats> {
        Ok(self.counters(self.topology.require_exchange(name)?).read())
    }

    pub(super) fn declare_exchange(&mut self, exchange: Exchange) -> Result<()> {
        let name = exchange.name().to_owned();
        let is_new = self.topology.find_exchange(&name).is_none();
        self.topology.declare_exchange(exchange)?;
        if is_new {
            self.open_exchange(&name);
        }
        Ok(())
    }

    /// Starts the counts of an exchange that the topology has just been given.
    pub(super) fn open_exchange(&mut self, name: &str) {
        if let Some(index) = self.topology.find_exchange(name) {
            *grown(&mut self.exchanges, index as usize) = ExchangeCounters::default();
        }
    }

    /// Deletes a queue if `check` passes, and returns how many messages were ready. Both happen under
    /// one lock, so that no requeue comes between.
    pub(super) fn delete_if<E>(
        &mut self,
        cell: &Arc<QueueCell<T>>,
        work: &mut Work<T>,
        check: impl FnOnce(&State<T>, Time) -> Result<(), E>,
    ) -> Result<u64, E> {
        let ready = cell.apply(work, |state, now, effects| {
            check(state, now).map(|()| state.end(Ending::Deleted, effects))
        })?;
        cell.cancel_alarm();
        self.forget(cell);
        Ok(ready)
    }

    pub(super) fn delete(&mut self, cell: &Arc<QueueCell<T>>, work: &mut Work<T>) {
        let Ok(_) = self.delete_if(cell, work, |_, _| Ok::<_, Infallible>(()));
    }

    /// A consumer may have come since the queue was found abandoned.
    pub(super) fn delete_if_abandoned(&mut self, cell: &Arc<QueueCell<T>>, work: &mut Work<T>) {
        let _ = self
            .delete_if(cell, work, |state, now| state.is_abandoned(now).then_some(()).ok_or(()));
    }

    pub(super) fn delete_exclusive(&mut self, connection: ConnectionId, work: &mut Work<T>) {
        let owned = self.exclusive.range((connection, None)..(connection + 1, None));
        for cell in Vec::from_iter(owned.filter_map(|&(_, id)| Some(Arc::clone(self.cell(id?))))) {
            self.delete(&cell, work);
        }
    }

    /// Empties every queue for good. The declarations and counts stay, to be read.
    pub(super) fn close(&mut self, work: &mut Work<T>) {
        self.closed = true;
        for cell in self.cells().chain(self.taps.iter().map(|tap| &tap.cell)) {
            cell.apply(work, |state, _, effects| state.end(Ending::BrokerClosed, effects));
            cell.cancel_alarm();
        }
    }

    fn forget(&mut self, cell: &Arc<QueueCell<T>>) {
        let Some(id) = cell.id else {
            return self.taps.retain(|tap| !Arc::ptr_eq(&tap.cell, cell));
        };
        self.topology.remove_queue(id);
        self.queues[id.index()] = None;
        if let Some(owner) = cell.owner {
            self.exclusive.remove(&(owner, Some(id)));
        }
    }
}

impl<T: Send + Sync + 'static> Host<T> {
    /// Makes a queue of the topology live if it is not, and counts this as a use of it.
    pub(super) fn open_queue(
        &mut self,
        broker: &Arc<Shared<T>>,
        id: QueueId,
        connection: ConnectionId,
        work: &mut Work<T>,
    ) -> Result<()> {
        let slot = grown(&mut self.queues, id.index());
        if slot.is_none() {
            let (queue, settings) = (self.topology.queue(id)?, self.topology.queue_settings(id)?);
            let cell = slot.insert(QueueCell::new(broker, Some(id), queue, settings, connection));
            self.exclusive.extend(cell.owner.map(|owner| (owner, Some(id))));
        }
        self.cell(id).apply(work, |state, now, _| state.touch(now));
        Ok(())
    }
}

/// Refuses a byte limit that the broker could not enforce.
pub(super) fn check_measurable<T>(
    broker: &Shared<T>,
    queue: &str,
    limit: Option<u64>,
) -> Result<()> {
    if limit.is_some() && broker.size_of.is_none() {
        return Err(Error::precondition_failed(format!(
            "queue {queue:?} has a byte limit, so the broker needs a size function: see BrokerBuilder::body_size"
        )));
    }
    Ok(())
}

pub(super) fn check_declarable<T>(broker: &Shared<T>, queue: &Queue) -> Result<()> {
    // An invalid declaration is left for the topology to refuse, in RabbitMQ's order of checks.
    let limit = queue.settings().ok().and_then(|settings| settings.max_length_bytes());
    check_measurable(broker, queue.name(), limit)
}

#[cold]
pub(super) fn broker_closed() -> Error {
    Error::new(ErrorKind::Closed, "the broker is closed")
}

fn grown<S: Default>(slots: &mut Vec<S>, index: usize) -> &mut S {
    if index >= slots.len() {
        slots.resize_with(index + 1, S::default);
    }
    &mut slots[index]
}
