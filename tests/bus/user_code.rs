//! Observers and destructors that call the broker, or panic.

use std::panic::catch_unwind;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use leveret::{Broker, ManualClock, Message, Queue};

use crate::support::{SECOND, refusing};

/// A body that runs code when it is dropped.
struct Hook(Box<dyn Fn() + Send + Sync>);

impl Hook {
    fn message(key: &str, on_drop: impl Fn() + Send + Sync + 'static) -> Message<Self> {
        Message::new(key, Self(Box::new(on_drop)))
    }
}

impl Drop for Hook {
    fn drop(&mut self) {
        self.0();
    }
}

/// Fills `q` so that the first receive also discards the expired message behind the one it takes.
fn receive_past_an_expired_message<T: Send + Sync + 'static>(
    broker: &Broker<T>,
    [live, expired]: [Message<T>; 2],
) {
    broker.declare_queue(Queue::new("q")).unwrap();
    broker.publish("", live).unwrap();
    broker.publish("", expired.with_expiration(Duration::ZERO)).unwrap();

    broker.consume("q").unwrap().recv().unwrap().ack().unwrap();
    let stats = broker.queue_stats("q").unwrap();
    assert_eq!((stats.acked(), stats.discards().total()), (1, 1));
}

#[test]
fn a_body_may_call_the_broker_wherever_it_is_dropped() {
    let clock = ManualClock::new();
    let broker = Broker::builder().clock(&clock).build().unwrap();
    let queue = Queue::new("q").max_length(1).ttl(SECOND);
    broker.declare_queue(queue.clone()).unwrap();
    broker.declare_queue(refusing("full", 0)).unwrap();
    broker.declare_queue(Queue::new("astray").max_length(0).dead_letter_queue("full")).unwrap();
    let drops = Arc::new(AtomicUsize::new(0));
    let send = |key| {
        let (handle, queue, drops) = (broker.clone(), queue.clone(), Arc::clone(&drops));
        // Redeclaring takes the broker's write lock and the queue's own.
        let hook = Hook::message(key, move || {
            let _ = handle.declare_queue(queue.clone());
            drops.fetch_add(1, SeqCst);
        });
        let _ = broker.publish("", hook);
    };
    let endings: [&dyn Fn(); 7] = [
        &|| broker.get("q").unwrap().unwrap().ack().unwrap(),
        &|| broker.get("q").unwrap().unwrap().reject().unwrap(),
        &|| drop(broker.get_and_ack("q")),
        &|| drop(broker.purge_queue("q")),
        &|| drop(broker.delete_queue("q")),
        &|| clock.advance(SECOND),
        &|| broker.close(),
    ];

    ["absent", "full", "astray"].into_iter().for_each(send);
    assert_eq!(drops.swap(0, SeqCst), 3);
    for end in endings {
        // The second pushes the first out.
        ["q", "q"].into_iter().for_each(send);
        end();
        assert_eq!(drops.swap(0, SeqCst), 2);
    }
}

#[test]
fn an_observer_may_call_the_broker() {
    static BROKER: OnceLock<Broker<u32>> = OnceLock::new();
    let builder = Broker::builder().on_discard(|discard| {
        let broker = BROKER.get().unwrap();
        broker.declare_queue(Queue::new("saved")).unwrap();
        broker.publish("", discard.message().clone().with_key("saved")).unwrap();
    });
    let broker = BROKER.get_or_init(|| builder.build().unwrap());
    broker.declare_queue(Queue::new("q").max_length(1)).unwrap();

    for key in ["absent", "q", "q"] {
        broker.publish("", Message::new(key, 1)).unwrap();
    }
    broker.delete_queue("q").unwrap();
    assert_eq!(broker.queue_stats("saved").unwrap().ready(), 3);
}

#[test]
fn a_panicking_observer_does_not_cost_a_receive_its_message() {
    let broker = Broker::builder().on_discard(|_| panic!("the observer fails")).build().unwrap();
    receive_past_an_expired_message(&broker, [1, 2].map(|body| Message::new("q", body)));
}

#[test]
fn a_discarded_body_that_panics_does_not_cost_a_receive_its_message() {
    let messages = [Hook::message("q", || ()), Hook::message("q", || panic!("the body fails"))];
    receive_past_an_expired_message(&Broker::new(), messages);
}

#[test]
fn a_panicking_observer_is_still_shown_every_discard() {
    static SHOWN: AtomicUsize = AtomicUsize::new(0);
    let builder = Broker::builder().on_discard(|_| {
        SHOWN.fetch_add(1, SeqCst);
        panic!("the observer fails");
    });
    let broker = builder.build().unwrap();
    broker.declare_queue(Queue::new("q")).unwrap();
    broker
        .publisher("")
        .unwrap()
        .publish_batch(["q", "q", "absent"].map(|key| Message::new(key, ())))
        .unwrap();

    assert_eq!(broker.purge_queue("q").unwrap(), 2);
    assert_eq!(SHOWN.load(SeqCst), 3);
}

#[test]
fn a_body_that_panics_after_its_ack_stays_acked() {
    let broker = Broker::new();
    broker.declare_queue(Queue::new("q")).unwrap();
    broker.publish("", Hook::message("q", || panic!("the body fails"))).unwrap();

    assert!(catch_unwind(|| broker.get("q").unwrap().unwrap().ack()).is_err());
    assert_eq!(broker.queue_stats("q").unwrap().acked(), 1);
}

#[test]
fn a_panicking_size_function_fails_its_own_publish_alone() {
    let broker = Broker::<usize>::builder().body_size(|body| 100 / body).build().unwrap();
    broker.declare_queue(Queue::new("q")).unwrap();

    assert!(catch_unwind(|| broker.publish("", Message::new("q", 0))).is_err());
    broker.publish("", Message::new("q", 1)).unwrap();
    assert_eq!(broker.queue_stats("q").unwrap().published(), 1);
}
