//! One queue behind its lock.

use std::task::Waker;

use super::clock::{Alarm, Clock, Setting};
use super::publish::Parcel;
use super::scope::ConnectionId;
use super::shared::Shared;
use super::stats::QueueStats;
use super::sync::{Arc, Mutex, MutexGuard, Weak};
use super::work::{Fate, Work};
use crate::dispatch::DiscardCounts;
use crate::message::Message;
use crate::queue::{Arrival, Effects, QueueState, Quiet, Time};
use crate::topology::{Overflow, Queue, QueueId, QueueSettings};

pub(super) type State<T> = QueueState<Parcel<T>>;

pub(super) struct QueueCell<T> {
    pub(super) name: Box<str>,
    /// `None` for a tap's queue, which is not in the topology.
    pub(super) id: Option<QueueId>,
    /// The connection that an exclusive queue belongs to.
    pub(super) owner: Option<ConnectionId>,
    /// Whether publishers wait for room.
    pub(super) waits: bool,
    /// Whether it can be abandoned without a deadline passing.
    auto_delete: bool,
    inner: Mutex<Inner<T>>,
    clock: Arc<Clock>,
    alarm: Weak<dyn Alarm>,
    broker: Weak<Shared<T>>,
    #[cfg(feature = "durable")]
    pub(super) durable: Option<super::durable::DurableQueue>,
}

struct Inner<T> {
    state: State<T>,
    /// Never later than the state's next deadline. It may be earlier, and ring for nothing.
    alarm: Option<Setting>,
    dead_lettered: u64,
    /// Messages that stayed in the store when the broker closed.
    kept: u64,
    discards: DiscardCounts,
    /// The drains that wait for this queue, by their ids.
    drains: Vec<(u64, Waker)>,
}

impl<T> Inner<T> {
    /// Messages that have left, and that the thread which removed them has yet to pass on.
    fn in_transit(&self) -> u64 {
        self.state.counts().departed - self.dead_lettered - self.kept - self.discards.total()
    }

    fn holds_up_a_drain(&self) -> bool {
        self.in_transit() > 0 || (self.state.consumer_count() > 0 && self.state.len() > 0)
    }
}

impl<T: Send + Sync + 'static> QueueCell<T> {
    pub(super) fn new(
        broker: &Arc<Shared<T>>,
        id: Option<QueueId>,
        queue: &Queue,
        settings: QueueSettings,
        connection: ConnectionId,
    ) -> Arc<Self> {
        Arc::new_cyclic(|this: &Weak<Self>| Self {
            name: queue.name().into(),
            id,
            owner: queue.is_exclusive().then_some(connection),
            waits: settings.overflow() == Overflow::Wait,
            auto_delete: queue.is_auto_delete(),
            inner: Mutex::new(Inner {
                state: QueueState::new(settings, queue.is_auto_delete()),
                alarm: None,
                dead_lettered: 0,
                kept: 0,
                discards: DiscardCounts::default(),
                drains: Vec::new(),
            }),
            clock: Arc::clone(&broker.clock),
            alarm: this.clone(),
            broker: Arc::downgrade(broker),
            #[cfg(feature = "durable")]
            durable: id.and(broker.durable.as_ref()).and_then(|durable| durable.queue(queue)),
        })
    }
}

impl<T> QueueCell<T> {
    /// Runs a command under the lock, and adds what must follow from it to `work`.
    #[inline]
    pub(super) fn apply<R>(
        self: &Arc<Self>,
        work: &mut Work<T>,
        command: impl FnOnce(&mut State<T>, Time, &mut Effects<Parcel<T>>) -> R,
    ) -> R {
        self.apply_timed(false, work, command)
    }

    /// Like [`apply`](Self::apply), for a command that may bring a deadline of its own.
    #[inline]
    pub(super) fn apply_timed<R>(
        self: &Arc<Self>,
        brings_deadline: bool,
        work: &mut Work<T>,
        command: impl FnOnce(&mut State<T>, Time, &mut Effects<Parcel<T>>) -> R,
    ) -> R {
        let inner = &mut *self.inner.lock();
        let is_timed = brings_deadline || inner.state.needs_time();
        let now = if is_timed { self.clock.now() } else { Time::EPOCH };
        let outcome = command(&mut inner.state, now, &mut work.effects);
        if is_timed {
            self.keep_alarm(inner);
        }
        if !work.effects.departed.is_empty() {
            work.note_departures(self, inner.state.settings());
        }
        if (self.auto_delete || is_timed) && inner.state.is_abandoned(now) {
            work.note_abandoned(self);
        }
        if !inner.drains.is_empty() {
            release_drains(inner, work);
        }
        outcome
    }

    /// Tries a command on the fast path. `None` means that nothing happened, and that the general
    /// command must be [applied](Self::apply).
    #[inline(always)]
    pub(super) fn quietly<R>(
        &self,
        command: impl FnOnce(Quiet<'_, Parcel<T>>) -> Option<R>,
    ) -> Option<R> {
        command(self.lock().quiet()?)
    }

    #[inline(always)]
    pub(super) fn lock(&self) -> Locked<'_, T> {
        Locked(self.inner.lock())
    }

    /// Locks the queue, if it is quiet and has room. Unless it `may_block`, only if that takes no wait.
    #[inline(always)]
    pub(super) fn vacancy(&self, arrival: Arrival, may_block: bool) -> Option<Vacancy<'_, T>> {
        let inner = if may_block { self.inner.lock() } else { self.inner.try_lock()? };
        (inner.drains.is_empty() && inner.state.takes_quietly(arrival)).then_some(Vacancy(inner))
    }

    /// Whether a store holds this queue's copy of a message.
    pub(super) fn is_stored(&self, _message: &Message<T>) -> bool {
        #[cfg(feature = "durable")]
        if let Some(queue) = &self.durable {
            return queue.copy_of(_message).is_some();
        }
        false
    }

    /// Tells the store, if it holds this copy, that the queue no longer does. An ack does this under
    /// the queue's lock, so that a close which follows a drain finds it in the journal.
    #[inline(always)]
    pub(super) fn note_gone(&self, _message: &Message<T>) {
        #[cfg(feature = "durable")]
        self.durable.iter().for_each(|queue| queue.note_gone(_message));
    }

    pub(super) fn read<R>(&self, read: impl FnOnce(&State<T>) -> R) -> R {
        read(&self.inner.lock().state)
    }

    /// Counts what became of messages that have left.
    pub(super) fn record(&self, fates: impl Iterator<Item = Fate>, work: &mut Work<T>) {
        let inner = &mut *self.inner.lock();
        for fate in fates {
            match fate {
                Fate::Discarded(reason) => inner.discards.add(reason, 1),
                Fate::Kept => inner.kept += 1,
                _ => inner.dead_lettered += 1,
            }
        }
        release_drains(inner, work);
    }

    pub(super) fn stats(&self) -> QueueStats {
        let inner = self.inner.lock();
        let (state, counts) = (&inner.state, inner.state.counts());
        QueueStats {
            published: counts.arrived,
            ready: state.ready_len() + inner.kept,
            unacked: state.len() - state.ready_len() + inner.in_transit(),
            acked: counts.acked,
            dead_lettered: inner.dead_lettered,
            discards: inner.discards.clone(),
            consumers: state.consumer_count(),
        }
    }

    /// If a drain need not wait for this queue, a number that any arrival, ack or departure would change.
    /// Otherwise `waker` is woken once it need not.
    pub(super) fn poll_drained(&self, drain: u64, waker: Option<&Waker>) -> Option<u64> {
        let mut inner = self.inner.lock();
        if inner.holds_up_a_drain() {
            inner.drains.extend(waker.map(|waker| (drain, waker.clone())));
            return None;
        }
        let counts = inner.state.counts();
        Some(counts.arrived + counts.acked + counts.departed)
    }

    /// Returns the drain's waker, for the caller to drop now that nothing is locked.
    pub(super) fn forget_drain(&self, drain: u64) -> Option<Waker> {
        let drains = &mut self.inner.lock().drains;
        Some(drains.swap_remove(drains.iter().position(|&(id, _)| id == drain)?).1)
    }

    fn keep_alarm(&self, inner: &mut Inner<T>) {
        let deadline = inner.state.next_deadline();
        let is_needed_sooner = deadline < inner.alarm.map_or(Time::NEVER, |alarm| alarm.time);
        if is_needed_sooner {
            let setting = self.clock.set(deadline, self.alarm.clone());
            inner.alarm.replace(setting).into_iter().for_each(|later| self.clock.cancel(later));
        }
    }

    pub(super) fn cancel_alarm(&self) {
        if let Some(setting) = self.inner.lock().alarm.take() {
            self.clock.cancel(setting);
        }
    }
}

/// A queue that is locked for the fast path.
pub(super) struct Locked<'a, T>(MutexGuard<'a, Inner<T>>);

impl<T> Locked<'_, T> {
    #[inline(always)]
    pub(super) fn quiet(&mut self) -> Option<Quiet<'_, Parcel<T>>> {
        let inner = &mut *self.0;
        inner.state.quiet().filter(|_| inner.drains.is_empty())
    }
}

/// A locked queue that is sure to take one message.
pub(super) struct Vacancy<'a, T>(MutexGuard<'a, Inner<T>>);

impl<T> Vacancy<'_, T> {
    #[inline(always)]
    pub(super) fn fill(mut self, parcel: Parcel<T>, arrival: Arrival) {
        self.0.state.push_quietly(parcel, arrival);
    }
}

fn release_drains<T>(inner: &mut Inner<T>, work: &mut Work<T>) {
    if !inner.holds_up_a_drain() {
        work.effects.woken.extend(inner.drains.drain(..).map(|(_, waker)| waker));
    }
}

impl<T: Send + Sync + 'static> Alarm for QueueCell<T> {
    fn ring(self: Arc<Self>) {
        self.cancel_alarm();
        if let Some(broker) = self.broker.upgrade() {
            broker.perform(|work| self.apply(work, State::handle_timeout));
        }
    }
}
