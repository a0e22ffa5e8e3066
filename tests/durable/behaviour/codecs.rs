//! Bodies that do not encode, or no longer decode.

use leveret::{Broker, Codec, CodecError, ErrorKind, Message, Queue};

use super::support::{Bus, NOTHING, Place, assert_fails, persistent, ready};

/// Takes only bodies that are numbers.
struct Digits;

impl Codec<String> for Digits {
    fn encode(&self, body: &String) -> Result<Vec<u8>, CodecError> {
        Ok(body.parse::<u32>()?.to_string().into())
    }

    fn decode(&self, bytes: &[u8]) -> Result<String, CodecError> {
        Ok(str::from_utf8(bytes)?.parse::<u32>()?.to_string())
    }
}

/// A stopped bus whose queues `a` and `b` hold a word between two numbers, and a pickier successor.
fn after_a_change_of_type() -> (Bus, Broker<String>) {
    let bus = Bus::with([Queue::new("a"), Queue::new("b")]);
    for body in ["1", "two", "3"] {
        bus.publish("amq.fanout", persistent("key", body).with_header("h", 1)).unwrap();
    }
    bus.close();
    let picky = Broker::open(&bus.place.path, Digits).unwrap();
    (bus, picky)
}

#[test]
fn a_body_that_does_not_encode_is_handed_back_and_enters_no_queue() {
    let place = Place::new();
    let broker = Broker::open(&place.path, Digits).unwrap();
    broker.declare_queue(Queue::new("q")).unwrap();
    assert_fails(broker.publish("", persistent("q", "x")), ErrorKind::Codec, "invalid digit");
    assert_eq!(ready(&broker, "q"), NOTHING);

    let batch = ["1", "two", "3"].map(|body| persistent("q", body));
    let refused = broker.publisher("").unwrap().publish_batch(batch).unwrap_err();
    assert_eq!(Vec::from_iter(refused.into_messages().map(|it| it.body().clone())), ["two", "3"]);
    broker.publish("", Message::new("q", "never encoded".to_owned())).unwrap();
    broker.close();
    assert_eq!(ready(&place.open().unwrap(), "q"), ["1"]);
}

#[test]
fn an_undecodable_body_is_reported_and_blocks_nothing() {
    let (_bus, picky) = after_a_change_of_type();
    let recovery = picky.recovery().unwrap();
    let [kept] = recovery.undecodable() else { panic!("{recovery:?}") };
    assert_eq!((kept.message().key(), &kept.message().body()[..]), ("key", &b"two"[..]));
    assert_eq!(kept.message().headers().len(), 1);
    assert_eq!(Vec::from_iter(kept.queues()), ["a", "b"]);
    assert_fails(Err::<(), _>(kept.error().clone()), ErrorKind::Codec, "invalid digit");
    assert_eq!(recovery.restored(), 4);
    assert_eq!(ready(&picky, "a"), ["1", "3"]);
}

#[test]
fn an_undecodable_body_is_back_in_its_place_with_a_codec_that_reads_it() {
    let (mut bus, picky) = after_a_change_of_type();
    while picky.get_and_ack("a").unwrap().is_some() {}
    picky.publish("", persistent("a", "4")).unwrap();
    picky.close();
    bus.restart();
    assert_eq!(bus.ready("a"), ["two", "4"]);
    assert_eq!(bus.ready("b"), ["1", "two", "3"]);
}

#[test]
fn an_undecodable_body_goes_when_it_is_discarded() {
    let (mut bus, picky) = after_a_change_of_type();
    picky.delete_queue("b").unwrap();
    (0..2).for_each(|_| picky.discard_undecodable().unwrap());
    picky.close();
    assert_fails(picky.discard_undecodable(), ErrorKind::Closed, "closed");
    bus.restart();
    assert_eq!(bus.ready("a"), ["1", "3"]);
}

#[test]
fn an_undecodable_body_goes_with_its_queue() {
    let (mut bus, picky) = after_a_change_of_type();
    picky.delete_queue("b").unwrap();
    picky.declare_queue(Queue::new("b")).unwrap();
    picky.close();
    bus.restart();
    assert_eq!(bus.ready("a"), ["1", "two", "3"]);
    assert_eq!(bus.ready("b"), NOTHING);
}

#[cfg(feature = "json")]
#[test]
fn json_bodies_come_back_unless_their_type_has_changed() {
    use leveret::{JsonCodec, Message};

    let place = Place::new();
    let broker = Broker::open(&place.path, JsonCodec).unwrap();
    broker.declare_queue(Queue::new("q")).unwrap();
    broker.publish("", Message::new("q", (7_u32, 0.1_f64)).persistent()).unwrap();
    broker.close();

    let changed = Broker::<bool>::open(&place.path, JsonCodec).unwrap();
    assert_eq!(changed.recovery().unwrap().undecodable()[0].message().body(), b"[7,0.1]");
    changed.close();
    assert_eq!(
        ready(&Broker::<(u32, f64)>::open(&place.path, JsonCodec).unwrap(), "q"),
        [(7, 0.1)]
    );
}

/// A body is its own length in bytes. Zeros that nothing reads take no memory.
struct Zeros;

impl Codec<usize> for Zeros {
    fn encode(&self, length: &usize) -> Result<Vec<u8>, CodecError> {
        Ok(vec![0; *length])
    }

    fn decode(&self, bytes: &[u8]) -> Result<usize, CodecError> {
        Ok(bytes.len())
    }
}

#[test]
fn a_message_too_large_to_store_is_refused_and_the_store_goes_on() {
    const LIMIT: usize = 512 << 20;
    let folder = tempfile::tempdir().unwrap();
    let broker = Broker::open(folder.path().join("bus"), Zeros).unwrap();
    broker.declare_queue(Queue::new("q")).unwrap();
    for large in [Message::new("q", LIMIT + 1), Message::new("q", LIMIT).with_header("a", 1)] {
        let refused = broker.publish("", large.persistent()).unwrap_err();
        assert_eq!((refused.kind(), refused.queue_count()), (ErrorKind::LimitExceeded, 0));
    }
    // The size is checked whatever the routes, so this shows the limit without writing that much.
    broker.publish("", Message::new("nowhere", LIMIT).persistent()).unwrap();
    broker.publish("", Message::new("q", 1).persistent()).unwrap();
    assert_eq!(broker.queue_stats("q").unwrap().ready(), 1);
}
