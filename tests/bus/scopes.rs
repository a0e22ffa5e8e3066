//! Connections and channels.

use leveret::{ConsumerOptions, ErrorKind, Message, Queue};

use crate::support::{Bus, bounded, failure};
use crate::task::Task;

#[test]
fn closing_a_channel_requeues_what_it_held_and_no_more() {
    let bus = Bus::holding(1..=4);
    let connection = bus.connect().unwrap();
    let (channel, sibling) = (connection.channel(), connection.channel());
    let (got, kept) = (channel.get("q").unwrap().unwrap(), sibling.get("q").unwrap().unwrap());
    let mut consumer = channel.consume_with("q", ConsumerOptions::new().prefetch(2)).unwrap();
    let received = consumer.recv().unwrap();
    channel.close();

    assert_eq!(failure(got.ack()), ErrorKind::Closed);
    drop((received, consumer));
    kept.ack().unwrap();
    assert_eq!(bus.ready("q"), [1, 3, 4]);
}

#[test]
fn closing_a_channel_wakes_its_consumers() {
    let bus = Bus::holding([]);
    let connection = bus.connect().unwrap();
    let channel = connection.channel();
    let mut consumer = channel.consume("q").unwrap();
    let receive = Task::waiting(consumer.recv_async());

    drop(channel);
    assert_eq!(failure(receive.finish()), ErrorKind::Closed);
    assert_eq!(consumer.stats().consumers(), 0);
}

#[test]
fn closing_a_channel_wakes_its_waiting_publishers() {
    let bus = Bus::with([bounded("full", 1)]);
    bus.send("full", [0]);
    let connection = bus.connect().unwrap();
    let channel = connection.channel();
    let mut publisher = channel.publisher("").unwrap();
    let publish = Task::waiting(publisher.publish_async(Message::new("full", 1)));

    channel.close();
    assert_eq!(failure(publish.finish()), ErrorKind::Closed);
}

#[test]
fn closing_a_connection_closes_its_channels_and_deletes_its_exclusive_queues() {
    let bus = Bus::holding([1]);
    let connection = bus.connect().unwrap();
    let channel = connection.channel();
    channel.declare_queue(Queue::new("mine").exclusive()).unwrap();
    let _subscription = channel.subscribe("amq.topic", "#").unwrap();
    let _held = channel.get("q").unwrap();
    connection.close();

    assert_eq!(bus.ready("q"), [1]);
    assert_eq!(bus.topology().queues().count(), 1);
    assert_eq!(failure(channel.consume("q")), ErrorKind::Closed);
    assert_eq!(failure(channel.declare_queue(Queue::new("late"))), ErrorKind::Closed);
    assert_eq!(failure(channel.publish("", Message::new("q", 2))), ErrorKind::Closed);
}

#[test]
fn an_exclusive_queue_belongs_to_its_connection_but_takes_any_publish() {
    let bus = Bus::with([]);
    let (owner, stranger) = (bus.connect().unwrap(), bus.connect().unwrap());
    owner.channel().declare_queue(Queue::new("mine").exclusive()).unwrap();

    for client in [&*stranger.channel(), &**bus] {
        assert_eq!(failure(client.consume("mine")), ErrorKind::ResourceLocked);
        assert_eq!(failure(client.purge_queue("mine")), ErrorKind::ResourceLocked);
        assert_eq!(failure(client.delete_queue("mine")), ErrorKind::ResourceLocked);
        client.publish("", Message::new("mine", 1)).unwrap();
    }
    stranger.close();
    assert_eq!(owner.channel().purge_queue("mine").unwrap(), 2);
}

#[test]
fn a_refusal_closes_nothing() {
    let bus = Bus::holding([1]);
    let connection = bus.connect().unwrap();
    let channel = connection.channel();
    let held = channel.get("q").unwrap().unwrap();
    assert_eq!(failure(channel.consume("absent")), ErrorKind::NotFound);
    held.ack().unwrap();
}
