//! The right answers, found by testing bindings one at a time.
//!
//! A million bindings are too many to test against every message, so each is filed under
//! something that a matching message must contain. No contender's code is involved.

use ahash::AHashMap;

use super::headers::{self, Message, Mode};
use super::{Answer, keys};

pub fn route_keys(bindings: &[keys::Binding], stream: &str) -> Vec<Answer> {
    let patterns: Vec<_> = bindings.iter().map(|binding| words(&binding.pattern)).collect();
    let mut by_literal = AHashMap::<_, Vec<_>>::new();
    for (pattern, binding) in patterns.iter().zip(bindings) {
        let candidates = by_literal.entry(longest_literal(pattern)).or_default();
        candidates.push((pattern.as_slice(), binding.queue));
    }

    let route = |key| {
        let key = words(key);
        let mut runs: Vec<_> = (1..=key.len()).flat_map(|length| key.windows(length)).collect();
        runs.push(&[]);
        runs.sort_unstable();
        runs.dedup();
        let candidates = runs.into_iter().filter_map(|run| by_literal.get(run)).flatten();
        let matching = candidates.filter(|(pattern, _)| key_matches(pattern, &key));
        answer(matching.map(|&(_, queue)| queue))
    };
    stream.lines().map(route).collect()
}

pub fn route_headers<'a>(
    bindings: &[headers::Binding],
    stream: impl Iterator<Item = Message<'a>>,
) -> Vec<Answer> {
    let mut by_condition = AHashMap::<_, Vec<_>>::new();
    for binding in bindings {
        for (name, value) in &binding.conditions {
            by_condition.entry((*name, value.as_str())).or_default().push(binding);
        }
    }

    let route = |message: Message| {
        let candidates = message.iter().filter_map(|header| by_condition.get(header)).flatten();
        let matching = candidates.filter(|binding| headers_match(binding, &message));
        answer(matching.map(|binding| binding.queue))
    };
    stream.map(route).collect()
}

fn answer(queues: impl Iterator<Item = u32>) -> Answer {
    let mut answer: Answer = queues.collect();
    answer.sort_unstable();
    answer.dedup();
    answer
}

fn words(text: &str) -> Vec<&str> {
    text.split('.').collect()
}

/// The longest run of words without a wildcard.
fn longest_literal<'p, 'w>(pattern: &'p [&'w str]) -> &'p [&'w str] {
    let runs = pattern.split(|word| matches!(*word, "*" | "#"));
    runs.max_by_key(|run| run.len()).unwrap_or_default()
}

/// The parts before the first `#` and after the last are anchored. Each part between is taken at
/// its earliest place, which leaves the most room for the rest and so needs no backtracking.
fn key_matches(pattern: &[&str], key: &[&str]) -> bool {
    let mut parts = pattern.split(|word| *word == "#");
    let first = parts.next().unwrap_or_default();
    let Some(last) = parts.next_back() else {
        return fits(first, key);
    };
    if key.len() < first.len() + last.len() {
        return false;
    }
    let (head, rest) = key.split_at(first.len());
    let (middle, tail) = rest.split_at(rest.len() - last.len());
    fits(first, head) && fits(last, tail) && parts.try_fold(middle, words_after).is_some()
}

/// What follows the earliest place where `part` fits in `words`.
fn words_after<'k, 'w>(words: &'k [&'w str], part: &[&str]) -> Option<&'k [&'w str]> {
    let end = (part.len()..=words.len()).find(|&end| fits(part, &words[end - part.len()..end]))?;
    Some(&words[end..])
}

fn fits(part: &[&str], words: &[&str]) -> bool {
    part.len() == words.len()
        && part.iter().zip(words).all(|(want, word)| *want == "*" || want == word)
}

fn headers_match(binding: &headers::Binding, message: &Message) -> bool {
    let mut conditions = binding.conditions.iter();
    let holds = |(name, value): &headers::Header| message.contains(&(name, value));
    match binding.mode {
        Mode::All => conditions.all(holds),
        Mode::Any => conditions.any(holds),
    }
}
