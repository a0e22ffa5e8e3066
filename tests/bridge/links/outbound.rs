//! Returns and nacks.

use leveret::bridge::Inbound;
use leveret::{Binding, Broker, ErrorKind, Exchange, Message, Overflow, Queue, RawCodec, Topology};

use super::node::{Node, bridge};
use super::support::*;

/// Sends, at full window, messages whose headers route them at random to a slow queue, a fast one
/// or none.
fn assert_only_the_unroutable_are_refused(message: impl Fn(usize) -> Message<String>) {
    let (node, broker, mut topology) = (Node::new(), Broker::new(), Topology::new());
    let (name, fast) = (node.name(), node.name());
    topology.declare_exchange(Exchange::headers(&name)).unwrap();
    topology.declare_queue(Queue::new(&name).quorum()).unwrap();
    topology.declare_queue(Queue::new(&fast)).unwrap();
    topology.bind(Binding::new(&name, &name).argument("to", "quorum")).unwrap();
    topology.bind(Binding::new(&name, &fast).argument("to", "classic")).unwrap();
    let builder = bridge().declare(topology).outbound(outbound(&name));
    let bridge = builder.start(&broker, RawCodec).unwrap();

    let mut random = fastrand::Rng::with_seed(7);
    let fates = ["quorum", "quorum", "classic", "nowhere"];
    let fates = Vec::from_iter((0..3000).map(|_| random.choice(fates).unwrap()));
    for (n, &to) in fates.iter().enumerate() {
        let message = message(n).with_header("n", n as i64).with_header("to", to);
        broker.publish(LOCAL, message).unwrap();
    }
    let status = bridge.shutdown(PATIENCE);

    let going = |to| Vec::from_iter((0..).zip(&fates).filter(|it| *it.1 == to).map(|it| it.0));
    let refused = broker.browse(REFUSED, usize::MAX).unwrap();
    let refused = refused.iter().map(|it| it.headers().get("n").unwrap().as_i64().unwrap());
    assert_eq!(Vec::from_iter(refused), going("nowhere"));
    assert_eq!(status.refused(), going("nowhere").len() as u64);
    assert_eq!(status.sent() + status.refused(), 3000);
    assert_error(status.last_error().unwrap(), ErrorKind::Unroutable, &[&name]);
    node.await_ready(&name, going("quorum").len() as u32);
    node.await_ready(&fast, going("classic").len() as u32);
}

#[test]
#[ignore = "needs AMQP_URL"]
fn exactly_the_returned_messages_are_refused() {
    assert_only_the_unroutable_are_refused(|n| Message::new("k", n.to_string()).persistent());
}

#[test]
#[ignore = "needs AMQP_URL"]
fn returns_are_told_apart_by_their_headers_alone() {
    assert_only_the_unroutable_are_refused(|_| Message::new("k", "same".into()).persistent());
}

#[test]
#[ignore = "needs AMQP_URL"]
fn returns_are_told_apart_whatever_else_they_hold() {
    assert_only_the_unroutable_are_refused(|n| {
        let message = Message::new("k", "same".into());
        match n % 4 {
            0 => message.with_header("CC", ["other"]).with_priority(0),
            1 => message.with_header("zero", -0.0).with_timestamp(0).persistent(),
            2 => message.with_expiration(10 * PATIENCE).with_content_type(""),
            _ => message.with_header("bytes", vec![0xff_u8]),
        }
    });
}

#[test]
#[ignore = "needs AMQP_URL"]
fn a_link_may_allow_unroutable_messages() {
    let (node, broker) = (Node::new(), Broker::new());
    let link = outbound("").allow_unroutable();
    let bridge = bridge().outbound(link).start(&broker, RawCodec).unwrap();
    publish_numbers(&broker, &node.name(), 0..3);
    let status = bridge.shutdown(PATIENCE);
    assert_eq!([status.sent(), status.refused(), status.unsent()], [3, 0, 0]);
}

#[test]
#[ignore = "needs AMQP_URL"]
fn what_a_full_queue_nacks_is_sent_again_until_it_fits() {
    let (node, broker) = (Node::new(), Broker::new());
    let queue = node.queue(|it| it.max_length(20).overflow(Overflow::RejectPublish));
    let sending = bridge().outbound(outbound("")).start(&broker, RawCodec).unwrap();
    publish_numbers(&broker, &queue, 0..200);
    eventually(|| sending.status().retried() >= 180 && sending.status().sent() == 20);
    assert_error(sending.status().last_error().unwrap(), ErrorKind::Overflow, &["nacked"]);

    let _receiving = bridge().inbound(Inbound::new(&queue)).start(&broker, RawCodec).unwrap();
    assert_eq!(sorted(receive(&broker, &queue, 200)), numbers(0..200));
    let status = sending.shutdown(PATIENCE);
    assert_eq!([status.sent(), status.refused(), status.unsent()], [200, 0, 0]);
}
