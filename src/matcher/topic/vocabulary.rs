use super::word::{Packed, Splitter, Word};
use crate::collections::{Interner, NONE, Seed, spread};

/// The literal words of all patterns, each with an id.
#[derive(Clone, Debug, Default)]
pub(super) struct Vocabulary {
    words: Interner<Stored>,
}

#[derive(Clone, Debug)]
struct Stored {
    packed: Packed,
    /// Empty for a short word.
    long: Box<[u8]>,
}

impl Vocabulary {
    /// The words of `key`, each packed; a long one by its id here.
    #[inline(never)]
    pub(super) fn pack(
        &self,
        seed: &Seed,
        key: &str,
        buffer: &mut Vec<u8>,
        words: &mut Vec<Packed>,
    ) {
        words.clear();
        for word in Splitter::new(key, buffer) {
            words.push(match word {
                Word::Short(packed) => packed,
                Word::Long(bytes) => Packed::for_id(self.find_long(seed, bytes).unwrap_or(NONE)),
            });
        }
    }

    pub(super) fn find(&self, seed: &Seed, word: Word<'_>) -> Option<u32> {
        match word {
            Word::Short(packed) => self.find_packed(seed, packed),
            Word::Long(bytes) => self.find_long(seed, bytes),
        }
    }

    #[inline(always)]
    pub(super) fn find_packed(&self, seed: &Seed, word: Packed) -> Option<u32> {
        word.id().or_else(|| self.words.find(hash(seed, Word::Short(word)), |it| it.packed == word))
    }

    #[cold]
    fn find_long(&self, seed: &Seed, bytes: &[u8]) -> Option<u32> {
        self.words.find(hash(seed, Word::Long(bytes)), |it| *it.long == *bytes)
    }

    #[inline]
    pub(super) fn packed(&self, id: u32) -> Option<Packed> {
        Some(self.words.get(id)?.packed)
    }

    pub(super) fn acquire(&mut self, seed: &Seed, word: Word<'_>) -> u32 {
        match word {
            Word::Short(packed) => {
                let store = || Stored { packed, long: Box::default() };
                self.words.acquire(hash(seed, word), |it| it.packed == packed, store)
            }
            Word::Long(bytes) => {
                let store = || Stored { packed: Packed::for_id(NONE), long: bytes.into() };
                let id = self.words.acquire(hash(seed, word), |it| *it.long == *bytes, store);
                self.words[id].packed = Packed::for_id(id);
                id
            }
        }
    }

    pub(super) fn release(&mut self, id: u32) {
        self.words.release(id);
    }

    pub(super) fn spell(&self, id: u32, text: &mut Vec<u8>) {
        match &self.words[id] {
            Stored { packed, long } if long.is_empty() => text.extend(packed.bytes()),
            Stored { long, .. } => text.extend_from_slice(long),
        }
    }
}

#[inline(always)]
fn hash(seed: &Seed, word: Word<'_>) -> u32 {
    match word {
        Word::Short(packed) => spread(seed.mix_pair(packed.0)),
        Word::Long(bytes) => seed.hash_text(bytes),
    }
}
