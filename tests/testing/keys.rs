use leveret::analysis::Pattern;
use leveret::testing::{keys_matching, near_misses, patterns};

use crate::support::{minimal, sample};

/// Drawn patterns, and those at the edges: of empty words, and with no room to grow.
fn awkward_patterns() -> impl Iterator<Item = Pattern> {
    let short = ["", ".", "*", "#.", ".#", "#.*", "*.#.*", "é.*"].map(String::from);
    let long = ["a".repeat(255), "é".repeat(126) + ".*", "*.".repeat(127) + "#", ".".repeat(255)];
    short.into_iter().chain(long).chain(sample(patterns(), 60)).map(|it| it.parse().unwrap())
}

#[test]
fn matching_keys_match_and_can_be_published() {
    for pattern in awkward_patterns() {
        for key in sample(keys_matching(pattern.as_str()), 50) {
            assert!(pattern.matches(&key) && key.len() <= 255, "{pattern:?} gave {key:?}");
        }
    }
}

#[test]
fn near_misses_never_match_and_can_be_published() {
    let can_miss = |it: &Pattern| it.as_str().split('.').any(|word| word != "#");
    for pattern in awkward_patterns().filter(can_miss) {
        for key in sample(near_misses(pattern.as_str()), 10) {
            assert!(!pattern.matches(&key) && key.len() <= 255, "{pattern:?} gave {key:?}");
        }
    }
}

#[test]
fn matching_keys_include_the_edge_cases() {
    let keys = sample(keys_matching("order.#"), 1000);
    for edge in ["order", "order.", "order.order", "order.#", "order.é"] {
        assert!(keys.iter().any(|key| key == edge), "{edge:?} was never drawn");
    }
    assert!(keys.iter().any(|key| key.len() > 200));
}

#[test]
fn near_misses_include_each_kind_of_slip() {
    let keys = sample(near_misses("order.paid"), 256);
    for slip in ["order", "order.paid.x", "order.", "x.paid", "orde.paid", "order.PAID"] {
        assert!(keys.iter().any(|key| key == slip), "{slip:?} was never drawn");
    }
}

#[test]
fn keys_shrink_to_the_shortest_that_fails() {
    assert_eq!(minimal(keys_matching("order.*.#"), |_| true), ["order.x"; 8]);
    let has_three_words = |key: &String| key.split('.').count() >= 3;
    assert_eq!(minimal(keys_matching("order.#"), has_three_words), ["order.x.x"; 8]);
    assert_eq!(minimal(near_misses("order.*"), |_| true), ["x"; 8]);
}

#[test]
#[should_panic(expected = "matches every key")]
fn a_pattern_that_matches_everything_has_no_near_misses() {
    let _ = near_misses("#.#");
}

#[test]
#[should_panic(expected = "the limit is 255")]
fn a_pattern_that_is_too_long_is_refused() {
    let _ = keys_matching(&"a".repeat(256));
}
