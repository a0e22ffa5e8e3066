//! How large the file gets.

use leveret::Queue;

use super::support::{Bus, persistent};

fn fill(bus: &Bus, messages: usize, bytes: usize) {
    let body = "x".repeat(bytes);
    let mut publisher = bus.publisher("amq.fanout").unwrap();
    publisher.publish_batch((0..messages).map(|_| persistent("", &body))).unwrap();
}

#[test]
fn a_body_in_many_queues_is_stored_once_until_its_last_ack() {
    let names = Vec::from_iter((0..20).map(|n| format!("q{n}")));
    let mut bus = Bus::with(names.iter().map(Queue::new));
    fill(&bus, 1, 1_000_000);
    names[1..].iter().for_each(|name| bus.next(name).ack().unwrap());
    let size = bus.place.bytes().len();
    assert!(size < 5_000_000, "{size} bytes");
    bus.restart();

    assert_eq!(bus.recovery().unwrap().restored(), 1);
    assert_eq!(bus.next("q0").body().len(), 1_000_000);
}

#[test]
fn restored_copies_share_one_body_in_memory() {
    let mut bus = Bus::with([Queue::new("a"), Queue::new("b")]);
    fill(&bus, 1, 10);
    bus.restart();
    assert!(std::ptr::eq(bus.next("a").body(), bus.next("b").body()));
}

#[test]
fn acks_and_purges_free_space_for_later_messages() {
    let bus = Bus::with([Queue::new("acked"), Queue::new("purged")]);
    let sizes = [(); 12].map(|()| {
        fill(&bus, 16, 60_000);
        let size = bus.place.bytes().len();
        assert_eq!(bus.deliveries("acked").len(), 16);
        bus.purge_queue("purged").unwrap();
        size
    });
    assert!(sizes.iter().all(|&size| size < 5_000_000), "11.5 MB went through: {sizes:?}");
}
