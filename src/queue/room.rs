//! Back-pressure: publishers' claims on the room in a `Wait` queue.

use std::collections::BTreeMap;
use std::task::Waker;

use super::{Effects, QueueState};

/// A publish's place in the order of arrival. It is the same in every queue that the publish waits
/// for, so no two publishes can wait for each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ticket(pub(crate) u64);

impl Ticket {
    /// For a publish that has not had to wait.
    pub(crate) const LAST: Self = Self(u64::MAX);
}

#[derive(Default)]
pub(super) struct Room {
    /// Promised to publishes that are making sure of their other queues.
    reserved: u64,
    reserved_bytes: u128,
    waiting: BTreeMap<Ticket, Waiter>,
}

struct Waiter {
    size: u64,
    /// `None` once it has been woken.
    waker: Option<Waker>,
}

impl Room {
    #[inline]
    pub(super) fn release(&mut self, size: u64) {
        self.reserved -= 1;
        self.reserved_bytes -= u128::from(size);
    }

    #[inline]
    pub(super) fn nobody_waits(&self) -> bool {
        self.waiting.is_empty()
    }

    pub(super) fn wake_all<M>(&mut self, effects: &mut Effects<M>) {
        self.waiting.values_mut().for_each(|waiter| effects.wake(&mut waiter.waker));
    }
}

impl<M> QueueState<M> {
    /// Whether a message of this size would fit if the queue were empty.
    #[inline]
    pub(crate) fn could_ever_fit(&self, size: u64) -> bool {
        self.is_within_limits(1, size.into())
    }

    /// Whether a message fits now, and no earlier publish waits.
    #[inline]
    pub(crate) fn has_room_for(&self, size: u64, ticket: Ticket) -> bool {
        self.room.waiting.first_key_value().is_none_or(|(&first, _)| ticket <= first)
            && self.fits(size)
    }

    /// Keeps room for a message until it is enqueued as reserved, or the room is released.
    #[inline]
    pub(crate) fn reserve(&mut self, size: u64) {
        self.room.reserved += 1;
        self.room.reserved_bytes += u128::from(size);
    }

    pub(crate) fn release(&mut self, size: u64, effects: &mut Effects<M>) {
        self.room.release(size);
        self.wake_next_publisher(effects);
    }

    /// Wakes `waker` once it is this ticket's turn and its message fits.
    pub(crate) fn wait_for_room(
        &mut self,
        ticket: Ticket,
        size: u64,
        waker: &Waker,
        effects: &mut Effects<M>,
    ) {
        let waiter = self.room.waiting.entry(ticket).or_insert(Waiter { size, waker: None });
        effects.register(&mut waiter.waker, waker);
    }

    pub(crate) fn stop_waiting_for_room(&mut self, ticket: Ticket, effects: &mut Effects<M>) {
        if let Some(mut waiter) = self.room.waiting.remove(&ticket) {
            effects.wake(&mut waiter.waker);
        }
        self.wake_next_publisher(effects);
    }

    /// Wakes every waiting publish, so that it routes again.
    pub(crate) fn wake_all_publishers(&mut self, effects: &mut Effects<M>) {
        self.room.wake_all(effects);
    }

    #[inline]
    pub(super) fn wake_next_publisher(&mut self, effects: &mut Effects<M>) {
        if let Some((_, first)) = self.room.waiting.first_key_value()
            && self.fits(first.size)
            && let Some(mut first) = self.room.waiting.first_entry()
        {
            effects.wake(&mut first.get_mut().waker);
        }
    }

    #[inline(always)]
    pub(super) fn fits(&self, size: u64) -> bool {
        self.is_within_limits(
            self.ready.len() + self.room.reserved + 1,
            self.ready.bytes() + self.room.reserved_bytes + u128::from(size),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::topology::{Overflow, Queue};

    /// Only a race would show this from outside, as no reservation outlasts its publish's poll.
    #[test]
    fn a_reservation_takes_room_until_it_is_released() {
        for limited in [Queue::new("q").max_length(1), Queue::new("q").max_length_bytes(10)] {
            let settings = limited.overflow(Overflow::Wait).settings().unwrap();
            let mut queue = QueueState::<()>::new(settings, false);
            queue.reserve(6);
            assert!(!queue.has_room_for(5, Ticket::LAST));
            queue.release(6, &mut Effects::default());
            assert!(queue.has_room_for(10, Ticket::LAST));
        }
    }
}
