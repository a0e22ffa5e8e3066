//! What several commands say in the same words.

use leveret::explain::Explanation;

use crate::outcome::{Failure, Result};
use crate::output::{HEADING, Output};

pub(crate) const UNKNOWABLE: &str = "the message enters an exchange whose type needs a plugin";

/// A route through a plugin's exchange is no answer, and must not pass for "no queue".
pub(crate) fn require_complete(explanation: &Explanation) -> Result<()> {
    if explanation.is_complete() {
        return Ok(());
    }
    Err(Failure::new(format!("{UNKNOWABLE}\n{explanation}")))
}

/// Starts a virtual host's part of a report on several.
pub(crate) fn vhost_heading(name: &str, output: &mut Output) {
    output.styled(HEADING, format_args!("virtual host {name:?}"));
}

/// Such as "1 hint" or "2 hints".
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
