//! Lint and the routing diff, against building the topology that they examine.

use std::hint::black_box;

use anyhow::{Result, bail, ensure};
use leveret::analysis::{ChangeCause, Direction};
use leveret::{Binding, Topology};

use crate::data::keys::Data;
use crate::routing::contenders::leveret::{EXCHANGE, key_topology, queue_name};
use crate::timing::{self, Entrant, Timing};

pub const BUILD_NAME: &str = "build";
pub const LINT_NAME: &str = "lint";
pub const ADDED_NAME: &str = "diff-added";
pub const REMOVED_NAME: &str = "diff-removed";

/// An operation is one whole build, lint or diff.
pub fn race(data: &Data) -> Result<Vec<Timing>> {
    // Built apart, as two files would be, so that a diff cannot gain from what clones share.
    let (whole, mut lesser) = (key_topology(data)?, key_topology(data)?);
    let binding = unbind_one_that_matters(&mut lesser, data)?;
    check_lint(&whole)?;
    check_diff(&lesser, &whole, &binding, Direction::Gained)?;
    check_diff(&whole, &lesser, &binding, Direction::Lost)?;

    // Kept until the end, since freeing a topology is no part of building it.
    let mut built = Vec::new();
    timing::race(vec![
        entrant(BUILD_NAME, || key_topology(data).map(|topology| built.push(topology))),
        entrant(LINT_NAME, || Ok(whole.lint())),
        entrant(ADDED_NAME, || Ok(lesser.diff(&whole))),
        entrant(REMOVED_NAME, || Ok(whole.diff(&lesser))),
    ])
}

fn entrant<'a, T>(name: &'static str, mut work: impl FnMut() -> Result<T> + 'a) -> Entrant<'a> {
    Entrant { name, operations: 1, pass: Box::new(move || black_box(work()).map(drop)) }
}

/// Removes the last binding that has a wildcard and that its queue cannot do without.
fn unbind_one_that_matters(topology: &mut Topology, data: &Data) -> Result<Binding> {
    for candidate in data.bindings.iter().rev().filter(|it| it.pattern.contains(['*', '#'])) {
        let queue = queue_name(candidate.queue);
        let binding = Binding::new(EXCHANGE, &queue).key(&candidate.pattern);
        topology.unbind(&binding)?;
        let key = candidate.pattern.replace(['*', '#'], "any");
        if !topology.route(EXCHANGE, &key)?.contains(topology.queue_id(&queue)?) {
            return Ok(binding);
        }
        topology.bind(binding)?;
    }
    bail!("every binding with a wildcard is redundant")
}

fn check_lint(topology: &Topology) -> Result<()> {
    let report = topology.lint();
    ensure!(report.findings().iter().all(|it| it.name() != "incomplete"), "lint gave up: {report}");
    Ok(())
}

fn check_diff(old: &Topology, new: &Topology, cause: &Binding, direction: Direction) -> Result<()> {
    let diff = old.diff(new);
    let found = Vec::from_iter(diff.changes().iter().map(|it| (it.direction(), it.cause())));
    let responsible = match direction {
        Direction::Gained => ChangeCause::BindingAdded(cause.clone()),
        Direction::Lost => ChangeCause::BindingRemoved(cause.clone()),
    };
    let expected = [(direction, &responsible)];
    ensure!(found == expected && diff.unknowns().is_empty(), "a wrong diff for {cause}: {diff}");
    Ok(())
}
