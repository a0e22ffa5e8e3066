//! Learning what became of each copy of a message.

use leveret::{ErrorKind, Message, Queue, Receipt, Settlement};

use crate::support::{Bus, MOMENT, bounded, failure, refusing};
use crate::task::Task;

fn broadcast(bus: &Bus) -> Receipt {
    let (message, receipt) = Message::new("", 1).with_receipt();
    bus.publish("amq.fanout", message).unwrap();
    receipt
}

/// The copies acked, dead-lettered and discarded.
fn counts(settlement: &Settlement) -> [u64; 3] {
    [settlement.acked(), settlement.dead_lettered(), settlement.discards().total()]
}

#[test]
fn a_receipt_resolves_with_the_last_copy() {
    let bus = Bus::with([Queue::new("a"), Queue::new("b").dead_letter_queue("a"), Queue::new("c")]);
    let mut receipt = broadcast(&bus);
    let wait = Task::waiting(receipt.wait_async());
    bus.next("a").ack().unwrap();
    bus.next("b").reject().unwrap();
    assert!(!wait.is_woken());

    bus.purge_queue("c").unwrap();
    let settlement = wait.finish().unwrap();
    assert_eq!((counts(&settlement), settlement.all_acked()), ([1, 1, 1], false));
    assert_eq!(receipt.wait().unwrap(), settlement);
}

#[test]
fn a_requeue_does_not_resolve_a_receipt_and_a_kept_message_does_not_delay_it() {
    let bus = Bus::holding([]);
    let _tap = bus.tap("amq.fanout", "#").unwrap();
    let mut receipt = broadcast(&bus);
    bus.next("q").requeue().unwrap();
    assert_eq!(receipt.wait_timeout(MOMENT).unwrap(), None);

    let _kept = bus.next("q").ack_into_message().unwrap();
    assert!(receipt.try_wait().unwrap().unwrap().all_acked());
}

#[test]
fn an_unroutable_message_counts_as_one_discard() {
    let settlement = broadcast(&Bus::with([])).try_wait().unwrap().unwrap();
    assert_eq!(counts(&settlement), [0, 0, 1]);
}

#[test]
fn a_refused_copy_counts_as_a_discard() {
    let bus = Bus::with([refusing("full", 0), Queue::new("free")]);
    let (message, mut receipt) = Message::new("", 1).with_receipt();
    let _refused = bus.publish("amq.fanout", message).unwrap_err();
    bus.get_and_ack("free").unwrap();
    assert_eq!(counts(&receipt.try_wait().unwrap().unwrap()), [1, 0, 1]);
}

#[test]
fn a_message_that_was_offered_to_no_queue_has_no_copies() {
    let bus = Bus::with([bounded("full", 1)]);
    bus.send("full", [0]);
    for key in ["full", "absent"] {
        let (message, mut receipt) = Message::new(key, 1).mandatory().with_receipt();
        let _handed_back = bus.try_publish("", message).unwrap_err();
        let settlement = receipt.try_wait().unwrap().unwrap();
        assert_eq!((counts(&settlement), settlement.all_acked()), ([0; 3], false));
    }
}

#[test]
fn closing_the_broker_fails_an_open_receipt() {
    let bus = Bus::holding([]);
    let mut receipt = broadcast(&bus);
    let wait = Task::waiting(receipt.wait_async());
    bus.close();
    assert_eq!(failure(wait.finish()), ErrorKind::Closed);
}
