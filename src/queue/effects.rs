//! What a queue asks its caller to do. The queue itself wakes no one and drops no payload.

use std::task::Waker;

use smallvec::SmallVec;

use crate::message::DeathReason;

pub(crate) struct Effects<M> {
    pub(crate) woken: SmallVec<[Waker; 1]>,
    pub(crate) acked: SmallVec<[M; 1]>,
    pub(crate) departed: Vec<Departure<M>>,
}

impl<M> Default for Effects<M> {
    #[inline]
    fn default() -> Self {
        Self { woken: SmallVec::new(), acked: SmallVec::new(), departed: Vec::new() }
    }
}

impl<M> Effects<M> {
    #[inline]
    pub(crate) fn wake(&mut self, waker: &mut Option<Waker>) {
        if let Some(waker) = waker.take() {
            self.woken.push(waker);
        }
    }

    /// Stores `waker`. The one that it replaces is handed back, since dropping it can run any code.
    pub(crate) fn register(&mut self, slot: &mut Option<Waker>, waker: &Waker) {
        if !slot.as_ref().is_some_and(|stored| stored.will_wake(waker)) {
            self.wake(slot);
            *slot = Some(waker.clone());
        }
    }
}

/// A message that left its queue without an ack.
pub(crate) struct Departure<M> {
    pub(crate) payload: M,
    pub(crate) size: u64,
    pub(crate) cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    /// To be dead-lettered, if the queue has a dead-letter exchange.
    Died(DeathReason),
    /// Turned away by `reject-publish`, which dead-letters nothing.
    Refused,
    Purged,
    Ended(Ending),
}

/// Why a queue is no more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    Deleted,
    BrokerClosed,
}
