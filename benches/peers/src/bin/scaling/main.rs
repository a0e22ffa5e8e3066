//! Times each job at sizes a factor of ten apart. The cost of an operation then stays about level
//! if the job is linear, and grows tenfold if it is quadratic.

mod clients;
mod queues;
mod topology;

use anyhow::{Context, Result, bail, ensure};
use leveret::ExchangeKind::{Direct, Fanout, Headers, Topic};
use leveret_peers::heap;
use leveret_peers::timing::Laps;

const USAGE: &str = "usage: scaling [--small] [JOB...]";
const ROUNDS: usize = 3;
const MOST_BYTES_PER_EXCHANGE: f64 = 1000.0;

const THOUSANDS: &[usize] = &[10_000, 100_000];

struct Job {
    name: &'static str,
    purpose: &'static str,
    sizes: &'static [usize],
    round: fn(usize, &mut Laps) -> Result<()>,
}

#[rustfmt::skip]
const JOBS: &[Job] = &[
    Job { name: "fanout", purpose: "queues on one fanout", sizes: THOUSANDS, round: queues::fanout },
    Job { name: "exchanges", purpose: "direct exchanges of one binding", sizes: THOUSANDS, round: |size, laps| topology::exchanges(&Direct, size, laps) },
    Job { name: "exchanges", purpose: "fanout exchanges of one binding", sizes: THOUSANDS, round: |size, laps| topology::exchanges(&Fanout, size, laps) },
    Job { name: "exchanges", purpose: "topic exchanges of one binding", sizes: THOUSANDS, round: |size, laps| topology::exchanges(&Topic, size, laps) },
    Job { name: "exchanges", purpose: "headers exchanges of one binding", sizes: THOUSANDS, round: |size, laps| topology::exchanges(&Headers, size, laps) },
    Job { name: "pattern", purpose: "queues on one pattern", sizes: THOUSANDS, round: topology::one_pattern },
    Job { name: "consumers", purpose: "consumers of one queue", sizes: THOUSANDS, round: clients::competing },
    Job { name: "consumers", purpose: "consumers of a single-active queue", sizes: THOUSANDS, round: clients::single_active },
    Job { name: "channels", purpose: "channels, each with a delivery out", sizes: THOUSANDS, round: clients::channels },
    Job { name: "connections", purpose: "connections, each with a delivery out", sizes: THOUSANDS, round: clients::connections },
    Job { name: "batch", purpose: "queues in one batch", sizes: THOUSANDS, round: queues::batch },
    Job { name: "subscriptions", purpose: "subscriptions", sizes: THOUSANDS, round: clients::subscriptions },
    Job { name: "exclusive", purpose: "exclusive queues", sizes: THOUSANDS, round: clients::exclusive },
    Job { name: "depth", purpose: "messages in one queue", sizes: &[100_000, 1_000_000], round: queues::depth },
    Job { name: "bindings", purpose: "topic bindings by T4's recipe", sizes: &[1000, 10_000, 100_000, 1_000_000], round: topology::bindings },
];

fn main() -> Result<()> {
    let mut names: Vec<_> = std::env::args().skip(1).collect();
    let divisor = if names.extract_if(.., |name| name == "--small").count() > 0 { 10 } else { 1 };
    if let Some(unknown) = names.iter().find(|name| JOBS.iter().all(|job| job.name != *name)) {
        let mut known: Vec<_> = JOBS.iter().map(|job| job.name).collect();
        known.dedup();
        bail!("unknown job `{unknown}`; choose from {}\n{USAGE}", known.join(" "));
    }
    let is_wanted = |job: &str| names.is_empty() || names.iter().any(|name| name == job);
    for job in JOBS.iter().filter(|job| is_wanted(job.name)) {
        job.report(divisor).context(job.purpose)?;
    }
    if is_wanted("exchanges") {
        report_exchange_bytes(THOUSANDS[1] / divisor)?;
    }
    Ok(())
}

impl Job {
    fn report(&self, divisor: usize) -> Result<()> {
        let mut heading = format!("{:<44}", format!("ns each, by {}", self.purpose));
        let mut columns = Vec::new();
        for size in self.sizes.iter().map(|size| size / divisor) {
            let mut laps = Laps::default();
            (0..ROUNDS).try_for_each(|_| (self.round)(size, &mut laps))?;
            heading += &format!("{size:>10}");
            columns.push(laps.into_timings());
        }
        println!("{heading}   growth");
        for (row, step) in columns[0].iter().enumerate() {
            let times: Vec<_> = columns.iter().map(|column| column[row].median).collect();
            print!("  {:<42}", step.contender);
            times.iter().for_each(|time| print!("{time:>10.1}"));
            times.windows(2).for_each(|pair| print!("{:>9.2}", pair[1] / pair[0]));
            println!();
        }
        println!();
        Ok(())
    }
}

fn report_exchange_bytes(count: usize) -> Result<()> {
    let figures = heap::count(&[heap::EXCHANGES_OPTION.into(), count.to_string()])?;
    println!("heap bytes each, of {count} exchanges of one binding");
    for (kind, bytes) in figures.named(heap::BYTES_PER_EXCHANGE) {
        let verdict = if bytes < MOST_BYTES_PER_EXCHANGE { "met" } else { "MISSED" };
        println!("  {kind:<42}{bytes:>10.0}   < {MOST_BYTES_PER_EXCHANGE}  {verdict}");
    }
    Ok(())
}

fn names(count: usize) -> Vec<String> {
    (0..count).map(|number| format!("q{number}")).collect()
}

/// Fails if a step did not do the work that it was timed for.
fn check_count(what: &str, found: impl TryInto<usize>, expected: usize) -> Result<()> {
    let found = found.try_into().unwrap_or(usize::MAX);
    ensure!(found == expected, "expected {expected} {what}, found {found}");
    Ok(())
}

/// Drops an item, in the form that [`Laps::each`] takes.
fn discard<T>(item: T) -> Result<()> {
    drop(item);
    Ok(())
}
