//! Hashing the words of a key that a shape picks out.
//!
//! A sequence hashes to that of all but its last word, rotated, xor the last word's hash. That minds
//! the words' order but not their positions, and lets two halves be hashed apart and joined.

use super::MOST_WORDS;
use crate::collections::{Seed, spread};
use crate::matcher::topic::word::Packed;

const ROTATION: u32 = 5;
const LOW_WORDS: usize = 4;

/// One placement of one shape over keys of one length.
#[derive(Clone, Copy, Debug)]
pub(super) struct Probe {
    /// The shape's [`salt`], which is as unique as its id.
    pub(super) salt: u32,
    /// A bit for each of the key's words that stands under a literal.
    pub(super) mask: u8,
    low_mask: u8,
    high_mask: u8,
    /// How far the high words rotate the hash of the low ones.
    rotation: u8,
}

pub(super) fn salt(shape: u32) -> u32 {
    shape.wrapping_mul(0x9E37_79B9)
}

impl Probe {
    pub(super) fn new(shape: u32, mask: u8) -> Self {
        let (low_mask, high_mask) = (mask % (1 << LOW_WORDS), mask >> LOW_WORDS);
        let rotation = (high_mask.count_ones() * ROTATION) as u8;
        Self { salt: salt(shape), mask, low_mask, high_mask, rotation }
    }
}

/// What a probe of this shape gives for a key that has these words under the literals.
pub(super) fn hash_pattern(shape: u32, literals: impl Iterator<Item = Packed>, seed: &Seed) -> u32 {
    literals.fold(0, |hash, word| extend(hash, hash_word(word, seed))) ^ salt(shape)
}

#[inline]
fn hash_word(word: Packed, seed: &Seed) -> u32 {
    spread(seed.mix_pair(word.0))
}

#[inline]
fn extend(sequence: u32, word: u32) -> u32 {
    sequence.rotate_left(ROTATION) ^ word
}

/// The hash of every subsequence of a key's low words, and of its high words, by mask.
pub(super) struct Subsequences {
    low: [u32; 1 << LOW_WORDS],
    high: [u32; 1 << (MOST_WORDS - LOW_WORDS)],
}

impl Subsequences {
    #[inline]
    pub(super) fn of(key: &[Packed], seed: &Seed) -> Self {
        let hashes: [_; MOST_WORDS] =
            std::array::from_fn(|at| key.get(at).map_or(0, |&word| hash_word(word, seed)));
        let (low, high) = hashes.split_at(LOW_WORDS);
        Self { low: table(low), high: table(high) }
    }

    #[inline]
    pub(super) fn hash(&self, probe: &Probe) -> u32 {
        let low = self.low[usize::from(probe.low_mask) % self.low.len()];
        let high = self.high[usize::from(probe.high_mask) % self.high.len()];
        low.rotate_left(probe.rotation.into()) ^ high ^ probe.salt
    }
}

#[inline(always)]
fn table<const N: usize>(words: &[u32]) -> [u32; N] {
    let mut table = [0; N];
    for (last, &word) in words.iter().enumerate() {
        for earlier in 0..1 << last {
            table[1 << last | earlier] = extend(table[earlier], word);
        }
    }
    table
}
