//! Topologies on which a careless lint would take minutes.

use std::time::Instant;

use leveret::{Binding, Exchange, Queue, Topology};

use crate::support::{SECOND, finds, finds_nothing, names, topology};

const MANY: usize = 5000;

/// The limit is loose, for a debug build on a busy machine.
#[track_caller]
fn promptly<T>(work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let outcome = work();
    assert!(start.elapsed() < 20 * SECOND, "it took {:?}", start.elapsed());
    outcome
}

/// Queues that each expire into the next, and the last into `end`.
fn chain(length: usize, end: &str) -> Topology {
    let link = |n: usize| {
        let next = if n + 1 < length { format!("q{}", n + 1) } else { end.into() };
        Queue::new(format!("q{n}")).ttl(SECOND).dead_letter_queue(next)
    };
    topology([], (0..length).map(link).chain([Queue::new("end")]), [])
}

#[test]
fn thousands_of_missing_exchanges_are_all_reported() {
    let topology = topology(
        (0..MANY).map(|n| Exchange::topic(format!("events.{n}")).alternate(format!("rest.{n}"))),
        (0..MANY).map(|n| Queue::new(format!("q{n}")).dead_letter_exchange(format!("dead.{n}"))),
        [],
    );
    let expected = [["missing-alternate"; MANY], ["missing-dead-letter-exchange"; MANY]].concat();
    assert_eq!(names(&promptly(|| topology.lint())), expected);
}

#[test]
fn thousands_of_unroutable_dead_letter_keys_are_all_reported() {
    let queue =
        |n| Queue::new(format!("q{n}")).dead_letter_exchange("amq.direct").dead_letter_key("typo");
    let binding = |n| Binding::new("amq.direct", format!("q{n}")).key(format!("k{n}"));
    let topology = topology([], (0..MANY).map(queue), (0..MANY).map(binding));
    assert_eq!(names(&promptly(|| topology.lint())), ["unroutable-dead-letters"; MANY]);
}

#[test]
fn a_long_chain_is_quiet() {
    promptly(|| finds_nothing(&chain(MANY, "end")));
}

#[test]
fn a_cycle_is_found_at_the_end_of_a_long_chain() {
    promptly(|| finds("dead-letter-cycle", &chain(MANY, &format!("q{}", MANY - 100))));
}

#[test]
fn a_ring_too_long_to_follow_is_incomplete_and_not_clean() {
    let report = promptly(|| chain(MANY, "q0").lint());
    assert!(!report.is_clean());
    assert!(names(&report).iter().all(|&name| name == "incomplete"));
}
