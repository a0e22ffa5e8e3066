//! `amqps://`, with a private CA and client certificates.

use leveret::ErrorKind;
use leveret::bridge::{Bridge, BridgeBuilder};

use super::app::{App, PATIENCE};
use super::node::{Node, PASSWORD, TLS_PORT, url};

fn to(host: &str) -> BridgeBuilder {
    Bridge::builder(url("amqps", host, TLS_PORT))
}

fn identified(builder: BridgeBuilder, node: &Node) -> BridgeBuilder {
    builder.client_certificate(node.pem("client.pem"), node.pem("client.key"))
}

/// Waiting would not help, so even a bridge that tolerates outages must fail.
#[track_caller]
fn assert_fails(builder: BridgeBuilder, kind: ErrorKind, reason: &str) {
    let error = App::start(builder.tolerate_outage(), "unreached").map(|it| it.bridge).unwrap_err();
    let text = error.to_string();
    assert_eq!(error.kind(), kind, "{text}");
    assert!(text.contains(reason) && !text.contains(PASSWORD), "{text}");
}

#[test]
#[ignore = "starts a RabbitMQ node"]
fn messages_cross_with_a_private_ca_and_a_client_certificate() {
    let node = Node::take();
    let builder = identified(to("127.0.0.1"), &node).ca_certificate(node.pem("ca.pem"));
    let app = App::start(builder, "secure").unwrap();
    app.send(0..2000);
    assert_eq!(app.receive(0..2000), 2000);
    let status = app.bridge.shutdown(PATIENCE);
    assert_eq!((status.sent(), status.acked(), status.reconnects()), (2000, 2000, 0));
}

#[test]
#[ignore = "starts a RabbitMQ node"]
fn a_node_with_an_unknown_ca_is_refused() {
    let node = Node::take();
    assert_fails(identified(to("127.0.0.1"), &node), ErrorKind::AccessRefused, "UnknownIssuer");
}

#[test]
#[ignore = "starts a RabbitMQ node"]
fn a_node_with_another_host_name_is_refused() {
    let node = Node::take();
    let builder = identified(to("localhost"), &node).ca_certificate(node.pem("ca.pem"));
    assert_fails(builder, ErrorKind::AccessRefused, r#"not valid for name "localhost""#);
}

#[test]
#[ignore = "starts a RabbitMQ node"]
fn a_missing_client_certificate_is_named_every_time() {
    let node = Node::take();
    // The node's alert comes after the handshake, and races with the first write.
    for _ in 0..20 {
        let builder = to("127.0.0.1").ca_certificate(node.pem("ca.pem"));
        assert_fails(builder, ErrorKind::AccessRefused, "CertificateRequired");
    }
}

#[test]
#[ignore = "starts a RabbitMQ node"]
fn a_key_that_is_not_the_certificates_is_no_outage() {
    let node = Node::take();
    let builder = to("127.0.0.1")
        .ca_certificate(node.pem("ca.pem"))
        .client_certificate(node.pem("client.pem"), node.pem("server.key"));
    assert_fails(builder, ErrorKind::AccessRefused, "KeyMismatch");
}

#[test]
#[ignore = "starts a RabbitMQ node"]
fn text_that_is_not_the_pem_asked_for_is_named() {
    let node = Node::take();
    let (ca, chain, key) = (node.pem("ca.pem"), node.pem("client.pem"), node.pem("client.key"));
    let invalid = ErrorKind::PreconditionFailed;
    let trusting = || to("127.0.0.1").ca_certificate(&ca);
    assert_fails(trusting().ca_certificate("ca.pem"), invalid, "the CA certificate");
    assert_fails(trusting().client_certificate(&key, &key), invalid, "the client certificate");
    assert_fails(trusting().client_certificate(&chain, &chain), invalid, "the client's key");
}
