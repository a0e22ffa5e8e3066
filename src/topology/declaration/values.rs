//! What the value of an argument or a policy key may be.

use crate::error::{Error, Result};
use crate::limits::check_length;
use crate::message::Value;

pub(in crate::topology) const OVERFLOWS: &[&str] =
    &["drop-head", "reject-publish", "reject-publish-dlx"];
pub(in crate::topology) const LEADER_LOCATORS: &[&str] =
    &["client-local", "balanced", "random", "least-leaders"];

#[derive(Clone, Copy)]
pub(in crate::topology) enum Rule {
    Anything,
    Boolean,
    /// An exchange's name or a routing key.
    Name,
    OneOf(&'static [&'static str]),
    AtLeast(i64),
    Between(i64, i64),
    /// A number and a unit, such as `7D`.
    Age,
}

impl Rule {
    pub(in crate::topology) fn check(self, name: &str, value: &Value) -> Result<()> {
        let refuse = |wanted: String| {
            Err(Error::precondition_failed(format!("{name} must be {wanted}, not {value}")))
        };
        let text = || value.as_str().ok_or_else(|| wrong_type(name, "a string", value));
        match self {
            Self::Anything => Ok(()),
            Self::Boolean => {
                value.as_bool().map(drop).ok_or_else(|| wrong_type(name, "a boolean", value))
            }
            Self::Name => check_length("value", text()?).map_err(|error| error.about(name)),
            Self::OneOf(options) if value.as_str().is_some_and(|it| options.contains(&it)) => {
                Ok(())
            }
            Self::OneOf(options) => refuse(format!("one of {options:?}")),
            Self::AtLeast(least) => Self::Between(least, i64::MAX).check(name, value),
            Self::Between(least, most) => match value.as_i64() {
                None => Err(wrong_type(name, "an integer", value)),
                Some(number) if number < least => refuse(format!("at least {least}")),
                Some(number) if number > most => refuse(format!("at most {most}")),
                Some(_) => Ok(()),
            },
            Self::Age => {
                match text()?.strip_suffix(['Y', 'M', 'D', 'h', 'm', 's']).map(str::parse::<u64>) {
                    Some(Ok(_)) => Ok(()),
                    _ => refuse(r#"an age such as "7D""#.into()),
                }
            }
        }
    }
}

fn wrong_type(name: &str, wanted: &str, value: &Value) -> Error {
    let found = match value {
        Value::Str(text) if text.trim().parse::<f64>().is_ok() => "a number written as a string",
        _ => value.class(),
    };
    Error::precondition_failed(format!("{name} must be {wanted}, but {value} is {found}"))
}
