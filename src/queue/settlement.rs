//! Deliveries end: they are acked, rejected or come back.

use std::cmp::Reverse;

use super::entry::Entry;
use super::{Cause, ChannelId, Effects, QueueState, Tag, Time};
use crate::message::DeathReason;
use crate::topology::QueueKind;

/// A message whose delivery has gone unsettled this often is dead-lettered, so that a forgotten ack
/// or a handler that always panics cannot spin.
const MOST_DROPS: u8 = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Disposition {
    Ack,
    Reject,
    Requeue,
    /// Nobody settled it: it was dropped, or its ack timeout passed.
    Dropped,
}

impl<M> QueueState<M> {
    /// Settles deliveries as one batch. Returns whether all of them were still unsettled.
    #[inline]
    pub(crate) fn settle(
        &mut self,
        tags: &mut [Tag],
        disposition: Disposition,
        now: Time,
        effects: &mut Effects<M>,
    ) -> bool {
        if tags.len() > 1 {
            let priority = |tag| self.unsettled.get(tag).map(|loan| loan.entry.priority);
            match disposition {
                Disposition::Reject => tags.sort_by_key(|&tag| (Reverse(priority(tag)), tag)),
                _ => tags.sort_unstable(),
            }
        }
        let mut all_found = true;
        for &tag in &*tags {
            all_found &= self.settle_one(tag, disposition, effects);
        }
        self.rebalance(now, effects);
        all_found
    }

    /// Ends a channel's consumers, then requeues all that it held.
    pub(crate) fn close_channel(
        &mut self,
        channel: ChannelId,
        now: Time,
        effects: &mut Effects<M>,
    ) {
        let mut never_received = Vec::new();
        for id in self.consumers.ids_on(channel) {
            never_received.extend(self.remove_consumer(id, now, effects));
        }
        for tag in self.unsettled.recall(channel) {
            self.settle_one(tag, Disposition::Requeue, effects);
        }
        never_received.into_iter().for_each(|entry| self.put_back(entry));
        self.rebalance(now, effects);
    }

    #[inline]
    fn settle_one(&mut self, tag: Tag, disposition: Disposition, effects: &mut Effects<M>) -> bool {
        let Some(loan) = self.unsettled.remove(tag) else { return false };
        if let Some(borrower) = loan.borrower {
            self.credit(borrower);
        }
        match disposition {
            Disposition::Ack => {
                self.counts.acked += 1;
                effects.acked.push(loan.entry.payload);
            }
            Disposition::Reject => {
                self.depart(loan.entry, Cause::Died(DeathReason::Rejected), effects)
            }
            Disposition::Requeue | Disposition::Dropped => {
                self.take_back(loan.entry, disposition, effects)
            }
        }
        true
    }

    fn take_back(
        &mut self,
        mut entry: Entry<M>,
        disposition: Disposition,
        effects: &mut Effects<M>,
    ) {
        entry.returns = entry.returns.saturating_add(1);
        entry.drops += u8::from(disposition == Disposition::Dropped);
        let limit = self.settings.delivery_limit();
        if entry.drops >= MOST_DROPS || limit.is_some_and(|limit| u64::from(entry.returns) > limit)
        {
            self.depart(entry, Cause::Died(DeathReason::DeliveryLimit), effects);
        } else {
            self.put_back(entry);
        }
    }

    /// A classic queue restores a message to its original place. A quorum queue puts returned ones
    /// ahead of the rest, in the order that they came back.
    pub(super) fn put_back(&mut self, mut entry: Entry<M>) {
        entry.redelivered = true;
        if self.settings.kind() == QueueKind::Quorum {
            entry.place = self.next_return_place;
            self.next_return_place += 1;
        }
        self.ready.restore(entry);
    }
}
