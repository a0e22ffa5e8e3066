//! What has been removed stays away.

use leveret::{Binding, Exchange, Queue, Topology};

use super::support::{Bus, NOTHING, SECOND, persistent};

#[test]
fn an_unbound_binding_and_a_deleted_exchange_stay_away() {
    let mut bus = Bus::with([Queue::new("q")]);
    let (before, binding) = (bus.topology(), Binding::new("amq.headers", "q"));
    bus.declare_exchange(Exchange::topic("x")).unwrap();
    bus.bind(Binding::new("x", "q")).unwrap();
    bus.bind(Binding::to_exchange("amq.topic", "x")).unwrap();
    bus.bind(binding.clone().argument("a", 1).argument("b", 2)).unwrap();
    bus.restart();

    assert!(bus.unbind(&binding.argument("b", 2).argument("a", 1)).unwrap());
    assert!(bus.delete_exchange("x").unwrap());
    bus.restart();
    assert_eq!(bus.topology(), before);
}

#[test]
fn an_auto_delete_cascade_is_stored_but_closing_starts_none() {
    let mut bus = Bus::with([]);
    bus.declare_queue(Queue::new("q").auto_delete()).unwrap();
    for name in ["outer", "inner"] {
        bus.declare_exchange(Exchange::fanout(name).auto_delete()).unwrap();
    }
    bus.bind(Binding::to_exchange("outer", "inner")).unwrap();
    bus.bind(Binding::new("inner", "q")).unwrap();
    let (whole, consumer) = (bus.topology(), bus.consume("q").unwrap());
    bus.restart();
    drop(consumer);
    assert_eq!(bus.topology(), whole);
    assert_eq!(bus.queue_stats("q").unwrap().consumers(), 0);

    drop(bus.consume("q").unwrap());
    bus.restart();
    assert_eq!(bus.topology(), Topology::new());
}

#[test]
fn a_restored_queue_expires_and_stays_away() {
    let mut bus = Bus::with([Queue::new("q").expires(SECOND)]);
    bus.send("q", ["a"]);
    bus.restart();
    bus.clock.advance(SECOND);
    bus.restart();
    assert_eq!(bus.topology(), Topology::new());
    assert_eq!(bus.recovery().unwrap().restored(), 0);
}

#[test]
fn a_queue_that_is_declared_anew_gets_none_of_its_old_messages() {
    for restarts_between in [false, true] {
        let mut bus = Bus::with([Queue::new("other"), Queue::new("q")]);
        for body in ["unsettled", "ready"] {
            bus.publish("amq.fanout", persistent("", body)).unwrap();
        }
        let unsettled = bus.next("q");
        bus.delete_queue("q").unwrap();
        if restarts_between {
            bus.crash();
        }
        bus.declare_queue(Queue::new("q")).unwrap();
        bus.send("q", ["new"]);
        bus.restart();
        drop(unsettled);

        assert_eq!(bus.ready("q"), ["new"]);
        assert_eq!(bus.ready("other"), ["unsettled", "ready"]);
    }
}

#[test]
fn a_purge_spares_what_is_unsettled_and_other_queues() {
    let mut bus = Bus::with([Queue::new("q"), Queue::new("other")]);
    for body in ["a", "b", "c"] {
        bus.publish("amq.fanout", persistent("", body)).unwrap();
    }
    let _unsettled = bus.next("q");
    assert_eq!(bus.purge_queue("q").unwrap(), 2);
    bus.restart();
    assert_eq!(bus.ready("q"), ["a"]);
    assert_eq!(bus.purge_queue("other").unwrap(), 3);
    bus.restart();
    assert_eq!(bus.ready("other"), NOTHING);
}
