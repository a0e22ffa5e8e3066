//! Patterns, proofs and diffs, on the cases that the enumeration in `tests/models` cannot reach.

mod blow_up;
mod diff;
mod plugins;
mod support;
mod traps;
mod verdicts;
