//! A topology as lists, and what each accepted change does to them.

use std::collections::{BTreeMap, BTreeSet};

use leveret::{Binding, Destination, Exchange, Queue};

#[derive(Clone)]
pub struct Model {
    pub exchanges: BTreeMap<String, Exchange>,
    pub queues: BTreeMap<String, Queue>,
    pub bindings: Vec<Binding>,
}

impl Default for Model {
    fn default() -> Self {
        let built_in = [
            Exchange::direct(""),
            Exchange::direct("amq.direct"),
            Exchange::fanout("amq.fanout"),
            Exchange::topic("amq.topic"),
            Exchange::headers("amq.headers"),
            Exchange::headers("amq.match"),
            Exchange::topic("amq.rabbitmq.trace").internal(),
        ];
        let exchanges = built_in.map(|exchange| (exchange.name().to_owned(), exchange)).into();
        Self { exchanges, queues: BTreeMap::new(), bindings: Vec::new() }
    }
}

impl Model {
    pub fn bindings_from(&self, exchange: &str) -> impl Iterator<Item = &Binding> {
        self.bindings.iter().filter(move |binding| binding.source() == exchange)
    }

    pub fn declare_exchange(&mut self, exchange: &Exchange) {
        self.exchanges.entry(exchange.name().into()).or_insert_with(|| exchange.clone());
    }

    pub fn declare_queue(&mut self, queue: &Queue) {
        self.queues.entry(queue.name().into()).or_insert_with(|| queue.clone());
    }

    /// Returns whether it existed.
    pub fn delete_exchange(&mut self, name: &str) -> bool {
        let existed = self.exchanges.remove(name).is_some();
        let deleted = Destination::Exchange(name.into());
        self.unbind_all(|binding| binding.source() == name || *binding.destination() == deleted);
        existed
    }

    pub fn delete_queue(&mut self, name: &str) {
        self.queues.remove(name);
        let deleted = Destination::Queue(name.into());
        self.unbind_all(|binding| *binding.destination() == deleted);
    }

    /// Returns whether it is new.
    pub fn bind(&mut self, binding: &Binding) -> bool {
        let is_new = !self.bindings.contains(binding);
        if is_new {
            self.bindings.push(binding.clone());
        }
        is_new
    }

    /// Returns whether it existed.
    pub fn unbind(&mut self, binding: &Binding) -> bool {
        let existed = self.bindings.contains(binding);
        self.unbind_all(|held| held == binding);
        existed
    }

    /// An auto-delete exchange goes when it loses its last outgoing binding, by any means.
    fn unbind_all(&mut self, is_removed: impl Fn(&Binding) -> bool) {
        let removed = self.bindings.extract_if(.., |binding| is_removed(binding));
        let sources: BTreeSet<_> = removed.map(|binding| binding.source().to_owned()).collect();
        for source in sources {
            let auto_delete = self.exchanges.get(&source).is_some_and(Exchange::is_auto_delete);
            if auto_delete && self.bindings_from(&source).next().is_none() {
                self.delete_exchange(&source);
            }
        }
    }
}
