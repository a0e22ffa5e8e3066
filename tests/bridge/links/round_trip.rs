//! Both directions at once.

use leveret::bridge::{Inbound, Outbound};
use leveret::{Binding, Broker, Exchange, Headers, Message, Queue, RawCodec};

use super::node::{Node, bridge};
use super::support::*;

#[test]
#[ignore = "needs AMQP_URL"]
fn messages_go_out_and_come_back_in_order() {
    let (node, broker) = (Node::new(), Broker::<String>::new());
    let name = node.name();
    let builder = bridge().declare(topic_to(Queue::new(&name).quorum(), "#"));
    let builder = builder.outbound(outbound(&name)).inbound(Inbound::new(&name));
    let bridge = builder.start(&broker, RawCodec).unwrap();

    publish_numbers(&broker, "key", 0..2000);
    assert_eq!(receive(&broker, &name, 2000), numbers(0..2000));
    let status = bridge.shutdown(PATIENCE);
    assert_eq!([status.sent(), status.received(), status.acked()], [2000; 3]);
    assert_eq!([status.unsent(), status.retried(), status.reconnects()], [0; 3]);
    assert_eq!(node.ready(&name), 0);
}

#[test]
#[ignore = "needs AMQP_URL"]
fn bridging_an_exchange_both_ways_does_not_loop() {
    let (node, broker) = (Node::new(), Broker::<String>::new());
    let name = node.name();
    broker.declare_exchange(Exchange::topic(&name)).unwrap();
    let builder = bridge().declare(topic_to(Queue::new(&name), "#"));
    let builder = builder.outbound(Outbound::new(&name, "#")).inbound(Inbound::new(&name));
    let bridge = builder.start(&broker, RawCodec).unwrap();

    let message = Message::new("key", "once".into()).with_header("CC", [name.as_str(), "other"]);
    broker.publish(&name, message).unwrap();
    let back = next(&mut broker.consume(&name).unwrap()).ack_into_message().unwrap();
    assert_eq!((back.key(), back.exchange()), ("key", &*format!("bridge.in.{name}")));
    let status = bridge.shutdown(PATIENCE);
    assert_eq!([status.sent(), status.received(), status.unsent()], [1, 1, 0]);
    assert_eq!(node.ready(&name), 0);
}

#[test]
#[ignore = "needs AMQP_URL"]
fn only_what_matches_a_link_crosses_and_only_once() {
    let (node, broker) = (Node::new(), Broker::<String>::new());
    let name = node.name();
    let by_key = Outbound::new("amq.topic", "a.*").add_key("*.b").to(&name);
    let by_header = Outbound::new("amq.headers", "").with_arguments(Headers::new().with("n", 1));
    let mut topology = topic_to(Queue::new(&name), "#");
    topology.bind(Binding::new(&name, &name).key("a.b")).unwrap();
    let builder = bridge().declare(topology).outbound(by_key).outbound(by_header.to(&name));
    let bridge = builder.start(&broker, RawCodec).unwrap();

    for (key, body) in [("a.b", "0"), ("a.x", "1"), ("x.b", "2"), ("x.x", "8")] {
        broker.publish("amq.topic", Message::new(key, body.into())).unwrap();
    }
    for (n, body) in [(1, "3"), (2, "9")] {
        broker.publish("amq.headers", Message::new("", body.into()).with_header("n", n)).unwrap();
    }
    bridge.shutdown(PATIENCE);
    assert_eq!(sorted(node.take_all(&name)), numbers(0..4));
}
