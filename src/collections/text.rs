//! Reading short text as integers, which hash and compare with no loop and no call.

/// Text of up to sixteen bytes. With its length, it tells one text from another.
pub(crate) type Gist = [u64; 2];

/// The gist of `text`. If that is over sixteen bytes, it covers the first and last eight.
#[inline]
pub(crate) fn gist(text: &[u8]) -> Gist {
    let len = text.len();
    let read = |at: usize| {
        text[at..].first_chunk().map_or(0, |&bytes| u64::from(u32::from_le_bytes(bytes)))
    };
    match len {
        0 => [0, 0],
        1..4 => [u64::from_le_bytes([text[0], text[len / 2], text[len - 1], 0, 0, 0, 0, 0]), 0],
        _ => {
            // Four reads that overlap as much as they must, so that lengths need no branch.
            let step = usize::from(len >= 8) * 4;
            [read(0) | read(step) << 32, read(len - 4 - step) | read(len - 4) << 32]
        }
    }
}

/// `a == b`, for text that is usually short and usually equal.
#[inline(always)]
pub(crate) fn same_text(a: &str, b: &str) -> bool {
    let (a, b) = (a.as_bytes(), b.as_bytes());
    a.len() == b.len() && if a.len() <= 16 { gist(a) == gist(b) } else { a == b }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_to_any_byte_is_seen() {
        for len in 0..40 {
            let text = "a".repeat(len);
            assert!(same_text(&text, &text.clone()));
            for at in 0..len {
                let changed = format!("{}b{}", &text[..at], &text[at + 1..]);
                assert!(!same_text(&text, &changed), "{changed}");
            }
        }
    }
}
