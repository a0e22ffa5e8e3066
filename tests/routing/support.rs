//! Shorthand for building topologies and reading routes.

use leveret::{Binding, Headers, TopicMatcher, Topology};

pub(crate) use crate::build::topology;

pub(crate) const NOWHERE: [&str; 0] = [];

/// A binding from `amq.topic`.
pub(crate) fn on_topic(queue: &str, pattern: &str) -> Binding {
    Binding::new("amq.topic", queue).key(pattern)
}

/// A binding from `amq.headers`.
pub(crate) fn on_headers(queue: &str) -> Binding {
    Binding::new("amq.headers", queue)
}

/// The names of the queues that a key reaches, sorted, and one for each copy.
pub(crate) fn reached<'a>(topology: &'a Topology, exchange: &str, key: &str) -> Vec<&'a str> {
    topology.queue_names(&topology.route(exchange, key).unwrap()).unwrap()
}

/// Like [`reached`], for headers published to `amq.headers`.
pub(crate) fn reached_by<'a>(topology: &'a Topology, headers: &Headers) -> Vec<&'a str> {
    topology.queue_names(&topology.route_with_headers("amq.headers", "", headers).unwrap()).unwrap()
}

/// `count` copies of `word`, with dots between.
pub(crate) fn repeated(word: &str, count: usize) -> String {
    vec![word; count].join(".")
}

/// Checks rows of pattern, key and whether they match, on an exchange and on a bare matcher.
#[track_caller]
pub(crate) fn assert_topic_rows(rows: &[(&str, &str, bool)]) {
    for &(pattern, key, matches) in rows {
        let topology = topology([], [on_topic("q", pattern)]);
        let matcher = TopicMatcher::from_iter([(pattern, ())]);
        let copies = [
            reached(&topology, "amq.topic", key).len(),
            topology.explain("amq.topic", key).unwrap().queues().len(),
            matcher.matches(key).count(),
        ];
        assert_eq!(copies, [usize::from(matches); 3], "{pattern:?} against {key:?}");
    }
}
