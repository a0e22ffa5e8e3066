//! What several commands say about a message's route.

use leveret::Explanation;

use crate::outcome::{Failure, Result};

pub(crate) const UNKNOWABLE: &str = "the message enters an exchange whose type needs a plugin";

/// A route through a plugin's exchange is no answer, and must not pass for "no queue".
pub(crate) fn require_complete(explanation: &Explanation) -> Result<()> {
    if explanation.is_complete() {
        return Ok(());
    }
    Err(Failure::new(format!("{UNKNOWABLE}\n{explanation}")))
}
