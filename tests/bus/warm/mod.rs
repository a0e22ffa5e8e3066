//! Publishers that have been used enough to have cached routes and a shortcut past the host's lock.
//!
//! The brokers here have no size function, since that keeps every publish on the general path.

mod changes;
mod sizes;
mod threads;

use leveret::{Binding, Broker, Client, Message, Publisher, Queue};

const ALL: &str = "amq.fanout";

/// More than the sixteen publishes that earn a shortcut on a broker of few queues.
const WARM_UP: usize = 40;

/// Queues named by their numbers, declared in ascending order and bound to [`ALL`].
fn fanout(queues: usize) -> Broker<u32> {
    let broker = Broker::new();
    for name in (0..queues).map(|n| n.to_string()) {
        broker.declare_queue(Queue::new(&name)).unwrap();
        broker.bind(Binding::new(ALL, name)).unwrap();
    }
    broker
}

/// Returns how many queues took the message.
#[track_caller]
fn send(publisher: &mut Publisher<u32>, body: u32) -> usize {
    publisher.try_publish(Message::new("key", body)).unwrap().queue_count()
}

#[track_caller]
fn warm_up(publisher: &mut Publisher<u32>, queues: usize) {
    (0..WARM_UP).for_each(|_| assert_eq!(send(publisher, 0), queues));
}

/// A publisher to [`ALL`] that has put [`WARM_UP`] messages in each of its `queues`.
#[track_caller]
fn warm(client: &Client<u32>, queues: usize) -> Publisher<u32> {
    let mut publisher = client.publisher(ALL).unwrap();
    warm_up(&mut publisher, queues);
    publisher
}

#[track_caller]
fn depth(broker: &Broker<u32>, queue: &str) -> usize {
    broker.queue_stats(queue).unwrap().ready() as usize
}
