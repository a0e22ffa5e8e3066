//! Splitting keys and patterns into words.

use crate::collections::{Seed, spread};

/// The words of a key or pattern. The empty key has none; any other splits at every dot.
pub(crate) fn words(key: &str) -> impl DoubleEndedIterator<Item = &str> + Clone {
    (!key.is_empty()).then(|| key.split('.')).into_iter().flatten()
}

const CHUNK: usize = 16;
const DOTS: [u8; CHUNK] = [b'.'; CHUNK];

/// A word in the form that is quickest to hash and compare.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Word<'a> {
    Short(Packed),
    Long(&'a [u8]),
}

/// Up to 15 bytes, then a dot, then zeros. The dot tells `a` from `a\0`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Packed([u64; 2]);

impl Packed {
    /// No word, since each has its dot.
    pub(super) const NOTHING: Self = Self([0; 2]);

    /// Stands for the long word with this id. No text has the byte 0xFF, so it equals no short word.
    #[inline]
    pub(super) fn for_id(id: u32) -> Self {
        Self([id.into(), u64::MAX])
    }

    #[inline(always)]
    pub(super) fn hash(self, seed: &Seed) -> u32 {
        spread(seed.mix_pair(self.0))
    }

    #[inline]
    pub(super) fn id(self) -> Option<u32> {
        (self.0[1] == u64::MAX).then_some(self.0[0] as u32)
    }

    /// The word that a chunk starts with and its length, if its dot is in the chunk.
    #[inline]
    pub(super) fn first_in(chunk: [u8; CHUNK]) -> Option<(Self, usize)> {
        let chunk = u128::from_le_bytes(chunk);
        let (low, high) = (chunk as u64, (chunk >> 64) as u64);
        if let Some((word, len)) = through_first_dot(low) {
            return Some((Self([word, 0]), len));
        }
        through_first_dot(high).map(|(word, len)| (Self([low, word]), 8 + len))
    }

    pub(super) fn bytes(self) -> impl Iterator<Item = u8> {
        self.0.into_iter().flat_map(u64::to_le_bytes).take_while(|&byte| byte != b'.')
    }
}

/// Eight bytes with all after the first dot zeroed, and where that dot is.
#[inline]
fn through_first_dot(bytes: u64) -> Option<(u64, usize)> {
    const ONES: u64 = u64::MAX / 0xFF;
    let zero_at_dots = bytes ^ (ONES * b'.' as u64);
    // A borrow can flag a byte wrongly only above a true zero, so the lowest flag is exact.
    let flags = zero_at_dots.wrapping_sub(ONES) & !zero_at_dots & (ONES << 7);
    Some((bytes & (flags ^ flags.checked_sub(1)?), flags.trailing_zeros() as usize / 8))
}

impl<'a> Word<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        let mut chunk = DOTS;
        chunk.iter_mut().zip(text.bytes()).for_each(|(place, byte)| *place = byte);
        Packed::first_in(chunk).map_or(Self::Long(text.as_bytes()), |(word, _)| Self::Short(word))
    }
}

/// The same words as [`words`], found and packed eight bytes at a time.
pub(super) struct Splitter<'a> {
    /// What is left of the key, then [`DOTS`]: less than a chunk once the last word has been read.
    rest: &'a [u8],
}

impl<'a> Splitter<'a> {
    /// Works on a copy in `buffer`, so that no read has to mind the end of the key.
    #[inline]
    pub(super) fn new(key: &str, buffer: &'a mut Vec<u8>) -> Self {
        buffer.clear();
        if !key.is_empty() {
            buffer.extend_from_slice(key.as_bytes());
            buffer.extend_from_slice(&DOTS);
        }
        Self { rest: buffer }
    }
}

impl<'a> Iterator for Splitter<'a> {
    type Item = Word<'a>;

    #[inline]
    fn next(&mut self) -> Option<Word<'a>> {
        let (word, len) = match Packed::first_in(*self.rest.first_chunk()?) {
            Some((packed, len)) => (Word::Short(packed), len),
            None => {
                let len = self.rest.iter().position(|&byte| byte == b'.')?;
                (Word::Long(&self.rest[..len]), len)
            }
        };
        self.rest = &self.rest[len + 1..];
        Some(word)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_splitter_agrees_with_a_plain_split_at_every_length() {
        let word = |len: usize| "a\0/-z".chars().cycle().take(len).collect::<String>();
        for (first, second) in (0..20).flat_map(|a| (0..20).map(move |b| (word(a), word(b)))) {
            for key in [first.clone(), format!("{first}.{second}"), format!("{first}.{second}.")] {
                assert!(Splitter::new(&key, &mut vec![]).eq(words(&key).map(Word::new)), "{key:?}");
            }
        }
    }

    #[test]
    fn a_packed_word_keeps_its_bytes() {
        for len in 0..CHUNK {
            let text = &"\0bcdefghijklmn\0"[..len];
            let Word::Short(packed) = Word::new(text) else { panic!("{text:?} is short") };
            assert!(packed.bytes().eq(text.bytes()), "{text:?}");
        }
    }
}
