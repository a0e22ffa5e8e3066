//! After any series of changes, the durable part of the topology is what comes back.

use fastrand::Rng;
use leveret::{Binding, Destination, Exchange, Policy, Queue, Topology};

use super::support::Bus;

fn name(rng: &mut Rng) -> &'static str {
    rng.choice(["a", "b", "c", "d"]).unwrap()
}

fn binding(rng: &mut Rng) -> Binding {
    let source = if rng.u8(..5) == 0 { "amq.topic" } else { name(rng) };
    let ends = if rng.bool() { Binding::new } else { Binding::to_exchange };
    let binding = ends(source, name(rng)).key(rng.choice(["", "#"]).unwrap());
    if rng.bool() { binding.argument("n", rng.i32(0..2)) } else { binding }
}

fn exchange(rng: &mut Rng) -> Exchange {
    let kinds = [Exchange::direct, Exchange::fanout, Exchange::topic, Exchange::headers];
    let exchange = rng.choice(kinds).unwrap()(name(rng));
    let exchange = if rng.bool() { exchange.auto_delete() } else { exchange };
    if rng.u8(..4) == 0 { exchange.transient() } else { exchange }
}

fn queue(rng: &mut Rng) -> Queue {
    let queue = Queue::new(if rng.u8(..9) == 0 { "" } else { name(rng) });
    let queue = if rng.bool() { queue.auto_delete() } else { queue };
    if rng.u8(..4) == 0 { queue.transient() } else { queue }
}

/// Many changes are refused, and those must leave no trace either.
fn change(bus: &Bus, rng: &mut Rng) -> leveret::Result<()> {
    match rng.u8(..20) {
        0..3 => bus.declare_exchange(exchange(rng)),
        3..6 => bus.declare_queue(queue(rng)).map(drop),
        6..13 => bus.bind(binding(rng)).map(drop),
        13..15 => {
            let bound = rng.choice(Vec::from_iter(bus.topology().bindings()));
            bus.unbind(&bound.unwrap_or_else(|| binding(rng))).map(drop)
        }
        15 => bus.delete_exchange(name(rng)).map(drop),
        16 => bus.delete_queue(name(rng)).map(drop),
        17 => bus.consume(name(rng)).map(drop),
        18 => bus.set_policy(Policy::new(name(rng), name(rng)).set("max-length", rng.i32(1..4))),
        _ => bus.clear_policy(name(rng)).map(drop),
    }
}

/// Auto-delete exchanges are first bound to themselves, so that removing the rest deletes none of
/// them. Both sides of a comparison must therefore come through here.
fn durable_part(whole: &Topology) -> Topology {
    let mut part = whole.clone();
    let anchors = Vec::from_iter(
        (whole.exchanges().filter(|it| it.is_auto_delete()))
            .map(|it| Binding::to_exchange(it.name(), it.name()).key("anchor")),
    );
    anchors.into_iter().for_each(|anchor| _ = part.bind(anchor).unwrap());
    for (_, queue) in whole.queues().filter(|(_, it)| !it.is_durable()) {
        part.delete_queue(queue.name()).unwrap();
    }
    for exchange in whole.exchanges().filter(|it| !it.is_durable()) {
        part.delete_exchange(exchange.name()).unwrap();
    }
    part
}

#[test]
fn the_durable_part_of_a_random_topology_comes_back() {
    let mut exchange_bindings = 0;
    for seed in 0..6 {
        let (mut bus, mut rng) = (Bus::with([]), Rng::with_seed(seed));
        for round in 0..6 {
            (0..30).for_each(|_| drop(change(&bus, &mut rng)));
            let expected = durable_part(&bus.topology());
            if rng.bool() {
                bus.restart()
            } else {
                bus.crash()
            }

            let found = bus.topology();
            assert!(found.queues().all(|(_, it)| it.is_durable()));
            assert!(found.exchanges().all(Exchange::is_durable));
            assert_eq!(durable_part(&found), expected, "seed {seed}, round {round}");
            let to_exchange = |it: &Binding| matches!(it.destination(), Destination::Exchange(_));
            exchange_bindings += found.bindings().filter(to_exchange).count();
        }
    }
    assert!(exchange_bindings > 20, "only {exchange_bindings} were tried");
}
