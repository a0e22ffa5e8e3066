//! Starting and stopping.

use std::thread;
use std::time::Duration;

use leveret::bridge::{Bridge, BridgeState, Inbound};
use leveret::{Broker, Message, Queue, RawCodec};
use tokio::runtime::Builder;

use super::node::{Node, bridge};
use super::support::*;

fn both_ways(broker: &Broker<String>, queue: &str) -> Bridge {
    bridge().outbound(outbound("")).inbound(Inbound::new(queue)).start(broker, RawCodec).unwrap()
}

#[test]
#[ignore = "needs AMQP_URL"]
fn a_shutdown_empties_the_outbox() {
    let (node, broker) = (Node::new(), Broker::new());
    let queue = node.queue(Queue::quorum);
    let bridge = bridge().outbound(outbound("")).start(&broker, RawCodec).unwrap();
    publish_numbers(&broker, &queue, 0..2000);
    let status = bridge.shutdown(Duration::MAX);
    assert_eq!((status.state(), status.sent(), status.unsent()), (BridgeState::Stopped, 2000, 0));
    node.await_ready(&queue, 2000);
}

#[test]
#[ignore = "needs AMQP_URL"]
fn a_shutdown_waits_for_a_handler_and_sends_what_it_publishes() {
    let (node, broker) = (Node::new(), Broker::new());
    let (requests, replies) = (node.queue(|it| it), node.queue(|it| it));
    let bridge = both_ways(&broker, &requests);
    node.fill(&requests, ["request"]);
    let mut consumer = broker.consume(&requests).unwrap();
    let request = next(&mut consumer);

    let stopping = thread::spawn(|| bridge.shutdown(PATIENCE));
    eventually(|| node.consumers(&requests) == 0);
    publish_numbers(&broker, &replies, 0..1);
    request.ack().unwrap();
    let status = stopping.join().unwrap();
    assert_eq!([status.acked(), status.sent()], [1, 1]);
    assert_eq!([node.ready(&requests), node.ready(&replies)], [0, 1]);
}

#[test]
#[ignore = "needs AMQP_URL"]
fn closing_the_broker_stops_the_bridge_and_returns_what_is_unsettled() {
    let (node, broker) = (Node::new(), Broker::new());
    let queue = node.queue(|it| it);
    let bridge = both_ways(&broker, &queue);
    node.fill(&queue, numbers(0..5));
    eventually(|| bridge.status().received() == 5);
    receive(&broker, &queue, 2);
    broker.close();

    eventually(|| bridge.status().state() == BridgeState::Stopped);
    node.await_ready(&queue, 3);
    assert_eq!(node.take_all(&queue), numbers(2..5));
}

/// Leaves out the one thread that lapin keeps for the whole process.
#[cfg(target_os = "linux")]
fn threads_and_sockets() -> (usize, usize) {
    let list = |folder| std::fs::read_dir(folder).unwrap().flatten().map(|entry| entry.path());
    let threads = list("/proc/self/task").flat_map(|it| std::fs::read_to_string(it.join("comm")));
    let files = list("/proc/self/fd").flat_map(std::fs::read_link);
    let sockets = files.filter(|file| file.to_string_lossy().starts_with("socket:"));
    (threads.filter(|name| !name.starts_with("async-compat")).count(), sockets.count())
}

#[test]
#[ignore = "needs AMQP_URL"]
#[cfg(target_os = "linux")]
fn no_thread_or_socket_outlives_a_bridge() {
    alone(|| {
        let before = threads_and_sockets();
        let endings: [fn(Bridge, &Broker<String>); 4] = [
            |bridge, _| drop(bridge),
            |bridge, _| drop(bridge.shutdown(PATIENCE)),
            |bridge, _| drop(bridge.shutdown(Duration::ZERO)),
            |bridge, broker| {
                broker.close();
                std::mem::forget(bridge);
            },
        ];
        for end in endings {
            let (node, broker) = (Node::new(), Broker::new());
            let queue = node.queue(|it| it);
            bridge().inbound(Inbound::new(node.name())).start(&broker, RawCodec).unwrap_err();
            let bridge = both_ways(&broker, &queue);
            publish_numbers(&broker, &queue, 0..100);
            receive(&broker, &queue, 1);
            end(bridge, &broker);
            drop((node, broker));
            eventually(|| threads_and_sockets() == before);
        }
    });
}

async fn echo(queue: String) -> (String, u64) {
    let broker = Broker::<String>::new();
    let builder = bridge().outbound(outbound("")).inbound(Inbound::new(&queue));
    let bridge = builder.start_async(&broker, RawCodec).await.unwrap();
    broker.publish_async(LOCAL, Message::new(&queue, "echo".into())).await.unwrap();
    let delivery = broker.consume(&queue).unwrap().recv_async().await.unwrap();
    let body = delivery.ack_into_message().unwrap().body().clone();
    (body, bridge.shutdown_async(PATIENCE).await.acked())
}

#[test]
#[ignore = "needs AMQP_URL"]
fn the_futures_run_on_either_tokio_runtime_and_on_none() {
    let node = Node::new();
    let (queue, expected) = (node.queue(|it| it), ("echo".to_owned(), 1));
    for mut runtime in [Builder::new_current_thread(), Builder::new_multi_thread()] {
        let runtime = runtime.build().unwrap();
        assert_eq!(runtime.block_on(runtime.spawn(echo(queue.clone()))).unwrap(), expected);
    }
    assert_eq!(futures_lite::future::block_on(echo(queue)), expected);
}

#[test]
#[ignore = "needs AMQP_URL"]
fn a_bridge_can_be_started_and_dropped_inside_a_runtime() {
    let (node, broker) = (Node::new(), Broker::new());
    let queue = node.queue(|it| it);
    Builder::new_current_thread().build().unwrap().block_on(async {
        let _bridge = both_ways(&broker, &queue);
        publish_numbers(&broker, &queue, 0..1);
        assert_eq!(receive(&broker, &queue, 1), ["0"]);
    });
    eventually(|| node.consumers(&queue) == 0);
    assert_eq!(node.ready(&queue), 0);
}
