//! How consumers get messages, and how they end.

use leveret::{ConsumerOptions, DiscardReason, ErrorKind, Message, Queue};

use crate::support::{Bus, MOMENT, bounded, failure, received};
use crate::task::Task;

#[test]
fn a_consumer_that_does_not_ask_holds_nothing() {
    let bus = Bus::with([bounded("q", 1)]);
    let mut consumer = bus.consume("q").unwrap();
    assert!(consumer.try_recv().unwrap().is_none());
    assert!(consumer.recv_timeout(MOMENT).unwrap().is_none());
    assert!(consumer.recv_batch_timeout(5, MOMENT).unwrap().is_empty());

    bus.send("q", [1]);
    assert_eq!(bus.ready("q"), [1]);
    assert_eq!(failure(bus.try_publish("", Message::new("q", 2))), ErrorKind::WouldBlock);
}

#[test]
fn a_waiting_receive_is_served_by_a_queue_of_no_length() {
    let bus = Bus::with([Queue::new("q").max_length(0)]);
    let mut consumer = bus.consume("q").unwrap();
    let receive = Task::waiting(consumer.recv_async());
    bus.send("q", [1, 2]);

    assert_eq!(bus.losses(), [(2, DiscardReason::Overflow, Some("q".into()))]);
    assert_eq!(*receive.finish().unwrap().body(), 1);
}

#[test]
fn cancelling_a_woken_receive_leaves_the_message_unmarked_in_its_place() {
    let bus = Bus::holding([]);
    let mut consumer = bus.consume("q").unwrap();
    let receive = Task::waiting(consumer.recv_async());
    bus.send("q", [1, 2]);
    assert!(receive.is_woken());
    drop(receive);

    assert_eq!(bus.ready("q"), [1, 2]);
    let first = bus.next("q");
    assert_eq!((first.is_redelivered(), first.delivery_count()), (false, 0));
}

#[test]
fn cancelling_a_woken_receive_wakes_the_next_consumer() {
    let bus = Bus::holding([]);
    let (mut a, mut b) = (bus.consume("q").unwrap(), bus.consume("q").unwrap());
    let (first, second) = (Task::waiting(a.recv_async()), Task::waiting(b.recv_batch_async(5)));
    bus.send("q", [1]);
    assert!(first.is_woken() && !second.is_woken());

    drop(first);
    assert_eq!(second.finish().unwrap().len(), 1);
}

#[test]
fn a_batch_takes_what_is_there_up_to_its_limit() {
    let bus = Bus::holding(1..=4);
    let mut consumer = bus.consume("q").unwrap();
    let batches = [0, 2, 9, 9].map(|limit| consumer.try_recv_batch(limit).unwrap());
    assert_eq!(batches.map(|batch| batch.len()), [1, 2, 1, 0]);
}

#[test]
fn a_message_assigned_but_never_received_is_requeued_even_under_auto_ack() {
    let bus = Bus::holding(1..=3);
    let mut consumer =
        bus.consume_with("q", ConsumerOptions::new().prefetch(0).auto_ack()).unwrap();
    assert!(bus.ready("q").is_empty());

    consumer.recv().unwrap();
    drop(consumer);
    assert_eq!(bus.ready("q"), [2, 3]);
}

#[test]
fn a_subscription_gets_later_matches_and_goes_with_its_consumer() {
    let bus = Bus::with([]);
    let publish =
        |key, body| bus.publish("amq.topic", Message::new(key, body)).unwrap().queue_count();
    publish("order.paid", 1);
    let mut orders = bus.subscribe("amq.topic", "order.#").unwrap();
    let mut paid = bus.subscribe("amq.topic", "*.paid").unwrap();

    assert_eq!([publish("order.paid", 2), publish("order.sent", 3)], [2, 1]);
    assert_eq!((received(&mut orders), received(&mut paid)), (vec![2, 3], vec![2]));
    drop((orders, paid));
    assert_eq!(bus.topology().queues().count(), 0);
}

#[test]
fn a_failed_subscription_leaves_no_queue() {
    let bus = Bus::with([]);
    assert_eq!(failure(bus.subscribe("absent", "#")), ErrorKind::NotFound);
    assert_eq!(failure(bus.subscribe("amq.topic", &"k".repeat(256))), ErrorKind::LimitExceeded);
    assert_eq!(bus.topology().queues().count(), 0);
}

#[test]
fn a_consumer_is_told_that_its_queue_was_deleted() {
    let bus = Bus::holding([]);
    let mut consumer = bus.consume("q").unwrap();
    let receive = Task::waiting(consumer.recv_async());
    bus.delete_queue("q").unwrap();
    assert_eq!(failure(receive.finish()), ErrorKind::QueueDeleted);

    // A new queue of that name is another queue.
    bus.declare_queue(Queue::new("q")).unwrap();
    bus.send("q", [1]);
    assert_eq!(consumer.iter().count(), 0);
    assert_eq!(failure(consumer.try_recv()), ErrorKind::QueueDeleted);
    drop(consumer);
    assert_eq!(bus.ready("q"), [1]);
}

#[test]
fn only_the_active_consumer_gets_what_it_asks_for() {
    let bus = Bus::with([Queue::new("q").single_active_consumer()]);
    let (mut active, mut standby) = (bus.consume("q").unwrap(), bus.consume("q").unwrap());
    bus.send("q", [1, 2]);
    assert!(standby.try_recv().unwrap().is_none());
    active.recv().unwrap().ack().unwrap();
    drop(active);
    assert_eq!(received(&mut standby), [2]);
}
