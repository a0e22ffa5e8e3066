use std::collections::{BTreeMap, VecDeque};

use super::entry::Entry;

/// A drained lane gives back the memory for more entries than this.
const KEPT_CAPACITY: usize = 4096;

/// The messages that wait for a consumer, in the order that they will go.
pub(super) struct Ready<M> {
    /// Priority 0, which is all that most queues have.
    ordinary: Lane<M>,
    /// By priority, from 1.
    urgent: Vec<Lane<M>>,
    /// The highest lane that holds anything, or 0.
    top: usize,
    len: u64,
    bytes: u128,
}

/// Entries leave from the front, so every returned one belongs ahead of every fresh one.
struct Lane<M> {
    /// By place.
    returned: BTreeMap<u64, Entry<M>>,
    fresh: VecDeque<Entry<M>>,
}

impl<M> Lane<M> {
    fn new() -> Self {
        Self { returned: BTreeMap::new(), fresh: VecDeque::new() }
    }

    #[inline]
    fn front(&self) -> Option<&Entry<M>> {
        self.returned.first_key_value().map(|(_, entry)| entry).or(self.fresh.front())
    }
}

impl<M> Ready<M> {
    pub(super) fn new() -> Self {
        Self { ordinary: Lane::new(), urgent: Vec::new(), top: 0, len: 0, bytes: 0 }
    }

    #[inline]
    pub(super) fn len(&self) -> u64 {
        self.len
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline]
    pub(super) fn bytes(&self) -> u128 {
        self.bytes
    }

    pub(super) fn push(&mut self, entry: Entry<M>) {
        self.count_in(&entry).fresh.push_back(entry);
    }

    /// Whether [`push_ordinary`](Self::push_ordinary) may follow.
    #[inline(always)]
    pub(super) fn has_ordinary_place(&self) -> bool {
        self.ordinary.fresh.len() < self.ordinary.fresh.capacity()
    }

    /// A push of priority 0 that makes no call, so that the entry is written straight to its place.
    #[inline(always)]
    pub(super) fn push_ordinary(&mut self, entry: Entry<M>) {
        self.len += 1;
        self.bytes += u128::from(entry.size);
        self.ordinary.fresh.push_back(entry);
    }

    /// Puts an entry that has been out back at its place.
    pub(super) fn restore(&mut self, entry: Entry<M>) {
        self.count_in(&entry).returned.insert(entry.place, entry);
    }

    #[inline]
    pub(super) fn head(&self) -> Option<&Entry<M>> {
        self.top.checked_sub(1).map_or(&self.ordinary, |at| &self.urgent[at]).front()
    }

    pub(super) fn pop(&mut self) -> Option<Entry<M>> {
        let lane = self.top.checked_sub(1).map_or(&mut self.ordinary, |at| &mut self.urgent[at]);
        let entry =
            lane.returned.pop_first().map(|(_, entry)| entry).or_else(|| lane.fresh.pop_front())?;
        if lane.fresh.is_empty() {
            lane.fresh.shrink_to(KEPT_CAPACITY);
        }
        while self.top > 0 && self.head().is_none() {
            self.top -= 1;
        }
        Some(self.count_out(entry))
    }

    /// Whether [`pop_ordinary`](Self::pop_ordinary) would do as [`pop`](Self::pop) does, and give no
    /// message that has been delivered before.
    #[inline(always)]
    pub(super) fn has_ordinary_head(&self) -> bool {
        let Lane { returned, fresh } = &self.ordinary;
        self.top == 0
            && returned.is_empty()
            && fresh.front().is_none_or(|head| !head.redelivered)
            && (fresh.len() > 1 || fresh.capacity() <= KEPT_CAPACITY)
    }

    #[inline(always)]
    pub(super) fn pop_ordinary(&mut self) -> Option<Entry<M>> {
        let entry = self.ordinary.fresh.pop_front()?;
        Some(self.count_out(entry))
    }

    #[inline(always)]
    fn count_out(&mut self, entry: Entry<M>) -> Entry<M> {
        self.len -= 1;
        self.bytes -= u128::from(entry.size);
        entry
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Entry<M>> {
        let lanes = self.urgent.iter().rev().chain([&self.ordinary]);
        lanes.flat_map(|lane| lane.returned.values().chain(&lane.fresh))
    }

    /// Counts an entry as ready, and returns the lane to put it in.
    fn count_in(&mut self, entry: &Entry<M>) -> &mut Lane<M> {
        self.len += 1;
        self.bytes += u128::from(entry.size);
        if entry.priority == 0 {
            &mut self.ordinary
        } else {
            self.urgent_lane(entry.priority.into())
        }
    }

    fn urgent_lane(&mut self, priority: usize) -> &mut Lane<M> {
        if priority > self.urgent.len() {
            self.urgent.resize_with(priority, Lane::new);
        }
        self.top = self.top.max(priority);
        &mut self.urgent[priority - 1]
    }
}
