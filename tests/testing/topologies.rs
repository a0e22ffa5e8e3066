use leveret::testing::{headers_for, keys_for, patterns, topologies};
use leveret::{Binding, Destination, Exchange, ExchangeKind, Queue, Topology};

use crate::support::{minimal, sample};

#[test]
fn topologies_have_every_feature() {
    use ExchangeKind::{Direct, Fanout, Headers, Topic};
    let drawn = sample(topologies(), 50);
    let exchanges = || drawn.iter().flat_map(Topology::exchanges).filter(|it| !it.is_built_in());
    for kind in [Direct, Fanout, Topic, Headers] {
        assert!(exchanges().any(|exchange| *exchange.kind() == kind), "no {kind} exchange");
    }
    assert!(exchanges().any(|exchange| exchange.get_alternate().is_some()));
    let bindings = || drawn.iter().flat_map(Topology::bindings);
    assert!(bindings().any(|it| matches!(it.destination(), Destination::Exchange(_))));
    assert!(bindings().any(|it| !it.arguments().is_empty()));
}

#[test]
fn any_topology_routes_messages_from_its_own_vocabulary() {
    for topology in sample(topologies(), 100) {
        topology.queue_id("q0").unwrap();
        for (key, headers) in sample((keys_for(&topology, "e0"), headers_for(&topology, "e0")), 10)
        {
            assert!(topology.route_with_headers("e0", &key, &headers).is_ok());
        }
    }
}

#[test]
fn topologies_shrink_to_one_plain_binding() {
    let mut least = Topology::new();
    least.declare_exchange(Exchange::direct("e0")).unwrap();
    least.declare_queue(Queue::new("q0")).unwrap();
    least.bind(Binding::new("e0", "q0")).unwrap();
    for topology in minimal(topologies(), |it| it.bindings().next().is_some()) {
        assert_eq!(topology, least);
    }
}

#[test]
fn patterns_shrink_to_the_word_that_matters() {
    assert_eq!(minimal(patterns(), |pattern| pattern.contains('#')), ["#"; 8]);
}
