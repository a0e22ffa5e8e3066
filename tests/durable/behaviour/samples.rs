//! One of everything that a store keeps. The fixture of version 1 holds these, so they never change.

use std::time::Duration;

use leveret::{
    ApplyTo, Array, Binding, Exchange, ExchangeKind, Headers, MatchMode, Message, Overflow, Policy,
    Queue, Table, Topology, Value,
};

use super::support::{SECOND, persistent};

const LONG: Duration = Duration::from_secs(1_000_000);

pub(super) fn every_value() -> Headers {
    let flat = Headers::from([
        ("void", Value::Void),
        ("bool", Value::Bool(true)),
        ("i8", Value::I8(i8::MIN)),
        ("u8", Value::U8(u8::MAX)),
        ("i16", Value::I16(i16::MIN)),
        ("u16", Value::U16(u16::MAX - 1)),
        ("i32", Value::I32(i32::MIN)),
        ("u32", Value::U32(u32::MAX - 1)),
        ("i64", Value::I64(i64::MIN)),
        ("f32", Value::F32(-0.0)),
        ("f64", Value::F64(0.1)),
        ("decimal", Value::Decimal(2, 150)),
        ("text", Value::from("häschen")),
        ("bytes", Value::Bytes(vec![0, 255])),
        ("timestamp", Value::Timestamp(u64::MAX - 1)),
    ]);
    let table = Value::Table(Table::new(flat.clone()).unwrap());
    let array = Value::Array(Array::new([Value::Void, Value::U8(1), table.clone()]).unwrap());
    flat.with("table", table).with("array", array)
}

pub(super) fn full_message(key: &str) -> Message<String> {
    persistent(key, "full")
        .with_headers(every_value())
        .with_priority(200)
        .with_expiration(LONG)
        .with_timestamp(u64::MAX - 2)
        .with_content_type("type")
        .with_content_encoding("encoding")
        .with_correlation_id("correlation")
        .with_reply_to("reply")
        .with_message_id("id")
        .with_message_type("kind")
        .with_user_id("user")
        .with_app_id("app")
}

#[track_caller]
pub(super) fn assert_same(found: &Message<String>, expected: &Message<String>) {
    fn texts(it: &Message<String>) -> [Option<&str>; 8] {
        [
            it.content_type(),
            it.content_encoding(),
            it.correlation_id(),
            it.reply_to(),
            it.message_id(),
            it.message_type(),
            it.user_id(),
            it.app_id(),
        ]
    }
    let numbers = |it: &Message<String>| (it.priority(), it.expiration(), it.timestamp());
    assert_eq!((found.key(), found.body()), (expected.key(), expected.body()));
    assert_eq!(found.headers(), expected.headers());
    assert_eq!(texts(found), texts(expected));
    assert_eq!(numbers(found), numbers(expected));
    assert!(found.is_persistent());
}

pub(super) fn every_declaration() -> Topology {
    let mut topology = Topology::new();
    for policy in [
        Policy::new("cap", "^capped$").apply_to(ApplyTo::Queues).priority(-7).set("max-length", 2),
        Policy::new("spill", "^fanout$").set("alternate-exchange", "topic"),
    ] {
        topology.set_policy(policy).unwrap();
    }
    for exchange in [
        Exchange::direct("direct").alternate("fanout"),
        Exchange::fanout("fanout").internal(),
        Exchange::topic("topic").auto_delete(),
        Exchange::headers("headers").with_arguments(every_value()),
        Exchange::new("plugin", ExchangeKind::Plugin("x-consistent-hash".into())),
    ] {
        topology.declare_exchange(exchange).unwrap();
    }
    for queue in [
        Queue::new("plain"),
        Queue::new("capped").auto_delete().single_active_consumer(),
        Queue::new("waiting").max_length(1).overflow(Overflow::Wait),
        Queue::new("ranked").max_priority(5).expires(LONG),
        Queue::new("limited").delivery_limit(9),
        Queue::new("timed").ttl(100 * SECOND).dead_letter_queue("plain"),
        Queue::new("").with_arguments(every_value()),
    ] {
        topology.declare_queue(queue).unwrap();
    }
    for binding in [
        Binding::new("direct", "plain").key("k"),
        Binding::new("amq.topic", "plain").key("order.#"),
        Binding::new("plugin", "plain").key("10"),
        Binding::new("fanout", "amq.gen-1"),
        Binding::new("headers", "ranked").match_mode(MatchMode::Any).argument("a", 1),
        Binding::new("headers", "ranked").with_arguments(every_value()),
        Binding::to_exchange("topic", "headers").key("*.b"),
        Binding::to_exchange("amq.direct", "amq.match").key("k"),
    ] {
        topology.bind(binding).unwrap();
    }
    topology
}
