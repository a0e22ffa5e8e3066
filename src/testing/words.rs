//! Building keys from words, and bending them.

use std::collections::BTreeSet;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::analysis::Pattern;
use crate::limits::MAX_NAME_BYTES;
use crate::matcher::words;

/// The word that all others shrink to, which is also the one in proofs' examples.
pub(super) const PLAIN: &str = "x";

/// The words that each wildcard of a pattern takes, in order. A `*` takes the first of its own.
pub(super) type Filling = Vec<Vec<String>>;

/// Fillings that suit any of `patterns`. They reuse the patterns' words, since a wildcard that takes
/// its neighbour's word is where matchers go wrong.
pub(super) fn fillings(patterns: &[Pattern]) -> impl Strategy<Value = Filling> + Clone + use<> {
    let split = || patterns.iter().map(|pattern| words(pattern.as_str()));
    let wildcards = split().map(|words| words.filter(|word| is_wildcard(word)).count()).max();
    let known = split().flatten().filter(|word| !is_wildcard(word)).chain([PLAIN]);
    let word = prop_oneof![
        3 => Just(PLAIN.to_owned()),
        4 => select(&["", "*", "#", "é", " "][..]).prop_map(String::from),
        6 => select(shortest_first(known.map(String::from))),
        6 => "[a-z0-9]{1,8}",
        1 => (1..=MAX_NAME_BYTES).prop_map(|length| PLAIN.repeat(length)),
    ];
    // No words is a choice of its own, so that shrinking tries it even where one word passes.
    vec(prop_oneof![1 => Just(Vec::new()), 3 => vec(word, 1..=3)], wildcards.unwrap_or(0))
}

/// A key that matches `pattern` and is not too long.
pub(super) fn fill(pattern: &Pattern, filling: &Filling) -> String {
    let mut filling = filling.iter();
    let mut key = Vec::new();
    for word in words(pattern.as_str()) {
        let mut taken = || filling.next().into_iter().flatten().map(String::as_str);
        match word {
            "#" => key.extend(taken()),
            "*" => key.push(taken().next().unwrap_or(PLAIN)),
            literal => key.push(literal),
        }
    }
    let key = key.join(".");
    // A lone empty word spells the empty key, which has no words and so may not match.
    if key.len() <= MAX_NAME_BYTES && pattern.matches(&key) { key } else { pattern.example() }
}

/// The keys that are one slip from `key`: a word dropped, added, emptied, replaced or misspelt.
pub(super) fn slips(key: &str) -> Vec<String> {
    let words = Vec::from_iter(words(key));
    let spliced = |start: usize, end: usize, new: &[&str]| {
        [&words[..start], new, &words[end..]].concat().join(".")
    };
    let mut slips = Vec::new();
    for at in 0..=words.len() {
        slips.extend(["", PLAIN].map(|added| spliced(at, at, &[added])));
    }
    for (at, word) in words.iter().enumerate() {
        let cut = &word[..word.floor_char_boundary(word.len().saturating_sub(1))];
        let (extended, shouted) = (format!("{word}s"), word.to_uppercase());
        slips.push(spliced(at, at + 1, &[]));
        slips.extend(["", PLAIN, cut, &extended, &shouted].map(|new| spliced(at, at + 1, &[new])));
    }
    shortest_first(slips.into_iter().filter(|slip| slip != key && slip.len() <= MAX_NAME_BYTES))
}

/// Each text once, in the order that makes a choice among them shrink to a short one.
pub(super) fn shortest_first(texts: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut texts = Vec::from_iter(BTreeSet::from_iter(texts));
    texts.sort_by_key(String::len);
    texts
}

fn is_wildcard(word: &str) -> bool {
    matches!(word, "*" | "#")
}
