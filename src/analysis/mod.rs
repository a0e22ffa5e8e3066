//! Exact answers about all the messages that a topology could route: proofs, diffs and lint.
//!
//! Topic patterns are regular and headers conditions are propositional, so each question becomes a
//! search for one message. See [`search`].

mod diff;
mod lint;
mod pattern;
mod proof;
mod search;
mod verdict;

pub use diff::{Change, ChangeCause, Direction, RoutingDiff};
pub use lint::{Finding, LintReport, Severity};
pub use pattern::{Pattern, PatternAnswer};
pub use proof::KeySet;
pub use verdict::{Counterexample, Example, Unknown, UnknownReason, Verdict};
