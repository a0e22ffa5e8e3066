//! Links that lose one of their ends.

use leveret::bridge::{Bridge, BridgeState, Inbound};
use leveret::{Broker, Queue, RawCodec};

use super::node::{Node, bridge};
use super::support::*;

#[track_caller]
fn await_complaint(bridge: &Bridge, phrase: &str) {
    eventually(|| bridge.status().last_error().is_some_and(|it| it.to_string().contains(phrase)));
    assert_eq!(bridge.status().state(), BridgeState::Reconnecting);
}

#[test]
#[ignore = "needs AMQP_URL"]
fn messages_wait_for_a_deleted_remote_exchange_to_return() {
    let (node, broker) = (Node::new(), Broker::new());
    let name = node.name();
    let topology = topic_to(Queue::new(&name), "#");
    node.declare(topology.clone());
    let bridge = bridge().outbound(outbound(&name)).start(&broker, RawCodec).unwrap();
    node.delete(&name).unwrap();
    publish_numbers(&broker, "key", 0..50);
    await_complaint(&bridge, "no exchange");
    assert_eq!(bridge.status().unsent(), 50);

    node.declare(topology);
    let status = bridge.shutdown(PATIENCE);
    // Until its binding is back too, the exchange routes nowhere.
    let mut accounted_for = bodies(&broker, REFUSED);
    accounted_for.extend(node.take_all(&name));
    assert_eq!(sorted(accounted_for), numbers(0..50));
    assert_eq!([status.unsent(), status.reconnects()], [0, 1]);
}

#[test]
#[ignore = "needs AMQP_URL"]
fn a_link_resumes_when_its_deleted_remote_queue_returns() {
    let (node, broker) = (Node::new(), Broker::new());
    let queue = node.queue(|it| it);
    let bridge = bridge().inbound(Inbound::new(&queue)).start(&broker, RawCodec).unwrap();
    node.delete(&queue).unwrap();
    await_complaint(&bridge, "no queue");

    node.declare(topic_to(Queue::new(&queue), "#"));
    node.fill(&queue, numbers(0..5));
    assert_eq!(receive(&broker, &queue, 5), numbers(0..5));
    assert_eq!(bridge.status().state(), BridgeState::Connected);
}

#[test]
#[ignore = "needs AMQP_URL"]
fn messages_wait_remotely_for_a_deleted_local_queue_to_return() {
    let (node, broker) = (Node::new(), Broker::new());
    let queue = node.queue(|it| it);
    let link = Inbound::new(&queue).to("local");
    let bridge = bridge().inbound(link).start(&broker, RawCodec).unwrap();
    broker.delete_queue("local").unwrap();
    node.fill(&queue, numbers(0..5));
    await_complaint(&bridge, "\"local\"");
    node.await_ready(&queue, 5);

    broker.declare_queue(Queue::new("local")).unwrap();
    assert_eq!(receive(&broker, "local", 5), numbers(0..5));
}

#[test]
#[ignore = "needs AMQP_URL"]
#[cfg(feature = "durable")]
fn an_outbox_that_filled_in_an_outage_is_sent_after_the_broker_reopens() {
    let (node, folder, (_held, nowhere)) =
        (Node::new(), tempfile::tempdir().unwrap(), closed_port());
    let queue = node.queue(|it| it);
    let open = || Broker::<String>::open(folder.path().join("store"), RawCodec).unwrap();
    let link = leveret::bridge::Outbound::new(LOCAL, "").to("");

    let broker = open();
    let builder = Bridge::builder(nowhere).outbound(link.clone()).tolerate_outage();
    let cut_off = builder.start(&broker, RawCodec).unwrap();
    publish_numbers(&broker, &queue, 0..100);
    assert_eq!(cut_off.shutdown(std::time::Duration::ZERO).unsent(), 100);
    drop(broker);

    for expected in [100, 0] {
        let bridge = bridge().outbound(link.clone()).start(&open(), RawCodec).unwrap();
        assert_eq!(bridge.shutdown(PATIENCE).sent(), expected);
    }
    assert_eq!(node.take_all(&queue), numbers(0..100));
}

#[test]
#[ignore = "needs AMQP_URL"]
fn a_deleted_remote_queue_of_the_topology_is_declared_again() {
    let (node, broker) = (Node::new(), Broker::<String>::new());
    let name = node.name();
    let builder = bridge().declare(topic_to(Queue::new(&name), "#")).inbound(Inbound::new(&name));
    let bridge = builder.start(&broker, RawCodec).unwrap();
    node.delete(&name).unwrap();
    eventually(|| bridge.status().reconnects() > 0);
    node.fill(&name, ["back"]);
    assert_eq!(receive(&broker, &name, 1), ["back"]);
}

#[test]
#[ignore = "needs AMQP_URL"]
fn messages_that_return_to_the_cluster_at_a_shutdown_leave_no_local_copy() {
    let (node, broker) = (Node::new(), Broker::<String>::new());
    let queue = node.queue(|it| it);
    node.fill(&queue, numbers(0..5));
    let bridge = bridge().inbound(Inbound::new(&queue)).start(&broker, RawCodec).unwrap();
    eventually(|| bodies(&broker, &queue).len() == 5);
    bridge.shutdown(PATIENCE);
    node.await_ready(&queue, 5);
    assert_eq!(bodies(&broker, &queue), numbers(0..0));
}
