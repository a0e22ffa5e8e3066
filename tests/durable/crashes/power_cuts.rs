//! A power cut after each write, change of size and sync in turn.

use std::cell::RefCell;

use fastrand::Rng;

use super::contents::contents;
use super::disk::Disk;
use super::fact::Place;
use super::ledger::Ledger;
use super::seed;
use super::worker::Worker;

/// The bytes of a store with a backlog, while it is open and once it is closed, and what it holds.
pub(super) fn used_store() -> ([Vec<u8>; 2], Ledger) {
    let (disk, ledger) = (Disk::holding(Vec::new()), RefCell::new(Ledger::default()));
    let broker = disk.open().unwrap();
    let report = |fact| ledger.borrow_mut().note(fact);
    let mut worker = Worker::new(&broker, &report, 0, 0);
    worker.do_everything();
    worker.publish(12);
    assert!(worker.flush());
    let crashed = disk.state().bytes.clone();
    broker.close();
    let closed = disk.state().bytes.clone();
    ([crashed, closed], ledger.into_inner())
}

pub(super) fn check(bytes: Vec<u8>, ledger: &Ledger, when: &str) -> usize {
    let broker = Disk::holding(bytes).open().unwrap_or_else(|error| panic!("{when}: {error}"));
    ledger.check(&contents(broker), when)
}

#[test]
fn a_power_cut_at_any_step_loses_no_confirmed_message_and_invents_none() {
    let ([crashed, _], mut ledger) = used_store();
    let (disk, facts) = (Disk::holding(crashed), RefCell::new(Vec::new()));
    let report = |fact| facts.borrow_mut().push((disk.state().steps.len(), fact));
    for round in 1..=2 {
        let broker = disk.open().unwrap();
        let mut worker = Worker::new(&broker, &report, round, 0);
        worker.do_everything();
        worker.publish(40);
        worker.consume(Place::Work, 30);
        worker.do_everything();
        assert_eq!(worker.failures, 0);
        broker.close();
    }

    let (mut rng, mut facts) = (Rng::with_seed(seed()), facts.take().into_iter().peekable());
    let steps = disk.state().steps.len();
    for step in 0..=steps {
        while let Some((_, fact)) = facts.next_if(|&(known_after, _)| known_after <= step) {
            ledger.note(fact);
        }
        for chance in [0.0, rng.f64(), 1.0] {
            let when = format!("a cut after step {step} that keeps {chance:.2}");
            assert!(check(disk.after_power_cut(step, chance, &mut rng), &ledger, &when) > 0);
        }
    }
    println!("{steps} steps");
}
