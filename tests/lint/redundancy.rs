//! Bindings that others make needless.

use fastrand::Rng;
use leveret::analysis::Subject;
use leveret::{Binding, MatchMode};

use crate::support::{bound, finds, finds_nothing, from};

const REDUNDANT: &str = "redundant-binding";

#[test]
fn a_wider_pattern_to_the_same_queue_covers_a_narrower() {
    let narrow = from("topic", "order.paid");
    let finding = finds(REDUNDANT, &bound([narrow.clone(), from("topic", "order.*")]));
    assert_eq!(finding.subject(), &Subject::Binding(narrow.clone()));
    finds_nothing(&bound([narrow, Binding::new("amq.topic", "other").key("order.*")]));
    finds_nothing(&bound([from("topic", "*.paid"), from("topic", "order.*")]));
}

#[test]
fn several_patterns_can_cover_one_together() {
    let keys = |keys: &[&str]| bound(keys.iter().map(|key| from("topic", key)));
    let finding = finds(REDUNDANT, &keys(&["a.#", "*", "*.*.#"]));
    assert_eq!(finding.subject(), &Subject::Binding(from("topic", "a.#")));
    finds_nothing(&keys(&["a.#", "*", "*.*.*.#"]));
}

#[test]
fn only_one_of_two_equals_is_reported() {
    finds(REDUNDANT, &bound([from("topic", "*.#"), from("topic", "#.*")]));
    finds(REDUNDANT, &bound([from("fanout", "a"), from("fanout", "b")]));
    finds(REDUNDANT, &bound([from("direct", "a"), from("direct", "a").argument("note", "twice")]));
    finds_nothing(&bound([from("direct", "a"), from("direct", "b")]));
}

#[test]
fn fewer_conditions_cover_more() {
    let region = |name| from("headers", "").argument("region", name);
    finds(REDUNDANT, &bound([region("eu"), region("eu").argument("tier", "gold")]));
    finds_nothing(&bound([region("us"), region("eu").argument("tier", "gold")]));
}

#[test]
fn all_that_are_reported_can_be_removed_together() {
    let mut removed = 0;
    for seed in 0..500 {
        let rng = &mut Rng::with_seed(seed);
        let old = bound((0..20).map(|_| random_binding(rng)));
        let report = old.lint();
        let is_redundant = |binding: &Binding| {
            let subject = Subject::Binding(binding.clone());
            report.findings().iter().any(|it| it.name() == REDUNDANT && *it.subject() == subject)
        };
        let new = bound(old.bindings().filter(|it| !is_redundant(it)));
        removed += old.bindings().count() - new.bindings().count();

        let diff = old.diff(&new);
        assert!(diff.is_empty(), "seed {seed}: {diff}");
        assert!(new.lint().findings().iter().all(|it| it.name() != REDUNDANT), "seed {seed}");
    }
    assert!(removed > 1000, "only {removed} were redundant");
}

fn random_binding(rng: &mut Rng) -> Binding {
    let kind =
        rng.choice(["topic", "topic", "topic", "headers", "headers", "direct", "fanout"]).unwrap();
    let words = (0..rng.usize(..4)).map(|_| rng.choice(["a", "b", "", "*", "*", "#"]).unwrap());
    let key = Vec::from_iter(words).join(".");
    let modes = [MatchMode::All, MatchMode::Any, MatchMode::AllWithX, MatchMode::AnyWithX];
    let binding = from(kind, &key).match_mode(rng.choice(modes).unwrap());
    (0..rng.usize(..4)).fold(binding, |binding, _| {
        binding.argument(rng.choice(["h", "i", "x-j"]).unwrap(), rng.choice(["1", "2"]).unwrap())
    })
}
