//! Which messages come back, and in what state.

use leveret::{DiscardReason, ErrorKind, Message, Queue, Value};

use super::samples::{assert_same, full_message};
use super::support::{Bus, NOTHING, PATIENCE, assert_fails, persistent};

#[test]
fn only_a_persistent_message_in_a_durable_queue_comes_back() {
    for stop in [Bus::restart, Bus::crash] {
        let mut bus = Bus::with([Queue::new("durable"), Queue::new("brief").transient()]);
        for message in [Message::new("", "transient".into()), persistent("", "persistent")] {
            assert_eq!(bus.publish("amq.fanout", message).unwrap().queue_count(), 2);
        }
        stop(&mut bus);

        assert_eq!(bus.ready("durable"), ["persistent"]);
        assert_fails(bus.check_queue("brief"), ErrorKind::NotFound, "brief");
        bus.declare_queue(Queue::new("brief")).unwrap();
        stop(&mut bus);
        assert_eq!(bus.ready("brief"), NOTHING);
    }
}

#[test]
fn every_header_and_property_holds_and_none_is_invented() {
    let bare = || persistent("", "");
    let messages = [
        full_message("ключ"),
        bare(),
        bare().with_priority(0).with_content_type(""),
        bare().with_timestamp(0).with_app_id("app"),
        bare().with_header("", Value::F64(f64::NAN)),
        persistent(&"k".repeat(255), &"long".repeat(50_000)),
    ];
    let mut bus = Bus::with([Queue::new("q")]);
    messages.iter().for_each(|it| _ = bus.publish("amq.fanout", it.clone()).unwrap());
    bus.restart();

    for expected in &messages {
        let found = bus.next("q").ack_into_message().unwrap();
        assert_same(&found, expected);
        assert_eq!(found.exchange(), "amq.fanout");
    }
    assert_eq!(bus.ready("q"), NOTHING);
}

#[test]
fn order_and_priority_hold_among_old_and_new_messages() {
    let mut bus = Bus::with([Queue::new("q").max_priority(5)]);
    for batch in [[("a", 1), ("b", 9), ("c", 0)], [("d", 5), ("e", 1), ("f", 3)]] {
        for (body, priority) in batch {
            bus.publish("", persistent("q", body).with_priority(priority)).unwrap();
        }
        bus.restart();
    }
    assert_eq!(bus.ready("q"), ["b", "d", "f", "a", "e", "c"]);
}

#[test]
fn after_a_close_only_what_was_delivered_is_redelivered() {
    let mut bus = Bus::with([Queue::new("q"), Queue::new("other")]);
    for body in ["a", "b", "c", "d"] {
        bus.publish("amq.fanout", persistent("", body)).unwrap();
    }
    bus.next("q").requeue().unwrap();
    let [_a, b, _c] = [(); 3].map(|()| bus.next("q"));
    b.ack().unwrap();
    bus.restart();
    bus.restart();

    assert!(!bus.recovery().unwrap().crashed());
    assert_eq!(bus.recovery().unwrap().restored(), 7);
    assert_eq!(bus.deliveries("q"), ["a again 2", "c again 1", "d new 0"]);
    assert_eq!(bus.deliveries("other"), ["a new 0", "b new 0", "c new 0", "d new 0"]);
}

#[test]
fn after_a_crash_all_are_redelivered_for_good_but_later_ones_are_not() {
    let mut bus = Bus::with([Queue::new("q")]);
    bus.send("q", ["a", "b"]);
    let _unsettled = bus.next("q");
    bus.crash();
    assert!(bus.recovery().unwrap().crashed());
    bus.send("q", ["c"]);
    bus.restart();
    assert_eq!(bus.deliveries("q"), ["a again 1", "b again 0", "c new 0"]);

    bus.restart();
    bus.send("q", ["d"]);
    bus.restart();
    assert_eq!(bus.deliveries("q"), ["d new 0"]);
}

#[test]
fn a_restored_message_that_is_published_again_is_a_message_of_its_own() {
    let mut bus = Bus::with([Queue::new("q")]);
    bus.send("q", ["a"]);
    bus.restart();
    let original = bus.next("q");
    bus.publish("", original.message().clone()).unwrap();
    original.ack().unwrap();
    bus.restart();
    assert_eq!(bus.deliveries("q"), ["a new 0"]);
}

#[test]
fn draining_and_then_closing_loses_no_ack() {
    let mut bus = Bus::with([Queue::new("q")]);
    bus.publisher("").unwrap().publish_batch((0..300).map(|_| persistent("q", "a"))).unwrap();
    let mut consumer = bus.consume("q").unwrap();
    let worker = std::thread::spawn(move || consumer.iter().map(|it| it.ack().unwrap()).count());
    assert!(bus.drain_timeout(PATIENCE).unwrap().is_caught_up());
    bus.restart();

    assert_eq!(worker.join().unwrap(), 300);
    assert_eq!(bus.ready("q"), NOTHING);
}

#[test]
fn batch_acks_and_automatic_acks_are_stored() {
    let mut bus = Bus::with([Queue::new("q")]);
    bus.send("q", ["a", "b", "c", "d"]);
    drop(bus.get_and_ack("q").unwrap());
    bus.consume("q").unwrap().recv_batch(2).unwrap().ack().unwrap();
    bus.restart();
    assert_eq!(bus.deliveries("q"), ["d new 0"]);
}

#[test]
fn closing_discards_only_the_copies_that_are_not_stored() {
    let bus = Bus::with([Queue::new("q"), Queue::new("brief").transient()]);
    bus.publish("amq.fanout", persistent("", "stored in one of two")).unwrap();
    bus.publish("", Message::new("q", "transient".to_owned())).unwrap();
    bus.send("q", ["stored"]);
    let consumer = bus.consume("q").unwrap();
    bus.close();

    assert_eq!(
        Vec::from_iter(bus.discards().iter().filter(|it| it.1 > 0)),
        [(DiscardReason::Closed, 2)]
    );
    let stats = consumer.stats();
    assert_eq!((stats.published(), stats.discards().total()), (3, 1));
    assert_eq!(stats.ready() + stats.unacked() + stats.acked() + stats.dead_lettered(), 2);
}

#[test]
fn counts_start_again_from_what_came_back() {
    let mut bus = Bus::with([Queue::new("q")]);
    bus.send("q", ["a", "b", "c"]);
    bus.next("q").ack().unwrap();
    bus.restart();

    let stats = bus.queue_stats("q").unwrap();
    assert_eq!((stats.published(), stats.ready(), stats.acked()), (2, 2, 0));
    assert_eq!(bus.exchange_stats("").unwrap().published(), 0);
}
