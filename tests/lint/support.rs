//! Short ways to build a topology and to say what lint finds in it.

use std::time::Duration;

use leveret::analysis::{Finding, LintReport};
use leveret::{Binding, Exchange, Queue, Topology};

pub(crate) const SECOND: Duration = Duration::from_secs(1);

pub(crate) fn topology(
    exchanges: impl IntoIterator<Item = Exchange>,
    queues: impl IntoIterator<Item = Queue>,
    bindings: impl IntoIterator<Item = Binding>,
) -> Topology {
    let mut topology = Topology::new();
    exchanges.into_iter().for_each(|it| topology.declare_exchange(it).unwrap());
    queues.into_iter().for_each(|it| _ = topology.declare_queue(it).unwrap());
    bindings.into_iter().for_each(|it| _ = topology.bind(it).unwrap());
    topology
}

/// The queues `q` and `other`, and these bindings from built-in exchanges.
pub(crate) fn bound(bindings: impl IntoIterator<Item = Binding>) -> Topology {
    topology([], ["q", "other"].map(Queue::new), bindings)
}

/// A binding to `q` from the built-in exchange of this type.
pub(crate) fn from(kind: &str, key: &str) -> Binding {
    Binding::new(format!("amq.{kind}"), "q").key(key)
}

pub(crate) fn names(report: &LintReport) -> Vec<&'static str> {
    report.findings().iter().map(Finding::name).collect()
}

/// Asserts that this is the only finding, and returns it.
#[track_caller]
pub(crate) fn finds(name: &str, topology: &Topology) -> Finding {
    let report = topology.lint();
    assert_eq!(names(&report), [name], "{report:#?}");
    report.findings()[0].clone()
}

/// Asserts that there is not even a hint.
#[track_caller]
pub(crate) fn finds_nothing(topology: &Topology) {
    assert_eq!(topology.lint().findings(), []);
}
