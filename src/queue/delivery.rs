//! Messages go out: consumers come, receive and go.

use std::collections::VecDeque;
use std::task::Waker;

use super::entry::Entry;
use super::unsettled::Loan;
use super::{ChannelId, ConsumerId, Effects, QueueState, Tag, Terms, Time};
use crate::error::{Error, Result};

/// A message on its way to whoever asked for it.
pub(crate) struct Handout<M> {
    pub(crate) hold: Hold<M>,
    pub(crate) redelivered: bool,
    pub(crate) returns: u32,
}

pub(crate) enum Hold<M> {
    /// The queue is done with it.
    Acked(M),
    /// The queue keeps the payload until the tag is settled.
    Unsettled(Tag),
}

impl<M> QueueState<M> {
    pub(crate) fn add_consumer(
        &mut self,
        channel: ChannelId,
        terms: Terms,
        now: Time,
        effects: &mut Effects<M>,
    ) -> Result<ConsumerId> {
        if self.consumers.has_exclusive() {
            return Err(Error::access_refused("it has an exclusive consumer"));
        }
        if terms.exclusive && self.settings.single_active_consumer() {
            return Err(Error::access_refused("a single-active queue takes no exclusive consumer"));
        }
        if terms.exclusive && self.consumers.len() > 0 {
            return Err(Error::access_refused("it has a consumer, so none can be exclusive"));
        }
        self.always_timed |= terms.ack_timeout.is_some();
        self.timed |= self.always_timed;
        let id = self.consumers.add(channel, terms);
        self.rebalance(now, effects);
        Ok(id)
    }

    /// Ends a consumer. What it has received stays unsettled, and the rest is ready again.
    pub(crate) fn cancel(&mut self, id: ConsumerId, now: Time, effects: &mut Effects<M>) {
        for entry in self.remove_consumer(id, now, effects) {
            self.put_back(entry);
        }
        self.rebalance(now, effects);
    }

    pub(crate) fn has_consumer(&self, id: ConsumerId) -> bool {
        self.consumers.has(id)
    }

    /// The consumer's next message, if there is one now.
    #[inline]
    pub(crate) fn receive(
        &mut self,
        id: ConsumerId,
        now: Time,
        effects: &mut Effects<M>,
    ) -> Option<Handout<M>> {
        let may_serve = self.consumers.may_serve(id);
        let consumer = self.consumers.get_mut(id)?;
        let (channel, terms) = (consumer.channel, consumer.terms);
        let entry = if terms.prefetch.is_some() {
            let entry = consumer.assigned.pop_front()?;
            if terms.auto_ack {
                self.credit(id);
            }
            entry
        } else if std::mem::take(&mut consumer.has_offer) {
            self.offered.pop_front()?
        } else if may_serve {
            self.expire_head(now, effects);
            self.take_next()?
        } else {
            return None;
        };
        let borrower = terms.prefetch.map(|_| id);
        let due = now.after_or_never(terms.ack_timeout);
        let handout = self.hand_out(Loan { entry, channel, borrower, due }, terms.auto_ack);
        self.rebalance(now, effects);
        Some(handout)
    }

    /// After a `receive` that found nothing: wakes `waker` when there is something, or never will be.
    pub(crate) fn wait(&mut self, id: ConsumerId, waker: &Waker, effects: &mut Effects<M>) {
        if let Some(consumer) = self.consumers.get_mut(id) {
            effects.register(&mut consumer.waker, waker);
            self.consumers.join_line(id);
        }
    }

    /// Gives up a wait. A message that was offered meanwhile is ready again, unmarked.
    pub(crate) fn stop_waiting(&mut self, id: ConsumerId, now: Time, effects: &mut Effects<M>) {
        self.withdraw(id, effects);
        self.rebalance(now, effects);
    }

    /// The next message, for a caller that is not a consumer.
    pub(crate) fn get(
        &mut self,
        channel: ChannelId,
        auto_ack: bool,
        now: Time,
        effects: &mut Effects<M>,
    ) -> Option<Handout<M>> {
        self.touch(now);
        self.expire_head(now, effects);
        let loan =
            self.take_next().map(|entry| Loan { entry, channel, borrower: None, due: Time::NEVER });
        let handout = loan.map(|loan| self.hand_out(loan, auto_ack));
        self.rebalance(now, effects);
        handout
    }

    pub(crate) fn unsettled_payload(&self, tag: Tag) -> Option<&M> {
        Some(&self.unsettled.get(tag)?.entry.payload)
    }

    /// Gives the head, which must exist, to the consumer whose turn it is. False if none is free.
    #[inline]
    pub(super) fn assign_head(&mut self, effects: &mut Effects<M>) -> bool {
        let Some(consumer) = self.consumers.take_turn() else { return false };
        let Some(head) = self.ready.pop() else { return false };
        effects.wake(&mut consumer.waker);
        if consumer.terms.prefetch.is_some() {
            consumer.held += 1;
            consumer.assigned.push_back(behind_offers(&mut self.offered, head));
        } else {
            consumer.has_offer = true;
            self.offered.push_back(head);
        }
        true
    }

    /// Removes a consumer, and returns what was assigned to it.
    pub(super) fn remove_consumer(
        &mut self,
        id: ConsumerId,
        now: Time,
        effects: &mut Effects<M>,
    ) -> impl Iterator<Item = Entry<M>> + use<M> {
        self.withdraw(id, effects);
        self.touch(now);
        self.consumers.remove(id).into_iter().flat_map(|consumer| consumer.assigned)
    }

    /// One of a consumer's prefetched messages is no longer its to answer for.
    #[inline]
    pub(super) fn credit(&mut self, id: ConsumerId) {
        if let Some(consumer) = self.consumers.get_mut(id) {
            consumer.held -= 1;
            self.consumers.join_line(id);
        }
    }

    fn withdraw(&mut self, id: ConsumerId, effects: &mut Effects<M>) {
        let Some(consumer) = self.consumers.get_mut(id) else { return };
        effects.wake(&mut consumer.waker);
        if std::mem::take(&mut consumer.has_offer)
            && let Some(newest) = self.offered.pop_back()
        {
            self.ready.restore(newest);
        }
    }

    #[inline]
    fn take_next(&mut self) -> Option<Entry<M>> {
        let head = self.ready.pop()?;
        Some(behind_offers(&mut self.offered, head))
    }

    #[inline(always)]
    fn hand_out(&mut self, loan: Loan<M>, auto_ack: bool) -> Handout<M> {
        let Entry { redelivered, returns, .. } = loan.entry;
        let hold = if auto_ack {
            self.counts.acked += 1;
            Hold::Acked(loan.entry.payload)
        } else {
            Hold::Unsettled(self.unsettled.insert(loan))
        };
        Handout { hold, redelivered, returns }
    }
}

/// Trades `entry` for the oldest offered one, if any, so that no message overtakes an offer.
#[inline]
fn behind_offers<M>(offered: &mut VecDeque<Entry<M>>, entry: Entry<M>) -> Entry<M> {
    let Some(oldest) = offered.pop_front() else { return entry };
    offered.push_back(entry);
    oldest
}
