use std::collections::BTreeSet;

use super::entry::Entry;
use super::holders::Holders;
use super::{ChannelId, ConsumerId, Time};
use crate::collections::Slab;

/// Names one delivery of one message. Tags are ordered as their deliveries were.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Tag {
    serial: u64,
    slot: u32,
}

/// A message that a consumer has received and not yet settled.
pub(super) struct Loan<M> {
    pub(super) entry: Entry<M>,
    pub(super) channel: ChannelId,
    /// The consumer whose prefetch it counts against.
    pub(super) borrower: Option<ConsumerId>,
    pub(super) due: Time,
}

pub(super) struct Unsettled<M> {
    loans: Slab<Option<(Tag, Loan<M>)>>,
    /// The loans that have an ack timeout.
    by_due_time: BTreeSet<(Time, Tag)>,
    holders: Holders<Tag>,
    issued: u64,
}

impl<M> Unsettled<M> {
    pub(super) fn new() -> Self {
        Self {
            loans: Slab::default(),
            by_due_time: BTreeSet::new(),
            holders: Holders::default(),
            issued: 0,
        }
    }

    #[inline(always)]
    pub(super) fn insert(&mut self, loan: Loan<M>) -> Tag {
        self.issued += 1;
        let tag = Tag { serial: self.issued, slot: self.loans.insert(None) };
        if loan.due != Time::NEVER {
            self.by_due_time.insert((loan.due, tag));
        }
        self.holders.note(loan.channel, tag);
        self.loans[tag.slot] = Some((tag, loan));
        tag
    }

    #[inline]
    pub(super) fn get(&self, tag: Tag) -> Option<&Loan<M>> {
        self.loans.get(tag.slot).filter(|(held, _)| *held == tag).map(|(_, loan)| loan)
    }

    #[inline(always)]
    pub(super) fn remove(&mut self, tag: Tag) -> Option<Loan<M>> {
        self.get(tag)?;
        let (_, loan) = self.loans.remove(tag.slot)?;
        if loan.due != Time::NEVER {
            self.by_due_time.remove(&(loan.due, tag));
        }
        Some(loan)
    }

    /// The tags of all loans, oldest first.
    pub(super) fn tags(&self) -> Vec<Tag> {
        let mut tags: Vec<_> = self.loans.occupied().map(|(_, (tag, _))| *tag).collect();
        tags.sort_unstable();
        tags
    }

    /// The tags of a closing channel's loans, oldest first. The caller must remove each.
    pub(super) fn recall(&mut self, channel: ChannelId) -> Vec<Tag> {
        let scan = self.loans.occupied().map(|(_, (tag, loan))| (loan.channel, *tag));
        let mut tags = self.holders.take(channel, scan, self.loans.places().len());
        tags.retain(|&tag| self.get(tag).is_some());
        tags.sort_unstable();
        tags
    }

    pub(super) fn overdue(&self, now: Time) -> Vec<Tag> {
        self.by_due_time
            .iter()
            .take_while(|(due, _)| due.is_due(now))
            .map(|&(_, tag)| tag)
            .collect()
    }

    pub(super) fn next_due(&self) -> Time {
        self.by_due_time.first().map_or(Time::NEVER, |&(due, _)| due)
    }
}
