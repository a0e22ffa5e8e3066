//! Pure rules that span queues: what becomes of a message that leaves one without an ack.

mod dead_letter;
mod discard;

pub(crate) use dead_letter::{DeadLetter, Origin, destination, forward};
pub use discard::{DiscardCounts, DiscardReason};
