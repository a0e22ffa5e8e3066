//! Where a pattern's wildcards stand.

use arrayvec::ArrayVec;

use super::MOST_WORDS;
use crate::matcher::words;

const MOST_HASH_WILDCARDS: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Token {
    Literal,
    Star,
    Hash,
}

/// A pattern with its literal words blanked out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Shape(ArrayVec<Token, { MOST_WORDS + MOST_HASH_WILDCARDS }>);

pub(super) enum Fit {
    Shaped(Shape),
    /// It matches no key of up to [`MOST_WORDS`], so the index need not know it.
    TooLong,
    /// It has more `#` than the index takes.
    TooLoose,
}

impl Shape {
    pub(super) fn of(pattern: &str) -> Fit {
        let tokens = words(pattern).map(|word| match word {
            "*" => Token::Star,
            "#" => Token::Hash,
            _ => Token::Literal,
        });
        let hashes = tokens.clone().filter(|&token| token == Token::Hash).count();
        if tokens.clone().count() - hashes > MOST_WORDS {
            Fit::TooLong
        } else if hashes > MOST_HASH_WILDCARDS {
            Fit::TooLoose
        } else {
            Fit::Shaped(Self(tokens.collect()))
        }
    }

    /// Each way to lay the shape over a key of `len` words: a bit for each word under a literal.
    pub(super) fn placements(&self, len: usize) -> Vec<u8> {
        let mut partial = vec![(0, 0_u8)];
        for token in &self.0 {
            partial = (partial.into_iter())
                .flat_map(|(at, mask)| {
                    let (ends, mask) = match token {
                        Token::Literal => (at + 1..=at + 1, mask | 1 << at),
                        Token::Star => (at + 1..=at + 1, mask),
                        Token::Hash => (at..=len, mask),
                    };
                    ends.filter(|&end| end <= len).map(move |end| (end, mask))
                })
                .collect();
        }
        let complete = partial.into_iter().filter(|&(at, _)| at == len);
        let mut masks: Vec<_> = complete.map(|(_, mask)| mask).collect();
        masks.sort_unstable();
        masks.dedup();
        masks
    }
}
