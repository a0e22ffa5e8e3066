//! Length and byte limits, before and after a restart.

use leveret::{ErrorKind, Overflow, Queue};

use super::support::{Bus, MOMENT, assert_fails, persistent};

#[test]
fn a_dropped_head_stays_dropped() {
    let mut bus = Bus::with([Queue::new("q").max_length(2)]);
    bus.send("q", ["a", "b", "c"]);
    bus.restart();
    assert_eq!(bus.recovery().unwrap().restored(), 2);
    bus.send("q", ["d"]);
    assert_eq!(bus.ready("q"), ["c", "d"]);
}

#[test]
fn a_refused_copy_does_not_come_back_and_the_others_do() {
    for (overflow, dead) in
        [(Overflow::RejectPublish, &[][..]), (Overflow::RejectPublishDlx, &["b"])]
    {
        let full = Queue::new("full").max_length(1).overflow(overflow).dead_letter_queue("dead");
        let mut bus = Bus::with([full, Queue::new("roomy")]);
        bus.declare_queue(Queue::new("dead")).unwrap();
        bus.send("full", ["a"]);
        assert_fails(bus.publish("amq.fanout", persistent("", "b")), ErrorKind::Overflow, "full");
        bus.crash();

        assert_eq!(bus.ready("full"), ["a"]);
        assert_eq!(bus.ready("roomy"), ["b"]);
        assert_eq!(bus.ready("dead"), dead);
    }
}

#[test]
fn a_publish_that_found_no_room_is_stored_nowhere() {
    let waiting = Queue::new("full").max_length(1).overflow(Overflow::Wait);
    let mut bus = Bus::with([waiting, Queue::new("roomy")]);
    bus.send("full", ["a"]);
    for _ in 0..2 {
        let tried = bus.try_publish("amq.fanout", persistent("", "b"));
        assert_eq!(tried.unwrap_err().kind(), ErrorKind::WouldBlock);
        let timed = bus.publish_timeout("amq.fanout", persistent("", "c"), MOMENT);
        assert_eq!(timed.unwrap_err().kind(), ErrorKind::TimedOut);
        bus.restart();
        assert_eq!(bus.recovery().unwrap().restored(), 1);
    }
}

#[test]
fn unsettled_messages_come_back_even_to_a_full_queue_that_refuses_or_waits() {
    for overflow in [Overflow::RejectPublish, Overflow::Wait] {
        let mut bus = Bus::with([Queue::new("q").max_length(1).overflow(overflow)]);
        bus.send("q", ["a"]);
        let _unsettled = bus.next("q");
        bus.send("q", ["b"]);
        bus.restart();
        assert_eq!(bus.ready("q"), ["a", "b"]);
    }
}

#[test]
fn restored_messages_count_towards_a_byte_limit_which_needs_a_size_function() {
    let mut bus = Bus::with([Queue::new("q").max_length_bytes(6)]);
    bus.send("q", ["aaa", "bb"]);
    bus.close();
    assert_fails(bus.place.open(), ErrorKind::PreconditionFailed, "size");

    bus.restart();
    bus.send("q", ["c"]);
    assert_eq!(bus.ready("q"), ["aaa", "bb", "c"]);
    bus.send("q", ["d"]);
    assert_eq!(bus.ready("q"), ["bb", "c", "d"]);
}
