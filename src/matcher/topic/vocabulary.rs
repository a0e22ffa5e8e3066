use super::word::{Packed, Word};
use crate::collections::{Interner, Seed};

/// The literal words of all patterns. A key's word is looked up once, and is an id from then on.
#[derive(Clone, Debug, Default)]
pub(super) struct Vocabulary {
    words: Interner<Stored>,
}

#[derive(Clone, Debug)]
enum Stored {
    Short(Packed),
    Long(Box<[u8]>),
}

impl Stored {
    #[inline]
    fn is(&self, word: Word<'_>) -> bool {
        match (self, word) {
            (Self::Short(stored), Word::Short(packed)) => *stored == packed,
            (Self::Long(stored), Word::Long(bytes)) => **stored == *bytes,
            _ => false,
        }
    }
}

#[inline]
fn hash(seed: &Seed, word: Word<'_>) -> u32 {
    match word {
        Word::Short(Packed([low, high])) => seed.hash_pair(low, high),
        Word::Long(bytes) => seed.hash_text(bytes),
    }
}

impl Vocabulary {
    #[inline]
    pub(super) fn find(&self, seed: &Seed, word: Word<'_>) -> Option<u32> {
        self.words.find(hash(seed, word), |stored| stored.is(word))
    }

    pub(super) fn acquire(&mut self, seed: &Seed, word: Word<'_>) -> u32 {
        let store = || match word {
            Word::Short(packed) => Stored::Short(packed),
            Word::Long(bytes) => Stored::Long(bytes.into()),
        };
        self.words.acquire(hash(seed, word), |stored| stored.is(word), store)
    }

    pub(super) fn release(&mut self, id: u32) {
        self.words.release(id);
    }

    pub(super) fn spell(&self, id: u32, text: &mut Vec<u8>) {
        match &self.words[id] {
            Stored::Short(packed) => text.extend(packed.bytes()),
            Stored::Long(bytes) => text.extend_from_slice(bytes),
        }
    }
}
