//! Patterns, proofs and diffs, on the cases that the enumeration in `tests/models` cannot reach.

mod blow_up;
#[path = "../common/build.rs"]
mod build;
mod diff;
mod plugins;
mod support;
mod traps;
mod verdicts;
