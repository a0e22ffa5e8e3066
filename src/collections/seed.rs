use std::hash::Hash;

use super::text::{Gist, gist, quarters};

/// Randomly seeded hash functions, so that no input can be built to collide.
#[derive(Clone, Debug)]
pub(crate) struct Seed {
    pair: [u64; 2],
}

impl Default for Seed {
    fn default() -> Self {
        let random = ahash::RandomState::new();
        Self { pair: [random.hash_one(0), random.hash_one(1)] }
    }
}

impl Seed {
    #[inline]
    pub(crate) fn hash(&self, value: impl Hash) -> u32 {
        let [a, b] = self.pair;
        ahash::RandomState::with_seeds(a, b, b.rotate_left(32), a.rotate_left(32)).hash_one(value)
            as u32
    }

    #[inline(always)]
    pub(crate) fn hash_text(&self, text: &[u8]) -> u32 {
        match quarters(text) {
            Some(all) => {
                spread(all.into_iter().fold(text.len() as u64, |state, it| self.mix(it, state)))
            }
            None if text.len() <= 16 => self.hash_gists(gist(text), [text.len() as u64, 0]),
            None => self.hash_long_text(text),
        }
    }

    #[inline(never)]
    fn hash_long_text(&self, text: &[u8]) -> u32 {
        let mut state = text.len() as u64;
        for chunk in text[..text.len() - 1].as_chunks::<16>().0 {
            state = self.mix(gist(chunk), state);
        }
        spread(self.mix(gist(&text[text.len() - 16..]), state))
    }

    #[inline]
    pub(crate) fn hash_gists(&self, first: Gist, second: Gist) -> u32 {
        spread(self.mix(second, self.mix(first, 0)))
    }

    /// Two integers, for a fraction of the cost of [`hash`](Self::hash). It needs a [`spread`] before
    /// it indexes a table.
    #[inline]
    pub(crate) fn mix_pair(&self, pair: [u64; 2]) -> u64 {
        self.mix(pair, 0)
    }

    /// A folded multiplication. Both factors are masked with secrets, so no input can zero one.
    #[inline]
    fn mix(&self, [a, b]: Gist, state: u64) -> u64 {
        let product = u128::from(a ^ self.pair[0]) * u128::from(b ^ self.pair[1] ^ state);
        product as u64 ^ (product >> 64) as u64
    }
}

/// Without this last round, consecutive ids cluster under an unlucky seed.
#[inline]
pub(crate) fn spread(state: u64) -> u32 {
    (state.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) as u32
}
