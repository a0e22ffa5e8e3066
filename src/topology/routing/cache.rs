//! Remembered routes.
//!
//! Invariant: every entry was worked out in the topology state `version`, from its exchange and key
//! alone. The router offers nothing that headers could have changed.

use super::Routes;
use crate::collections::{IdTable, Seed, same_text};
use crate::message::Text;
use crate::topology::version::Version;

/// Larger results are not kept: this bounds the memory, and delivering dwarfs routing them anyway.
const MOST_QUEUES: usize = 64;

/// Beyond this, sightings are forgotten sooner but the cache still fills.
const MOST_SIGHTINGS: usize = 1 << 16;

/// After this many misses in a row of keys never seen before, the cache rests for four times as many
/// routes. So keys that do not repeat pay for a fifth of their lookups.
const PATIENCE: u32 = 1 << 14;

#[derive(Clone)]
pub(super) struct Cache {
    version: Option<Version>,
    capacity: usize,
    entries: Vec<Entry>,
    positions: IdTable,
    /// Part of the hash of recently missed keys. A key enters on its second miss, so a stream of
    /// unique keys neither pays for copies nor pushes the useful entries out.
    sightings: Vec<u16>,
    /// Misses since `sightings` last grew.
    misses: usize,
    /// Routes since a key was last found or sighted, those of a rest included.
    fruitless: u32,
    seed: Seed,
}

#[derive(Clone)]
#[repr(align(64))]
struct Entry {
    key: Text<72>,
    exchange: u32,
    routes: Routes,
}

pub(super) enum Probe {
    Hit(u32),
    /// With the hash to [`offer`](Cache::offer) the result under.
    Miss(u32),
    Resting,
}

impl Cache {
    pub(super) fn new(capacity: usize) -> Self {
        Self {
            version: None,
            capacity,
            entries: Vec::new(),
            positions: IdTable::default(),
            sightings: vec![0; 64],
            misses: 0,
            fruitless: 0,
            seed: Seed::default(),
        }
    }

    #[inline(always)]
    pub(super) fn probe(&mut self, version: Version, exchange: u32, key: &str) -> Probe {
        if self.fruitless >= PATIENCE {
            self.fruitless = (self.fruitless + 1) % (5 * PATIENCE);
            return Probe::Resting;
        }
        if self.version != Some(version) {
            self.version = Some(version);
            self.clear();
        }
        let (hash, found) = self.find(exchange, key);
        self.fruitless = if found.is_some() { 0 } else { self.fruitless + 1 };
        found.map_or(Probe::Miss(hash), Probe::Hit)
    }

    /// A probe that leaves a miss for a later probe to deal with.
    #[inline(always)]
    pub(super) fn recall(&mut self, version: Version, exchange: u32, key: &str) -> Option<&Routes> {
        if self.fruitless >= PATIENCE || self.version != Some(version) {
            return None;
        }
        let entry = self.find(exchange, key).1?;
        self.fruitless = 0;
        Some(self.routes(entry))
    }

    /// The key's hash, and its entry.
    #[inline(always)]
    fn find(&self, exchange: u32, key: &str) -> (u32, Option<u32>) {
        let hash = self.seed.hash_text(key.as_bytes()) ^ exchange.wrapping_mul(0x9E37_79B9);
        let found = self.positions.find(
            hash,
            #[inline(always)]
            |at| {
                let entry = &self.entries[at as usize];
                entry.exchange == exchange && same_text(&entry.key, key)
            },
        );
        (hash, found)
    }

    #[inline]
    pub(super) fn routes(&self, entry: u32) -> &Routes {
        &self.entries[entry as usize].routes
    }

    /// Keeps the result of a probe that missed, if it is worth keeping.
    #[inline]
    pub(super) fn offer(&mut self, hash: u32, exchange: u32, key: &str, routes: &Routes) {
        if routes.len() <= MOST_QUEUES && self.was_sighted(hash) {
            self.keep(hash, exchange, key, routes);
        }
    }

    #[inline(never)]
    fn keep(&mut self, hash: u32, exchange: u32, key: &str, routes: &Routes) {
        self.fruitless = 0;
        // Starting afresh is the whole eviction policy: the keys still in use return at once.
        if self.entries.len() == self.capacity {
            self.clear();
        }
        self.positions.insert(hash, self.entries.len() as u32);
        self.entries.push(Entry { key: key.into(), exchange, routes: routes.clone() });
    }

    #[inline]
    fn was_sighted(&mut self, hash: u32) -> bool {
        self.misses += 1;
        let len = self.sightings.len();
        if self.misses > len && len < self.capacity.min(MOST_SIGHTINGS) {
            self.sightings.extend_from_within(..);
            self.misses = 0;
        }
        let at = hash as usize & (self.sightings.len() - 1);
        let mark = (hash >> 16) as u16;
        std::mem::replace(&mut self.sightings[at], mark) == mark
    }

    #[cold]
    fn clear(&mut self) {
        self.entries.clear();
        self.positions.clear();
    }
}
