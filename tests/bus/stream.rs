//! A consumer as a `Stream`.

use futures_lite::StreamExt;
use leveret::ErrorKind;

use crate::support::{Bus, failure};
use crate::task::Task;

#[test]
fn a_stream_yields_deliveries_until_its_consumer_ends() {
    let bus = Bus::holding([]);
    let mut stream = bus.consume("q").unwrap();
    let next = Task::waiting(stream.next());
    bus.send("q", [1]);
    next.finish().unwrap().ack().unwrap();

    let next = Task::waiting(stream.next());
    bus.delete_queue("q").unwrap();
    assert!(next.finish().is_none());
    assert_eq!(failure(stream.try_recv()), ErrorKind::QueueDeleted);
}

#[test]
fn dropping_a_stream_frees_the_message_that_waited_for_it() {
    let bus = Bus::holding([]);
    let mut stream = bus.consume("q").unwrap();
    drop(Task::waiting(stream.next()));
    bus.send("q", [1, 2]);

    drop(stream);
    assert_eq!(bus.ready("q"), [1, 2]);
    assert!(!bus.next("q").is_redelivered());
}
