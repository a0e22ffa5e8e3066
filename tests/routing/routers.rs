//! What a router remembers never shows in its answers.

use leveret::{Binding, ErrorKind, Exchange, ExchangeKind, Queue, Result, Router, Topology};

use crate::support::{on_topic, topology};

fn routers() -> [Router; 2] {
    [Router::new(), Router::with_cache(64)]
}

fn fanout(name: &str) -> Exchange {
    Exchange::new(name, ExchangeKind::Fanout)
}

/// Asks often enough for a cache to answer.
#[track_caller]
fn assert_reaches(router: &mut Router, topology: &Topology, exchange: &str, queues: &[&str]) {
    for _ in 0..3 {
        let routes = router.route(topology, exchange, "key").unwrap();
        assert_eq!(topology.queue_names(routes).unwrap(), queues, "from {exchange:?}");
    }
}

#[test]
fn a_router_moves_between_topologies_whose_ids_mean_different_things() {
    let bindings = |[x, y]: [&str; 2]| [Binding::new(x, "a"), Binding::new(y, "b")];
    let first = topology([fanout("x"), fanout("y")], bindings(["x", "y"]));
    let second = topology([fanout("y"), fanout("x")], bindings(["y", "x"]));
    for mut router in routers() {
        for _ in 0..2 {
            assert_reaches(&mut router, &first, "x", &["a"]);
            assert_reaches(&mut router, &second, "x", &["b"]);
        }
    }
}

#[test]
fn a_deleted_exchange_is_forgotten_even_if_it_had_no_bindings() -> Result<()> {
    for mut router in routers() {
        let mut topology = topology([fanout("x")], []);
        assert_reaches(&mut router, &topology, "x", &[]);
        topology.delete_exchange("x")?;
        assert_eq!(router.route(&topology, "x", "key").unwrap_err().kind(), ErrorKind::NotFound);
    }
    Ok(())
}

#[test]
fn exchanges_whose_names_differ_in_one_byte_or_in_length_are_told_apart() {
    let names = Vec::from_iter([15, 16, 17].into_iter().flat_map(|len| {
        let plain = "x".repeat(len);
        let variant = move |at| format!("{}y{}", "x".repeat(at), "x".repeat(len - 1 - at));
        (0..len).map(variant).chain([plain])
    }));
    let bindings = names.iter().map(|name| Binding::new(name, name));
    let topology = topology(names.iter().map(|name| fanout(name)), bindings);
    for mut router in routers() {
        for (name, other) in names.iter().flat_map(|it| names.iter().map(move |other| (it, other)))
        {
            assert_reaches(&mut router, &topology, name, &[name]);
            assert_reaches(&mut router, &topology, other, &[other]);
        }
    }
}

#[test]
fn a_queue_is_reached_once_on_both_sides_of_64_targets() {
    for queues in [32, 33, 64, 65, 130] {
        let mut names = Vec::from_iter((0..queues).map(|n| n.to_string()));
        names.sort();
        let names = Vec::from_iter(names.iter().map(String::as_str));
        for patterns in [&["#"][..], &["#", "key"]] {
            let bindings =
                patterns.iter().flat_map(|it| names.iter().map(|name| on_topic(name, it)));
            let topology = topology([], bindings);
            routers().iter_mut().for_each(|it| assert_reaches(it, &topology, "amq.topic", &names));
        }
    }
}

/// A cache rests after 16,384 keys that do not repeat, and wakes 65,536 routes later.
#[test]
fn a_cache_that_rests_through_a_bind_wakes_with_nothing_stale() -> Result<()> {
    let mut topology = topology([], [on_topic("old", "key")]);
    let mut router = Router::with_cache(64);
    assert_reaches(&mut router, &topology, "amq.topic", &["old"]);
    topology.declare_queue(Queue::new("new"))?;
    assert_reaches(&mut router, &topology, "amq.topic", &["old"]);
    // One key in 65,536 passes for a repeat and puts the rest off, so there are some to spare.
    for n in 0..60_000 {
        assert!(router.route(&topology, "amq.topic", &n.to_string())?.is_empty());
    }

    topology.bind(on_topic("new", "key"))?;
    for _ in 0..70_000 {
        assert_eq!(router.route(&topology, "amq.topic", "key")?.len(), 2);
    }
    topology.unbind(&on_topic("old", "key"))?;
    assert_reaches(&mut router, &topology, "amq.topic", &["new"]);
    Ok(())
}
