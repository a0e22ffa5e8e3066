//! One step of a case: its inputs, and what RabbitMQ answered.

use std::fmt;

use leveret::Headers;
use serde_json::{Value as Json, json};

use crate::value;

/// A failure holds the text to show for it.
pub(crate) type Verdict = Result<(), String>;

/// What leveret answered, in the form of `expect`. `null` is a success with nothing to report.
pub(crate) type Outcome = leveret::Result<Json>;

/// Each accessor gives the format's default for an absent field, and panics on a malformed one.
pub(crate) struct Step(Json);

impl Step {
    pub(crate) fn new(fields: Json) -> Self {
        Self(fields)
    }

    pub(crate) fn op(&self) -> &str {
        self.text("op")
    }

    pub(crate) fn has(&self, field: &str) -> bool {
        self.0.get(field).is_some()
    }

    pub(crate) fn text(&self, field: &str) -> &str {
        self.0.get(field).map_or("", value::text)
    }

    pub(crate) fn flag(&self, field: &str) -> bool {
        let default = field == "durable";
        self.0.get(field).map_or(default, value::boolean)
    }

    pub(crate) fn number<N: TryFrom<i128> + Default>(&self, field: &str) -> N {
        self.0.get(field).map(value::integer).unwrap_or_default()
    }

    pub(crate) fn table(&self, field: &str) -> Headers {
        self.0.get(field).map(value::table).unwrap_or_default()
    }

    /// A field that holds plain JSON, or `null`.
    #[cfg(feature = "policies")]
    pub(crate) fn json(&self, field: &str) -> &Json {
        &self.0[field]
    }

    pub(crate) fn was_refused(&self) -> bool {
        self.0["expect"].get("error").is_some()
    }

    /// Compares what `api` answered with the recording. Errors compare by their reply code.
    pub(crate) fn check(&self, api: &str, outcome: Outcome) -> Verdict {
        let (actual, cause) = match outcome {
            Ok(answer) => (answer, String::new()),
            Err(error) => (json!({ "error": error.reply_code() }), format!(" ({error})")),
        };
        self.compare("expect", &actual).map_err(|fault| format!("{fault}{cause}\n    from: {api}"))
    }

    /// Compares what consumers were told, if anything, with a field of the recording.
    pub(crate) fn check_pushed(&self, field: &str, actual: Option<Json>) -> Verdict {
        self.compare(field, &actual.into()).map_err(|fault| format!("{fault}\n      in: {field}"))
    }

    fn compare(&self, field: &str, actual: &Json) -> Verdict {
        let mut expected = self.0[field].clone();
        value::sort_tables(&mut expected);
        if *actual == expected {
            return Ok(());
        }
        Err(format!("expected: {expected}\n  actual: {actual}"))
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
