//! A file in format version 1, which every release must open.

use std::fs::{self, File};
use std::io::Write;

use leveret::{Binding, Broker, DeathReason, DiscardReason, Queue, RawCodec, Topology};

use super::samples::{assert_same, every_declaration, full_message};
use super::support::{Bus, MOMENT, NOTHING, Place, SECOND, persistent};

const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/durable/fixtures/version-1.leveret");
/// When the messages were published, in seconds since the Unix epoch.
const WRITTEN: u32 = 1_700_000_000;

fn topology() -> Topology {
    let mut topology = every_declaration();
    for queue in [
        Queue::new("first").dead_letter_queue("second"),
        Queue::new("second").dead_letter_exchange("direct"),
    ] {
        topology.declare_queue(queue).unwrap();
    }
    for queue in ["limited", "capped", "waiting"] {
        topology.bind(Binding::new("amq.fanout", queue)).unwrap();
    }
    topology
}

#[test]
#[ignore = "writes the fixture, which must never change"]
fn the_fixture_is_written_unless_it_exists() {
    let place = Place::new();
    Broker::<String>::builder().topology(topology()).open(&place.path, RawCodec).unwrap().close();
    let mut bus = Bus::at(place, WRITTEN * SECOND);
    bus.send("ranked", ["from before a crash"]);
    bus.crash();

    bus.publish("", persistent("ranked", "urgent").with_priority(3)).unwrap();
    bus.publish("amq.topic", full_message("order.paid")).unwrap();
    bus.send("timed", ["timed"]);
    bus.publish("amq.fanout", persistent("", "shared")).unwrap();
    bus.next("waiting").ack().unwrap();
    (0..2).for_each(|_| bus.next("limited").requeue().unwrap());
    bus.publish("", persistent("first", "dead").with_header("CC", ["k"])).unwrap();
    bus.next("first").reject().unwrap();
    bus.publish("", persistent("second", "blind").with_header("BCC", ["k"])).unwrap();
    bus.close();

    File::create_new(PATH).unwrap().write_all(&bus.place.bytes()).unwrap();
}

#[test]
fn the_fixture_of_version_1_opens_whole() {
    let place = Place::new();
    fs::write(&place.path, fs::read(PATH).unwrap()).unwrap();
    let mut bus = Bus::at(place, (WRITTEN + 100) * SECOND - MOMENT);
    let recovery = bus.recovery().unwrap();
    assert_eq!(
        (recovery.crashed(), recovery.restored(), recovery.undecodable().len()),
        (false, 8, 0)
    );
    assert_eq!(bus.topology(), topology());

    assert_eq!(bus.deliveries("ranked"), ["urgent new 0", "from before a crash again 0"]);
    assert_eq!(bus.deliveries("limited"), ["shared again 2"]);
    assert_eq!(bus.deliveries("capped"), ["shared new 0"]);
    assert_eq!(bus.ready("waiting"), NOTHING);

    let full = bus.next("plain").ack_into_message().unwrap();
    assert_same(&full, &full_message("order.paid"));
    assert_eq!(full.exchange(), "amq.topic");

    assert_eq!(bus.ready("timed"), ["timed"]);
    bus.clock.advance(MOMENT);
    assert_eq!(bus.deliveries("plain"), ["timed new 0"]);

    assert_histories_go_on(&bus);
    bus.restart();
    assert_eq!(bus.recovery().unwrap().restored(), 2);
}

/// The key `k` leads from `direct` to `plain`, and any other to `amq.gen-1`.
fn assert_histories_go_on(bus: &Bus) {
    let dead = bus.next("second");
    let death = dead.first_death().unwrap();
    assert_eq!((death.queue(), death.reason()), ("first", DeathReason::Rejected));
    assert_eq!(death.time(), Some(WRITTEN.into()));
    assert_eq!(Vec::from_iter(death.keys()), ["first", "k"]);
    dead.reject().unwrap();
    assert_eq!(bus.browse("amq.gen-1", 1).unwrap()[0].rejections(), 2);

    let blind = bus.next("second");
    assert!(blind.headers().is_empty());
    blind.reject().unwrap();
    assert_eq!(bus.ready("plain"), ["blind"]);
    assert_eq!(bus.discards().get(DiscardReason::Unroutable), 0);
}
