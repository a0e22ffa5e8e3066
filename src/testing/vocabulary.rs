use std::collections::{BTreeSet, VecDeque};

use super::words::shortest_first;
use crate::analysis::Pattern;
use crate::matcher::MatchMode;
use crate::message::Headers;
use crate::topology::{Binding, Destination, Exchange, ExchangeKind, Topology};

/// What the bindings that a message may meet look for. Each list starts with an empty entry, so that
/// there is always one to choose and to shrink to.
pub(super) struct Vocabulary {
    /// Every binding's key, taken literally.
    pub(super) keys: Vec<String>,
    pub(super) patterns: Vec<Pattern>,
    /// The arguments of each headers binding.
    pub(super) conditions: Vec<Headers>,
}

impl Vocabulary {
    #[track_caller]
    pub(super) fn of(topology: &Topology, exchange: &str) -> Self {
        let (mut keys, mut patterns) = (vec![String::new()], vec![String::new()]);
        let mut conditions = vec![Headers::new()];
        if exchange.is_empty() {
            keys.extend(topology.queues().map(|(_, queue)| queue.name().to_owned()));
        } else if let Err(error) = topology.exchange(exchange) {
            panic!("{error}");
        }
        for binding in bindings_ahead(topology, exchange) {
            keys.push(binding.get_key().into());
            match topology.exchange(binding.source()).map(Exchange::kind) {
                Ok(ExchangeKind::Topic) => patterns.push(binding.get_key().into()),
                Ok(ExchangeKind::Headers) => conditions.push(conditions_of(&binding)),
                _ => {}
            }
        }
        conditions.sort_by_cached_key(|it| (it.len(), it.to_string()));
        let patterns = shortest_first(patterns).iter().flat_map(|it| Pattern::new(it)).collect();
        Self { keys: shortest_first(keys), patterns, conditions }
    }
}

/// The bindings of `start` and of every exchange that it leads to.
fn bindings_ahead(topology: &Topology, start: &str) -> Vec<Binding> {
    let (mut bindings, mut seen) = (Vec::new(), BTreeSet::new());
    let mut waiting = VecDeque::from([start.to_owned()]);
    while let Some(exchange) = waiting.pop_front() {
        if !seen.insert(exchange.clone()) {
            continue;
        }
        // An alternate need not exist, and then it adds nothing.
        waiting.extend(topology.exchange_alternate(&exchange).ok().flatten().map(String::from));
        for binding in topology.bindings_from(&exchange).into_iter().flatten() {
            if let Destination::Exchange(next) = binding.destination() {
                waiting.push_back(next.clone());
            }
            bindings.push(binding);
        }
    }
    bindings
}

/// `CC` and `BCC` are left out because routing reads them as keys, and refuses most values.
fn conditions_of(binding: &Binding) -> Headers {
    let arguments = binding.arguments().iter();
    let conditions =
        arguments.filter(|(name, _)| ![MatchMode::ARGUMENT, "CC", "BCC"].contains(name));
    conditions.map(|(name, value)| (name, value.clone())).collect()
}
