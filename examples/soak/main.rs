//! Pushes messages through a broker that is never left in peace, and accounts for every one.
//!
//! `cargo run --release --example soak [-- COUNT]`; the count is ten million by default.
//!
//! Four publishers and eight consumers share `Wait` queues, while bindings change, handlers panic
//! and consumers come and go. Any loss, duplicate or disorder ends the run with a failure.

mod consumers;
mod ledger;
mod routing;

use std::fmt::Display;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{env, fs, process, thread};

use leveret::{Broker, ErrorKind, Message, Result};

use crate::consumers::{CONSUMERS, Worker};
use crate::ledger::{Id, Ledger};
use crate::routing::{EXCHANGE, KEYS, Place};

const PUBLISHERS: usize = 4;
const DEFAULT_COUNT: u64 = 10_000_000;

/// How long nothing may be settled before what is outstanding counts as lost.
const PATIENCE: Duration = Duration::from_secs(10);

fn main() -> Result<()> {
    let count = count_argument().unwrap_or_else(|| {
        eprintln!("usage: soak [COUNT]");
        process::exit(2)
    });

    let ledger = Arc::new(Ledger::new());
    let observer = Arc::clone(&ledger);
    let broker = Broker::<Id>::builder()
        .on_discard(move |lost| observer.discarded(*lost.message().body(), Place::of(lost.queue())))
        .build()?;
    routing::declare(&broker)?;

    let start = Instant::now();
    thread::scope(|scope| {
        let (broker, ledger) = (&broker, &*ledger);
        for publisher in 0..PUBLISHERS {
            scope.spawn(move || check(publish(broker, ledger, publisher, count)));
        }
        for (place, style) in CONSUMERS {
            scope.spawn(move || check(Worker::new(ledger, place, style).run(broker)));
        }
        scope.spawn(|| check(routing::keep_rebinding(broker)));

        check(watch(broker, ledger, count));
        // A surplus copy that is still queued is discarded now, and so shows as a duplicate.
        broker.close();
    });

    let discards = broker.discards();
    println!("{count} messages in {:.1?}: none lost, duplicated or out of order", start.elapsed());
    println!("copies acked:     {}", ledger.acks());
    println!("copies discarded: {} {discards:?}", ledger.discards());
    println!("peak memory:      {}", peak_memory());
    if discards.total() != ledger.discards() {
        fail("the broker's count of discards differs from what its observer saw");
    }
    Ok(())
}

fn count_argument() -> Option<u64> {
    match env::args_os().skip(1).collect::<Vec<_>>().as_slice() {
        [] => Some(DEFAULT_COUNT),
        [count] => count.to_str()?.parse().ok(),
        _ => None,
    }
}

/// Publishes one publisher's share of `count` messages.
fn publish(broker: &Broker<Id>, ledger: &Ledger, publisher: usize, count: u64) -> Result<()> {
    let mut exchange = broker.publisher(EXCHANGE)?;
    let share = (publisher as u64..count).step_by(PUBLISHERS);
    for (number, key) in share.zip(KEYS.iter().cycle()) {
        let id = Id(number);
        ledger.open(id);
        let published = exchange.publish(Message::new(key, id))?;
        ledger.published(id, published.queue_count());
    }
    Ok(())
}

/// Shows progress until all `count` messages are accounted for.
fn watch(broker: &Broker<Id>, ledger: &Ledger, count: u64) -> Result<()> {
    let (mut done, mut last_change, mut last_shown) = (0, Instant::now(), Instant::now());
    while done < count {
        thread::sleep(Duration::from_millis(20));
        routing::check_lengths(broker)?;
        let now_done = ledger.accounted_for();
        if now_done > done {
            (done, last_change) = (now_done, Instant::now());
        } else if last_change.elapsed() > PATIENCE {
            ledger.outstanding().take(10).for_each(|entry| eprintln!("{entry}"));
            fail(format!("lost or stuck: {} messages", ledger.outstanding().count()));
        }
        if last_shown.elapsed() >= Duration::from_secs(1) {
            println!("{done:>10} of {count}, peak memory {}", peak_memory());
            last_shown = Instant::now();
        }
    }
    Ok(())
}

/// The most that has been resident at once, which only Linux tells.
fn peak_memory() -> String {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    peak.map_or("unknown", str::trim).to_owned()
}

/// Judges how a thread ended: the broker's closing is the only error that is expected.
fn check(outcome: Result<()>) {
    if let Err(error) = outcome
        && error.kind() != ErrorKind::Closed
    {
        fail(error);
    }
}

/// Ends the process at once, since other threads may be waiting for what went missing.
fn fail(reason: impl Display) -> ! {
    eprintln!("FAILED: {reason}");
    process::exit(1)
}
