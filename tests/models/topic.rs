//! `TopicMatcher` against a list of patterns, each tried in turn.

use std::collections::BTreeSet;
use std::ops::Range;

use arbitrary::{Arbitrary, Result, Unstructured};
use leveret::{MatchScratch, TopicMatcher};

use crate::compare::assert_same_items;
use crate::draw;

pub fn matches(pattern: &str, key: &str) -> bool {
    words_match(&words(pattern), &words(key))
}

fn words(text: &str) -> Vec<&str> {
    if text.is_empty() { Vec::new() } else { text.split('.').collect() }
}

fn words_match(pattern: &[&str], key: &[&str]) -> bool {
    match (pattern, key) {
        ([], []) => true,
        (["#", rest @ ..], _) => (0..=key.len()).any(|taken| words_match(rest, &key[taken..])),
        ([wanted, rest @ ..], [word, key @ ..]) => {
            (*wanted == "*" || wanted == word) && words_match(rest, key)
        }
        _ => false,
    }
}

#[derive(Debug)]
pub enum Op {
    /// Files each number under the pattern, [`draw::numbered`].
    Insert(String, Range<u8>),
    Remove(String, Range<u8>),
    RemoveHeld(Range<usize>),
    Match(String),
    /// Carries on with a clone.
    Clone,
}

impl Arbitrary<'_> for Op {
    fn arbitrary(u: &mut Unstructured<'_>) -> Result<Self> {
        Ok(match u.int_in_range(0..=15)? {
            0..5 => Self::Match(draw::key(u)?),
            5..10 => Self::Insert(draw::pattern(u)?, draw::numbers(u)?),
            10 => Self::Insert(draw::WIDE_PATTERN.into(), 0..u.int_in_range(1..=12)?),
            11..13 => Self::Remove(draw::pattern(u)?, draw::numbers(u)?),
            13..15 => Self::RemoveHeld(draw::positions(u)?),
            _ => Self::Clone,
        })
    }
}

/// Panics if the matcher and the model disagree at any point.
pub fn check(ops: &[Op]) {
    let mut pair = Pair::default();
    for op in ops {
        pair.apply(op);
    }
    pair.compare_contents();
    pair.apply(&Op::RemoveHeld(0..pair.model.len()));
    pair.compare_contents();
}

#[derive(Default)]
struct Pair {
    real: TopicMatcher<u8>,
    scratch: MatchScratch,
    model: BTreeSet<(String, u8)>,
}

impl Pair {
    fn apply(&mut self, op: &Op) {
        match op {
            Op::Insert(pattern, numbers) => {
                numbers.clone().for_each(|n| self.insert(draw::numbered(pattern, n), n));
                // Read as a key, a pattern matches itself: a sure hit, however rare its words.
                self.compare_matches(&draw::numbered(pattern, numbers.end.saturating_sub(1)));
            }
            Op::Remove(pattern, numbers) => {
                numbers.clone().for_each(|n| self.remove(draw::numbered(pattern, n), n));
            }
            Op::RemoveHeld(positions) => {
                let held = draw::at(&Vec::from_iter(self.model.clone()), positions);
                held.iter().for_each(|(pattern, value)| self.remove(pattern.clone(), *value));
                held.iter().take(1).for_each(|(pattern, _)| self.compare_matches(pattern));
            }
            Op::Match(key) => self.compare_matches(key),
            Op::Clone => {
                self.real = self.real.clone();
                self.compare_contents();
            }
        }
        assert_eq!(self.real.len(), self.model.len(), "after {op:?}");
    }

    fn insert(&mut self, pattern: String, value: u8) {
        let is_new = self.real.insert(&pattern, value);
        assert_eq!(is_new, self.model.insert((pattern.clone(), value)), "inserting {pattern:?}");
    }

    fn remove(&mut self, pattern: String, value: u8) {
        let was_held = self.real.remove(&pattern, &value);
        assert_eq!(was_held, self.model.remove(&(pattern.clone(), value)), "removing {pattern:?}");
    }

    fn compare_matches(&mut self, key: &str) {
        let matching = self.model.iter().filter(|(pattern, _)| matches(pattern, key));
        let expected: Vec<_> = matching.map(|(_, value)| value).collect();
        assert_same_items(self.real.matches(key), expected.clone(), key);
        assert_same_items(self.real.matches_with(key, &mut self.scratch), expected, key);
    }

    fn compare_contents(&self) {
        let listed = self.real.iter().map(|(pattern, &value)| (pattern, value));
        assert_same_items(listed, self.model.clone(), "the contents");
        assert_eq!(self.real.is_empty(), self.model.is_empty());
    }
}
