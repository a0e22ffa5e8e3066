//! A queue's consumers, and whose turn it is.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::task::Waker;
use std::time::Duration;

use super::entry::Entry;
use crate::collections::Slab;

/// Names the channel that holds a consumer or a delivery.
pub(crate) type ChannelId = u64;

/// How a consumer wants to be served.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Terms {
    /// How many messages it may hold, assigned or unsettled. `None` serves it on demand.
    pub(crate) prefetch: Option<u64>,
    pub(crate) auto_ack: bool,
    pub(crate) ack_timeout: Option<Duration>,
    pub(crate) priority: i64,
    pub(crate) exclusive: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ConsumerId {
    slot: u32,
    /// Rises with each new consumer, so it also tells which is older.
    serial: u64,
}

pub(super) struct Consumer<M> {
    id: ConsumerId,
    pub(super) channel: ChannelId,
    pub(super) terms: Terms,
    /// Messages assigned ahead and not yet received.
    pub(super) assigned: VecDeque<Entry<M>>,
    /// Messages assigned or unsettled, if it has a prefetch.
    pub(super) held: u64,
    /// Set while a receive waits.
    pub(super) waker: Option<Waker>,
    /// Whether one of the queue's offered messages is its to take.
    pub(super) has_offer: bool,
    in_line: bool,
}

impl<M> Consumer<M> {
    #[inline]
    fn is_free(&self) -> bool {
        match self.terms.prefetch {
            Some(limit) => self.held < limit,
            None => self.waker.is_some() && !self.has_offer,
        }
    }
}

/// RabbitMQ's rotation: the consumer at the front of the highest line gets a message and goes to
/// the back. A busy one leaves its line only when a message finds it at the front.
///
/// Invariant: every free consumer that may be served is in a line.
pub(super) struct Consumers<M> {
    all: Slab<Option<Consumer<M>>>,
    /// Consumers' slots, a line for each priority, the highest first.
    lines: Vec<(i64, VecDeque<u32>)>,
    in_lines: usize,
    /// On a single-active-consumer queue, the one that is served.
    active: Option<ConsumerId>,
    single_active: bool,
    joined: u64,
}

impl<M> Consumers<M> {
    pub(super) fn new(single_active: bool) -> Self {
        let all = Slab::default();
        Self { all, lines: Vec::new(), in_lines: 0, active: None, single_active, joined: 0 }
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.all.len()
    }

    #[inline]
    pub(super) fn none_in_line(&self) -> bool {
        self.in_lines == 0
    }

    pub(super) fn ever_had_one(&self) -> bool {
        self.joined > 0
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (ConsumerId, &Consumer<M>)> {
        self.all.occupied().map(|(_, consumer)| (consumer.id, consumer))
    }

    #[inline]
    pub(super) fn get_mut(&mut self, id: ConsumerId) -> Option<&mut Consumer<M>> {
        self.all.get_mut(id.slot).filter(|consumer| consumer.id == id)
    }

    #[inline]
    pub(super) fn may_serve(&self, id: ConsumerId) -> bool {
        !self.single_active || self.active == Some(id)
    }

    pub(super) fn add(&mut self, channel: ChannelId, terms: Terms) -> ConsumerId {
        self.joined += 1;
        let id = ConsumerId { slot: self.all.insert(None), serial: self.joined };
        self.all[id.slot] = Some(Consumer {
            id,
            channel,
            terms,
            assigned: VecDeque::new(),
            held: 0,
            waker: None,
            has_offer: false,
            in_line: false,
        });
        if self.single_active {
            self.active.get_or_insert(id);
        }
        self.join_line(id);
        id
    }

    pub(super) fn remove(&mut self, id: ConsumerId) -> Option<Consumer<M>> {
        self.get_mut(id)?;
        let consumer = self.all.remove(id.slot)?;
        if consumer.in_line {
            self.in_lines -= 1;
            self.line(consumer.terms.priority).retain(|&slot| slot != id.slot);
        }
        self.lines.retain(|(_, line)| !line.is_empty());
        if self.active == Some(id) {
            let successor =
                self.iter().max_by_key(|(id, it)| (it.terms.priority, Reverse(id.serial)));
            self.active = successor.map(|(id, _)| id);
            self.active.into_iter().for_each(|id| self.join_line(id));
        }
        Some(consumer)
    }

    /// Puts a consumer at the back of its line, if it is free and not there already.
    #[inline]
    pub(super) fn join_line(&mut self, id: ConsumerId) {
        if self.may_serve(id)
            && let Some(consumer) = self.get_mut(id).filter(|it| !it.in_line && it.is_free())
        {
            consumer.in_line = true;
            let priority = consumer.terms.priority;
            self.line(priority).push_back(id.slot);
            self.in_lines += 1;
        }
    }

    /// The consumer that gets the next message, which uses up its turn.
    #[inline]
    pub(super) fn take_turn(&mut self) -> Option<&mut Consumer<M>> {
        if self.in_lines == 0 {
            return None;
        }
        for (_, line) in &mut self.lines {
            while let Some(slot) = line.pop_front() {
                let consumer = self.all.get_mut(slot)?;
                if consumer.is_free() {
                    line.push_back(slot);
                    return self.all.get_mut(slot);
                }
                consumer.in_line = false;
                self.in_lines -= 1;
            }
        }
        None
    }

    fn line(&mut self, priority: i64) -> &mut VecDeque<u32> {
        let at = self.lines.partition_point(|&(higher, _)| higher > priority);
        if self.lines.get(at).is_none_or(|&(found, _)| found != priority) {
            self.lines.insert(at, (priority, VecDeque::new()));
        }
        &mut self.lines[at].1
    }
}
