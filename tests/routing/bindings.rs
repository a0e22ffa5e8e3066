//! The rules of binding, unbinding and deleting that other brokers and mocks have got wrong.

use leveret::{Binding, Broker, Exchange, Headers, MatchMode, Queue, Result, Topology};

use crate::support::{NOWHERE, on_headers, on_topic, reached, reached_by, topology};

#[test]
fn unbinding_a_pattern_spares_longer_ones_and_other_queues() -> Result<()> {
    let mut topology =
        topology([], [on_topic("q", "a.b"), on_topic("q", "a.b.c"), on_topic("other", "a.b")]);

    assert!(topology.unbind(&on_topic("q", "a.b"))?);
    assert_eq!(reached(&topology, "amq.topic", "a.b"), ["other"]);
    assert_eq!(reached(&topology, "amq.topic", "a.b.c"), ["q"]);

    assert!(topology.unbind(&on_topic("other", "a.b"))?);
    assert_eq!(reached(&topology, "amq.topic", "a.b"), NOWHERE);
    assert_eq!(reached(&topology, "amq.topic", "a.b.c"), ["q"]);
    Ok(())
}

#[test]
fn every_exchange_binding_is_followed_and_a_cycle_ends() {
    let topology = topology(
        ["A", "B", "C"].map(Exchange::fanout),
        [
            Binding::to_exchange("A", "B"),
            Binding::to_exchange("A", "C"),
            Binding::to_exchange("C", "A"),
            Binding::new("B", "qb"),
            Binding::new("B", "qc"),
            Binding::new("C", "qc"),
        ],
    );
    assert_eq!(reached(&topology, "A", ""), ["qb", "qc"]);
    assert_eq!(topology.explain("A", "").unwrap().visits().len(), 3);
}

#[test]
fn arguments_are_part_of_a_bindings_identity() -> Result<()> {
    let mut topology = topology([], ["1", "2"].map(|k| on_headers("q").argument("k", k)));

    assert!(topology.unbind(&on_headers("q").argument("k", "1"))?);
    assert!(!topology.unbind(&on_headers("q"))?);
    assert_eq!(reached_by(&topology, &Headers::from([("k", "1")])), NOWHERE);
    assert_eq!(reached_by(&topology, &Headers::from([("k", "2")])), ["q"]);
    Ok(())
}

#[test]
fn the_type_of_an_argument_is_part_of_a_bindings_identity() -> Result<()> {
    let mut topology = topology([], [on_headers("q").argument("k", 1_i32)]);

    assert!(!topology.unbind(&on_headers("q").argument("k", 1_i64))?);
    assert_eq!(reached_by(&topology, &Headers::from([("k", 1_i64)])), ["q"]);
    Ok(())
}

#[test]
fn x_headers_are_conditions_only_in_the_with_x_modes() {
    let messages = [Headers::from([("x-k", "1")]), Headers::from([("x-k", "2")]), Headers::new()];
    for (mode, copies) in [
        (MatchMode::All, [1, 1, 1]),
        (MatchMode::Any, [0, 0, 0]),
        (MatchMode::AllWithX, [1, 0, 0]),
        (MatchMode::AnyWithX, [1, 0, 0]),
    ] {
        let topology = topology([], [on_headers("q").match_mode(mode).argument("x-k", "1")]);
        assert_eq!(
            messages.each_ref().map(|it| reached_by(&topology, it).len()),
            copies,
            "{mode:?}"
        );
    }
}

#[test]
fn no_binding_survives_the_deletion_of_a_heavily_bound_queue() -> Result<()> {
    let keys = Vec::from_iter((0..3000).map(|n| format!("u.{n}.x")));
    let mut topology = topology([], keys.iter().map(|key| on_topic("q", key)));

    topology.delete_queue("q")?;
    topology.declare_queue(Queue::new("q"))?;
    assert_eq!(topology.bindings().count(), 0);
    for key in &keys {
        assert_eq!(reached(&topology, "amq.topic", key), NOWHERE);
    }
    Ok(())
}

#[test]
fn deleting_what_is_absent_succeeds() -> Result<()> {
    let mut topology = Topology::new();
    assert_eq!(topology.delete_queue("absent")?, None);
    assert!(!topology.delete_exchange("absent")?);
    assert!(!topology.unbind(&Binding::new("absent", "absent"))?);
    assert_eq!(topology, Topology::new());

    let broker = Broker::<()>::new();
    assert_eq!(broker.delete_queue("absent")?, 0);
    assert!(!broker.delete_exchange("absent")?);
    Ok(())
}

#[test]
fn a_queue_is_deleted_by_name_or_by_a_handle_that_is_not_stale() -> leveret::Result<()> {
    let mut topology = leveret::Topology::new();
    let old = topology.declare_queue(Queue::new("q"))?;
    assert_eq!(topology.delete_queue(old)?, Some(old));
    let new = topology.declare_queue(Queue::new("q"))?;
    assert_eq!(topology.delete_queue(old)?, None);
    assert_eq!(topology.delete_queue(std::sync::Arc::<str>::from("q"))?, Some(new));
    assert_eq!(topology.delete_queue("q")?, None);
    Ok(())
}
