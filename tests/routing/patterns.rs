//! The topic rules that other brokers and mocks have got wrong.

use crate::support::{assert_topic_rows, on_topic, reached, repeated, topology};

#[test]
fn a_hash_can_take_no_words() {
    assert_topic_rows(&[
        ("a.*.c.#", "a.b.c", true),
        ("a.#.b", "a.b", true),
        ("a.#.b", "a..b", true),
        ("a.#.b", "ab", false),
    ]);
}

#[test]
fn a_star_takes_exactly_one_word_which_may_be_empty() {
    assert_topic_rows(&[
        ("a.*.c", "a.b.x.c", false),
        ("a.*.c", "a.c", false),
        ("a.*.c", "a..c", true),
        ("a.*", "a.b.c", false),
        ("a.*", "a", false),
        ("a.*", "a.", true),
    ]);
}

#[test]
fn the_empty_key_has_no_words_and_a_dot_has_two() {
    assert_topic_rows(&[("#", "", true), ("*", "", false), ("*", ".", false), ("*.*", ".", true)]);
}

#[test]
fn a_wildcard_is_a_whole_word_of_a_binding_key() {
    assert_topic_rows(&[
        ("a.b", "a.*", false),
        ("a.b", "#", false),
        ("a.b", "aXb", false),
        ("a*", "ab", false),
        ("a*", "a*", true),
    ]);
}

#[test]
fn a_queue_matched_in_several_ways_gets_one_copy() {
    assert_topic_rows(&[("#.a.#", "a.a.a", true)]);
    let topology = topology([], ["#.a.#", "a.#", "*.*.*"].map(|pattern| on_topic("q", pattern)));
    assert_eq!(reached(&topology, "amq.topic", "a.a.a"), ["q"]);
}

#[test]
fn a_run_of_hashes_still_needs_the_word_after_it() {
    let (pattern, key) = ("#.#.#.#.#.#.#.#.z", repeated("a", 20));
    assert_topic_rows(&[(pattern, &key, false), (pattern, &format!("{key}.z"), true)]);
}

#[test]
fn any_two_of_many_queues_are_told_apart() {
    let name = |n: usize| format!("q{n:03}");
    let mut topology = topology([], (0..130).map(|n| on_topic(&name(n), &name(n))));
    topology.bind(on_topic("q000", "*")).unwrap();
    for other in (1..130).map(name) {
        assert_eq!(reached(&topology, "amq.topic", &other), ["q000", &other]);
    }
}
