//! Strategies for routing keys.

use std::slice;

use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::vocabulary::Vocabulary;
use super::words::{PLAIN, fill, fillings, slips};
use crate::analysis::Pattern;
use crate::topology::Topology;

/// Keys that match the topic `pattern`, each at most 255 bytes.
///
/// A `#` takes from no words to three. Words may be empty, long, not ASCII, or `*` and `#`
/// themselves. Keys shrink towards `x` for each `*` and nothing for each `#`.
///
/// # Panics
/// If the pattern is over 255 bytes.
#[track_caller]
pub fn keys_matching(pattern: &str) -> impl Strategy<Value = String> + Clone + use<> {
    let pattern = parse(pattern);
    fillings(slice::from_ref(&pattern)).prop_map(move |filling| fill(&pattern, &filling))
}

/// Keys that never match the topic `pattern`, each at most 255 bytes.
///
/// Each is a matching key with a word dropped, added, emptied, replaced or misspelt, or else, where
/// no one slip is enough, the shortest key that does not match. They shrink towards short keys.
///
/// # Panics
/// If the pattern is over 255 bytes, or matches every key, as `#` does.
#[track_caller]
pub fn near_misses(pattern: &str) -> impl Strategy<Value = String> + Clone + use<> {
    let pattern = parse(pattern);
    // Only the empty pattern and those of nothing but `#` match the empty key.
    let Some(shortest) = ["", PLAIN].into_iter().find(|key| !pattern.matches(key)) else {
        panic!("{:?} matches every key, so it has no near misses", pattern.as_str());
    };
    // Choosing among the misses, instead of rejecting the matches, cannot exhaust a runner.
    (keys_matching(pattern.as_str()), any::<Index>()).prop_map(move |(key, choice)| {
        let mut misses = slips(&key);
        misses.retain(|slip| !pattern.matches(slip));
        if misses.is_empty() { shortest.to_owned() } else { choice.get(&misses).clone() }
    })
}

/// Keys to publish to `exchange`, each at most 255 bytes: those that its bindings match, and those
/// one slip away. They shrink towards short keys.
///
/// The bindings of the exchanges that it leads to count too, alternates included. For the default
/// exchange, the keys come from the names of the queues.
///
/// # Panics
/// If there is no such exchange.
#[track_caller]
pub fn keys_for(
    topology: &Topology,
    exchange: &str,
) -> impl Strategy<Value = String> + Clone + use<> {
    let Vocabulary { keys, patterns, .. } = Vocabulary::of(topology, exchange);
    let filled = (fillings(&patterns), select(patterns))
        .prop_map(|(filling, pattern)| fill(&pattern, &filling));
    let slip = proptest::option::weighted(0.3, any::<Index>());
    (slip, prop_oneof![select(keys), filled]).prop_map(|(slip, key)| match slip {
        Some(choice) => choice.get(&slips(&key)).clone(),
        None => key,
    })
}

#[track_caller]
fn parse(pattern: &str) -> Pattern {
    match Pattern::new(pattern) {
        Ok(pattern) => pattern,
        Err(error) => panic!("{error}"),
    }
}
