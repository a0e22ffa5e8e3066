//! A topology and its model, changed together and compared.

use std::collections::BTreeMap;
use std::fmt::Debug;

use leveret::explain::{Explanation, Visit};
use leveret::{ErrorKind, ExchangeKind, Queue, QueueId, Router, Routes, Topology};

use super::faults;
use super::journey::{Journey, Stop};
use super::model::Model;
use super::op::{Change, Publish};
use crate::compare::assert_same_items;

#[derive(Clone, Default)]
pub struct Pair {
    real: Topology,
    pub model: Model,
    handles: BTreeMap<String, QueueId>,
    stale: Vec<QueueId>,
}

/// Panics unless the call failed for one of `faults`, or there are none and it succeeded.
#[track_caller]
fn accepted<T>(outcome: leveret::Result<T>, faults: &[ErrorKind], call: impl Debug) -> Option<T> {
    match &outcome {
        Ok(_) => assert!(faults.is_empty(), "{call:?} succeeded in spite of {faults:?}"),
        Err(error) => assert!(faults.contains(&error.kind()), "{call:?}: {error:?}, {faults:?}"),
    }
    outcome.ok()
}

impl Pair {
    /// A refused change leaves the model alone, so the comparisons show if it did anything.
    pub fn change(&mut self, change: &Change) {
        let faults = faults::of_change(&self.model, change);
        accepted(self.try_change(change), &faults, change);
    }

    fn try_change(&mut self, change: &Change) -> leveret::Result<()> {
        let Self { real, model, .. } = self;
        match change {
            Change::DeclareExchange(exchange) => {
                real.declare_exchange(exchange.clone())?;
                model.declare_exchange(exchange);
            }
            Change::DeleteExchange(name) => {
                assert_eq!(real.delete_exchange(name)?, model.delete_exchange(name));
            }
            Change::DeleteExchangeIfUnused(name) => {
                assert_eq!(real.delete_exchange_if_unused(name)?, model.delete_exchange(name));
            }
            Change::DeclareQueue(queue) => self.declare_queue(queue)?,
            Change::DeleteQueue(name) => {
                let handle = real.delete_queue(name)?;
                model.delete_queue(name);
                assert_eq!(handle, self.handles.remove(name));
                self.stale.extend(handle);
            }
            Change::Bind(binding) => assert_eq!(real.bind(binding.clone())?, model.bind(binding)),
            Change::Unbind(binding) => assert_eq!(real.unbind(binding)?, model.unbind(binding)),
        }
        Ok(())
    }

    fn declare_queue(&mut self, queue: &Queue) -> leveret::Result<()> {
        let handle = self.real.declare_queue(queue.clone())?;
        let mut declared = queue;
        if queue.name().is_empty() {
            declared = self.real.queue(handle).expect("the handle is new");
            assert!(declared.name().starts_with("amq.gen-"), "{declared:?}");
            assert!(!self.model.queues.contains_key(declared.name()), "{declared:?}");
        }
        self.model.declare_queue(declared);
        assert_eq!(*self.handles.entry(declared.name().into()).or_insert(handle), handle);
        Ok(())
    }

    pub fn compare_listings(&self) {
        let Self { real, model, handles, stale } = self;
        let queues = model.queues.iter().map(|(name, queue)| (handles[name], queue));
        assert_same_items(real.queues(), queues, "the queues");
        assert_same_items(real.exchanges(), model.exchanges.values(), "the exchanges");
        assert_same_items(&Vec::from_iter(real.bindings()), &model.bindings, "the bindings");
        for &handle in stale {
            accepted(real.queue(handle), &[ErrorKind::NotFound], handle);
        }
    }

    pub fn compare_lookups(&self, name: &str) {
        let Self { real, model, handles, .. } = self;
        let faults = faults::of_exchange_lookup(model, name);
        if let Some(exchange) = accepted(real.exchange(name), &faults, name) {
            assert_eq!(*exchange, model.exchanges[name]);
            let bindings = real.bindings_from(name).expect("the exchange exists");
            assert_same_items(bindings, model.bindings_from(name).cloned(), name);
        }
        let faults = faults::of_queue_lookup(model, name);
        if let Some(handle) = accepted(real.queue_id(name), &faults, name) {
            assert_eq!(handle, handles[name]);
            assert_eq!(real.queue(handle).ok(), model.queues.get(name));
        }
    }

    pub fn compare_routes(&self, publish: &Publish, routers: &mut [Router]) {
        let Publish { exchange, key, headers } = publish;
        let mut faults = faults::of_publish(&self.model, publish);
        let journey = faults.is_empty().then(|| Journey::of(&self.model, publish));
        let journey = journey.unwrap_or_default();
        if journey.met_plugin {
            faults.push(ErrorKind::NotImplemented);
        }
        let compare = |outcome: leveret::Result<Routes>| {
            if let Some(routes) = accepted(outcome, &faults, publish) {
                let expected = journey.queues.iter().map(|name| self.handles[name]);
                assert_same_items(&routes, expected, publish);
            }
        };
        if headers.is_empty() {
            compare(self.real.route(exchange, key));
        }
        for router in routers {
            // A cache takes a key in the second time, and answers from memory the third.
            for _ in 0..3 {
                compare(router.route_with_headers(&self.real, exchange, key, headers).cloned());
            }
        }
        compare(self.real.route_with_headers(exchange, key, headers));
    }

    pub fn compare_explanation(&self, publish: &Publish) {
        let Publish { exchange, key, headers } = publish;
        let outcome = self.real.explain_with_headers(exchange, key, headers);
        let faults = faults::of_publish(&self.model, publish);
        if let Some(explanation) = accepted(outcome, &faults, publish) {
            self.compare_journey(&explanation, &Journey::of(&self.model, publish));
        }
    }

    fn compare_journey(&self, explanation: &Explanation, journey: &Journey) {
        let text = explanation.to_string();
        assert!(explanation.queues().iter().eq(&journey.queues), "{text}");
        assert_eq!(explanation.is_complete(), !journey.met_plugin, "{text}");
        let visited = explanation.visits().iter().map(|visit| visit.exchange());
        assert_same_items(visited, journey.stops.keys().map(String::as_str), &text);

        for visit in explanation.visits() {
            let stop = &journey.stops[visit.exchange()];
            assert_same_items(visit.matched(), &stop.matched, &text);
            assert_eq!(visit.fallback(), stop.fallback.as_ref(), "{text}");
            assert_eq!(visit.near_misses().len(), self.near_misses(visit, stop), "{text}");
        }
    }

    /// Where nothing matched, every binding has a reason, and the nearest three are given.
    fn near_misses(&self, visit: &Visit, stop: &Stop) -> usize {
        match visit.exchange() {
            _ if !stop.matched.is_empty() || matches!(visit.kind(), ExchangeKind::Plugin(_)) => 0,
            "" => self.model.queues.len().min(3),
            name => self.model.bindings_from(name).count().min(3),
        }
    }
}
