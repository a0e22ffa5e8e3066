//! One queue as a pure state machine: commands and the time go in, [`Effects`] come out.
//!
//! After every command:
//!
//! - each message that came in is ready, out with a consumer, acked, or has departed;
//! - no message is ready while a consumer is free;
//! - a `drop-head` queue is within its limits, and the head has not expired.

mod arrival;
mod consumers;
mod delivery;
mod effects;
mod entry;
mod holders;
mod lifetime;
mod quiet;
mod ready;
#[cfg(feature = "durable")]
mod restart;
mod room;
mod settlement;
mod time;
mod unsettled;

use std::collections::VecDeque;
use std::sync::Arc;

pub(crate) use arrival::{Admission, Arrival, Entered};
pub(crate) use consumers::{ChannelId, ConsumerId, Terms};
pub(crate) use delivery::{Handout, Hold};
pub(crate) use effects::{Cause, Departure, Effects, Ending};
pub(crate) use quiet::Quiet;
#[cfg(feature = "durable")]
pub(crate) use restart::Past;
pub(crate) use room::Ticket;
pub(crate) use settlement::Disposition;
pub(crate) use time::Time;
pub(crate) use unsettled::Tag;

use self::consumers::Consumers;
use self::entry::Entry;
use self::ready::Ready;
use self::room::Room;
use self::unsettled::Unsettled;
use crate::message::DeathReason;
use crate::topology::{Overflow, QueueSettings};

/// The place of a queue's first arrival. Lower ones are for a quorum queue's returns.
const FIRST_PLACE: u64 = 1 << 63;

/// A queue of opaque payloads `M`.
pub(crate) struct QueueState<M> {
    settings: Arc<QueueSettings>,
    limits: Limits,
    auto_delete: bool,
    ready: Ready<M>,
    /// One message for each on-demand consumer that has been woken and has yet to take it. They
    /// belong to no consumer in particular, so that cancelling a receive reorders nothing.
    offered: VecDeque<Entry<M>>,
    consumers: Consumers<M>,
    unsettled: Unsettled<M>,
    room: Room,
    counts: Counts,
    next_return_place: u64,
    /// False only while no deadline can be set or pass; see [`needs_time`](Self::needs_time).
    timed: bool,
    /// Whether the settings, or a consumer's ack timeout, keep `timed` set.
    always_timed: bool,
    last_used: Time,
    ending: Option<Ending>,
}

/// The settings that every arrival reads, without their indirection and their options.
struct Limits {
    messages: u64,
    bytes: u128,
    priority: u8,
}

impl Limits {
    fn of(settings: &QueueSettings) -> Self {
        Self {
            messages: settings.max_length().unwrap_or(u64::MAX),
            bytes: settings.max_length_bytes().map_or(u128::MAX, u128::from),
            priority: settings.max_priority().unwrap_or(0),
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Counts {
    pub(crate) arrived: u64,
    pub(crate) acked: u64,
    pub(crate) departed: u64,
}

impl<M> QueueState<M> {
    pub(crate) fn new(settings: QueueSettings, auto_delete: bool) -> Self {
        let timed = has_timers(&settings);
        Self {
            consumers: Consumers::new(settings.single_active_consumer()),
            limits: Limits::of(&settings),
            settings: Arc::new(settings),
            auto_delete,
            ready: Ready::new(),
            offered: VecDeque::new(),
            unsettled: Unsettled::new(),
            room: Room::default(),
            counts: Counts::default(),
            next_return_place: 0,
            timed,
            always_timed: timed,
            last_used: Time::EPOCH,
            ending: None,
        }
    }

    pub(crate) fn settings(&self) -> &Arc<QueueSettings> {
        &self.settings
    }

    pub(crate) fn counts(&self) -> Counts {
        self.counts
    }

    #[inline]
    pub(crate) fn ready_len(&self) -> u64 {
        self.ready.len()
    }

    /// The messages that are ready or out with a consumer.
    #[inline]
    pub(crate) fn len(&self) -> u64 {
        self.counts.arrived - self.counts.acked - self.counts.departed
    }

    pub(crate) fn consumer_count(&self) -> usize {
        self.consumers.len()
    }

    /// The ready payloads, next first.
    pub(crate) fn browse(&self) -> impl Iterator<Item = &M> {
        self.ready.iter().map(|entry| &entry.payload)
    }

    /// If this is false, and the command brings no deadline of its own, any time will do for `now`.
    #[inline]
    pub(crate) fn needs_time(&self) -> bool {
        self.timed
    }

    /// Restores the invariants, in RabbitMQ's order.
    #[inline]
    fn rebalance(&mut self, now: Time, effects: &mut Effects<M>) {
        self.trim(effects);
        self.expire_head(now, effects);
        while !self.ready.is_empty() && self.assign_head(effects) {
            self.expire_head(now, effects);
        }
        self.wake_next_publisher(effects);
    }

    #[inline]
    fn trim(&mut self, effects: &mut Effects<M>) {
        while self.settings.overflow() == Overflow::DropHead
            && !self.is_within_limits(self.ready.len(), self.ready.bytes())
            && let Some(head) = self.ready.pop()
        {
            self.depart(head, Cause::Died(DeathReason::MaxLength), effects);
        }
    }

    /// Only the head expires: a message behind a live one waits its turn.
    #[inline]
    fn expire_head(&mut self, now: Time, effects: &mut Effects<M>) {
        while self.timed
            && self.ready.head().is_some_and(|head| head.deadline.is_due(now))
            && let Some(head) = self.ready.pop()
        {
            self.depart(head, Cause::Died(DeathReason::Expired), effects);
        }
    }

    #[inline]
    fn is_within_limits(&self, messages: u64, bytes: u128) -> bool {
        messages <= self.limits.messages && bytes <= self.limits.bytes
    }

    fn depart(&mut self, entry: Entry<M>, cause: Cause, effects: &mut Effects<M>) {
        self.counts.departed += 1;
        effects.departed.push(entry.depart(cause));
    }
}

fn has_timers(settings: &QueueSettings) -> bool {
    settings.ttl().is_some() || settings.expires().is_some()
}
