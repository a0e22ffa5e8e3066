//! What crosses, as an independent client sees it. `pika_peer.py` holds the same message.

use std::process::Command;
use std::time::Duration;

use leveret::bridge::Inbound;
use leveret::{Array, Broker, Headers, Message, RawCodec, Table, Value};

use super::node::{Node, bridge};
use super::support::*;

pub(super) fn pika(verb: &str, queue: &str) {
    let python = std::env::var("LEVERET_PYTHON").unwrap_or_else(|_| "python3".into());
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/bridge/links/pika_peer.py");
    let output = Command::new(&python).args([script, verb, &url(), queue]).output();
    let output = output.unwrap_or_else(|why| panic!("{python}: {why}; set LEVERET_PYTHON"));
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

fn sample(key: &str) -> Message<Vec<u8>> {
    let table = Table::new(Headers::new().with("k", Array::new([1_u16]).unwrap())).unwrap();
    let headers = Headers::new()
        .with("void", Value::Void)
        .with("bool", true)
        .with("i8", i8::MIN)
        .with("u8", u8::MAX)
        .with("i16", i16::MIN)
        .with("u16", u16::MAX)
        .with("i32", i32::MIN)
        .with("u32", u32::MAX)
        .with("i64", i64::MIN)
        .with("f32", 1.5_f32)
        .with("f64", -0.1)
        .with("decimal", Value::Decimal(2, 12345))
        .with("str", "é")
        .with("bytes", b"ab".to_vec())
        .with("timestamp", Value::Timestamp(1_700_000_000))
        .with("array", Array::new([Value::I8(1), Value::Void]).unwrap())
        .with("table", table);
    let user = url().parse::<lapin::uri::AMQPUri>().unwrap().authority.userinfo.username;
    Message::new(key, Vec::from_iter(0..=255))
        .with_headers(headers)
        .with_content_type("application/octet-stream")
        .with_content_encoding("identity")
        .with_correlation_id("correlation")
        .with_reply_to("replies")
        .with_message_id("message")
        .with_message_type("sample")
        .with_user_id(user)
        .with_app_id("app")
        .with_priority(7)
        .with_expiration(Duration::from_secs(600))
        .with_timestamp(1_600_000_000)
        .persistent()
}

fn contents(it: &Message<Vec<u8>>) -> impl PartialEq + std::fmt::Debug {
    let ids = [it.correlation_id(), it.message_id(), it.user_id(), it.app_id()];
    let texts = [it.content_type(), it.content_encoding(), it.reply_to(), it.message_type()];
    let rest = (it.priority(), it.expiration(), it.timestamp(), it.is_persistent());
    (it.key(), it.headers(), it.body(), ids, texts, rest)
}

#[test]
#[ignore = "needs AMQP_URL and pika"]
fn pika_reads_every_header_type_and_property() {
    let (node, broker) = (Node::new(), Broker::new());
    let queue = node.queue(|it| it);
    let bridge = bridge().outbound(outbound("")).start(&broker, RawCodec).unwrap();
    broker.publish(LOCAL, sample(&queue)).unwrap();
    broker.publish(LOCAL, Message::new(&queue, Vec::new())).unwrap();
    assert_eq!(bridge.shutdown(PATIENCE).sent(), 2);
    pika("check", &queue);
}

#[test]
#[ignore = "needs AMQP_URL and pika"]
fn every_header_type_and_property_arrives_from_pika() {
    let (node, broker) = (Node::new(), Broker::<Vec<u8>>::new());
    let queue = node.queue(|it| it);
    pika("publish", &queue);
    let _bridge = bridge().inbound(Inbound::new(&queue)).start(&broker, RawCodec).unwrap();

    let bare = Message::new(&queue, Vec::new());
    let not_utf8 = bare.clone().with_header("str", vec![0xff_u8]);
    let mut consumer = broker.consume(&queue).unwrap();
    for expected in [sample(&queue), bare, not_utf8] {
        let delivery = consumer.recv_timeout(PATIENCE).unwrap().unwrap();
        assert_eq!(contents(&delivery), contents(&expected));
        delivery.ack().unwrap();
    }
}
