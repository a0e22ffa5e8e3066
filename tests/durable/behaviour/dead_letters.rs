//! A message's history goes on after a restart.

use leveret::{Binding, DeathReason, DiscardReason, Queue, Retry};

use super::support::{Bus, MOMENT, NOTHING, SECOND, persistent};

#[test]
fn a_dead_letter_is_in_its_new_queue_only_with_its_history() {
    let mut bus = Bus::with([Queue::new("q").dead_letter_queue("dead"), Queue::new("dead")]);
    bus.publish("", persistent("q", "a").with_expiration(9 * SECOND)).unwrap();
    bus.next("q").reject().unwrap();
    let before = bus.browse("dead", 1).unwrap().remove(0);
    bus.restart_after(60 * SECOND);

    assert_eq!(bus.ready("q"), NOTHING);
    let letter = bus.next("dead");
    assert_eq!(letter.headers(), before.headers());
    assert_eq!(letter.first_death().unwrap().original_expiration(), Some(9 * SECOND));
    assert_eq!((letter.key(), letter.original_key(), letter.rejections()), ("dead", "q", 1));
}

#[test]
fn a_dead_letter_is_stored_if_its_new_queue_is_durable() {
    let mut bus = Bus::with([
        Queue::new("brief").transient().dead_letter_queue("safe"),
        Queue::new("q").dead_letter_queue("brief"),
        Queue::new("safe"),
    ]);
    bus.send("brief", ["saved"]);
    bus.next("brief").reject().unwrap();
    bus.send("q", ["lost"]);
    bus.next("q").reject().unwrap();
    bus.restart();

    assert_eq!(bus.ready("safe"), ["saved"]);
    assert_eq!(bus.ready("q"), NOTHING);
}

#[test]
fn bcc_stays_hidden_and_still_routes_dead_letters() {
    let mut bus =
        Bus::with([Queue::new("q").dead_letter_exchange("amq.direct"), Queue::new("dead")]);
    bus.bind(Binding::new("amq.direct", "dead").key("secret")).unwrap();
    bus.publish("", persistent("q", "a").with_header("BCC", ["secret"])).unwrap();
    bus.restart();

    let delivery = bus.next("q");
    assert!(delivery.headers().is_empty());
    delivery.reject().unwrap();
    assert_eq!(bus.ready("dead"), ["a"]);
}

#[test]
fn keys_that_a_dead_letter_key_replaced_stay_replaced() {
    let mut bus = Bus::with([
        Queue::new("first").dead_letter_queue("second"),
        Queue::new("second").dead_letter_exchange("amq.direct"),
        Queue::new("dead"),
    ]);
    bus.bind(Binding::new("amq.direct", "dead").key("copy")).unwrap();
    bus.publish("", persistent("first", "a").with_header("CC", ["copy"])).unwrap();
    bus.next("first").reject().unwrap();
    bus.restart();

    bus.next("second").reject().unwrap();
    assert_eq!(bus.discards().get(DiscardReason::Unroutable), 1);
}

#[test]
fn a_cycle_is_noticed_across_a_restart() {
    let stage = |name, next| Queue::new(name).ttl(SECOND).dead_letter_queue(next);
    let mut bus = Bus::with([stage("a", "b"), stage("b", "a")]);
    bus.send("a", ["round"]);
    bus.clock.advance(SECOND);
    bus.restart();
    bus.clock.advance(SECOND);

    assert_eq!(bus.discards().get(DiscardReason::DeadLetterCycle), 1);
    bus.restart();
    assert_eq!(bus.recovery().unwrap().restored(), 0);
}

#[test]
fn a_retry_keeps_its_count_and_its_delay_through_restarts() {
    let retry = || Retry::exponential(Queue::new("work"), SECOND, 2);
    let mut bus = Bus::with([]);
    bus.declare_retry(retry()).unwrap();
    let declared = bus.topology();
    bus.send("work", ["a"]);
    for (failures, delay) in [(0, SECOND), (1, 2 * SECOND)] {
        let attempt = bus.next("work");
        assert_eq!(attempt.rejections(), failures);
        attempt.reject().unwrap();
        bus.restart_after(delay - MOMENT);
        assert_eq!(bus.topology(), declared);
        bus.declare_retry(retry()).unwrap();
        assert_eq!(bus.ready("work"), NOTHING);
        bus.restart_after(MOMENT);
    }
    bus.next("work").reject().unwrap();
    bus.restart();
    assert_eq!(bus.next("work.parked").rejections(), 3);
}

#[test]
fn each_restart_with_a_message_unsettled_counts_towards_its_limit() {
    let limited = Queue::new("q").delivery_limit(2).dead_letter_queue("dead");
    let mut bus = Bus::with([limited, Queue::new("dead")]);
    bus.send("q", ["poison", "sound"]);
    for count in 0..3 {
        let delivery = bus.next("q");
        assert_eq!((delivery.body().as_str(), delivery.delivery_count()), ("poison", count));
        bus.restart();
    }
    bus.restart();

    assert_eq!(bus.ready("q"), ["sound"]);
    assert_eq!(bus.ready("dead"), ["poison"]);
    assert_eq!(bus.next("dead").first_death().unwrap().reason(), DeathReason::DeliveryLimit);
}
