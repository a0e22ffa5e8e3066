//! Splitting keys and patterns into words.

/// The words of a key or pattern. The empty key has none; any other splits at every dot.
pub(crate) fn words(key: &str) -> impl DoubleEndedIterator<Item = &str> + Clone {
    (!key.is_empty()).then(|| key.split('.')).into_iter().flatten()
}

const CHUNK: usize = 16;

/// A word in the form that is quickest to hash and compare.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Word<'a> {
    Short(Packed),
    Long(&'a [u8]),
}

/// Up to 15 bytes, then zeros, then the length: it tells `a` from `a\0`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Packed(pub(super) [u64; 2]);

impl Packed {
    /// Packs the first `len` bytes of a little-endian chunk.
    #[inline]
    fn new(chunk: u128, len: usize) -> Self {
        let packed = chunk & ((1 << (8 * len)) - 1) | (len as u128) << 120;
        Self([packed as u64, (packed >> 64) as u64])
    }

    pub(super) fn bytes(self) -> impl Iterator<Item = u8> {
        let [low, high] = self.0.map(u64::to_le_bytes);
        low.into_iter().chain(high).take(high[7].into())
    }
}

impl<'a> Word<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        match text.len() {
            len @ ..CHUNK => Self::Short(Packed::new(pad(text.as_bytes()), len)),
            _ => Self::Long(text.as_bytes()),
        }
    }
}

/// The same words as [`words`], found and packed sixteen bytes at a time.
pub(super) struct Splitter<'a> {
    key: &'a [u8],
    /// The key's last sixteen bytes, or all of a shorter one.
    tail: u128,
    /// Where the next word starts; past the end once the last has been read.
    at: usize,
}

impl<'a> Splitter<'a> {
    #[inline]
    pub(super) fn new(key: &'a str) -> Self {
        let key = key.as_bytes();
        let tail = key.last_chunk().map_or_else(|| pad(key), |last| u128::from_le_bytes(*last));
        Self { key, tail, at: usize::from(key.is_empty()) }
    }

    #[cold]
    fn long_word(&mut self, rest: &'a [u8]) -> Word<'a> {
        let len = rest.iter().position(|&byte| byte == b'.').unwrap_or(rest.len());
        self.at += len + 1;
        Word::Long(&rest[..len])
    }
}

impl<'a> Iterator for Splitter<'a> {
    type Item = Word<'a>;

    #[inline]
    fn next(&mut self) -> Option<Word<'a>> {
        let rest = self.key.get(self.at..)?;
        let chunk = match rest.first_chunk() {
            Some(first) => u128::from_le_bytes(*first),
            None => {
                let already_read = self.key.len().min(CHUNK) - rest.len();
                self.tail.wrapping_shr(8 * already_read as u32)
            }
        };
        let len = first_dot(chunk).min(rest.len());
        if len >= CHUNK {
            return Some(self.long_word(rest));
        }
        self.at += len + 1;
        Some(Word::Short(Packed::new(chunk, len)))
    }
}

/// The position of the first dot in a chunk, or 16.
#[inline]
fn first_dot(chunk: u128) -> usize {
    const ONES: u128 = u128::MAX / 0xFF;
    let zero_at_dots = chunk ^ (ONES * b'.' as u128);
    // A borrow can flag a byte wrongly only above a true zero, so the lowest flag is exact.
    let flags = zero_at_dots.wrapping_sub(ONES) & !zero_at_dots & (ONES << 7);
    flags.trailing_zeros() as usize / 8
}

/// Fewer than sixteen bytes as a little-endian chunk, from two reads that may overlap.
#[inline]
fn pad(bytes: &[u8]) -> u128 {
    let join = |first: u64, last: u64, width: usize| {
        u128::from(first) | u128::from(last) << (8 * (bytes.len() - width))
    };
    if let (Some(first), Some(last)) = (bytes.first_chunk(), bytes.last_chunk()) {
        join(u64::from_le_bytes(*first), u64::from_le_bytes(*last), 8)
    } else if let (Some(first), Some(last)) = (bytes.first_chunk(), bytes.last_chunk()) {
        join(u32::from_le_bytes(*first).into(), u32::from_le_bytes(*last).into(), 4)
    } else {
        bytes.iter().rfold(0, |chunk, &byte| chunk << 8 | u128::from(byte))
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
                assert!(Splitter::new(&key).eq(words(&key).map(Word::new)), "{key:?}");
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
