//! Messages come back from before a restart.

use super::{Arrival, Cause, Effects, QueueState, Time};
use crate::message::DeathReason;

/// What a queue knew of a message before the restart.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Past {
    pub(crate) deadline: Time,
    pub(crate) returns: u32,
    pub(crate) redelivered: bool,
}

impl<M> QueueState<M> {
    /// Appends a message, whatever the length limits. The invariants hold again after
    /// [`handle_timeout`](Self::handle_timeout).
    pub(crate) fn restore(
        &mut self,
        payload: M,
        arrival: Arrival,
        past: Past,
        effects: &mut Effects<M>,
    ) {
        let mut entry = self.entry(payload, arrival, past.deadline);
        (entry.returns, entry.redelivered) = (past.returns, past.redelivered);
        self.timed |= past.deadline != Time::NEVER;
        if self.settings.delivery_limit().is_some_and(|limit| u64::from(past.returns) > limit) {
            self.depart(entry, Cause::Died(DeathReason::DeliveryLimit), effects);
        } else {
            self.ready.push(entry);
        }
    }
}
