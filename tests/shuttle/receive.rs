//! Publishes against receives that block, await or give up.

use leveret::{ConsumerOptions, Queue};
use shuttle::future::block_on;

use crate::support::{bus, explore, poll_then_cancel, ready, receive, send, sorted, spawn};

#[test]
fn a_blocked_receive_gets_every_message_in_order() {
    explore(|| {
        let bus = bus([Queue::new("q")])?;
        let worker = spawn(&bus, |bus| receive(&mut bus.consume("q")?, 3));
        (1..=3).try_for_each(|body| send(&bus, "q", body).map(drop))?;
        assert_eq!(worker.join()?, [1, 2, 3]);
        Ok(())
    });
}

#[test]
fn async_on_demand_and_prefetching_consumers_share_the_messages() {
    explore(|| {
        let bus = bus([Queue::new("q")])?;
        let task = spawn(&bus, |bus| block_on(bus.consume("q")?.recv_async())?.ack_into_message());
        let prefetching = spawn(&bus, |bus| {
            receive(&mut bus.consume_with("q", ConsumerOptions::new().prefetch(1))?, 2)
        });
        let publisher = spawn(&bus, |bus| send(bus, "q", 3));
        send(&bus, "q", 1)?;
        send(&bus, "q", 2)?;
        publisher.join()?;

        let mut bodies = prefetching.join()?;
        bodies.push(*task.join()?.body());
        assert_eq!(sorted(bodies), [1, 2, 3]);
        assert_eq!(bus.queue_stats("q")?.acked(), 3);
        Ok(())
    });
}

#[test]
fn a_cancelled_receive_leaves_the_message_in_its_place_unmarked() {
    explore(|| {
        let bus = bus([Queue::new("q")])?;
        let mut consumer = bus.consume("q")?;
        let publisher = spawn(&bus, |bus| send(bus, "q", 1).and(send(bus, "q", 2)));
        let first = poll_then_cancel(consumer.recv_async()).unwrap_or_else(|| consumer.recv())?;
        publisher.join()?;
        assert_eq!((*first.body(), first.is_redelivered()), (1, false));
        assert_eq!(ready(&bus, "q")?, [2]);
        Ok(())
    });
}

#[test]
fn a_cancelled_receive_passes_its_wake_up_on() {
    explore(|| {
        let bus = bus([Queue::new("q")])?;
        let mut fickle = bus.consume("q")?;
        let patient = spawn(&bus, |bus| receive(&mut bus.consume("q")?, 1));
        let publisher = spawn(&bus, |bus| send(bus, "q", 1));
        poll_then_cancel(fickle.recv_async()).map_or(Ok(()), |won| won?.requeue())?;
        publisher.join()?;
        assert_eq!(patient.join()?, [1]);
        Ok(())
    });
}

#[test]
fn the_next_single_active_consumer_takes_over_a_dropped_delivery() {
    explore(|| {
        let bus = bus([Queue::new("q").single_active_consumer()])?;
        let mut active = bus.consume("q")?;
        let standby = spawn(&bus, |bus| receive(&mut bus.consume("q")?, 1));
        send(&bus, "q", 1)?;
        let delivery = active.recv()?;
        let dropper = spawn(&bus, |_| drop(delivery));
        drop(active);
        dropper.join();
        assert_eq!(standby.join()?, [1]);
        Ok(())
    });
}
