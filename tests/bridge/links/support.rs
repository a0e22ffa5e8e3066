//! What the tests of links share.

use std::ops::Range;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, thread};

use leveret::bridge::Outbound;
use leveret::{
    Binding, Broker, Codec, CodecError, Consumer, Delivery, Error, ErrorKind, Exchange, Message,
    Queue, Topology,
};
use tokio::net::TcpSocket;

/// Only a hang takes this long.
pub(super) const PATIENCE: Duration = Duration::from_secs(30);
/// The local exchange of [`outbound`], and its outbox.
pub(super) const LOCAL: &str = "amq.fanout";
pub(super) const OUTBOX: &str = "outbox";
pub(super) const REFUSED: &str = "outbox.refused";

pub(super) fn url() -> String {
    env::var("AMQP_URL").expect("set AMQP_URL, or use `scripts/rabbitmq with`")
}

/// A link for all that is published to [`LOCAL`].
pub(super) fn outbound(remote_exchange: &str) -> Outbound {
    Outbound::new(LOCAL, "").to(remote_exchange).outbox(Queue::new(OUTBOX))
}

/// The queue, and a topic exchange of the same name that routes `pattern` to it.
pub(super) fn topic_to(queue: Queue, pattern: &str) -> Topology {
    let (name, mut topology) = (queue.name().to_owned(), Topology::new());
    topology.declare_exchange(Exchange::topic(&name)).unwrap();
    topology.declare_queue(queue).unwrap();
    topology.bind(Binding::new(&name, &name).key(pattern)).unwrap();
    topology
}

pub(super) fn numbers(range: Range<u32>) -> Vec<String> {
    range.map(|number| number.to_string()).collect()
}

pub(super) fn sorted(mut numbers: Vec<String>) -> Vec<String> {
    numbers.sort_by_key(|number| number.parse::<u32>().unwrap());
    numbers
}

pub(super) fn publish_numbers(broker: &Broker<String>, key: &str, range: Range<u32>) {
    for body in numbers(range) {
        broker.publish(LOCAL, Message::new(key, body).persistent()).unwrap();
    }
}

#[track_caller]
pub(super) fn next(consumer: &mut Consumer<String>) -> Delivery<String> {
    consumer.recv_timeout(PATIENCE).unwrap().expect("no message came")
}

/// Acks the next `count` messages of a local queue, and returns their bodies.
pub(super) fn receive(broker: &Broker<String>, queue: &str, count: usize) -> Vec<String> {
    let mut consumer = broker.consume(queue).unwrap();
    (0..count).map(|_| next(&mut consumer).ack_into_message().unwrap().body().clone()).collect()
}

pub(super) fn bodies(broker: &Broker<String>, queue: &str) -> Vec<String> {
    broker.browse(queue, usize::MAX).unwrap().iter().map(|it| it.body().clone()).collect()
}

#[track_caller]
pub(super) fn eventually(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "it never came true");
        thread::sleep(Duration::from_millis(10));
    }
}

#[track_caller]
pub(super) fn assert_error(error: &Error, kind: ErrorKind, phrases: &[&str]) {
    assert_eq!(error.kind(), kind, "{error}");
    for phrase in phrases {
        assert!(error.to_string().contains(phrase), "no {phrase:?} in: {error}");
    }
}

/// A loopback port that refuses connections for as long as the socket is held, and a URL for it.
pub(super) fn closed_port() -> (TcpSocket, String) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("amqp://user:hunter2@{}", socket.local_addr().unwrap());
    (socket, url)
}

/// Runs the calling test again in a process of its own, and there runs `test`.
pub(super) fn alone(test: impl FnOnce()) {
    const MARK: &str = "LEVERET_TEST_IS_ALONE";
    if env::var_os(MARK).is_some() {
        return test();
    }
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--ignored", "--exact", thread::current().name().unwrap()]).env(MARK, "1");
    let report = String::from_utf8(command.output().unwrap().stdout).unwrap();
    assert!(report.contains("ok. 1 passed"), "{report}");
}

/// Panics over the body "panic", and fails over "fail".
pub(super) struct Touchy;

impl Codec<String> for Touchy {
    fn encode(&self, body: &String) -> Result<Vec<u8>, CodecError> {
        self.decode(body.as_bytes()).map(String::into_bytes)
    }

    fn decode(&self, bytes: &[u8]) -> Result<String, CodecError> {
        match str::from_utf8(bytes)? {
            "panic" => panic!("as asked"),
            "fail" => Err("as asked".into()),
            body => Ok(body.into()),
        }
    }
}
