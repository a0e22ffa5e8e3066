//! Outcomes, messages that are handed back, and the `Publisher` handle.

use futures_lite::future::block_on;
use leveret::{Binding, Broker, ErrorKind, Exchange, Message, Queue};

use crate::support::{Bus, bounded, failure, refusing};
use crate::task::Task;

#[test]
fn a_fan_out_shares_one_body() {
    let bus = Bus::with([Queue::new("a"), Queue::new("b")]);
    assert_eq!(bus.publish("amq.fanout", Message::new("", 1)).unwrap().queue_count(), 2);
    assert!(std::ptr::eq(bus.next("a").body(), bus.next("b").body()));
}

#[test]
fn an_unroutable_mandatory_message_is_handed_back_and_not_discarded() {
    let bus = Bus::with([]);
    let refused = bus.publish("amq.topic", Message::new("a.b", 7).mandatory()).unwrap_err();
    assert_eq!((refused.error().reply_code(), refused.queue_count()), (312, 0));
    assert_eq!(refused.into_message().try_into_body().ok(), Some(7));
    assert_eq!(bus.discards().total(), 0);
}

#[test]
fn an_alternate_exchange_satisfies_mandatory() {
    let bus = Bus::holding([]);
    bus.declare_exchange(Exchange::direct("x").alternate("amq.fanout")).unwrap();
    assert_eq!(bus.publish("x", Message::new("k", 1).mandatory()).unwrap().queue_count(), 1);
}

#[test]
fn a_refused_message_gives_its_body_back() {
    let bus = Bus::with([refusing("full", 0)]);
    for (exchange, kind) in [("", ErrorKind::Overflow), ("absent", ErrorKind::NotFound)] {
        let refused = bus.publish(exchange, Message::new("full", 7)).unwrap_err();
        assert_eq!((refused.kind(), refused.queue_count()), (kind, 0));
        assert_eq!(refused.into_message().try_into_body().ok(), Some(7));
    }
}

#[test]
fn a_message_that_is_handed_back_keeps_its_bcc_and_consumers_never_see_it() {
    let bus = Bus::with([refusing("full", 0), Queue::new("hidden")]);
    let message = Message::new("full", 1).with_header("BCC", ["hidden"]);

    let unroutable = bus.publish("amq.direct", message.mandatory()).unwrap_err();
    let refused = bus.publish("", unroutable.into_message()).unwrap_err();
    bus.delete_queue("full").unwrap();
    bus.publish("", refused.into_message()).unwrap();

    let copies = bus.browse("hidden", 9).unwrap();
    assert_eq!(copies.len(), 2);
    assert!(copies.iter().all(|copy| copy.headers().get("BCC").is_none()));
}

#[test]
fn publishing_a_received_message_leaves_other_copies_as_they_were() {
    let bus = Bus::with([Queue::new("a"), Queue::new("b")]);
    bus.publish("amq.fanout", Message::new("k", 1)).unwrap();
    bus.publish("", bus.next("a").ack_into_message().unwrap().with_key("a")).unwrap();

    let (again, other) = (bus.next("a"), bus.next("b"));
    assert_eq!((again.exchange(), again.key()), ("", "a"));
    assert_eq!((other.exchange(), other.key()), ("amq.fanout", "k"));
}

#[test]
fn a_byte_limit_needs_a_size_function() {
    let queue = Queue::new("q").max_length_bytes(10);
    let broker = Broker::<u32>::new();
    assert_eq!(failure(broker.declare_queue(queue.clone())), ErrorKind::PreconditionFailed);

    let mut topology = broker.topology();
    assert_eq!(topology.queues().count(), 0);
    topology.declare_queue(queue).unwrap();
    assert_eq!(failure(Broker::<u32>::with_topology(topology)), ErrorKind::PreconditionFailed);
}

#[test]
fn a_publisher_needs_an_exchange_that_takes_publishes() {
    let bus = Bus::with([]);
    bus.declare_exchange(Exchange::topic("inner").internal()).unwrap();
    assert_eq!(failure(bus.publisher("absent")), ErrorKind::NotFound);
    assert_eq!(failure(bus.publisher("inner")), ErrorKind::AccessRefused);
}

#[test]
fn a_warm_publisher_sees_every_change_of_topology() {
    let bus = Bus::holding([]);
    bus.declare_exchange(Exchange::topic("x")).unwrap();
    let mut publisher = bus.publisher("x").unwrap();
    let mut reach = || {
        let outcome = publisher.publish_batch((0..3).map(|n| Message::new("a.b", n)));
        outcome.map(|published| published.queue_count()).map_err(|error| error.kind())
    };

    assert_eq!(reach(), Ok(0));
    bus.bind(Binding::new("x", "q").key("a.*")).unwrap();
    assert_eq!(reach(), Ok(3));
    bus.delete_exchange("x").unwrap();
    assert_eq!(reach(), Err(ErrorKind::NotFound));
    bus.declare_exchange(Exchange::topic("x")).unwrap();
    assert_eq!(reach(), Ok(0));
}

#[test]
fn a_batch_stops_at_a_failure_and_hands_back_the_rest() {
    let bus = Bus::with([refusing("q", 2)]);
    let mut publisher = bus.publisher("").unwrap();
    let batch = || (1..=5).map(|n| Message::new("q", n));

    let blocking = publisher.publish_batch(batch());
    assert_eq!(bus.purge_queue("q").unwrap(), 2);
    for outcome in [blocking, block_on(publisher.publish_batch_async(batch()))] {
        let rest = outcome.unwrap_err().into_messages().map(|message| *message.body());
        assert_eq!(Vec::from_iter(rest), [3, 4, 5]);
    }
}

#[test]
fn a_batch_resumes_where_it_had_to_wait() {
    let bus = Bus::with([bounded("q", 2)]);
    let mut publisher = bus.publisher("").unwrap();
    let batch = Task::waiting(publisher.publish_batch_async((1..=3).map(|n| Message::new("q", n))));

    bus.get_and_ack("q").unwrap();
    assert_eq!(batch.finish().unwrap().queue_count(), 3);
    assert_eq!(bus.ready("q"), [2, 3]);
}
