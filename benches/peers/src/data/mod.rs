//! Generated bindings and messages, with the answers that every contender must give.
//!
//! The order of the random draws is part of each workload's definition. Each data set has check
//! values, so a change that moves a draw fails instead of quietly measuring something else.

pub mod bus;
pub mod exchanges;
pub mod headers;
pub mod keys;
mod random;
mod reference;

use anyhow::{Result, ensure};

/// The queues that one message must reach, in ascending order.
pub type Answer = Vec<u32>;

/// Values that pin a data set down.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Check<'a> {
    matches: usize,
    first_binding: (&'a str, u32),
}

impl Check<'_> {
    fn verify(self, answers: &[Answer], first_binding: (&str, u32)) -> Result<()> {
        let found = Check { matches: answers.iter().map(Vec::len).sum(), first_binding };
        ensure!(found == self, "the generator has drifted: expected {self:?}, found {found:?}");
        Ok(())
    }
}
