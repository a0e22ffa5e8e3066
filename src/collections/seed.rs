use std::hash::{BuildHasher, Hash, Hasher};

/// Randomly seeded hash functions, so that no input can be built to collide.
#[derive(Clone, Debug)]
pub(crate) struct Seed {
    general: ahash::RandomState,
    pair: [u64; 2],
}

impl Default for Seed {
    fn default() -> Self {
        let general = ahash::RandomState::new();
        let pair = [general.hash_one(0), general.hash_one(1)];
        Self { general, pair }
    }
}

impl Seed {
    #[inline]
    pub(crate) fn hash(&self, value: impl Hash) -> u32 {
        self.general.hash_one(value) as u32
    }

    #[inline]
    pub(crate) fn hash_text(&self, text: &[u8]) -> u32 {
        let mut hasher = self.general.build_hasher();
        hasher.write(text);
        hasher.finish() as u32
    }

    /// Two integers, for a fraction of the cost of [`hash`](Self::hash).
    #[inline]
    pub(crate) fn hash_pair(&self, a: u64, b: u64) -> u32 {
        const SPREAD: u64 = 0x9E37_79B9_7F4A_7C15;
        let product = u128::from(a ^ self.pair[0]) * u128::from(b ^ self.pair[1]);
        let folded = product as u64 ^ (product >> 64) as u64;
        // Without this second round, consecutive ids cluster under an unlucky seed.
        (folded.wrapping_mul(SPREAD) >> 32) as u32
    }
}
