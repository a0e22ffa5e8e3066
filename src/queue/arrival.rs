//! A message comes in.

use std::time::Duration;

use super::entry::Entry;
use super::{Cause, Effects, FIRST_PLACE, QueueState, Time};
use crate::message::DeathReason;
use crate::topology::Overflow;

/// What a queue needs to know of a message.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Arrival {
    pub(crate) size: u64,
    pub(crate) priority: u8,
    pub(crate) expiration: Option<Duration>,
}

/// On what footing a message enters. Only a `Wait` queue has reservations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Admission {
    /// It uses up a reservation.
    Reserved,
    /// It does not wait, and may take the queue over its limit.
    Forced,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Entered {
    Taken,
    /// The message is among the departures.
    Refused,
}

impl<M> QueueState<M> {
    #[inline]
    pub(crate) fn enqueue(
        &mut self,
        payload: M,
        arrival: Arrival,
        admission: Admission,
        now: Time,
        effects: &mut Effects<M>,
    ) -> Entered {
        if admission == Admission::Reserved {
            self.room.release(arrival.size);
        }
        self.expire_head(now, effects);
        let deadline = self.deadline_for(arrival, now);
        self.timed = self.always_timed || deadline != Time::NEVER || (self.timed && self.len() > 0);
        let entry = self.entry(payload, arrival, deadline);
        if let Some(cause) = self.reason_to_refuse(arrival.size) {
            self.depart(entry, cause, effects);
            return Entered::Refused;
        }
        self.ready.push(entry);
        // A free consumer takes it before limits and deadlines apply, so that a length or TTL of 0
        // still serves one.
        if !self.assign_head(effects) {
            self.trim(effects);
            self.expire_head(now, effects);
        }
        self.wake_next_publisher(effects);
        Entered::Taken
    }

    /// When a message that came in now would expire.
    #[inline]
    pub(crate) fn deadline_for(&self, arrival: Arrival, now: Time) -> Time {
        now.after_or_never(self.settings.ttl()).min(now.after_or_never(arrival.expiration))
    }

    #[inline(always)]
    pub(super) fn entry(&mut self, payload: M, arrival: Arrival, deadline: Time) -> Entry<M> {
        self.counts.arrived += 1;
        Entry {
            payload,
            place: FIRST_PLACE + self.counts.arrived,
            deadline,
            size: arrival.size,
            returns: 0,
            drops: 0,
            priority: arrival.priority.min(self.limits.priority),
            redelivered: false,
        }
    }

    #[inline]
    fn reason_to_refuse(&self, size: u64) -> Option<Cause> {
        if let Some(ending) = self.ending {
            return Some(Cause::Ended(ending));
        }
        let cause = match self.settings.overflow() {
            Overflow::RejectPublish => Cause::Refused,
            Overflow::RejectPublishDlx => Cause::Died(DeathReason::MaxLength),
            Overflow::DropHead | Overflow::Wait => return None,
        };
        let fits =
            self.is_within_limits(self.ready.len() + 1, self.ready.bytes() + u128::from(size));
        (!fits).then_some(cause)
    }
}
