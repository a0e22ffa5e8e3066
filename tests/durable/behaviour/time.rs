//! Deadlines hold by the wall clock.

use leveret::{DeathReason, DiscardReason, Queue};

use super::support::{Bus, MOMENT, NOTHING, PATIENCE, Place, SECOND, persistent, ready};

#[test]
fn each_copy_keeps_its_own_deadline() {
    let mut bus = Bus::with([Queue::new("short").ttl(10 * SECOND), Queue::new("long")]);
    bus.clock.advance(5 * SECOND);
    bus.publish("amq.fanout", persistent("", "a").with_expiration(20 * SECOND)).unwrap();
    for queue in ["short", "long"] {
        bus.restart_after(10 * SECOND - MOMENT);
        assert_eq!(bus.ready(queue), ["a"]);
        bus.clock.advance(MOMENT);
        assert_eq!(bus.ready(queue), NOTHING);
    }
}

#[test]
fn what_expired_meanwhile_is_dead_lettered_once_behind_what_was_there() {
    let mut bus =
        Bus::with([Queue::new("q").ttl(SECOND).dead_letter_queue("dead"), Queue::new("dead")]);
    bus.send("q", ["a", "b"]);
    bus.send("dead", ["earlier"]);
    bus.restart_after(SECOND);
    for _ in 0..2 {
        assert_eq!(bus.ready("q"), NOTHING);
        assert_eq!(bus.ready("dead"), ["earlier", "a", "b"]);
        bus.restart();
    }
    let letter = bus.browse("dead", 2).unwrap().remove(1);
    assert_eq!(letter.first_death().unwrap().reason(), DeathReason::Expired);
}

#[test]
fn what_expired_meanwhile_with_nowhere_to_go_is_discarded_once() {
    let mut bus = Bus::with([Queue::new("q").ttl(SECOND)]);
    bus.send("q", ["a"]);
    for discards in [1, 0] {
        bus.restart_after(SECOND);
        assert_eq!(bus.discards().get(DiscardReason::Expired), discards);
    }
}

#[test]
fn the_system_clock_counts_from_the_same_epoch_in_every_run() {
    let place = Place::new();
    let broker = place.open().unwrap();
    broker.declare_queue(Queue::new("dead")).unwrap();
    for (name, ttl) in [("soon", 100 * MOMENT), ("late", 3600 * SECOND)] {
        broker.declare_queue(Queue::new(name).ttl(ttl).dead_letter_queue("dead")).unwrap();
        broker.publish("", persistent(name, name)).unwrap();
    }
    drop(broker);

    let broker = place.open().unwrap();
    let letter = broker.consume("dead").unwrap().recv_timeout(PATIENCE).unwrap().unwrap();
    assert_eq!(letter.body(), "soon");
    assert_eq!(ready(&broker, "late"), ["late"]);
    broker.close();

    let mut bus = Bus::at(place, std::time::UNIX_EPOCH.elapsed().unwrap());
    assert_eq!(bus.ready("late"), ["late"]);
    bus.restart_after(3601 * SECOND);
    assert_eq!(bus.ready("late"), NOTHING);
}
