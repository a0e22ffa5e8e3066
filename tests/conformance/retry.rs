//! Ties `queues/retry` to `Retry`, so that the recording shows its expansion working on RabbitMQ.

use std::collections::HashSet;
use std::time::Duration;

use leveret::{Binding, Exchange, Queue, Retry, Topology};

use crate::declaration;
use crate::recording::Recording;

const DELAYS: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(3)];

#[test]
fn the_recorded_declarations_are_those_of_declare_retry() {
    for (kind, work) in [("classic", Queue::new("work")), ("quorum", Queue::new("work").quorum())] {
        let mut expanded = Topology::new();
        expanded.declare_retry(Retry::new(work, DELAYS)).unwrap();
        for scenario in ["rejected-until-parked", "expired-is-parked-at-once"] {
            let id = format!("retry/{kind}-{scenario}");
            assert_eq!(contents(&recorded(&id)), contents(&expanded), "{id}");
        }
    }
}

fn recorded(id: &str) -> Topology {
    let mut topology = Topology::new();
    for step in Recording::bundled().case("queues", id).steps() {
        if matches!(step.op(), "declare_exchange" | "declare_queue" | "bind") {
            declaration::apply_to_topology(step, &mut topology).unwrap();
        }
    }
    topology
}

fn contents(topology: &Topology) -> (HashSet<&Exchange>, HashSet<&Queue>, HashSet<Binding>) {
    let queues = topology.queues().map(|(_, queue)| queue);
    (topology.exchanges().collect(), queues.collect(), topology.bindings().collect())
}
