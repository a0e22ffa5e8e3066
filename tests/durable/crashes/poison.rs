//! A message that aborts the process at every delivery.

use std::collections::BTreeSet;
use std::path::Path;

use leveret::{Broker, DeathReason, Message, Queue, RawCodec};

use super::child;

const POISON: &str = "poison";
const INNOCENTS_BEHIND: usize = 20;

#[test]
fn a_poison_message_crashes_the_process_once_more_than_its_limit() {
    let Some(store) = child::store() else { return assert_eq!(crashes_until_done(5, 3), 4) };
    consume_all(&store);
}

#[test]
fn a_poison_message_deep_in_a_queue_reaches_its_limit_and_no_other_does() {
    let Some(store) = child::store() else {
        // Each crash that goes uncounted brings the message at least 255 places nearer.
        let crashes = crashes_until_done(2000, 1);
        return assert!((2..=2 + 2000 / 255).contains(&crashes), "{crashes} crashes");
    };
    consume_all(&store);
}

fn consume_all(store: &Path) {
    let broker = Broker::<String>::open(store, RawCodec).unwrap();
    for delivery in broker.consume("jobs").unwrap().try_iter() {
        child::report(delivery.body());
        if delivery.body() == POISON {
            std::process::abort();
        }
        delivery.ack().unwrap();
    }
    broker.close();
}

fn crashes_until_done(depth: usize, limit: u32) -> usize {
    let folder = tempfile::tempdir().unwrap();
    let store = folder.path().join("store");
    let mut bodies: Vec<_> = (0..depth + INNOCENTS_BEHIND).map(|it| it.to_string()).collect();
    bodies.insert(depth, POISON.into());
    fill(&store, &bodies, limit);

    let mut handled = BTreeSet::new();
    let crashes = (0..30).position(|_| {
        let output = child::command(&store).output().unwrap();
        let lines = String::from_utf8(output.stderr).unwrap();
        handled.extend(lines.lines().map(str::to_owned));
        assert!(output.status.success() || lines.lines().last() == Some(POISON), "{lines}");
        output.status.success()
    });
    let crashes = crashes.expect("the poison message never reaches its limit");
    assert!(handled == bodies.into_iter().collect(), "a message was never handled");

    let broker = Broker::<String>::open(&store, RawCodec).unwrap();
    assert_eq!(broker.queue_stats("jobs").unwrap().ready(), 0);
    let dead = broker.browse("dead", 100).unwrap();
    assert_eq!(dead.iter().map(Message::body).collect::<Vec<_>>(), [POISON]);
    assert_eq!(dead[0].first_death().unwrap().reason(), DeathReason::DeliveryLimit);
    crashes
}

fn fill(store: &Path, bodies: &[String], limit: u32) {
    let broker = Broker::open(store, RawCodec).unwrap();
    broker.declare_queue(Queue::new("dead")).unwrap();
    let jobs = Queue::new("jobs").quorum().delivery_limit(limit.into()).dead_letter_queue("dead");
    broker.declare_queue(jobs).unwrap();
    for body in bodies {
        broker.try_publish("", Message::new("jobs", body.clone()).persistent()).unwrap();
    }
    broker.flush().wait().unwrap();
    broker.close();
}
