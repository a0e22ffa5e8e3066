//! Queues whose publishers wait for room.

use std::thread;

use leveret::{Binding, ErrorKind, Message, Overflow, PublishError, Published, Queue};

use crate::support::{Bus, MOMENT, PATIENCE, SECOND, bounded, failure};
use crate::task::Task;

type Publish<'a> = Task<'a, Result<Published, PublishError<u32>>>;

/// A bus whose queue `full` is at its limit with the body 0.
fn congested(others: impl IntoIterator<Item = Queue>) -> Bus {
    let bus = Bus::with(others.into_iter().chain([bounded("full", 1)]));
    bus.send("full", [0]);
    bus
}

#[track_caller]
fn blocked(bus: &Bus, body: u32) -> Publish<'_> {
    Task::waiting(bus.publish_async("amq.fanout", Message::new("", body)))
}

fn bounded_in_bytes(name: &str, limit: u64) -> Queue {
    Queue::new(name).max_length_bytes(limit).overflow(Overflow::Wait)
}

#[test]
fn a_publish_enters_all_its_queues_or_none() {
    let bus = congested([Queue::new("free"), bounded("roomy", 1)]);
    let publish = blocked(&bus, 1);
    assert!(bus.ready("free").is_empty() && bus.ready("roomy").is_empty());

    bus.get_and_ack("full").unwrap();
    assert_eq!(publish.finish().unwrap().queue_count(), 3);
    assert_eq!(["free", "roomy", "full"].map(|queue| bus.ready(queue)), [[1]; 3]);
    assert_eq!(bus.exchange_stats("amq.fanout").unwrap().published(), 1);
}

#[test]
fn a_waiting_publish_holds_no_room_in_its_other_queues() {
    let bus = congested([bounded("roomy", 1)]);
    let mut publish = blocked(&bus, 1);
    bus.send("roomy", [2]);

    bus.get_and_ack("full").unwrap();
    publish.assert_waits();
    bus.get_and_ack("roomy").unwrap();
    assert_eq!(publish.finish().unwrap().queue_count(), 2);
}

#[test]
fn publishes_enter_in_order_of_arrival() {
    let bus = congested([]);
    let (first, mut second) = (blocked(&bus, 1), blocked(&bus, 2));
    bus.get_and_ack("full").unwrap();

    second.assert_waits();
    assert_eq!(failure(bus.try_publish("", Message::new("full", 3))), ErrorKind::WouldBlock);
    first.finish().unwrap();
    bus.next("full").ack().unwrap();
    second.finish().unwrap();
    assert_eq!(bus.ready("full"), [2]);
}

#[test]
fn a_small_message_does_not_overtake_a_large_one() {
    let bus = Bus::with([bounded_in_bytes("q", 10)]);
    bus.send("q", [5]);
    let (large, small) = (blocked(&bus, 9), blocked(&bus, 1));

    bus.get_and_ack("q").unwrap();
    large.finish().unwrap();
    small.finish().unwrap();
    assert_eq!(bus.ready("q"), [9, 1]);
}

#[test]
fn a_publish_that_gives_up_has_entered_no_queue() {
    let bus = congested([Queue::new("free")]);
    let tried = bus.try_publish("amq.fanout", Message::new("", 1)).unwrap_err();
    assert_eq!((tried.kind(), tried.queue_count()), (ErrorKind::WouldBlock, 0));
    let timed = bus.publish_timeout("amq.fanout", tried.into_message(), MOMENT).unwrap_err();
    assert_eq!((timed.kind(), timed.queue_count()), (ErrorKind::TimedOut, 0));

    assert!(timed.to_string().contains(r#"queue "full""#), "{timed}");
    assert_eq!(timed.into_message().try_into_body().ok(), Some(1));
    assert!(bus.ready("free").is_empty() && bus.losses().is_empty());
    // Nor does it still stand in line.
    bus.get_and_ack("full").unwrap();
    bus.send("full", [2]);
}

#[test]
fn a_cancelled_publish_enters_no_queue_and_passes_its_turn_on() {
    let bus = congested([Queue::new("free")]);
    let (first, second) = (blocked(&bus, 1), blocked(&bus, 2));
    bus.get_and_ack("full").unwrap();
    assert!(first.is_woken() && !second.is_woken());

    drop(first);
    second.finish().unwrap();
    assert_eq!(bus.ready("free"), [2]);
}

#[test]
fn a_waiting_publish_routes_again_when_bindings_change() {
    let bus = congested([]);
    let publish = blocked(&bus, 1);
    bus.declare_queue(Queue::new("late")).unwrap();
    bus.bind(Binding::new("amq.fanout", "late")).unwrap();
    bus.unbind(&Binding::new("amq.fanout", "full")).unwrap();

    assert_eq!(publish.finish().unwrap().queue_count(), 1);
    assert_eq!((bus.ready("late"), bus.ready("full")), (vec![1], vec![0]));
}

#[test]
fn routing_again_keeps_the_order_of_arrival() {
    let bus = congested([]);
    let (mut first, mut second) = (blocked(&bus, 1), blocked(&bus, 2));
    bus.declare_queue(Queue::new("unrelated")).unwrap();
    second.assert_waits();
    first.assert_waits();

    bus.get_and_ack("full").unwrap();
    second.assert_waits();
    first.finish().unwrap();
}

#[test]
fn deleting_the_queue_hands_a_waiting_mandatory_message_back() {
    let bus = congested([]);
    let publish = Task::waiting(bus.publish_async("", Message::new("full", 1).mandatory()));
    bus.delete_queue("full").unwrap();
    assert_eq!(failure(publish.finish()), ErrorKind::Unroutable);
}

#[test]
fn a_message_that_can_never_fit_is_refused_at_once() {
    let bus = congested([bounded_in_bytes("before", 10)]);
    let too_large = |exchange, key| bus.publish_timeout(exchange, Message::new(key, 11), PATIENCE);
    assert_eq!(failure(too_large("", "before")), ErrorKind::Overflow);
    assert_eq!(failure(too_large("amq.fanout", "")), ErrorKind::Overflow);

    bus.unbind(&Binding::new("amq.fanout", "before")).unwrap();
    bus.declare_queue(bounded("after", 0)).unwrap();
    bus.bind(Binding::new("amq.fanout", "after")).unwrap();
    assert_eq!(failure(too_large("amq.fanout", "")), ErrorKind::Overflow);
}

#[test]
fn dead_letters_and_requeues_go_over_the_limit() {
    let bus = congested([Queue::new("source").dead_letter_queue("full")]);
    let held = bus.next("full");
    bus.send("full", [1]);
    bus.send("source", [2]);

    bus.next("source").reject().unwrap();
    held.requeue().unwrap();
    assert_eq!(bus.ready("full"), [0, 1, 2]);

    let publish = blocked(&bus, 3);
    for _ in 0..3 {
        assert!(!publish.is_woken());
        bus.get_and_ack("full").unwrap();
    }
    publish.finish().unwrap();
}

#[test]
fn expiry_and_purging_make_room() {
    let bus = Bus::with([bounded("q", 1).ttl(SECOND)]);
    bus.send("q", [0]);
    let (first, second) = (blocked(&bus, 1), blocked(&bus, 2));

    bus.clock.advance(SECOND);
    first.finish().unwrap();
    bus.purge_queue("q").unwrap();
    second.finish().unwrap();
}

#[test]
fn a_blocking_publisher_keeps_pace_with_its_consumer() {
    let bus = Bus::with([bounded("q", 2)]);
    let mut consumer = bus.consume("q").unwrap();
    thread::scope(|scope| {
        let mut publisher = bus.publisher("").unwrap();
        scope.spawn(move || publisher.publish_batch((0..1000).map(|n| Message::new("q", n))));
        for n in 0..1000 {
            let delivery = consumer.recv_timeout(PATIENCE).unwrap().unwrap();
            assert_eq!(*delivery.ack_into_message().unwrap().body(), n);
            assert!(consumer.stats().ready() <= 2);
        }
    });
}
