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

    #[inline(always)]
    pub(super) fn push(&mut self, entry: Entry<M>) {
        self.count_in(&entry).fresh.push_back(entry);
    }

    /// Puts an entry that has been out back at its place.
    pub(super) fn restore(&mut self, entry: Entry<M>) {
        self.count_in(&entry).returned.insert(entry.place, entry);
    }

    #[inline]
    pub(super) fn head(&self) -> Option<&Entry<M>> {
        self.top.checked_sub(1).map_or(&self.ordinary, |at| &self.urgent[at]).front()
    }

    #[inline(always)]
    pub(super) fn pop(&mut self) -> Option<Entry<M>> {
        let lane = &mut self.ordinary;
        let is_usual =
            self.top == 0 && lane.returned.is_empty() && lane.fresh.capacity() <= KEPT_CAPACITY;
        let entry = if is_usual { lane.fresh.pop_front() } else { self.pop_and_tidy() }?;
        self.len -= 1;
        self.bytes -= u128::from(entry.size);
        Some(entry)
    }

    #[inline(never)]
    fn pop_and_tidy(&mut self) -> Option<Entry<M>> {
        let lane = self.top.checked_sub(1).map_or(&mut self.ordinary, |at| &mut self.urgent[at]);
        let entry =
            lane.returned.pop_first().map(|(_, entry)| entry).or_else(|| lane.fresh.pop_front());
        if lane.fresh.is_empty() {
            lane.fresh.shrink_to(KEPT_CAPACITY);
        }
        while self.top > 0 && self.head().is_none() {
            self.top -= 1;
        }
        entry
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Entry<M>> {
        let lanes = self.urgent.iter().rev().chain([&self.ordinary]);
        lanes.flat_map(|lane| lane.returned.values().chain(&lane.fresh))
    }

    /// Counts an entry as ready, and returns the lane to put it in.
    #[inline(always)]
    fn count_in(&mut self, entry: &Entry<M>) -> &mut Lane<M> {
        self.len += 1;
        self.bytes += u128::from(entry.size);
        if entry.priority == 0 {
            &mut self.ordinary
        } else {
            self.urgent_lane(entry.priority.into())
        }
    }

    #[inline(never)]
    fn urgent_lane(&mut self, priority: usize) -> &mut Lane<M> {
        if priority > self.urgent.len() {
            self.urgent.resize_with(priority, Lane::new);
        }
        self.top = self.top.max(priority);
        &mut self.urgent[priority - 1]
    }
}
