//! A start that fails routes nothing new to an outbox, which nobody would empty.

use std::net::TcpListener;
use std::thread;

use futures_lite::future::{block_on, poll_once};
use leveret::bridge::{Bridge, BridgeBuilder, Inbound, Outbound};
use leveret::{Binding, Broker, ErrorKind, Exchange, Headers, Queue, RawCodec};

use super::support::*;

fn bindings(broker: &Broker<String>) -> Vec<Binding> {
    broker.topology().bindings().collect()
}

/// A start that waits for the listener, which never answers, and then goes on without a node.
fn held_up(query: &str) -> (TcpListener, BridgeBuilder) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("amqp://{}{query}", listener.local_addr().unwrap());
    (listener, Bridge::builder(url).tolerate_outage())
}

#[test]
fn an_invalid_binding_is_refused_before_anything_changes() {
    let (long, bad_match) = ("k".repeat(256), Headers::new().with("x-match", "most"));
    for (invalid, kind) in [
        (Outbound::new("", "key"), ErrorKind::AccessRefused),
        (Outbound::new("absent", "key"), ErrorKind::NotFound),
        (Outbound::new("amq.topic", &long), ErrorKind::LimitExceeded),
        (Outbound::new("amq.topic", "key").add_key(&long), ErrorKind::LimitExceeded),
        (Outbound::new("amq.headers", "").with_arguments(bad_match), ErrorKind::PreconditionFailed),
    ] {
        let ((_held, url), broker) = (closed_port(), Broker::new());
        let before = broker.topology();
        let builder = Bridge::builder(url).tolerate_outage().inbound(Inbound::new("in"));
        let builder = builder.outbound(outbound("remote")).outbound(invalid);
        assert_error(&builder.start(&broker, RawCodec).unwrap_err(), kind, &[]);
        assert_eq!(bindings(&broker), []);
        assert_eq!(broker.topology(), before);
    }
}

#[test]
fn a_binding_that_fails_late_leaves_those_of_an_earlier_run_and_no_others() {
    let link = |key| Outbound::new("amq.topic", "kept").add_key(key);
    let ((_held, url), broker) = (closed_port(), Broker::new());
    let earlier = Bridge::builder(url).tolerate_outage().outbound(link("stale"));
    drop(earlier.start(&broker, RawCodec).unwrap());
    let before = bindings(&broker);
    assert_eq!(before.len(), 2);

    broker.declare_exchange(Exchange::topic("doomed")).unwrap();
    let (listener, builder) = held_up("");
    let builder = builder.outbound(link("new")).outbound(Outbound::new("doomed", "#"));
    let error = thread::scope(|scope| {
        let starting = scope.spawn(|| builder.start(&broker, RawCodec));
        let connection = listener.accept().unwrap();
        broker.delete_exchange("doomed").unwrap();
        drop((listener, connection));
        starting.join().unwrap().unwrap_err()
    });
    assert_error(&error, ErrorKind::NotFound, &["doomed"]);
    assert_eq!(bindings(&broker), before);
}

#[test]
fn a_start_that_is_cancelled_while_it_connects_binds_nothing() {
    // The connection fails within the second that a dropped bridge has to finish.
    let ((_listener, builder), broker) = (held_up("?connection_timeout=800"), Broker::new());
    let starting = builder.outbound(outbound("remote")).start_async(&broker, RawCodec);
    assert!(block_on(poll_once(starting)).is_none());
    assert_eq!(bindings(&broker), []);
}

#[test]
fn a_stale_binding_does_not_take_an_exchange_that_another_link_needs() {
    let ((_held, url), broker) = (closed_port(), Broker::new());
    broker.declare_exchange(Exchange::topic("fleeting").auto_delete()).unwrap();
    let builder = || Bridge::builder(&url).tolerate_outage();
    let earlier = Outbound::new("fleeting", "#").outbox(Queue::new(OUTBOX));
    drop(builder().outbound(earlier).start(&broker, RawCodec).unwrap());

    let link = Outbound::new("fleeting", "#");
    let wanted =
        [Binding::new(LOCAL, OUTBOX), Binding::new("fleeting", link.outbox_name()).key("#")];
    drop(builder().outbound(outbound("remote")).outbound(link).start(&broker, RawCodec).unwrap());
    assert_eq!(bindings(&broker), wanted);
}
