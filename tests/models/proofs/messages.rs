//! Every short message that a case could tell apart, and where `route` sends it.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use leveret::analysis::Example;
use leveret::{Binding, ExchangeKind, Headers, Queue, Router, Topology, Value};

use super::case::QUEUES;

/// A set of [`QUEUES`], with a bit for each.
pub type Queues = u8;

/// All keys of up to four words. No pattern spells `other`.
static KEYS: LazyLock<Vec<String>> = LazyLock::new(|| {
    const WORDS: [&str; 4] = ["a", "x", "", "other"];
    let longer = |keys: &Vec<String>| {
        Some(keys.iter().flat_map(|key| WORDS.map(|word| format!("{key}.{word}"))).collect())
    };
    std::iter::successors(Some(WORDS.map(String::from).into()), longer).take(4).flatten().collect()
});

/// One of [`KEYS`] for each way to meet and miss `patterns`, both as patterns and as plain keys.
pub fn telling_keys<'a>(patterns: impl Iterator<Item = &'a str>) -> Vec<&'static str> {
    let patterns = BTreeSet::from_iter(patterns.chain(QUEUES));
    let mut topology = Topology::new();
    for pattern in &patterns {
        let queue = format!("for {pattern}");
        topology.declare_queue(Queue::new(&queue)).unwrap();
        topology.bind(Binding::new("amq.topic", queue).key(*pattern)).unwrap();
    }
    let (mut router, mut seen) = (Router::new(), BTreeSet::new());
    let is_telling = |key: &&str| {
        let routes = router.route(&topology, "amq.topic", key).unwrap();
        let met: u64 = routes.iter().map(|queue| 1 << queue.index()).sum();
        patterns.contains(key) || seen.insert(met)
    };
    KEYS.iter().map(String::as_str).filter(is_telling).collect()
}

/// All headers that these topologies could tell apart.
pub fn all_headers(topologies: &[&Topology]) -> Vec<Headers> {
    let reads_headers = |topology: &&Topology| {
        let kind = |binding: Binding| topology.exchange(binding.source()).unwrap().kind();
        topology.bindings().map(kind).any(|kind| *kind == ExchangeKind::Headers)
    };
    let mut all = vec![Headers::new()];
    if topologies.iter().any(reads_headers) {
        let h = [Value::I64(1), "x".into(), "other".into()];
        let i = [Value::I64(1), "other".into()];
        for (name, values) in [("h", &h[..]), ("x-i", &i[..])] {
            for without in all.clone() {
                all.extend(values.iter().map(|value| without.clone().with(name, value.clone())));
            }
        }
    }
    all
}

/// Whether a key matches, as a topic exchange sees it.
pub fn matcher(pattern: &str) -> impl Fn(&str) -> bool + use<> {
    let mut topology = Topology::new();
    topology.declare_queue(Queue::new("q")).unwrap();
    topology.bind(Binding::new("amq.topic", "q").key(pattern)).unwrap();
    move |key| !topology.route("amq.topic", key).unwrap().is_empty()
}

pub fn bit(queue: &str) -> Queues {
    1 << QUEUES.iter().position(|&name| name == queue).unwrap()
}

pub fn takes_publishes(topology: &Topology, exchange: &str) -> bool {
    topology.exchanges().any(|it| it.name() == exchange && !it.is_internal())
}

/// Where each of these keys goes with each of these headers. A refused publish goes nowhere.
pub fn route_all(
    topology: &Topology,
    exchange: &str,
    keys: &[&str],
    headers: &[Headers],
) -> Vec<Queues> {
    let mut reached = vec![0; keys.len() * headers.len()];
    if takes_publishes(topology, exchange) {
        let bits = Vec::from_iter(topology.queues().map(|(id, queue)| (id, bit(queue.name()))));
        let messages = keys.iter().flat_map(|key| headers.iter().map(move |it| (key, it)));
        let mut router = Router::new();
        for (queues, (key, headers)) in reached.iter_mut().zip(messages) {
            let routes = router.route_with_headers(topology, exchange, key, headers).unwrap();
            *queues = bits.iter().filter(|(id, _)| routes.contains(*id)).map(|(_, bit)| bit).sum();
        }
    }
    reached
}

pub fn route(topology: &Topology, example: &Example) -> Queues {
    route_all(topology, example.exchange(), &[example.key()], &[example.headers().clone()])[0]
}

pub fn has_copies(example: &Example) -> bool {
    ["CC", "BCC"].into_iter().any(|name| example.headers().get(name).is_some())
}
