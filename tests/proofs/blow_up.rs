//! Input built to blow up the search ends in unknown or a right answer, within a bounded heap.

use leveret::analysis::{UnknownReason, Verdict};
use leveret::{Binding, Exchange, MatchMode, Topology};

use crate::support::{bound_with, reason, topology};

const STEPS: u64 = 100_000;
const BYTES_A_STEP: u64 = 40;

#[track_caller]
fn with_bounded_heap(run: impl FnOnce()) {
    let peak = allocation_counter::measure(run).bytes_max;
    assert!(peak <= STEPS * BYTES_A_STEP, "{peak} bytes for {STEPS} steps");
}

#[track_caller]
fn assert_right_or_unknown(verdict: &Verdict, is_true: bool) {
    match reason(verdict) {
        Some(reason) => assert_eq!(reason, &UnknownReason::Budget),
        None => assert_eq!(verdict.holds(), is_true, "{verdict}"),
    }
}

/// Asks whether all keys in `subject`, with any headers, get from `in` to `q`.
#[track_caller]
fn assert_survives(topology: &Topology, subject: &str, is_true: bool) {
    let keys = topology.keys("in", subject).unwrap().any_headers().budget(STEPS);
    with_bounded_heap(|| assert_right_or_unknown(&keys.all_reach("q"), is_true));
}

/// `in`, and then the exchanges that lie behind it.
fn stage(number: usize) -> String {
    if number == 0 { "in".into() } else { format!("stage {number}") }
}

/// One exchange after another, joined by the patterns that `between` gives, and ending in `q`.
fn chain(length: usize, between: impl Fn(usize) -> Vec<String>) -> Topology {
    let links = (0..length).flat_map(|n| {
        between(n).into_iter().map(move |key| Binding::to_exchange(stage(n), stage(n + 1)).key(key))
    });
    let exchanges = (0..=length).map(|n| Exchange::topic(stage(n)));
    topology(exchanges, links.chain([Binding::new(stage(length), "q").key("#")]))
}

/// Each pigeon needs a header of its own, for a value of `width` bytes, and there is one too few.
fn assert_pigeons_do_not_fit(width: usize) {
    const PIGEONS: usize = 14;
    let link = |pigeon: usize| {
        let holes = (1..PIGEONS).map(|hole| (format!("hole {hole}"), format!("{pigeon:width$}")));
        let binding = Binding::to_exchange(stage(pigeon), stage(pigeon + 1));
        binding.with_arguments(holes.collect()).match_mode(MatchMode::Any)
    };
    let topology = topology(
        (0..=PIGEONS).map(|n| Exchange::headers(stage(n))),
        (0..PIGEONS).map(link).chain([Binding::new(stage(PIGEONS), "q")]),
    );
    let keys = topology.keys("in", "#").unwrap().any_headers().budget(STEPS);
    with_bounded_heap(|| assert_right_or_unknown(&keys.none_reach("q"), true));
}

/// Each entrance leads to `hub`, which leads to each queue.
fn hub(entrances: usize, queues: usize, name: impl Fn(usize) -> String) -> [Topology; 2] {
    let inward = (0..entrances).map(|n| Binding::to_exchange(name(n), "door"));
    let outward = (0..queues).map(|n| Binding::new("hub", name(n)));
    let exchanges = (0..entrances).map(&name).chain(["door".into(), "hub".into()]);
    let shut = topology(exchanges.map(Exchange::fanout), inward.chain(outward));
    let mut open = shut.clone();
    open.bind(Binding::to_exchange("door", "hub")).unwrap();
    [shut, open]
}

#[test]
fn sixteen_hashes_against_runs_of_stars() {
    let subject = ["#.a"; 16].join(".");
    let runs = Vec::from_iter((0..40).map(|stars| format!("#.a{}", ".*".repeat(stars + 1))));
    let topology = bound_with(&Vec::from_iter(runs.iter().map(String::as_str)));
    assert_survives(&topology, &subject, false);
    assert_survives(&topology, &format!("{subject}{}", ".*".repeat(40)), true);
}

#[test]
fn twelve_chained_exchanges_that_each_want_a_word() {
    let topology = chain(12, |n| vec![format!("#.w{n}.#")]);
    let keys = topology.keys("in", "#").unwrap().budget(STEPS);
    with_bounded_heap(|| assert_right_or_unknown(&keys.none_reach("q"), false));
}

#[test]
fn sixteen_stacked_diamonds() {
    let topology = chain(16, |n| vec![format!("#.left{n}.#"), format!("#.right{n}.#")]);
    let fifteen_words = topology.keys("in", &["*"; 15].join(".")).unwrap().budget(STEPS);
    with_bounded_heap(|| assert_right_or_unknown(&fifteen_words.none_reach("q"), true));
}

#[test]
fn many_any_bindings_that_cannot_all_match() {
    assert_pigeons_do_not_fit(1);
}

#[test]
fn long_header_values_are_paid_for() {
    assert_pigeons_do_not_fit(8_000);
}

#[test]
fn a_diff_with_more_changes_than_its_budget_can_hold() {
    for (entrances, queues, width) in [(300, 300, 1), (4, 1000, 1), (4, 1000, 255)] {
        let [shut, open] = hub(entrances, queues, |n| format!("{n:0width$}"));
        with_bounded_heap(|| {
            let diff = shut.diff_with_budget(&open, STEPS);
            let is_complete = diff.changes().len() == (entrances + 1) * queues;
            assert!(is_complete || !diff.unknowns().is_empty());
        });
    }
}
