//! Which messages two topologies route differently.

mod change;
mod inquiry;
mod suspects;

use std::fmt;
use std::ops::ControlFlow;

pub use change::{Change, ChangeCause, Direction};

use self::inquiry::{Inquiry, Report};
use self::suspects::{changed_bindings, suspects};
use super::search::{Condition, DEFAULT_STEPS, Fact, Graph, RunBudget};
use super::{Counterexample, Pattern, Unknown, UnknownReason, Verdict};
use crate::error::Result;
use crate::topology::{Exchange, ExchangeKind, Topology};

/// The messages that each queue gains and loses from each exchange, between two topologies.
///
/// It compares behaviour, for every key and any headers but `CC` and `BCC`: bindings that are
/// rewritten to equivalent ones make no difference. Queues are matched by name. Their settings, and
/// so their dead letters, are not compared. A publish that is refused counts as one that reaches no
/// queue, so an exchange that routes nothing can come or go without a change.
///
/// ```
/// use leveret::analysis::Direction;
/// use leveret::{Binding, Queue, Topology};
///
/// let mut old = Topology::new();
/// old.declare_queue(Queue::new("audit"))?;
/// let mut new = old.clone();
/// old.bind(Binding::new("amq.topic", "audit").key("order.#"))?;
/// new.bind(Binding::new("amq.topic", "audit").key("order.*.#"))?;
///
/// let diff = old.diff(&new);
/// let [change] = diff.changes() else { panic!("{diff}") };
/// assert_eq!((change.direction(), change.example().key()), (Direction::Lost, "order"));
/// diff.all_within("order.#")?.assert();
/// # Ok::<(), leveret::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct RoutingDiff<'a> {
    old: &'a Topology,
    new: &'a Topology,
    steps: u64,
    changes: Vec<Change>,
    unknowns: Vec<Unknown>,
}

impl Topology {
    /// Compares this topology's routing with that of a `new` one.
    pub fn diff<'a>(&'a self, new: &'a Topology) -> RoutingDiff<'a> {
        self.diff_with_budget(new, DEFAULT_STEPS)
    }

    /// Like [`diff`](Self::diff), with `steps` for each exchange and queue in question, in place of
    /// five million. The whole diff may take twenty times that.
    pub fn diff_with_budget<'a>(&'a self, new: &'a Topology, steps: u64) -> RoutingDiff<'a> {
        let mut diff =
            RoutingDiff { old: self, new, steps, changes: Vec::new(), unknowns: Vec::new() };
        let (mut changes, mut unknowns) = (Vec::new(), Vec::new());
        diff.search(&[], &mut |found| {
            found.map_or_else(|unknown| unknowns.push(unknown), |change| changes.push(change));
            ControlFlow::Continue(())
        });
        changes.sort_by_cached_key(|it| {
            (
                it.example.exchange.clone(),
                it.destination.clone(),
                it.direction,
                it.cause.to_string(),
            )
        });
        unknowns.sort_by(|a, b| a.question.cmp(&b.question));
        unknowns.dedup();
        (diff.changes, diff.unknowns) = (changes, unknowns);
        diff
    }
}

impl RoutingDiff<'_> {
    /// Whether the two were proved to route every message alike. With an unknown they were not.
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty() && self.unknowns.is_empty()
    }

    /// For tests.
    ///
    /// # Panics
    /// Unless the diff [is empty](Self::is_empty), with its changes and unknowns.
    #[track_caller]
    pub fn assert_empty(&self) {
        assert!(self.is_empty(), "{self}");
    }

    /// The changes, sorted by exchange and destination.
    pub fn changes(&self) -> &[Change] {
        &self.changes
    }

    /// The questions that were left open, behind which there may be more changes.
    pub fn unknowns(&self) -> &[Unknown] {
        &self.unknowns
    }

    /// Proves that every message whose route changes has a key that matches `pattern`. A
    /// counterexample is explained in the topology where it reaches the queue.
    ///
    /// # Errors
    /// [`LimitExceeded`](crate::ErrorKind::LimitExceeded) for a pattern over 255 bytes.
    pub fn all_within(&self, pattern: &str) -> Result<Verdict> {
        let outside = Fact::new(Condition::Key(Pattern::new(pattern)?.glob), false);
        let mut outcome = None;
        self.search(&[outside], &mut |found| {
            let is_decisive = outcome.insert(found).is_ok();
            if is_decisive { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        let claim = format!("only {pattern:?} messages are routed differently");
        Ok(match outcome {
            None => Verdict::Holds,
            Some(Err(Unknown { reason, .. })) => {
                Verdict::Unknown(Unknown { question: claim, reason })
            }
            Some(Ok(Change { destination, direction, example, .. })) => {
                let (having, age) = if direction == Direction::Lost {
                    (self.old, "old")
                } else {
                    (self.new, "new")
                };
                let explanation = having.explain_with_headers(
                    &example.exchange,
                    &example.key,
                    &example.headers,
                )?;
                let claim = format!(
                    "{claim}; {destination} {} this one, shown in the {age} topology",
                    direction.verb()
                );
                Verdict::Fails(Counterexample {
                    claim,
                    example,
                    explanation: Box::new(explanation),
                })
            }
        })
    }

    fn search(&self, given: &[Fact], report: &mut Report<'_>) {
        let (old, new) = (Graph::new(self.old), Graph::new(self.new));
        let [removed, added] = changed_bindings(&old, &new);
        let (old, new) = ((&old, &*removed), (&new, &*added));
        let budget = &mut RunBudget::new(self.steps);
        let _ = (|| {
            changed_plugins(self.old, self.new).try_for_each(|unknown| report(Err(unknown)))?;
            for (direction, having, lacking) in
                [(Direction::Lost, old, new), (Direction::Gained, new, old)]
            {
                let inquiry = Inquiry { having: having.0, lacking: lacking.0, direction, given };
                for suspect in suspects(direction, having, lacking) {
                    inquiry.pursue(&suspect, budget, report)?;
                    if budget.is_spent() {
                        return report(Err(Unknown {
                            question: "anything else changes".into(),
                            reason: UnknownReason::Budget,
                        }));
                    }
                }
            }
            ControlFlow::Continue(())
        })();
    }
}

/// A plugin reads its exchange's arguments, so any change to them could change a route.
fn changed_plugins<'a>(old: &'a Topology, new: &'a Topology) -> impl Iterator<Item = Unknown> {
    let plugins = old.exchanges().filter(|it| matches!(it.kind(), ExchangeKind::Plugin(_)));
    let has_changed = |it: &&Exchange| {
        new.declaration_of(it.name()).is_some_and(|now| now.arguments() != it.arguments())
    };
    plugins.filter(has_changed).map(|exchange| Unknown {
        question: "its new arguments change a route".into(),
        reason: UnknownReason::PluginExchange(exchange.name().into()),
    })
}

/// One line for each change and each unknown.
impl fmt::Display for RoutingDiff<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_empty() {
            return f.write_str("every message is routed alike");
        }
        let lines = self
            .changes
            .iter()
            .map(Change::to_string)
            .chain(self.unknowns.iter().map(Unknown::to_string));
        f.write_str(&Vec::from_iter(lines).join("\n"))
    }
}

impl fmt::Debug for RoutingDiff<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RoutingDiff")
            .field("changes", &self.changes)
            .field("unknowns", &self.unknowns)
            .finish_non_exhaustive()
    }
}
