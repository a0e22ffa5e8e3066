//! Receipts and drains, which wait for others to settle.

use leveret::{Message, Queue, Result};

use crate::support::{ALL, bus, explore, receive, send, spawn};

#[test]
fn a_receipt_resolves_with_the_fate_of_every_copy() {
    explore(|| {
        let bus =
            bus([Queue::new("a"), Queue::new("b").dead_letter_queue("dead"), Queue::new("c")])?;
        bus.declare_queue(Queue::new("dead"))?;
        let workers = [
            spawn(&bus, |bus| bus.consume("a")?.recv()?.ack()),
            spawn(&bus, |bus| bus.consume("b")?.recv()?.reject()),
            spawn(&bus, |bus| bus.consume("c")?.recv()?.reject()),
        ];
        let (message, mut receipt) = Message::new("", 1).with_receipt();
        let publisher = spawn(&bus, |bus| bus.publish(ALL, message));

        let fates = receipt.wait()?;
        assert_eq!((fates.acked(), fates.dead_lettered(), fates.discards().total()), (1, 1, 1));
        assert_eq!(publisher.join()?.queue_count(), 3);
        workers.into_iter().try_for_each(|worker| worker.join())
    });
}

#[test]
fn a_drain_outlasts_work_that_passes_between_queues() {
    explore(|| {
        let bus = bus([Queue::new("ping"), Queue::new("pong")])?;
        let handler = |from, to| {
            let mut consumer = bus.consume(from)?;
            Result::<_>::Ok(spawn(&bus, move |bus| {
                consumer.iter().try_for_each(|delivery| {
                    if let Some(hops_left) = delivery.body().checked_sub(1) {
                        send(bus, to, hops_left)?;
                    }
                    delivery.ack()
                })
            }))
        };
        let handlers = [handler("ping", "pong")?, handler("pong", "ping")?];
        send(&bus, "pong", 3)?;

        let report = bus.drain()?;
        assert!(report.is_caught_up() && report.messages_left() == 0, "{report:?}");
        assert_eq!(bus.queue_stats("ping")?.acked() + bus.queue_stats("pong")?.acked(), 4);
        bus.close();
        handlers.into_iter().try_for_each(|handler| handler.join())
    });
}

#[test]
fn a_drain_waits_for_a_dead_letter_on_its_way() {
    explore(|| {
        let bus = bus([Queue::new("dead"), Queue::new("q").dead_letter_queue("dead")])?;
        send(&bus, "q", 1)?;
        let (mut worker, mut undertaker) = (bus.consume("q")?, bus.consume("dead")?);
        let rejecting = spawn(&bus, move |_| worker.recv()?.reject());
        let burying = spawn(&bus, move |_| receive(&mut undertaker, 1));

        assert!(bus.drain()?.is_caught_up());
        assert_eq!(bus.queue_stats("dead")?.acked(), 1);
        rejecting.join().and(burying.join().map(drop))
    });
}
