//! Declaring a topology on the node.

use std::time::Duration;

use leveret::bridge::Inbound;
use leveret::{
    Binding, Broker, ErrorKind, Exchange, ExchangeKind, Message, Overflow, Queue, RawCodec, Retry,
    Topology,
};

use super::node::{Node, bridge};
use super::support::*;

#[test]
#[ignore = "needs AMQP_URL"]
fn bindings_between_exchanges_and_on_headers_route_on_the_node() {
    let (node, broker, mut topology) = (Node::new(), Broker::<String>::new(), Topology::new());
    let [front, back, queue] = [(); 3].map(|()| node.name());
    topology.declare_exchange(Exchange::topic(&front)).unwrap();
    topology.declare_exchange(Exchange::headers(&back).internal()).unwrap();
    topology.declare_queue(Queue::new(&queue)).unwrap();
    topology.bind(Binding::to_exchange(&front, &back).key("a.*")).unwrap();
    topology.bind(Binding::new(&back, &queue).argument("size", 1)).unwrap();
    let builder = bridge().declare(topology).outbound(outbound(&front));
    let bridge = builder.start(&broker, RawCodec).unwrap();
    assert!(bridge.undeclared().is_empty());

    for (key, size, body) in [("a.b", 1, "both"), ("a.b", 2, "key"), ("b.b", 1, "header")] {
        broker.publish(LOCAL, Message::new(key, body.into()).with_header("size", size)).unwrap();
    }
    bridge.shutdown(PATIENCE);
    assert_eq!(node.take_all(&queue), ["both"]);
    assert_eq!(bodies(&broker, REFUSED), ["key", "header"]);
}

#[test]
#[ignore = "needs AMQP_URL"]
fn a_retry_on_a_quorum_queue_brings_a_rejected_message_back() {
    let (node, broker, mut topology) = (Node::new(), Broker::<String>::new(), Topology::new());
    let queue = node.name();
    let retry = Retry::exponential(Queue::new(&queue).quorum(), Duration::from_millis(20), 2);
    let parking = retry.parking_queue();
    topology.declare_retry(retry).unwrap();
    let exchanges = topology.exchanges().filter(|it| !it.is_built_in()).map(Exchange::name);
    for name in exchanges.chain(topology.queues().map(|(_, it)| it.name())) {
        node.own(name.into());
    }
    let builder = bridge().declare(topology).inbound(Inbound::new(&queue));
    let _bridge = builder.start(&broker, RawCodec).unwrap();

    node.fill(&queue, ["stubborn"]);
    let mut consumer = broker.consume(&queue).unwrap();
    for rejections in 0..3 {
        let delivery = next(&mut consumer);
        assert_eq!(delivery.rejections(), rejections);
        delivery.reject().unwrap();
    }
    node.await_ready(&parking, 1);
}

#[test]
#[ignore = "needs AMQP_URL"]
fn every_refusal_is_listed_and_the_rest_is_declared() {
    let (node, mut topology) = (Node::new(), Topology::new());
    let (quorum, [plugin, fine]) = (node.queue(Queue::quorum), [(); 2].map(|()| node.name()));
    let kind = ExchangeKind::Plugin("x-absent".into());
    topology.declare_exchange(Exchange::new(&plugin, kind)).unwrap();
    topology.declare_queue(Queue::new(&quorum).argument("x-queue-type", "classic")).unwrap();
    topology.declare_queue(Queue::new(&fine)).unwrap();
    topology.bind(Binding::new(&plugin, &fine)).unwrap();
    topology.bind(Binding::new("amq.headers", &fine).argument("n", f64::NAN)).unwrap();

    let error = bridge().declare(topology).start(&Broker::<String>::new(), RawCodec).unwrap_err();
    let phrases = [&plugin, "x-absent", &quorum, "x-queue-type", "'quorum'", &fine, "no exchange"];
    assert_error(&error, ErrorKind::PreconditionFailed, &phrases);
    assert_error(&error, ErrorKind::PreconditionFailed, &["amq.headers", "finite"]);
    assert_eq!(node.ready(&fine), 0);
}

#[test]
#[ignore = "needs AMQP_URL"]
fn what_amqp_cannot_declare_is_listed() {
    let (node, broker) = (Node::new(), Broker::<String>::new());
    let [waiting, private] = [(); 2].map(|()| node.name());
    let bounded = |overflow| Queue::new(&waiting).max_length(1).overflow(overflow);
    let mut topology = topic_to(bounded(Overflow::Wait), "#");
    topology.declare_queue(Queue::new(&private).exclusive()).unwrap();
    topology.bind(Binding::new(&waiting, &private)).unwrap();
    #[cfg(feature = "policies")]
    topology.set_policy(leveret::Policy::new("cap", "^none$").set("max-length", 1)).unwrap();
    let bridge = bridge().declare(topology).start(&broker, RawCodec).unwrap();

    let mut expected = Vec::from_iter(cfg!(feature = "policies").then_some(["cap", "policy"]));
    expected.extend([[&*waiting, "reject-publish"], [&*private, "private"]]);
    assert_eq!(bridge.undeclared().len(), expected.len());
    for (error, phrases) in bridge.undeclared().iter().zip(expected) {
        assert_error(error, ErrorKind::NotImplemented, &phrases);
    }
    // The node would refuse this if the queue had any other overflow.
    node.declare(topic_to(bounded(Overflow::RejectPublish), "#"));
}
