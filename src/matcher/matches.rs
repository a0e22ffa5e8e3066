use std::borrow::Cow;
use std::iter::FusedIterator;
use std::slice;

use super::topic::TopicScratch;
use crate::collections::{Buckets, IdSet};

/// Working memory for a matcher's `matches_with`. Reuse one, with any matchers, and matching stops
/// allocating.
#[derive(Clone, Debug, Default)]
pub struct MatchScratch {
    /// The ids of the rules that matched, each once.
    pub(crate) found: Vec<u32>,
    /// For a caller that matches several keys, and wants each rule once.
    pub(crate) seen_across_keys: IdSet,
    pub(super) topic: TopicScratch,
    /// The conditions that the headers satisfy.
    pub(super) satisfied: IdSet,
    /// The `any` rules in `found`.
    pub(super) any_rules_found: IdSet,
}

impl MatchScratch {
    /// Empty working memory.
    pub fn new() -> Self {
        Self::default()
    }
}

/// The values whose rules matched: each pair of rule and value once, so a value that was inserted
/// under two matching rules comes twice.
///
/// The order is deterministic, but may change between releases.
#[derive(Clone, Debug)]
pub struct Matches<'a, 's, V> {
    values: &'a Buckets<V>,
    rules: Cow<'s, [u32]>,
    next_rule: usize,
    current: slice::Iter<'a, V>,
}

impl<'a, 's, V> Matches<'a, 's, V> {
    pub(super) fn new(values: &'a Buckets<V>, rules: impl Into<Cow<'s, [u32]>>) -> Self {
        Self { values, rules: rules.into(), next_rule: 0, current: [].iter() }
    }
}

impl<'a, V> Iterator for Matches<'a, '_, V> {
    type Item = &'a V;

    #[inline]
    fn next(&mut self) -> Option<&'a V> {
        loop {
            if let Some(value) = self.current.next() {
                return Some(value);
            }
            self.current = self.values.get(*self.rules.get(self.next_rule)?).iter();
            self.next_rule += 1;
        }
    }
}

impl<V> FusedIterator for Matches<'_, '_, V> {}
