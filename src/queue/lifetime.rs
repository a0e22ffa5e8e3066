//! Time passes, and the queue is emptied or ends.

use super::{Cause, Disposition, Effects, Ending, QueueState, Time};

impl<M> QueueState<M> {
    /// When [`handle_timeout`](Self::handle_timeout) next has work, or the queue is abandoned.
    pub(crate) fn next_deadline(&self) -> Time {
        let head = self.ready.head().map_or(Time::NEVER, |head| head.deadline);
        head.min(self.unsettled.next_due()).min(self.idle_deadline())
    }

    pub(crate) fn handle_timeout(&mut self, now: Time, effects: &mut Effects<M>) {
        self.settle(&mut self.unsettled.overdue(now), Disposition::Dropped, now, effects);
    }

    /// Takes new settings. Messages that are already here keep their deadlines.
    #[cfg(feature = "policies")]
    pub(crate) fn reconfigure(
        &mut self,
        settings: crate::QueueSettings,
        now: Time,
        effects: &mut Effects<M>,
    ) {
        if settings.expires() != self.settings.expires() {
            self.touch(now);
        }
        self.always_timed |= super::has_timers(&settings);
        self.timed |= self.always_timed;
        self.limits = super::Limits::of(&settings);
        self.settings = settings.into();
        self.rebalance(now, effects);
    }

    /// Counts as a use of the queue, which puts off its expiry.
    pub(crate) fn touch(&mut self, now: Time) {
        self.last_used = now;
    }

    /// Whether the queue should be deleted: it is auto-delete and has lost its last consumer, or it
    /// has gone unused for too long.
    pub(crate) fn is_abandoned(&self, now: Time) -> bool {
        let deserted =
            self.auto_delete && self.consumers.ever_had_one() && self.consumers.len() == 0;
        self.ending.is_none() && (deserted || self.idle_deadline().is_due(now))
    }

    /// Removes the ready messages, and returns how many there were.
    pub(crate) fn purge(&mut self, effects: &mut Effects<M>) -> u64 {
        let count = self.remove_ready(Cause::Purged, effects);
        self.wake_next_publisher(effects);
        count
    }

    /// Removes every message and consumer, for good. Returns how many messages were ready.
    pub(crate) fn end(&mut self, ending: Ending, effects: &mut Effects<M>) -> u64 {
        let cause = Cause::Ended(*self.ending.get_or_insert(ending));
        let ready = self.ready.len();
        for tag in self.unsettled.tags() {
            if let Some(loan) = self.unsettled.remove(tag) {
                self.depart(loan.entry, cause, effects);
            }
        }
        for id in self.consumers.ids() {
            for entry in self.remove_consumer(id, Time::EPOCH, effects) {
                self.depart(entry, cause, effects);
            }
        }
        self.remove_ready(cause, effects);
        self.room.wake_all(effects);
        ready
    }

    #[inline]
    pub(crate) fn ending(&self) -> Option<Ending> {
        self.ending
    }

    fn remove_ready(&mut self, cause: Cause, effects: &mut Effects<M>) -> u64 {
        let count = self.ready.len();
        while let Some(entry) = self.ready.pop() {
            self.depart(entry, cause, effects);
        }
        count
    }

    fn idle_deadline(&self) -> Time {
        let is_idle = self.consumers.len() == 0 && self.ending.is_none();
        self.last_used.after_or_never(self.settings.expires().filter(|_| is_idle))
    }
}
