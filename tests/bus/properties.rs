//! AMQP's basic properties and their limits.

use std::time::Duration;

use leveret::{ErrorKind, Message, Queue};

use crate::support::{Bus, failure};

type Setter = fn(Message<u32>, String) -> Message<u32>;
type Getter = fn(&Message<u32>) -> Option<&str>;

const TEXTS: [(&str, Setter, Getter); 8] = [
    ("content_type", Message::with_content_type, Message::content_type),
    ("content_encoding", Message::with_content_encoding, Message::content_encoding),
    ("correlation_id", Message::with_correlation_id, Message::correlation_id),
    ("reply_to", Message::with_reply_to, Message::reply_to),
    ("message_id", Message::with_message_id, Message::message_id),
    ("message_type", Message::with_message_type, Message::message_type),
    ("user_id", Message::with_user_id, Message::user_id),
    ("app_id", Message::with_app_id, Message::app_id),
];

#[test]
fn no_property_is_set_by_default() {
    let message = Message::new("q", 1);
    assert!(TEXTS.iter().all(|(_, _, get)| get(&message).is_none()));
    assert_eq!((message.priority(), message.expiration(), message.timestamp()), (None, None, None));
    assert!(!message.is_persistent());
}

#[test]
fn properties_survive_delivery_and_death() {
    let bus = Bus::with([Queue::new("q").dead_letter_queue("dead"), Queue::new("dead")]);
    let message = Message::new("q", 1).with_priority(200).with_timestamp(7).persistent();
    let message = TEXTS.iter().fold(message, |message, &(name, set, _)| set(message, name.into()));
    bus.publish("", message).unwrap();
    bus.next("q").reject().unwrap();

    let letter = bus.next("dead");
    TEXTS.iter().for_each(|&(name, _, get)| assert_eq!(get(&letter), Some(name)));
    assert_eq!((letter.priority(), letter.timestamp()), (Some(200), Some(7)));
    assert!(letter.is_persistent());
}

#[test]
fn a_text_property_holds_at_most_255_bytes() {
    let bus = Bus::holding([]);
    for (name, set, _) in TEXTS {
        bus.publish("", set(Message::new("q", 1), "x".repeat(255))).unwrap();
        let refused = bus.publish("", set(Message::new("q", 2), "é".repeat(128))).unwrap_err();
        assert_eq!(refused.kind(), ErrorKind::LimitExceeded);
        assert!(refused.to_string().contains(name), "{refused}");
    }
    assert_eq!(bus.ready("q"), [1; TEXTS.len()]);
}

#[test]
fn an_expiration_is_rounded_up_and_at_most_ten_years() {
    const TEN_YEARS: Duration = Duration::from_hours(10 * 365 * 24);
    let (bus, nanosecond) = (Bus::holding([]), Duration::from_nanos(1));
    let expiring = |ttl| Message::new("q", 1).with_expiration(ttl);

    assert_eq!(expiring(nanosecond).expiration(), Some(Duration::from_millis(1)));
    bus.publish("", expiring(TEN_YEARS)).unwrap();
    for ttl in [TEN_YEARS + nanosecond, Duration::MAX] {
        assert_eq!(failure(bus.publish("", expiring(ttl))), ErrorKind::PreconditionFailed);
    }
}
