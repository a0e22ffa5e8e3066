//! Faults that have been reported against other brokers' queues.

use std::time::Duration;

use leveret::{Binding, DeathReason, DiscardReason, ErrorKind, Message, Queue};

use crate::support::{Bus, SECOND, received, refusing};
use crate::task::Task;

#[test]
fn an_unread_message_expires_unprompted_and_only_once() {
    let ttl = Duration::from_millis(50);
    let bus = Bus::with([Queue::new("d1").dead_letter_queue("d2"), Queue::new("d2")]);
    bus.publish("", Message::new("d1", 1).with_expiration(ttl)).unwrap();

    bus.clock.advance(ttl);
    assert_eq!(bus.ready("d2"), [1]);
    bus.clock.advance(1000 * ttl);
    let letter = bus.next("d2");
    assert_eq!(letter.expiration(), None);
    assert_eq!(letter.first_death().unwrap().original_expiration(), Some(ttl));
}

#[test]
fn full_queues_that_dead_letter_to_each_other_come_to_rest() {
    let queue = |name, other| Queue::new(name).max_length(1).dead_letter_queue(other);
    let bus = Bus::with([queue("a", "b"), queue("b", "a")]);
    bus.send("a", [1]);
    bus.send("b", [2]);
    bus.send("a", [3]);

    assert_eq!((bus.ready("a"), bus.ready("b")), (vec![2], vec![3]));
    assert_eq!(bus.losses(), [(1, DiscardReason::DeadLetterCycle, Some("b".into()))]);
}

#[test]
fn a_long_cascade_of_dead_letters_does_not_overflow_the_stack() {
    const LAST: u32 = 10_000;
    let link =
        |n: u32| Queue::new(n.to_string()).max_length(1).dead_letter_queue((n + 1).to_string());
    let bus = Bus::with((0..=LAST).map(link));
    (0..LAST).for_each(|n| bus.send(&n.to_string(), [n]));

    bus.send("0", [LAST]);
    assert_eq!(bus.ready(&LAST.to_string()), [LAST - 1]);
}

#[test]
fn a_loop_that_holds_a_rejection_is_not_a_cycle() {
    let bus = Bus::with([
        Queue::new("work").dead_letter_queue("wait"),
        Queue::new("wait").ttl(SECOND).dead_letter_queue("work"),
    ]);
    bus.send("work", [1]);
    for _ in 0..3 {
        bus.next("work").reject().unwrap();
        bus.clock.advance(SECOND);
    }

    let message = bus.next("work");
    let deaths = Vec::from_iter(message.deaths().map(|it| (it.queue(), it.reason(), it.count())));
    assert_eq!(deaths, [("wait", DeathReason::Expired, 3), ("work", DeathReason::Rejected, 3)]);
}

#[test]
fn one_full_queue_does_not_keep_a_message_from_the_others() {
    let bus = Bus::with([refusing("full", 1), Queue::new("free")]);
    bus.publish("amq.fanout", Message::new("", 1)).unwrap();
    let refused = bus.publish("amq.fanout", Message::new("", 2)).unwrap_err();

    assert_eq!((refused.kind(), refused.queue_count()), (ErrorKind::Overflow, 1));
    assert_eq!((bus.ready("full"), bus.ready("free")), (vec![1], vec![1, 2]));
}

#[test]
fn a_waiting_consumer_of_a_priority_queue_is_woken() {
    let bus = Bus::with([Queue::new("q").max_priority(5)]);
    let mut consumer = bus.consume("q").unwrap();
    let receive = Task::waiting(consumer.recv_async());
    bus.publish("", Message::new("q", 1).with_priority(3)).unwrap();
    bus.publish("", Message::new("q", 2).with_priority(9)).unwrap();
    bus.send("q", [3]);

    assert_eq!(*receive.finish().unwrap().ack_into_message().unwrap().body(), 1);
    assert_eq!(received(&mut consumer), [2, 3]);
}

#[test]
fn no_binding_survives_the_deletion_of_a_heavily_bound_queue() {
    let bus = Bus::with([Queue::new("q")]);
    let keys = || (0..3000).map(|n| format!("u.{n}.x"));
    keys().for_each(|key| assert!(bus.bind(Binding::new("amq.topic", "q").key(key)).unwrap()));

    bus.delete_queue("q").unwrap();
    bus.declare_queue(Queue::new("q")).unwrap();
    assert_eq!(bus.topology().bindings().count(), 0);
    assert!(keys().all(|key| bus.route("amq.topic", &key).unwrap().is_empty()));
}
