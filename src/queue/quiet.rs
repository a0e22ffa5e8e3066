//! The fast path: commands on a queue that nobody waits for and that has no deadline.
//!
//! Invariant: on a quiet queue each command here does what the general one would, and that would
//! have no effects. So the caller needs no clock and no worklist.

use super::unsettled::Loan;
use super::{Arrival, ChannelId, ConsumerId, QueueState, Tag, Time};

/// A queue that is known to be quiet.
pub(crate) struct Quiet<'a, M>(&'a mut QueueState<M>);

impl<M> QueueState<M> {
    #[inline(always)]
    pub(crate) fn quiet(&mut self) -> Option<Quiet<'_, M>> {
        self.is_quiet().then_some(Quiet(self))
    }

    /// Whether [`push_quietly`](Self::push_quietly) may follow.
    #[inline(always)]
    pub(crate) fn takes_quietly(&self, arrival: Arrival) -> bool {
        self.is_quiet() && arrival.expiration.is_none() && self.fits(arrival.size)
    }

    #[inline(always)]
    pub(crate) fn push_quietly(&mut self, payload: M, arrival: Arrival) {
        if arrival.priority == 0 && self.ready.has_ordinary_place() {
            let entry = self.entry(payload, arrival, Time::NEVER);
            self.ready.push_ordinary(entry);
        } else {
            self.push_anywhere(payload, arrival);
        }
    }

    #[inline(never)]
    fn push_anywhere(&mut self, payload: M, arrival: Arrival) {
        let entry = self.entry(payload, arrival, Time::NEVER);
        self.ready.push(entry);
    }

    #[inline(always)]
    fn is_quiet(&self) -> bool {
        !self.timed
            && self.ending.is_none()
            && self.offered.is_empty()
            && self.consumers.none_in_line()
            && self.room.nobody_waits()
    }
}

impl<M> Quiet<'_, M> {
    /// Reserves room, if there is any.
    #[inline(always)]
    pub(crate) fn reserve(self, size: u64) -> Option<()> {
        self.0.fits(size).then(|| self.0.reserve(size))
    }

    /// Enqueues a message that has no deadline, if it fits or has a reservation.
    #[inline(always)]
    pub(crate) fn enqueue(
        self,
        arrival: Arrival,
        is_reserved: bool,
        payload: impl FnOnce() -> M,
    ) -> Option<()> {
        if arrival.expiration.is_some() || !(is_reserved || self.0.fits(arrival.size)) {
            return None;
        }
        if is_reserved {
            self.0.room.release(arrival.size);
        }
        self.0.push_quietly(payload(), arrival);
        Some(())
    }

    /// Whether a receive would take the head, if there is one, as a first delivery of priority 0. The
    /// consumer must be one that is served on demand.
    #[inline(always)]
    pub(crate) fn serves_plainly(&self, id: ConsumerId) -> bool {
        self.0.ready.has_ordinary_head()
            && self.0.consumers.may_serve(id)
            && self.0.consumers.has(id)
    }

    /// A plain receive under auto-ack.
    #[inline(always)]
    pub(crate) fn take(self) -> Option<M> {
        let entry = self.0.ready.pop_ordinary()?;
        self.0.counts.acked += 1;
        Some(entry.payload)
    }

    /// A plain receive that is to be settled, with what `view` makes of the payload.
    #[inline(always)]
    pub(crate) fn lend<V>(
        self,
        channel: ChannelId,
        view: impl FnOnce(&M) -> V,
    ) -> Option<(V, Tag)> {
        let entry = self.0.ready.pop_ordinary()?;
        let view = view(&entry.payload);
        Some((
            view,
            self.0.unsettled.insert(Loan { entry, channel, borrower: None, due: Time::NEVER }),
        ))
    }

    /// Acks a delivery that counts against no prefetch, and returns its payload.
    #[inline(always)]
    pub(crate) fn ack(self, tag: Tag) -> Option<M> {
        self.0.unsettled.get(tag).filter(|loan| loan.borrower.is_none())?;
        self.0.counts.acked += 1;
        Some(self.0.unsettled.remove(tag)?.entry.payload)
    }
}

/// The broker has guards of its own in front of these, which hide them from its tests.
#[cfg(test)]
mod tests {
    use super::*;
    use crate::queue::{Effects, Ending, Terms};
    use crate::topology::QueueSettings;

    #[test]
    fn a_queue_that_has_ended_is_not_quiet() {
        let mut queue = QueueState::<()>::new(QueueSettings::default(), false);
        assert!(queue.quiet().is_some());
        queue.end(Ending::Deleted, &mut Effects::default());
        assert!(queue.quiet().is_none());
    }

    #[test]
    fn a_head_that_was_restored_as_redelivered_is_not_served_plainly() {
        for redelivered in [false, true] {
            let mut queue = QueueState::new(QueueSettings::default(), false);
            let effects = &mut Effects::default();
            let consumer = queue.add_consumer(0, Terms::default(), Time::EPOCH, effects).unwrap();
            let arrival = Arrival { size: 0, priority: 0, expiration: None };
            let mut entry = queue.entry((), arrival, Time::NEVER);
            entry.redelivered = redelivered;
            queue.ready.push(entry);
            assert_eq!(queue.quiet().unwrap().serves_plainly(consumer), !redelivered);
        }
    }
}
