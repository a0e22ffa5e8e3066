//! The ratios by which leveret's speed is judged, each with its target.

use std::fmt;

use self::Target::{AtLeast, AtMost};
use crate::bus::contenders::leveret::ACKED_NAME;
use crate::bus::contenders::tokio;
use crate::routing::contenders::{basic, floor, leveret, mqtt, quamina, quill, zenoh};
use crate::timing::Outcome;
use crate::{analysis, sharing};

const UNCACHED: &[&str] = &[leveret::NAME];
const CACHED: &[&str] = &[leveret::CACHED_NAME];
const FLOOR: &[&str] = &[floor::NAME];
const TRIES: &[&str] = &[mqtt::NAME, basic::NAME, quill::NAME];
const ZENOH: &[&str] = &[zenoh::NAME];
const QUAMINA: &[&str] = &[quamina::NAME];
const ONE_THREAD: &[&str] = &[sharing::ONE_THREAD_NAME];
const TWO_THREADS: &[&str] = &[sharing::TWO_THREADS_NAME];
const AUTO_ACKED: &[&str] = &[leveret::NAME];
const ACKED: &[&str] = &[ACKED_NAME];
const TOKIO: &[&str] = &[tokio::NAME];
const TOKIO_B1: &[&str] = &[tokio::B1_NAME];
const BUILD: &[&str] = &[analysis::BUILD_NAME];
const LINT: &[&str] = &[analysis::LINT_NAME];
const ADDED: &[&str] = &[analysis::ADDED_NAME];
const REMOVED: &[&str] = &[analysis::REMOVED_NAME];

#[rustfmt::skip]
pub const ALL: &[Headline] = &[
    Headline::new("times faster than the best trie", ("T1", TRIES), ("T1", UNCACHED), AtLeast(5.0)),
    Headline::new("times faster than the best trie", ("T2", TRIES), ("T2", UNCACHED), AtLeast(5.0)),
    Headline::new("times faster than the best trie", ("T4", TRIES), ("T4", UNCACHED), AtLeast(5.0)),
    Headline::new("times faster than the best trie", ("T5", TRIES), ("T5", UNCACHED), AtLeast(3.0)),
    Headline::new("times faster than the best trie", ("T7", TRIES), ("T7", UNCACHED), AtLeast(3.0)),
    Headline::new("cached, over one hash lookup", ("T1", CACHED), ("T1", FLOOR), AtMost(2.5)),
    Headline::new("cached, over uncached", ("T2", CACHED), ("T2", UNCACHED), AtMost(1.2)),
    Headline::new("times faster than zenoh-keyexpr", ("T3", ZENOH), ("T3", UNCACHED), AtLeast(100.0)),
    Headline::new("times faster than zenoh-keyexpr", ("T6", ZENOH), ("T6", UNCACHED), AtLeast(1.5)),
    Headline::new("times faster than quamina", ("H1-1k", QUAMINA), ("H1-1k", UNCACHED), AtLeast(15.0)),
    Headline::new("over H1-1k", ("H1-10k", UNCACHED), ("H1-1k", UNCACHED), AtMost(3.0)),
    Headline::new("over one hash lookup", ("D1", UNCACHED), ("D1", FLOOR), AtMost(1.6)),
    Headline::new("routes a second, two threads over one", ("S1", ONE_THREAD), ("S1", TWO_THREADS), AtLeast(1.7)),
    Headline::new("over an unrouted tokio message", ("B4", AUTO_ACKED), ("B4", TOKIO_B1), AtMost(2.0)),
    Headline::new("acked, over an unrouted tokio message", ("B4", ACKED), ("B4", TOKIO_B1), AtMost(3.0)),
    Headline::new("over eight tokio channels", ("B3", AUTO_ACKED), ("B3", TOKIO), AtMost(1.0)),
    Headline::new("lint, over building", ("T1-analysis", LINT), ("T1-analysis", BUILD), AtMost(25.0)),
    Headline::new("diff of one binding added, over building", ("T1-analysis", ADDED), ("T1-analysis", BUILD), AtMost(2.0)),
    Headline::new("diff of one binding removed, over building", ("T1-analysis", REMOVED), ("T1-analysis", BUILD), AtMost(2.0)),
    Headline::new("lint, over building", ("T3-analysis", LINT), ("T3-analysis", BUILD), AtMost(25.0)),
    Headline::new("diff of one binding added, over building", ("T3-analysis", ADDED), ("T3-analysis", BUILD), AtMost(2.0)),
    Headline::new("diff of one binding removed, over building", ("T3-analysis", REMOVED), ("T3-analysis", BUILD), AtMost(2.0)),
];

/// A workload and some of its contenders. It stands for the best of their medians.
type Term = (&'static str, &'static [&'static str]);

pub struct Headline {
    pub measure: &'static str,
    numerator: Term,
    denominator: Term,
    pub target: Target,
}

impl Headline {
    const fn new(
        measure: &'static str,
        numerator: Term,
        denominator: Term,
        target: Target,
    ) -> Self {
        Self { measure, numerator, denominator, target }
    }

    pub fn workload(&self) -> &'static str {
        self.numerator.0
    }

    /// The ratio, if both its terms were timed.
    pub fn ratio(&self, outcomes: &[Outcome]) -> Option<f64> {
        Some(best(self.numerator, outcomes)? / best(self.denominator, outcomes)?)
    }
}

fn best((workload, contenders): Term, outcomes: &[Outcome]) -> Option<f64> {
    let outcome = outcomes.iter().find(|outcome| outcome.workload == workload)?;
    let medians = contenders.iter().filter_map(|name| outcome.median(name));
    medians.min_by(f64::total_cmp)
}

#[derive(Clone, Copy)]
pub enum Target {
    AtLeast(f64),
    AtMost(f64),
}

impl Target {
    pub fn is_met_by(self, figure: f64) -> bool {
        match self {
            AtLeast(bound) => figure >= bound,
            AtMost(bound) => figure <= bound,
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&match self {
            AtLeast(bound) => format!(">= {bound}"),
            AtMost(bound) => format!("<= {bound}"),
        })
    }
}
