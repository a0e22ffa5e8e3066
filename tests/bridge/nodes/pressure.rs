//! A node that is short of memory.

use std::thread;

use leveret::bridge::Bridge;
use leveret::bridge::BridgeState::{Blocked, Connected};
use leveret::{ErrorKind, Overflow, Queue};

use super::app::{App, PATIENCE};
use super::node::Node;

#[test]
#[ignore = "starts a RabbitMQ node"]
fn a_memory_alarm_makes_publishers_wait_while_acks_flow() {
    let node = Node::take();
    let outbox = Queue::new("outbox").max_length(50).overflow(Overflow::Wait);
    let builder = Bridge::builder(node.url());
    let app = App::start_with(builder, "alarmed", |link| link.outbox(outbox).window(10)).unwrap();
    // More than a prefetch, so the rest can come only if acks reach the node.
    app.send(0..1000);
    app.wait_until(|it| it.sent() == 1000);

    thread::scope(|scope| {
        let alarm = node.raise_memory_alarm();
        let publisher = scope.spawn(|| app.send(1000..2000));
        app.wait_until(|it| it.state() == Blocked && it.unsent() >= 50);
        assert_eq!(app.receive(0..1000), 1000);
        app.wait_until(|it| it.acked() == 1000);

        assert_eq!(app.try_send(0).unwrap_err().kind(), ErrorKind::WouldBlock);
        assert!(!publisher.is_finished());
        assert_eq!(app.bridge.status().state(), Blocked);
        drop(alarm);
    });

    assert_eq!(app.receive(1000..2000), 1000);
    app.wait_until(|it| it.state() == Connected);
    let status = app.bridge.shutdown(PATIENCE);
    assert_eq!((status.sent(), status.acked()), (2000, 2000));
    assert_eq!((status.retried(), status.reconnects()), (0, 0));
    assert_eq!(node.messages_in("alarmed"), 0);
}
