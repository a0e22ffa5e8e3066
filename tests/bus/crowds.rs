//! Many publishers, consumers, channels and queues at once.

use std::thread;
use std::time::Duration;

use leveret::{Batch, Binding, Broker, ConsumerOptions, Message, Queue};

use crate::support::{Bus, PATIENCE, bounded, received};

#[test]
fn the_rotation_keeps_its_order_as_consumers_leave_and_others_take_their_slots() {
    for leavers in 0..=8 {
        let bus = Bus::holding([]);
        let add = |_| bus.consume_with("q", ConsumerOptions::new().prefetch(0)).unwrap();
        let mut consumers = Vec::from_iter((0..8).map(add));
        consumers.drain(..leavers);
        consumers.extend((0..leavers).map(add));
        bus.send("q", 0..16);

        for (turn, consumer) in (0..).zip(&mut consumers) {
            assert_eq!(received(consumer), [turn, turn + 8], "{leavers} left");
        }
    }
}

#[test]
fn a_single_active_queue_passes_to_the_highest_priority_and_then_the_oldest() {
    let bus = Bus::with([Queue::new("q").single_active_consumer()]);
    let add = |priority| bus.consume_with("q", ConsumerOptions::new().priority(priority)).ok();
    let mut consumers = [0, 1, 5, 9, 5, 1].map(add);
    consumers[3] = None;

    for active in [0, 2, 4, 1, 5] {
        bus.send("q", [7]);
        assert_eq!(received(&mut consumers[active].take().unwrap()), [7], "consumer {active}");
    }
}

#[test]
fn a_channel_requeues_its_own_however_much_was_delivered_since_another_closed() {
    for acked_between in 0..10 {
        let bus = Bus::holding(0..3);
        let connection = bus.connect().unwrap();
        let [first, second, third] = [(); 3].map(|()| connection.channel());
        let _early = [&first, &second, &third].map(|channel| channel.get("q").unwrap());
        first.close();
        for _ in 0..acked_between {
            second.get("q").unwrap().unwrap().ack().unwrap();
            bus.send("q", [0]);
        }
        bus.send("q", [3]);
        let _late = [&second, &third].map(|channel| channel.get("q").unwrap());

        second.close();
        let mut ready = bus.ready("q");
        ready.sort_unstable();
        assert_eq!(ready, [0, 1], "{acked_between} acked");
    }
}

#[test]
fn a_batch_that_interleaves_queues_returns_each_delivery_to_its_own() {
    let names = ["a", "b", "c", "d"];
    let bus = Bus::with(names.map(Queue::new));
    (0..).zip(names).for_each(|(n, name)| bus.send(name, [n, n + 10]));
    Batch::from_iter(names.iter().chain(&names).map(|name| bus.next(name))).requeue().unwrap();

    (0..).zip(names).for_each(|(n, name)| assert_eq!(bus.ready(name), [n, n + 10]));
}

#[test]
fn room_that_a_message_reserves_and_never_fills_goes_to_the_next_publisher() {
    // Each message expires as it enters, so nothing but its own arrival can wake a rival.
    let broker = Broker::new();
    for name in ["a", "b"] {
        broker.declare_queue(bounded(name, 1).ttl(Duration::ZERO)).unwrap();
        broker.bind(Binding::new("amq.fanout", name)).unwrap();
    }
    let publish = |n| broker.publish_timeout("amq.fanout", Message::new("", n), PATIENCE).unwrap();
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| (0..5000).for_each(|n| assert_eq!(publish(n).queue_count(), 2)));
        }
    });
}
