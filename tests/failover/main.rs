//! Two bridged processes and a quorum queue on three nodes, while things are killed. Run `scripts/failover`.
//!
//! The test starts itself again as the producer and as each consumer, and follows what they report.

mod ledger;
mod nodes;
mod process;
mod roles;

use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use ledger::Ledger;
use process::{Event, Process, Role};

const MESSAGES: usize = 100_000;
const QUEUE: &str = "failover";
const CONFIRMED_AT_LEADERS_DEATH: usize = 30_000;
const HANDLED_AT_CONSUMERS_DEATH: usize = 70_000;
/// After this much silence, whatever is missing counts as lost.
const PATIENCE: Duration = Duration::from_secs(60);

#[test]
#[ignore = "needs a cluster: run scripts/failover"]
fn nothing_is_lost_when_the_leader_and_then_the_consumer_are_killed() {
    match Role::of_this_process() {
        Some(Role::Producer) => roles::produce(),
        Some(Role::Consumer) => roles::consume(),
        None => conduct(),
    }
}

fn conduct() {
    let ((reports, events), mut ledger) = (mpsc::channel(), Ledger::new(MESSAGES));
    let consumer = Process::start(Role::Consumer, &reports);
    follow(&events, &mut ledger, |it| it.connections == 1);
    let leader = nodes::leader_of(QUEUE);
    let _producer = Process::start(Role::Producer, &reports);
    follow(&events, &mut ledger, |it| it.connections == 2);
    let started = Instant::now();

    follow(&events, &mut ledger, |it| it.confirmed >= CONFIRMED_AT_LEADERS_DEATH);
    let leader_died = Instant::now();
    nodes::kill(leader);
    follow(&events, &mut ledger, |it| it.handled >= HANDLED_AT_CONSUMERS_DEATH);

    let consumer_died = Instant::now();
    drop(consumer);
    events.try_iter().for_each(|event| ledger.record(event));
    let (early_duplicates, replaced) = (ledger.duplicates, Instant::now());
    assert!(ledger.handled < MESSAGES, "the consumer was killed too late to matter");
    let _consumer = Process::start(Role::Consumer, &reports);
    follow(&events, &mut ledger, |it| it.handled == MESSAGES && it.confirmed == MESSAGES);
    let took = started.elapsed();
    // Duplicates may trail the last new message.
    while let Ok(event) = events.recv_timeout(Duration::from_secs(1)) {
        ledger.record(event);
    }

    let outage = leader_died..consumer_died;
    let confirming = ledger.confirms.recovery(&outage).expect("the producer had finished");
    let delivering = ledger.deliveries.recovery(&outage).expect("the consumer never resumed");
    let resumed = ledger.deliveries.first_after(replaced).expect("the new consumer got nothing");
    println!("{} of {MESSAGES} messages handled in {took:.1?}", ledger.handled);
    println!(
        "leader killed (port {leader}): confirms resumed after {confirming:.2?}, \
         deliveries after {delivering:.2?}; {early_duplicates} duplicates"
    );
    println!(
        "consumer killed: deliveries resumed after {:.2?}; {} duplicates",
        resumed - consumer_died,
        ledger.duplicates - early_duplicates
    );
}

fn follow(events: &Receiver<(Instant, Event)>, ledger: &mut Ledger, until: fn(&Ledger) -> bool) {
    while !until(ledger) {
        match events.recv_timeout(PATIENCE) {
            Ok(event) => ledger.record(event),
            Err(_) => panic!(
                "nothing more comes: of {MESSAGES} messages, {} were confirmed and {} handled",
                ledger.confirmed, ledger.handled
            ),
        }
    }
}
