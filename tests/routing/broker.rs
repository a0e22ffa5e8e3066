//! One broker, shared between threads.

use std::sync::Barrier;
use std::{iter, thread};

use leveret::{Binding, Broker, ErrorKind, Message, Queue};

use crate::support::{on_topic, topology};

const PUBLISHERS: usize = 4;
const EACH: usize = 2000;

/// A publisher, and the message's place among those that it sent.
type Body = (usize, usize);

fn publish_all(broker: &Broker<Body>, publisher: usize) {
    for n in 0..EACH {
        broker.publish("amq.topic", Message::new("order.paid", (publisher, n))).unwrap();
    }
}

fn drain(broker: &Broker<Body>, queue: &str) -> Vec<Body> {
    iter::from_fn(|| broker.get_and_ack(queue).unwrap()).map(|message| *message.body()).collect()
}

fn sent_by(publisher: usize, bodies: &[Body]) -> Vec<usize> {
    bodies.iter().filter(|body| body.0 == publisher).map(|body| body.1).collect()
}

#[test]
fn each_publishers_messages_stay_in_order_while_the_topology_changes() {
    let broker =
        &Broker::with_topology(topology([], [on_topic("a", "#"), on_topic("b", "*.paid")]))
            .unwrap();
    let start = &Barrier::new(PUBLISHERS + 1);
    thread::scope(|scope| {
        for publisher in 0..PUBLISHERS {
            scope.spawn(move || {
                start.wait();
                publish_all(broker, publisher);
            });
        }
        start.wait();
        for _ in 0..200 {
            broker.declare_queue(Queue::new("passing")).unwrap();
            assert_eq!(drain(broker, "passing"), [], "a new queue inherits nothing");
            broker.bind(on_topic("passing", "order.#")).unwrap();
            broker.delete_queue("passing").unwrap();
        }
    });
    for queue in ["a", "b"] {
        let bodies = drain(broker, queue);
        for publisher in 0..PUBLISHERS {
            assert!(sent_by(publisher, &bodies).into_iter().eq(0..EACH), "{queue}, {publisher}");
        }
    }
}

#[test]
fn competing_takers_get_each_message_once_and_in_order() {
    let broker = &Broker::with_topology(topology([], [on_topic("q", "#")])).unwrap();
    let shares = thread::scope(|scope| {
        let workers = Vec::from_iter((0..PUBLISHERS).map(|publisher| {
            scope.spawn(move || {
                publish_all(broker, publisher);
                drain(broker, "q")
            })
        }));
        Vec::from_iter(workers.into_iter().map(|worker| worker.join().unwrap()))
    });
    for publisher in 0..PUBLISHERS {
        assert!(shares.iter().all(|share| sent_by(publisher, share).is_sorted()));
        let mut all = sent_by(publisher, &shares.concat());
        all.sort_unstable();
        assert!(all.into_iter().eq(0..EACH));
    }
}

#[test]
fn a_refused_publish_reaches_no_queue() {
    let broker = Broker::with_topology(topology([], [Binding::new("amq.fanout", "q")])).unwrap();
    let message = Message::new("k", (0, 0)).with_header("CC", "not an array");

    let error = broker.publish("amq.fanout", message).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::PreconditionFailed);
    assert_eq!(drain(&broker, "q"), []);
}

#[test]
fn a_broker_explains_by_its_current_bindings() -> leveret::Result<()> {
    let broker = Broker::<()>::new();
    broker.declare_queue(Queue::new("q"))?;
    assert!(broker.explain("amq.topic", "a.b")?.queues().is_empty());
    broker.bind(Binding::new("amq.topic", "q").key("a.*"))?;
    broker.bind(Binding::new("amq.headers", "q").argument("v", 2))?;
    assert_eq!(broker.explain("amq.topic", "a.b")?.queues(), ["q"]);
    assert!(broker.explain("amq.headers", "")?.queues().is_empty());
    assert_eq!(broker.explain_with_headers("amq.headers", "", &[("v", 2)])?.queues(), ["q"]);
    Ok(())
}
