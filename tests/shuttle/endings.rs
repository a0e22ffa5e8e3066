//! Queues, channels and the broker end while others use them.

use leveret::{ConsumerOptions, DiscardReason, ErrorKind, Message, Queue, Result};
use shuttle::future::block_on;

use crate::support::{bus, explore, narrow, ready, receive, send, spawn};

fn failure<T>(outcome: Result<T>) -> Option<ErrorKind> {
    outcome.err().map(|error| error.kind())
}

#[test]
fn deleting_a_queue_wakes_its_consumer_and_counts_its_message() {
    explore(|| {
        let bus = bus([Queue::new("q")])?;
        let mut consumer = bus.consume_with("q", ConsumerOptions::new().auto_ack())?;
        let worker = spawn(&bus, move |_| (consumer.iter().count(), failure(consumer.recv())));
        let publisher = spawn(&bus, |bus| send(bus, "q", 1));
        bus.delete_queue("q")?;

        let (taken, (received, ending)) = (publisher.join()?, worker.join());
        assert_eq!(ending, Some(ErrorKind::QueueDeleted));
        assert_eq!(received as u64 + bus.discards().get(DiscardReason::Deleted), taken as u64);
        assert_eq!(bus.discards().get(DiscardReason::Unroutable), 1 - taken as u64);
        Ok(())
    });
}

#[test]
fn auto_delete_spares_a_queue_that_has_gained_a_consumer() {
    explore(|| {
        let bus = bus([Queue::new("q").auto_delete()])?;
        send(&bus, "q", 1)?;
        let last = bus.consume("q")?;
        let leaver = spawn(&bus, |_| drop(last));
        let newcomer = bus.consume("q");
        leaver.join();

        match newcomer {
            Ok(mut consumer) => assert_eq!(receive(&mut consumer, 1)?, [1]),
            Err(error) => {
                assert_eq!(error.kind(), ErrorKind::NotFound);
                assert_eq!(bus.discards().get(DiscardReason::Deleted), 1);
            }
        }
        assert_eq!(failure(bus.queue_stats("q")), Some(ErrorKind::NotFound));
        Ok(())
    });
}

#[test]
fn closing_a_connection_leaves_nothing_with_its_consume_or_get() {
    explore(|| {
        let bus = bus([Queue::new("a"), Queue::new("b")])?;
        send(&bus, "a", 1)?;
        send(&bus, "b", 2)?;
        let connection = bus.connect()?;
        let (first, second) = (connection.channel(), connection.channel());
        // Each thread hands back what it holds, so that only the close can have requeued it.
        let consuming =
            spawn(&bus, |_| (first.consume_with("a", ConsumerOptions::new().prefetch(1)), first));
        let getting = spawn(&bus, |_| (second.get("b"), second));
        connection.close();
        let _held = (consuming.join(), getting.join());

        assert_eq!((ready(&bus, "a")?, ready(&bus, "b")?), (vec![1], vec![2]));
        assert_eq!(bus.queue_stats("a")?.consumers(), 0);
        Ok(())
    });
}

#[test]
fn closing_a_channel_requeues_exactly_what_was_not_acked() {
    explore(|| {
        let bus = bus([Queue::new("q")])?;
        send(&bus, "q", 1)?;
        let connection = bus.connect()?;
        let channel = connection.channel();
        let mut consumer = channel.consume("q")?;
        let worker = spawn(&bus, move |_| (receive(&mut consumer, 1), failure(consumer.recv())));
        channel.close();

        let (acked, ending) = worker.join();
        assert_eq!(ending, Some(ErrorKind::Closed));
        assert_eq!([acked.unwrap_or_default(), ready(&bus, "q")?].concat(), [1]);
        Ok(())
    });
}

#[test]
fn closing_a_channel_wakes_its_blocked_publisher() {
    explore(|| {
        let bus = bus([narrow("q")])?;
        send(&bus, "q", 0)?;
        let connection = bus.connect()?;
        let channel = connection.channel();
        let mut publisher = channel.publisher("")?;
        let blocked = spawn(&bus, move |_| publisher.publish(Message::new("q", 1)));
        channel.close();
        assert_eq!(blocked.join().unwrap_err().kind(), ErrorKind::Closed);
        assert_eq!(ready(&bus, "q")?, [0]);
        Ok(())
    });
}

#[test]
fn closing_the_broker_wakes_every_kind_of_waiter() {
    explore(|| {
        let bus = bus([Queue::new("empty"), narrow("full")])?;
        let (message, mut receipt) = Message::new("full", 0).with_receipt();
        bus.publish("", message)?;
        let _idler_that_holds_up_the_drain = bus.consume("full")?;
        let waiters = [
            spawn(&bus, |bus| bus.consume("empty")?.recv().map(drop)),
            spawn(&bus, |bus| block_on(bus.consume("empty")?.recv_batch_async(2)).map(drop)),
            spawn(&bus, |bus| send(bus, "full", 1).map(drop)),
            spawn(&bus, |bus| {
                block_on(bus.publish_async("", Message::new("full", 2)))?;
                Ok(())
            }),
            spawn(&bus, |bus| bus.drain().map(drop)),
            spawn(&bus, move |_| receipt.wait().map(drop)),
        ];
        bus.close();

        assert_eq!(waiters.map(|waiter| failure(waiter.join())), [Some(ErrorKind::Closed); 6]);
        assert_eq!(Vec::from_iter(bus.discards().iter()), [(DiscardReason::Closed, 1)]);
        Ok(())
    });
}
