//! Reading `x-death` through its typed accessors.

use leveret::{DeathReason, Message, Queue};

use crate::support::{Bus, SECOND};

#[test]
fn a_message_that_has_not_died_has_no_history() {
    let plain = Message::new("k", ());
    let malformed = plain.clone().with_header("x-death", ["nonsense"]);
    for message in [plain.clone().with_header("x-death", 1), malformed, plain] {
        assert!(message.first_death().is_none());
        assert_eq!(message.deaths().count(), 0);
        assert_eq!((message.original_key(), message.rejections()), ("k", 0));
    }
}

#[test]
fn a_death_says_where_when_and_why() {
    let bus = Bus::with([Queue::new("q").dead_letter_queue("dead")]);
    bus.declare_queue(Queue::new("dead")).unwrap();
    let message = Message::new("k", 1).with_header("CC", ["open"]).with_header("BCC", ["secret"]);
    bus.publish("amq.fanout", message).unwrap();
    bus.clock.advance(90 * SECOND);
    bus.next("q").reject().unwrap();

    let letter = bus.next("dead");
    let death = letter.first_death().unwrap();
    assert_eq!((letter.exchange(), letter.key(), letter.original_key()), ("", "dead", "k"));
    assert_eq!((death.queue(), death.reason(), death.count()), ("q", DeathReason::Rejected, 1));
    assert_eq!((death.exchange(), death.time()), ("amq.fanout", Some(90)));
    assert_eq!(Vec::from_iter(death.keys()), ["k", "open"]);
    assert_eq!(death.original_expiration(), None);
}

#[test]
fn one_advance_fires_each_timer_at_its_own_time() {
    let stage = |name, next| Queue::new(name).ttl(SECOND).dead_letter_queue(next);
    let bus = Bus::with([stage("a", "b"), stage("b", "c"), Queue::new("c")]);
    bus.send("a", [1]);
    bus.clock.advance(60 * SECOND);

    let letter = bus.next("c");
    let deaths = Vec::from_iter(letter.deaths().map(|death| (death.queue(), death.time())));
    assert_eq!(deaths, [("b", Some(2)), ("a", Some(1))]);
    assert_eq!(letter.first_death().unwrap().queue(), "a");
}

#[test]
fn the_death_of_one_copy_does_not_mark_another() {
    let bus = Bus::with([Queue::new("a").dead_letter_queue("b"), Queue::new("b")]);
    bus.publish("amq.fanout", Message::new("", 1)).unwrap();
    bus.next("a").reject().unwrap();

    let (copy, letter) = (bus.next("b"), bus.next("b"));
    assert_eq!((copy.rejections(), letter.rejections()), (0, 1));
    assert!(std::ptr::eq(copy.body(), letter.body()));
}
