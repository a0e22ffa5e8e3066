//! Publishes that wait for room.

use leveret::{Binding, Message, Result};
use shuttle::future::block_on;

use crate::support::{
    ALL, Bus, broadcast, bus, explore, narrow, poll_then_cancel, ready, receive, send, sorted,
    spawn,
};

#[test]
fn publishers_on_several_queues_all_get_through() {
    explore(|| {
        let bus = bus([narrow("a"), narrow("b")])?;
        let publishers = [
            spawn(&bus, |bus| broadcast(bus, 1).and(broadcast(bus, 2))),
            spawn(&bus, |bus| {
                Ok(block_on(bus.publish_async(ALL, Message::new("", 3)))?.queue_count())
            }),
            spawn(&bus, |bus| send(bus, "b", 4)),
        ];
        let on_a = spawn(&bus, |bus| receive(&mut bus.consume("a")?, 3));
        let mut on_b = receive(&mut bus.consume("b")?, 4)?;

        assert_eq!(sorted(on_a.join()?), [1, 2, 3]);
        assert_eq!(sorted(on_b.clone()), [1, 2, 3, 4]);
        on_b.retain(|&body| body <= 2);
        assert_eq!(on_b, [1, 2], "one publisher's messages keep their order");
        publishers.into_iter().try_for_each(|publisher| publisher.join().map(drop))
    });
}

#[test]
fn one_free_place_admits_one_publisher() {
    explore(|| {
        let bus = bus([narrow("a"), narrow("b")])?;
        let rivals = [(ALL, ""), (ALL, ""), ("", "b")].map(|(exchange, key)| {
            spawn(&bus, move |bus| bus.try_publish(exchange, Message::new(key, 1)).is_ok())
        });
        let admitted = rivals.map(|rival| rival.join());
        assert_eq!(admitted.iter().filter(|&&is_in| is_in).count(), 1);
        assert_eq!(ready(&bus, "a")?.len(), usize::from(!admitted[2]));
        assert_eq!(ready(&bus, "b")?, [1]);
        Ok(())
    });
}

#[test]
fn a_cancelled_publish_enters_no_queue_and_passes_its_turn_on() {
    explore(|| {
        let bus = bus([narrow("a"), narrow("b")])?;
        send(&bus, "b", 0)?;
        let patient = spawn(&bus, |bus| send(bus, "b", 2));
        let fickle = spawn(&bus, |bus| {
            let entered = poll_then_cancel(bus.publish_async(ALL, Message::new("", 1)));
            entered.map(|outcome| outcome.unwrap().queue_count())
        });
        let mut consumer = bus.consume("b")?;
        let mut on_b = receive(&mut consumer, 2)?;
        patient.join()?;
        let entered = fickle.join();

        on_b.extend(ready(&bus, "b")?);
        let expected =
            if entered.is_some() { (vec![1], vec![0, 1, 2]) } else { (vec![], vec![0, 2]) };
        assert_eq!((ready(&bus, "a")?, sorted(on_b)), expected);
        Ok(())
    });
}

/// Two broadcasts find `b` full, and must both reach `a` once `clear_the_way` has run.
fn race_with_blocked_publishers(clear_the_way: fn(&Bus) -> Result<()>) -> Result<[usize; 2]> {
    let bus = bus([narrow("a"), narrow("b")])?;
    send(&bus, "b", 0)?;
    let [first, second] = [1, 2].map(|body| spawn(&bus, move |bus| broadcast(bus, body)));
    let on_a = spawn(&bus, |bus| receive(&mut bus.consume("a")?, 2));
    clear_the_way(&bus)?;
    assert_eq!(sorted(on_a.join()?), [1, 2]);
    Ok([first.join()?, second.join()?])
}

#[test]
fn unbinding_a_full_queue_releases_its_publishers() {
    explore(|| {
        let unbind = |bus: &Bus| bus.unbind(&Binding::new(ALL, "b")).map(drop);
        assert_eq!(race_with_blocked_publishers(unbind)?, [1, 1]);
        Ok(())
    });
}

#[test]
fn deleting_a_full_queue_releases_its_publishers() {
    explore(|| {
        assert_eq!(race_with_blocked_publishers(|bus| bus.delete_queue("b").map(drop))?, [1, 1]);
        Ok(())
    });
}

#[test]
fn purging_a_full_queue_releases_its_publishers() {
    explore(|| {
        let purge_then_make_room = |bus: &Bus| {
            assert_eq!(bus.purge_queue("b")?, 1);
            receive(&mut bus.consume("b")?, 1).map(drop)
        };
        assert_eq!(race_with_blocked_publishers(purge_then_make_room)?, [2, 2]);
        Ok(())
    });
}

#[test]
fn a_handler_publishes_past_a_publish_that_waits_for_it() {
    explore(|| {
        let bus = bus([narrow("out"), narrow("in")])?;
        send(&bus, "in", 0)?;
        let blocked = spawn(&bus, |bus| broadcast(bus, 1));
        let reader = spawn(&bus, |bus| receive(&mut bus.consume("out")?, 2));
        send(&bus, "out", 2)?;
        assert_eq!(receive(&mut bus.consume("in")?, 2)?, [0, 1]);
        assert_eq!(reader.join()?, [2, 1]);
        blocked.join().map(drop)
    });
}
