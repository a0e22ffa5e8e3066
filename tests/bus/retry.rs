//! Retry with back-off.

use leveret::{Binding, DeathReason, ErrorKind, Exchange, Message, Queue, Retry};

use crate::support::{Bus, MOMENT, SECOND, failure};

fn doubling(retries: usize) -> Retry {
    Retry::exponential(Queue::new("work"), SECOND, retries)
}

fn declaring(retry: Retry) -> Bus {
    let bus = Bus::with([]);
    bus.declare_retry(retry).unwrap();
    bus
}

#[track_caller]
fn assert_refused_without_a_trace(bus: &Bus, retry: Retry, kind: ErrorKind) {
    let before = bus.topology();
    assert_eq!(failure(bus.declare_retry(retry)), kind);
    assert_eq!(bus.topology(), before);
}

#[test]
fn a_rejected_message_backs_off_and_is_parked_after_the_last_attempt() {
    let bus = declaring(doubling(3));
    bus.send("work", [1]);
    for (failures, delay) in (0..).zip([SECOND, 2 * SECOND, 4 * SECOND]) {
        let attempt = bus.next("work");
        assert_eq!(attempt.rejections(), failures);
        attempt.reject().unwrap();
        bus.clock.advance(delay - MOMENT);
        assert!(bus.ready("work").is_empty());
        bus.clock.advance(MOMENT);
    }

    bus.next("work").reject().unwrap();
    assert_eq!(bus.next(&doubling(3).parking_queue()).rejections(), 4);
    assert_eq!(bus.losses(), []);
}

#[test]
fn a_retried_message_returns_to_its_own_queue_only_with_its_original_key() {
    let bus = declaring(doubling(1));
    bus.declare_retry(Retry::new(Queue::new("audit"), [SECOND])).unwrap();
    for queue in ["work", "audit"] {
        bus.bind(Binding::new("amq.topic", queue).key("#")).unwrap();
    }
    let message = Message::new("order.paid", 1).with_header("CC", ["audit"]);
    bus.publish("amq.topic", message).unwrap();
    bus.next("work").reject().unwrap();
    bus.clock.advance(SECOND);

    assert_eq!(bus.ready("audit"), [1]);
    let retried = bus.next("work");
    assert_eq!(retried.original_key(), "order.paid");
    retried.reject().unwrap();
    assert_eq!(bus.next("work.parked").original_key(), "order.paid");
}

#[test]
fn a_long_delay_does_not_hold_up_a_short_one() {
    let bus = declaring(Retry::new(Queue::new("work"), [SECOND, 60 * SECOND]));
    for body in [1, 2] {
        bus.send("work", [body]);
        bus.consume("work").unwrap().recv_batch(9).unwrap().reject().unwrap();
        bus.clock.advance(SECOND);
    }
    assert_eq!(bus.ready("work"), [2]);
}

#[test]
fn without_delays_the_first_rejection_parks() {
    let bus = declaring(doubling(0));
    bus.send("work", [1]);
    bus.next("work").reject().unwrap();
    assert_eq!(bus.ready("work.parked"), [1]);
}

#[test]
fn any_other_death_parks_at_once() {
    let bus = declaring(Retry::new(Queue::new("work").max_length(1).ttl(SECOND), [SECOND]));
    bus.send("work", [1, 2]);
    bus.clock.advance(SECOND);
    bus.send("work", [3]);
    (0..20).for_each(|_| drop(bus.next("work")));

    let parked = bus.browse("work.parked", 9).unwrap();
    let reasons = Vec::from_iter(parked.iter().map(|it| it.first_death().unwrap().reason()));
    assert_eq!(reasons, [DeathReason::MaxLength, DeathReason::Expired, DeathReason::DeliveryLimit]);
}

#[test]
fn a_parked_message_that_is_published_again_starts_afresh() {
    let bus = declaring(doubling(1));
    bus.send("work", [1]);
    for _ in 0..2 {
        bus.next("work").reject().unwrap();
        bus.clock.advance(SECOND);
    }
    let parked = bus.next("work.parked").ack_into_message().unwrap();
    bus.publish("", parked.with_key("work")).unwrap();

    bus.next("work").reject().unwrap();
    bus.clock.advance(SECOND);
    assert_eq!(bus.next("work").rejections(), 1);
}

#[test]
fn a_revived_message_has_its_first_key_and_its_own_headers_alone() {
    let bus = declaring(Retry::new(Queue::new("work").quorum(), [SECOND]));
    let original = Message::new("work", 1).with_header("x-tenant", "acme");
    bus.publish("", original.clone()).unwrap();
    bus.next("work").reject().unwrap();
    bus.clock.advance(SECOND);
    bus.next("work").requeue().unwrap();

    let worn = bus.next("work").ack_into_message().unwrap();
    assert_eq!((worn.key(), worn.rejections()), ("work.retry.1", 1));
    bus.publish("", worn.revived()).unwrap();
    let fresh = bus.next("work");
    assert_eq!((fresh.key(), fresh.headers()), ("work", original.headers()));
}

#[test]
fn redeclaring_keeps_the_messages_and_counts() {
    let bus = Bus::with([]);
    let id = bus.declare_retry(doubling(2)).unwrap();
    bus.send("work", [1]);
    bus.next("work").reject().unwrap();

    assert_eq!(bus.declare_retry(doubling(2)).unwrap(), id);
    assert_eq!(bus.exchange_stats("work.retry").unwrap().published(), 1);
    bus.clock.advance(SECOND);
    assert_eq!(bus.ready("work"), [1]);
}

#[test]
fn redeclaring_with_other_delays_changes_nothing() {
    let bus = declaring(doubling(2));
    let slower = Retry::new(Queue::new("work"), [SECOND, 3 * SECOND]);
    for other in [doubling(0), doubling(1), doubling(3), slower] {
        assert_refused_without_a_trace(&bus, other, ErrorKind::PreconditionFailed);
    }
}

#[test]
fn an_invalid_retry_changes_nothing() {
    let bus = Bus::with([Queue::new("a.retry.1")]);
    bus.declare_exchange(Exchange::topic("b.retry.return")).unwrap();
    let once = |queue| Retry::new(queue, [SECOND]);
    for retry in [
        once(Queue::new("a")),
        once(Queue::new("b")),
        once(Queue::new("")),
        once(Queue::new("work").dead_letter_exchange("x")),
        Retry::new(Queue::new("work"), std::iter::repeat(SECOND)),
        doubling(100),
    ] {
        assert_refused_without_a_trace(&bus, retry, ErrorKind::PreconditionFailed);
    }
    let long = once(Queue::new("w".repeat(245)));
    assert_refused_without_a_trace(&bus, long, ErrorKind::LimitExceeded);
}
