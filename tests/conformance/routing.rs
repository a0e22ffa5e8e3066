//! Replays `routing/` through every public way of asking where a message goes.

use leveret::{Broker, Message, Router, Routes, Topology};
use serde_json::json;

use crate::case::Case;
use crate::declaration;
use crate::step::{Outcome, Step, Verdict};

const CACHE_CAPACITY: usize = 1024;

/// The cache admits a key at its second sighting, so it answers the third.
const CACHED_ROUNDS: usize = 3;

/// The routers outlive each step and case, so that anything stale in them shows as a wrong answer.
pub(crate) struct Replay {
    router: Router,
    cached_router: Router,
}

impl Replay {
    pub(crate) fn new() -> Self {
        Self { router: Router::new(), cached_router: Router::with_cache(CACHE_CAPACITY) }
    }

    pub(crate) fn case(&mut self, case: &Case) -> Verdict {
        let mut topology = Topology::new();
        let broker = Broker::builder().body_size(|()| 0).build().expect("there are no queues");
        case.play(|step| {
            if step.op() == "publish" {
                self.route(step, &topology)?;
                step.check("Broker::publish", publish_and_take(step, &broker))
            } else {
                step.check("Topology", declaration::apply_to_topology(step, &mut topology))?;
                step.check("Broker", declaration::apply_to_broker(step, &broker, &broker))
            }
        })
    }

    fn route(&mut self, step: &Step, topology: &Topology) -> Verdict {
        let (exchange, key) = (step.text("exchange"), step.text("key"));
        let headers = step.table("headers");
        let names = |routes: &Routes| topology.queue_names(routes).map(|names| json!(names));

        let routes = topology.route_with_headers(exchange, key, &headers);
        step.check("Topology::route_with_headers", routes.and_then(|routes| names(&routes)))?;

        let routes = self.router.route_with_headers(topology, exchange, key, &headers);
        step.check("Router::new", routes.and_then(names))?;

        for round in 1..=CACHED_ROUNDS {
            let routes = self.cached_router.route_with_headers(topology, exchange, key, &headers);
            step.check(&format!("Router::with_cache, round {round}"), routes.and_then(names))?;
        }

        let explanation = topology.explain_with_headers(exchange, key, &headers);
        step.check("Topology::explain_with_headers", explanation.map(|it| json!(it.queues())))
    }
}

/// Empties every queue, as the recorder did, and names a queue once for each copy that it held.
fn publish_and_take(step: &Step, broker: &Broker<()>) -> Outcome {
    let message = Message::new(step.text("key"), ()).with_headers(step.table("headers"));
    let published = broker.publish(step.text("exchange"), message).map_err(leveret::Error::from);

    let topology = broker.topology();
    let mut receivers = Vec::new();
    for (_, queue) in topology.queues() {
        while broker.take(queue.name())?.is_some() {
            receivers.push(queue.name());
        }
    }
    receivers.sort_unstable();

    let reported = published.as_ref().map_or(0, leveret::Published::queues);
    assert_eq!(reported, receivers.len(), "publish gave {published:?}, and reached {receivers:?}");
    published.map(|_| json!(receivers))
}
