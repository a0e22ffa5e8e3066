//! Each way to learn that a message is on disk.

use std::pin::pin;

use futures_lite::future::{block_on, poll_once};
use leveret::{Broker, ErrorKind, Message, Queue};

use super::disk::Disk;
use super::support::{Bus, MOMENT, NOTHING, PATIENCE, assert_fails, persistent, ready};

fn start() -> (Disk, Broker<String>) {
    let disk = Disk::default();
    let broker = disk.open();
    broker.declare_queue(Queue::new("q")).unwrap();
    (disk, broker)
}

fn sendable<F: Send>(future: F) -> F {
    future
}

#[test]
fn each_waiting_form_of_publish_returns_with_the_message_on_disk() {
    let (disk, broker) = start();
    let (mut publisher, message) = (broker.publisher("").unwrap(), || persistent("q", "a"));
    let on_disk = || ready(&disk.survivor(), "q").len();

    broker.publish("", message()).unwrap();
    assert_eq!(on_disk(), 1);
    broker.publish_timeout("", message(), PATIENCE).unwrap();
    assert_eq!(on_disk(), 2);
    block_on(sendable(broker.publish_async("", message()))).unwrap();
    assert_eq!(on_disk(), 3);
    publisher.publish(message()).unwrap();
    assert_eq!(on_disk(), 4);
    publisher.publish_timeout(message(), PATIENCE).unwrap();
    assert_eq!(on_disk(), 5);
    block_on(sendable(publisher.publish_async(message()))).unwrap();
    assert_eq!(on_disk(), 6);
    assert_eq!(publisher.publish_batch(vec![message(); 50]).unwrap().queue_count(), 50);
    assert_eq!(on_disk(), 56);
    block_on(sendable(publisher.publish_batch_async(vec![message(); 50]))).unwrap();
    assert_eq!(on_disk(), 106);
}

#[test]
fn a_message_is_deliverable_before_it_is_confirmed() {
    let (disk, broker) = start();
    let stall = disk.stall();
    let (message, mut confirm) = persistent("q", "a").with_confirm();
    broker.publish("", message).unwrap();
    broker.try_publish("", persistent("q", "b")).unwrap();
    let mut flush = broker.flush();

    assert_eq!(broker.get("q").unwrap().unwrap().body(), "a");
    assert!(!confirm.try_wait().unwrap() && !confirm.wait_timeout(MOMENT).unwrap());
    assert!(block_on(poll_once(flush.wait_async())).is_none());
    assert_eq!(ready(&disk.survivor(), "q"), NOTHING);
    drop(stall);

    block_on(sendable(flush.wait_async())).unwrap();
    assert!(confirm.try_wait().unwrap());
    assert_eq!(ready(&disk.survivor(), "q"), ["a", "b"]);
}

#[test]
fn a_slow_disk_holds_up_only_the_publishes_that_need_it() {
    let (disk, broker) = start();
    broker.declare_queue(Queue::new("brief").transient()).unwrap();
    let stall = disk.stall();
    let late = broker.publish_timeout("", persistent("q", "late"), MOMENT).unwrap_err();
    assert_eq!((late.kind(), late.queue_count()), (ErrorKind::TimedOut, 1));
    let mut waiting = pin!(broker.publish_async("", persistent("q", "waiting")));
    assert!(block_on(poll_once(&mut waiting)).is_none());

    for message in [Message::new("q", "a".into()), persistent("brief", "a"), persistent("no", "a")]
    {
        broker.publish_timeout("", message.clone(), PATIENCE).unwrap();
        let (message, mut confirm) = message.with_confirm();
        broker.publish("", message).unwrap();
        assert!(confirm.try_wait().unwrap());
    }
    drop(stall);
    block_on(waiting).unwrap();
    assert_eq!(ready(&disk.survivor(), "q"), ["late", "waiting"]);
}

#[test]
fn closing_commits_what_is_outstanding_and_confirms_it() {
    let (disk, broker) = start();
    let (messages, mut confirms): (Vec<_>, Vec<_>) =
        (0..200).map(|_| persistent("q", "a").with_confirm()).unzip();
    let stall = disk.stall();
    broker.publisher("").unwrap().publish_batch(messages).unwrap();
    drop(stall);
    broker.close();

    assert!(confirms.iter_mut().all(|it| it.try_wait().unwrap()));
    assert_eq!(ready(&disk.survivor(), "q").len(), 200);
}

#[test]
fn a_flush_covers_acks_and_a_purge_needs_none() {
    let (disk, broker) = start();
    broker.publisher("").unwrap().publish_batch(["a", "b"].map(|it| persistent("q", it))).unwrap();
    broker.get("q").unwrap().unwrap().ack().unwrap();
    broker.flush().wait().unwrap();
    assert_eq!(ready(&disk.survivor(), "q"), ["b"]);
    broker.purge_queue("q").unwrap();
    assert_eq!(ready(&disk.survivor(), "q"), NOTHING);
}

#[test]
fn a_confirm_fails_with_its_publish_or_without_one() {
    let (_disk, broker) = start();
    let (message, mut confirm) = persistent("q", "a").with_confirm();
    drop(message);
    assert_fails(confirm.wait(), ErrorKind::Closed, "never published");

    let (message, mut confirm) = persistent("q", "a").with_confirm();
    assert_fails(broker.publish("missing", message), ErrorKind::NotFound, "missing");
    assert_fails(confirm.wait(), ErrorKind::NotFound, "missing");

    broker.close();
    let (message, mut confirm) = persistent("q", "a").with_confirm();
    assert_fails(broker.publish("", message), ErrorKind::Closed, "closed");
    assert_fails(confirm.wait(), ErrorKind::Closed, "closed");
}

#[test]
fn without_a_store_confirms_succeed_at_once() {
    let broker = Broker::new();
    let (message, mut confirm) = persistent("q", "a").with_confirm();
    broker.publish("", message).unwrap();
    assert!(confirm.try_wait().unwrap() && broker.flush().try_wait().unwrap());
    assert!(broker.recovery().is_none());
}

#[test]
fn the_order_that_racing_publishers_gave_each_queue_holds() {
    let mut bus = Bus::with([Queue::new("a"), Queue::new("b")]);
    std::thread::scope(|scope| {
        for (exchange, key) in [("amq.fanout", "x"), ("amq.fanout", "y"), ("", "a"), ("", "b")] {
            let mut publisher = bus.publisher(exchange).unwrap();
            let messages = (0..500).map(move |n| persistent(key, &format!("{key}{n}")));
            scope.spawn(move || publisher.publish_batch(messages).unwrap());
        }
    });
    let before = ["a", "b"].map(|queue| bus.ready(queue));
    bus.crash();
    assert_eq!(before.each_ref().map(Vec::len), [1500; 2]);
    assert_eq!(["a", "b"].map(|queue| bus.ready(queue)), before);
}
