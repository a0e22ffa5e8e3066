//! Where the model sends a message.

use std::collections::{BTreeMap, BTreeSet};

use leveret::explain::Fallback;
use leveret::{Binding, Destination, ExchangeKind, Value};

use super::model::Model;
use super::op::Publish;
use crate::{headers, topic};

#[derive(Default)]
pub struct Journey {
    pub stops: BTreeMap<String, Stop>,
    pub queues: BTreeSet<String>,
    /// Whether the message entered an exchange of a plugin's type.
    pub met_plugin: bool,
}

/// What one exchange did.
#[derive(Default)]
pub struct Stop {
    pub matched: Vec<Binding>,
    pub fallback: Option<Fallback>,
}

impl Publish {
    /// The message's own key, and the strings in `CC` and `BCC`.
    pub fn keys(&self) -> BTreeSet<&str> {
        let mut keys = BTreeSet::from([self.key.as_str()]);
        for name in ["CC", "BCC"] {
            if let Some(Value::Array(copies)) = self.headers.get(name) {
                keys.extend(copies.iter().filter_map(Value::as_str));
            }
        }
        keys
    }
}

impl Journey {
    pub fn of(model: &Model, publish: &Publish) -> Self {
        let mut journey = Self::default();
        journey.enter(model, &publish.exchange, publish);
        journey
    }

    fn enter(&mut self, model: &Model, exchange: &str, publish: &Publish) {
        if self.stops.contains_key(exchange) {
            return;
        }
        if matches!(model.exchanges[exchange].kind(), ExchangeKind::Plugin(_)) {
            self.met_plugin = true;
            self.stops.insert(exchange.into(), Stop::default());
            return;
        }
        let matched = matching_bindings(model, exchange, publish);
        let fallback = fallback(model, exchange).filter(|_| matched.is_empty());
        let stop = Stop { matched: matched.clone(), fallback: fallback.clone() };
        self.stops.insert(exchange.into(), stop);

        for binding in matched {
            match binding.destination() {
                Destination::Queue(name) => _ = self.queues.insert(name.clone()),
                Destination::Exchange(name) => self.enter(model, name, publish),
            }
        }
        if let Some(Fallback::Taken(alternate)) = fallback {
            self.enter(model, &alternate, publish);
        }
    }
}

fn matching_bindings(model: &Model, exchange: &str, publish: &Publish) -> Vec<Binding> {
    let keys = publish.keys();
    if exchange.is_empty() {
        let queues = keys.into_iter().filter(|&key| model.queues.contains_key(key));
        return queues.map(|queue| Binding::new("", queue).key(queue)).collect();
    }
    let mut visible = publish.headers.clone();
    visible.remove("BCC");
    let kind = model.exchanges[exchange].kind();
    let matches = |binding: &&Binding| match kind {
        ExchangeKind::Direct => keys.contains(binding.get_key()),
        ExchangeKind::Fanout => true,
        ExchangeKind::Topic => keys.iter().any(|key| topic::matches(binding.get_key(), key)),
        ExchangeKind::Headers => headers::matches(binding.arguments(), &visible),
        _ => unimplemented!("the model does not know {kind}"),
    };
    model.bindings_from(exchange).filter(matches).cloned().collect()
}

fn fallback(model: &Model, exchange: &str) -> Option<Fallback> {
    let name = model.exchanges[exchange].get_alternate()?;
    let routes = !name.is_empty() && model.exchanges.contains_key(name);
    Some(if routes { Fallback::Taken(name.into()) } else { Fallback::Missing(name.into()) })
}
