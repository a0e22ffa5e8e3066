//! Counts leveret's allocations and heap bytes on the workloads named as arguments.
//!
//! This is a binary of its own because a counting allocator would slow down the peers, which
//! allocate for every message, and so flatter leveret.

use std::alloc::System;
use std::io;

use anyhow::Result;
use leveret::Topology;
use leveret_peers::bus::Run;
use leveret_peers::bus::contenders::leveret::{Ack, bus};
use leveret_peers::data::bus::{Data, Pace};
use leveret_peers::headlines::Target;
use leveret_peers::report;
use leveret_peers::routing::contenders::leveret::{Leveret, headers_topology, key_topology};
use leveret_peers::routing::{self, Contender};
use leveret_peers::workload::{self, Job};
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

/// The one workload so large that a topology's fixed costs do not show in its bytes per binding.
const MEMORY_WORKLOAD: &str = "T4";
/// Enough for a cache to see a key, store it and answer from it.
const WARMING_PASSES: usize = 3;

fn main() -> Result<()> {
    let names: Vec<_> = std::env::args().skip(1).collect();
    for workload in workload::select(&names)? {
        match workload.job {
            Job::RouteKeys(generate) => {
                let data = generate()?;
                let region = Region::new(ALLOCATOR);
                let topology = key_topology(&data)?;
                if workload.name == MEMORY_WORKLOAD {
                    report_bytes(&region, data.bindings.len())?;
                }
                let keys: Vec<_> = data.stream.lines().collect();
                report_allocations(workload.name, &topology, &keys)?;
            }
            Job::RouteHeaders(generate) => {
                let data = generate()?;
                report_allocations(workload.name, &headers_topology(&data)?, &data.messages())?;
            }
            Job::Deliver(generate) => {
                let data = generate()?;
                // Starting a thread allocates, and that is not leveret's doing.
                if data.pace == Pace::Bursts {
                    report_publishes(workload.name, &data)?;
                }
            }
            Job::RouteShared(_) | Job::BindShared(_) | Job::Analyse(_) => {}
        }
    }
    Ok(())
}

fn report_bytes(region: &Region<System>, bindings: usize) -> io::Result<()> {
    let change = region.change();
    let bytes = (change.bytes_allocated - change.bytes_deallocated) as f64 / bindings as f64;
    let (measure, target) = ("heap bytes per binding", Target::AtMost(300.0));
    report::figure(&mut io::stdout(), MEMORY_WORKLOAD, measure, bytes, target)
}

fn report_allocations<'a, M>(workload: &str, topology: &'a Topology, stream: &[M]) -> Result<()>
where
    Leveret<'a>: Contender<M>,
{
    for (suffix, mut leveret) in
        [("", Leveret::new(topology)), (", cached", Leveret::cached(topology))]
    {
        for _ in 0..WARMING_PASSES {
            routing::pass(&mut leveret, stream)?;
        }
        let region = Region::new(ALLOCATOR);
        routing::pass(&mut leveret, stream)?;
        let change = region.change();
        // A total, because a few allocations would round to none per route.
        let total = (change.allocations + change.reallocations) as f64;
        let measure = format!("allocations in {} warm routes{suffix}", stream.len());
        report::figure(&mut io::stdout(), workload, &measure, total, Target::AtMost(0.0))?;
    }
    Ok(())
}

fn report_publishes(workload: &str, data: &Data) -> Result<()> {
    for (suffix, ack) in [("", Ack::Auto), (", acked", Ack::Each)] {
        let mut run = Run::new(data, bus(data, ack)?);
        for _ in 0..WARMING_PASSES {
            run.pass()?;
        }
        let region = Region::new(ALLOCATOR);
        run.pass()?;
        let change = region.change();
        let publishes = data.answers.len();
        // Each body is one allocation, which a channel's user makes too.
        let own = change.allocations + change.reallocations - publishes;
        let (measure, each) =
            (format!("allocations per publish{suffix}"), own as f64 / publishes as f64);
        report::figure(&mut io::stdout(), workload, &measure, each, Target::AtMost(1.0))?;
    }
    Ok(())
}
