//! What happens while a store is being read, and just after.

use std::fs;
use std::time::Duration;

use leveret::{Broker, Codec, CodecError, DeleteIf, ErrorKind, Queue, RawCodec, Result, Retry};

use super::support::{Bus, NOTHING, Place, SECOND, assert_fails, persistent, ready};

/// Runs a function at each body that it decodes.
struct Watched<F>(F);

impl<F: Fn(&[u8]) + Send + Sync + 'static> Codec<String> for Watched<F> {
    fn encode(&self, body: &String) -> Result<Vec<u8>, CodecError> {
        RawCodec.encode(body)
    }

    fn decode(&self, bytes: &[u8]) -> Result<String, CodecError> {
        self.0(bytes);
        RawCodec.decode(bytes)
    }
}

fn panicking_at_bad() -> impl Codec<String> {
    Watched(|bytes: &[u8]| assert_ne!(bytes, b"bad"))
}

#[test]
fn the_time_that_opening_takes_does_not_expire_a_queue() -> Result<()> {
    let bus = Bus::with([Queue::new("q").expires(SECOND)]);
    bus.send("q", ["a"]);
    bus.close();

    let (clock, while_opening) = (&bus.clock, bus.clock.clone());
    let slow = Watched(move |_: &[u8]| while_opening.advance(SECOND * 3 / 4));
    let broker = Broker::builder().clock(clock).open(&bus.place.path, slow)?;
    clock.advance(SECOND * 3 / 4);
    assert_eq!(ready(&broker, "q"), ["a"]);
    Ok(())
}

#[test]
fn messages_that_expired_meanwhile_are_dead_lettered_in_order() -> Result<()> {
    let bus =
        Bus::with([Queue::new("q").ttl(SECOND).dead_letter_queue("dead"), Queue::new("dead")]);
    let bodies = Vec::from_iter((0..2000).map(|n: u32| n.to_string()));
    bus.publisher("")?.publish_batch(bodies.iter().map(|body| persistent("q", body)))?;
    bus.close();

    // The manual clock stood in 1970, and this broker has the system's, with its timer thread.
    assert_eq!(ready(&bus.place.open()?, "dead"), bodies);
    Ok(())
}

#[test]
fn a_retry_that_returns_at_the_start_counts_its_crashes() -> Result<()> {
    let mut bus = Bus::at(Place::new(), Duration::ZERO);
    bus.declare_retry(Retry::exponential(Queue::new("work").delivery_limit(5), SECOND, 1))?;
    bus.send("work", ["poison"]);
    bus.next("work").reject()?;
    bus.restart_after(SECOND);

    let _being_handled = bus.next("work");
    let after_crash = Place::new();
    fs::write(&after_crash.path, bus.place.bytes()).unwrap();
    assert_eq!(Bus::at(after_crash, SECOND).deliveries("work"), ["poison again 1"]);
    Ok(())
}

#[test]
fn a_body_at_which_the_codec_panics_is_undecodable() -> Result<()> {
    let bus = Bus::with([Queue::new("q")]);
    bus.send("q", ["bad", "good"]);
    bus.close();

    let broker = Broker::open(&bus.place.path, panicking_at_bad())?;
    assert_eq!(ready(&broker, "q"), ["good"]);
    assert_eq!(broker.recovery().unwrap().undecodable()[0].message().body(), b"bad");
    Ok(())
}

#[test]
fn a_queue_with_an_undecodable_message_is_not_empty_until_it_is_purged() -> Result<()> {
    let mut bus = Bus::with([Queue::new("q")]);
    bus.send("q", ["bad"]);
    bus.close();

    let broker = Broker::open(&bus.place.path, panicking_at_bad())?;
    let deleted = broker.delete_queue_if("q", DeleteIf::Empty);
    assert_fails(deleted, ErrorKind::PreconditionFailed, "is not empty");
    broker.purge_queue("q")?;
    broker.close();

    bus.restart();
    assert_eq!(bus.ready("q"), NOTHING);
    Ok(())
}

#[test]
fn a_publish_that_races_with_close_is_stored_exactly_if_it_succeeds() {
    for _ in 0..10 {
        let mut bus = Bus::with([Queue::new("q")]);
        let mut watch = bus.tap("", "#").unwrap();
        let published = std::thread::scope(|scope| {
            let publish = |_: &_| bus.publish("", persistent("q", "x")).is_ok();
            let publisher = scope.spawn(move || (0..).take_while(publish).count());
            watch.recv().unwrap();
            bus.close();
            publisher.join().unwrap()
        });
        bus.restart();
        assert_eq!(bus.ready("q").len(), published);
    }
}
