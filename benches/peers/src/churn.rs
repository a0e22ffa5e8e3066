//! What a binding costs to make and to remove, in a small topology and in a large one.

use anyhow::{Result, ensure};
use leveret::{Binding, Exchange, Topology};

use crate::data::keys::{Data, Recipe};
use crate::routing;
use crate::routing::contenders::leveret::{EXCHANGE, Leveret, declare, key_topology, queue_name};
use crate::timing::{Laps, ROUNDS, Timing};

/// The names under which the steps are timed.
pub struct Steps {
    pub bind: &'static str,
    pub unbind: &'static str,
    pub delete: &'static str,
}

pub const SMALL: Steps = Steps { bind: "bind-10k", unbind: "unbind-10k", delete: "delete-10k" };
pub const LARGE: Steps = Steps { bind: "bind-1m", unbind: "unbind-1m", delete: "delete-1m" };

const CHECKED_KEYS: usize = 1024;

pub fn race(recipe: &Recipe) -> Result<Vec<Timing>> {
    let sizes = [(SMALL, 10_000), (LARGE, 1_000_000)]
        .map(|(steps, bindings)| (steps, recipe.resized(bindings, CHECKED_KEYS)));
    let mut laps = Laps::default();
    for _ in 0..ROUNDS {
        sizes.iter().try_for_each(|(steps, data)| round(data, steps, &mut laps))?;
    }
    Ok(laps.into_timings())
}

/// Every time is per binding. The untimed build comes first, to warm the caches and the heap.
pub fn round(data: &Data, steps: &Steps, laps: &mut Laps) -> Result<()> {
    let names: Vec<_> = (0..data.queues as u32).map(queue_name).collect();
    let pairs: Vec<_> =
        data.bindings.iter().map(|it| (queue_name(it.queue), it.pattern.as_str())).collect();
    let binding = |(queue, pattern): &(String, &str)| Binding::new(EXCHANGE, queue).key(*pattern);

    let mut topology = key_topology(data)?;
    laps.time(steps.delete, pairs.len(), || {
        names.iter().try_for_each(|name| topology.delete_queue(name).map(drop))
    })?;
    check_unbound(topology)?;

    let mut topology = declare(Exchange::topic(EXCHANGE), data.queues)?;
    laps.each(steps.bind, &pairs, |pair| topology.bind(binding(pair)).map(drop))?;
    let keys: Vec<_> = data.stream.lines().collect();
    routing::verify(&mut Leveret::new(&topology), &keys, &data.answers)?;
    laps.each(steps.unbind, &pairs, |pair| topology.unbind(&binding(pair)).map(drop))?;
    check_unbound(topology)
}

fn check_unbound(topology: Topology) -> Result<()> {
    ensure!(topology.bindings().next().is_none(), "a binding is left");
    Ok(())
}
