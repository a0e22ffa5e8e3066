//! Follows each message by identity, in memory that does not depend on how many there are.
//!
//! Messages take turns in a fixed ring of entries, and an entry is reused only once it balances:
//! once as many distinct copies have ended as the publish reported.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;
use std::{fmt, thread};

use crate::routing::Place;
use crate::{PUBLISHERS, fail};

/// Far more than the queues hold, so that back-pressure comes from them and not from the ring.
/// As a multiple of `PUBLISHERS`, it gives each entry to one publisher for good.
const ENTRIES: usize = PUBLISHERS * 16_384;

/// A message's number. They are dealt to the publishers in turn, and each sends its own in order.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(crate) struct Id(pub(crate) u64);

impl Id {
    pub(crate) fn publisher(self) -> usize {
        (self.0 % PUBLISHERS as u64) as usize
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Entry {
    id: Id,
    /// How many queues took it. A copy can end before the publish has returned to say so.
    queues: Option<usize>,
    ended: [bool; Place::ALL.len()],
}

impl Entry {
    fn endings(&self) -> impl Iterator<Item = Place> {
        Place::ALL.into_iter().filter(|&place| self.ended[place as usize])
    }

    fn is_balanced(&self) -> bool {
        let Some(queues) = self.queues else { return false };
        let (ended, was_unroutable) = (self.endings().count(), self.ended[Place::Nowhere as usize]);
        // An unroutable message ends too: as one discard, from no queue.
        let expected = queues.max(1);
        if ended > expected || (ended > 0 && was_unroutable != (queues == 0)) {
            fail(format!("a copy that no publish reported: {self}"));
        }
        ended == expected
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (id, endings) = (self.id, Vec::from_iter(self.endings()));
        match self.queues {
            Some(queues) => write!(f, "{id:?} entered {queues} queues, and ended in {endings:?}"),
            None => write!(f, "{id:?} is still being published, and ended in {endings:?}"),
        }
    }
}

pub(crate) struct Ledger {
    /// `None` is an entry that has balanced, and is free.
    ring: Vec<Mutex<Option<Entry>>>,
    accounted_for: AtomicU64,
    acks: AtomicU64,
    discards: AtomicU64,
}

impl Ledger {
    pub(crate) fn new() -> Self {
        Self {
            ring: (0..ENTRIES).map(|_| Mutex::new(None)).collect(),
            accounted_for: AtomicU64::new(0),
            acks: AtomicU64::new(0),
            discards: AtomicU64::new(0),
        }
    }

    /// Starts to follow a message, once the last one to use its entry is accounted for.
    pub(crate) fn open(&self, id: Id) {
        while self.slot(id).is_some() {
            thread::sleep(Duration::from_millis(1));
        }
        *self.slot(id) = Some(Entry { id, queues: None, ended: Default::default() });
    }

    pub(crate) fn published(&self, id: Id, queues: usize) {
        self.update(id, |entry| entry.queues = Some(queues));
    }

    pub(crate) fn acked(&self, id: Id, place: Place) {
        self.acks.fetch_add(1, Relaxed);
        self.ended(id, place);
    }

    pub(crate) fn discarded(&self, id: Id, place: Place) {
        self.discards.fetch_add(1, Relaxed);
        self.ended(id, place);
    }

    /// The number of messages whose every copy has ended.
    pub(crate) fn accounted_for(&self) -> u64 {
        self.accounted_for.load(Relaxed)
    }

    pub(crate) fn acks(&self) -> u64 {
        self.acks.load(Relaxed)
    }

    pub(crate) fn discards(&self) -> u64 {
        self.discards.load(Relaxed)
    }

    pub(crate) fn outstanding(&self) -> impl Iterator<Item = Entry> {
        self.ring.iter().filter_map(|slot| *slot.lock().unwrap())
    }

    fn ended(&self, id: Id, place: Place) {
        self.update(id, |entry| {
            if entry.ended[place as usize] {
                fail(format!("duplicate: {id:?} ended twice in {place:?}"));
            }
            entry.ended[place as usize] = true;
        });
    }

    fn update(&self, id: Id, change: impl FnOnce(&mut Entry)) {
        let mut slot = self.slot(id);
        let Some(entry) = slot.as_mut().filter(|entry| entry.id == id) else {
            fail(format!("duplicate: {id:?} turned up after all its copies had ended"))
        };
        change(entry);
        if entry.is_balanced() {
            *slot = None;
            self.accounted_for.fetch_add(1, Relaxed);
        }
    }

    fn slot(&self, id: Id) -> MutexGuard<'_, Option<Entry>> {
        self.ring[(id.0 % ENTRIES as u64) as usize].lock().unwrap()
    }
}
