//! What several commands say in the same words.

use leveret::explain::Explanation;

use crate::outcome::Answer;
use crate::output::{self, HEADING, Output};

pub(crate) const UNKNOWABLE: &str = "the message enters an exchange whose type needs a plugin";

/// Says on standard error why a route is incomplete, lest its queues pass for all of them.
pub(crate) fn unknowable(route: &Explanation) -> Answer {
    output::unknown(format_args!("{UNKNOWABLE}\n{route}"));
    Answer::Unknown
}

/// Starts a virtual host's part of a report on several.
pub(crate) fn vhost_heading(name: &str, output: &mut Output) {
    output.styled(HEADING, format_args!("virtual host {name:?}"));
}

/// Such as "1 hint" or "2 hints".
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
