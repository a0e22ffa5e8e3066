//! Hashing the words of a key that a shape picks out.
//!
//! A sequence hashes to three times that of all but its last word, plus the last word's hash. That minds
//! the words' order but not their positions, and gives every subsequence's in a few vector additions.

use super::MOST_WORDS;

/// One placement of one shape over keys of one length.
#[derive(Clone, Copy, Debug)]
pub(super) struct Probe {
    /// The shape's [`salt`], which is as unique as its id.
    pub(super) salt: u32,
    /// A bit for each of the key's words that stands under a literal.
    pub(super) mask: u8,
    /// Whether the shape has other placements on such a key, which can find the same pattern.
    pub(super) has_twins: bool,
}

pub(super) fn salt(shape: u32) -> u32 {
    shape.wrapping_mul(0x9E37_79B9)
}

impl Probe {
    pub(super) fn new(shape: u32, mask: u8, has_twins: bool) -> Self {
        Self { salt: salt(shape), mask, has_twins }
    }
}

/// What a probe of this shape gives for a key whose words under the literals have these hashes.
pub(super) fn hash_pattern(shape: u32, literals: impl Iterator<Item = u32>) -> u32 {
    literals.fold(0, extend) ^ salt(shape)
}

#[inline(always)]
fn extend(sequence: u32, word: u32) -> u32 {
    sequence.wrapping_mul(3).wrapping_add(word)
}

/// The hash of every subsequence of a key's words, by mask. Any `u8` indexes it, with no check.
#[derive(Clone, Debug)]
pub(in crate::matcher::topic) struct Subsequences([u32; 256]);

impl Default for Subsequences {
    fn default() -> Self {
        Self([0; 256])
    }
}

impl Subsequences {
    /// Only the first `len` of `words` need be real.
    #[inline(always)]
    pub(super) fn fill(&mut self, words: &[u32; MOST_WORDS], len: usize) {
        for (last, &word) in words[..4].iter().enumerate() {
            for earlier in 0..1 << last {
                self.0[1 << last | earlier] = extend(self.0[earlier], word);
            }
        }
        if len > 4 {
            self.double::<16>(words[4]);
        }
        if len > 5 {
            self.double::<32>(words[5]);
        }
        if len > 6 {
            self.double::<64>(words[6]);
        }
    }

    /// Appends a word to each of the first `N` subsequences. Inlined, it is not vectorised.
    #[inline(never)]
    fn double<const N: usize>(&mut self, word: u32) {
        for earlier in 0..N {
            self.0[N + earlier] = extend(self.0[earlier], word);
        }
    }

    #[inline(always)]
    pub(super) fn hash(&self, probe: &Probe) -> u32 {
        self.0[usize::from(probe.mask)] ^ probe.salt
    }
}
