//! A key of few words, in the form that the shape index reads.
//!
//! Invariant: the quick way to split one gives the same words as [`Splitter`](super::word::Splitter).
//! It works on the stack, and for a key of 16 to 64 bytes makes no call.

use super::shapes::MOST_WORDS;
use super::word::Packed;

const CHUNK: usize = 16;
/// No key of so few words, all of them short, is longer.
const LONGEST: usize = MOST_WORDS * CHUNK - 1;

pub(super) struct ShortKey {
    /// The words, then [`Packed::NOTHING`].
    pub(super) words: [Packed; MOST_WORDS],
    pub(super) len: usize,
}

impl ShortKey {
    pub(super) const EMPTY: Self = Self { words: [Packed::NOTHING; MOST_WORDS], len: 0 };

    pub(super) fn of_words(words: &[Packed]) -> Option<Self> {
        let mut key = Self { len: words.len(), ..Self::EMPTY };
        key.words.get_mut(..words.len())?.copy_from_slice(words);
        Some(key)
    }

    /// Fills an empty key from text, unless that has no word, a long one or too many.
    #[inline(always)]
    pub(super) fn split(&mut self, text: &[u8]) -> Option<()> {
        // A copy, so that no read has to mind the end of the key.
        let mut padded = [b'.'; LONGEST + CHUNK];
        match text.len().checked_sub(CHUNK) {
            Some(last @ ..=48) => {
                for at in [0, CHUNK.min(last), (2 * CHUNK).min(last), last] {
                    padded[at..at + CHUNK].copy_from_slice(text[at..].first_chunk::<CHUNK>()?);
                }
            }
            _ if text.is_empty() => return None,
            _ => padded[..LONGEST].get_mut(..text.len())?.copy_from_slice(text),
        }
        let mut start = 0;
        for (count, word) in (1..).zip(&mut self.words) {
            let len;
            (*word, len) = Packed::first_in(*padded.get(start..)?.first_chunk()?)?;
            start += len + 1;
            if start > text.len() {
                self.len = count;
                return Some(());
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::super::word::{Word, words};
    use super::*;

    #[test]
    fn a_key_is_split_as_by_a_plain_split_or_not_at_all() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let dots = random.u8(2..24);
            let letter =
                |_| if random.u8(..dots) == 0 { '.' } else { ['a', '\0', '/'][random.usize(..3)] };
            let text: String = (0..120).map(letter).collect();
            let text = &text[..random.usize(..=120)];
            let short =
                |word| if let Word::Short(packed) = Word::new(word) { Some(packed) } else { None };
            let plain = words(text).map(short).collect::<Option<Vec<_>>>();
            let plain = plain.and_then(|words| ShortKey::of_words(&words));
            let plain = plain.filter(|_| !text.is_empty());

            let mut key = ShortKey::EMPTY;
            let quick = key.split(text.as_bytes()).map(|()| (key.words, key.len));
            assert_eq!(quick, plain.map(|key| (key.words, key.len)), "{text:?}");
        }
    }
}
