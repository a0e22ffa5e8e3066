//! The system clock's timer thread. Each test blocks on the event that it expects.

use std::sync::mpsc;

use leveret::{Broker, Message, Queue};

use crate::support::{MOMENT, PATIENCE};

#[test]
fn the_timer_fires_unprompted_even_while_it_waits_for_a_later_deadline() {
    let broker = Broker::new();
    broker.declare_queue(Queue::new("slow").ttl(10 * PATIENCE)).unwrap();
    broker.declare_queue(Queue::new("fast").ttl(MOMENT).dead_letter_exchange("amq.topic")).unwrap();
    let mut letters = broker.subscribe("amq.topic", "#").unwrap();

    broker.publish("", Message::new("slow", 0)).unwrap();
    for body in 1..=3 {
        broker.publish("", Message::new("fast", body)).unwrap();
        assert_eq!(*letters.recv_timeout(PATIENCE).unwrap().unwrap().body(), body);
    }
}

#[test]
fn the_timer_outlives_a_panicking_observer() {
    let (sender, expired) = mpsc::channel();
    let builder = Broker::<u32>::builder().on_discard(move |discard| {
        sender.send(*discard.message().body()).unwrap();
        panic!("the observer fails");
    });
    let broker = builder.build().unwrap();
    broker.declare_queue(Queue::new("q").ttl(MOMENT)).unwrap();

    for body in 1..=2 {
        broker.publish("", Message::new("q", body)).unwrap();
        assert_eq!(expired.recv_timeout(PATIENCE), Ok(body));
    }
}

#[test]
fn a_pending_deadline_does_not_keep_the_broker_alive() {
    let broker = Broker::new();
    broker.declare_queue(Queue::new("q").ttl(10 * PATIENCE)).unwrap();
    let (body, dropped) = mpsc::channel::<()>();
    broker.publish("", Message::new("q", body)).unwrap();

    drop(broker);
    assert_eq!(dropped.try_recv(), Err(mpsc::TryRecvError::Disconnected));
}
