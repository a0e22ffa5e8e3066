//! What users declare. These are plain values; a topology validates them when it is given one.

mod binding;
mod exchange;
mod queue;
mod settings;

use std::fmt::Display;

pub use binding::{Binding, Destination};
pub use exchange::{Exchange, ExchangeKind};
pub use queue::Queue;
pub use settings::{Overflow, QueueKind, QueueSettings};

use crate::error::{Error, Result};
use crate::limits::{MAX_NAME_BYTES, check_length};
use crate::message::{Headers, Value};

pub(super) const RESERVED_PREFIX: &str = "amq.";

pub(super) fn refuse_reserved(noun: &str, name: &str) -> Result<()> {
    // An over-long name is left to be refused for its length, which does not quote all of it.
    if name.starts_with(RESERVED_PREFIX) && name.len() <= MAX_NAME_BYTES {
        return Err(Error::access_refused(format!(
            "{noun} {name:?} cannot be created: names that start with {RESERVED_PREFIX:?} are reserved"
        )));
    }
    Ok(())
}

fn check_argument_names(arguments: &Headers) -> Result<()> {
    arguments.iter().try_for_each(|(name, _)| check_length("argument name", name))
}

/// The value of an argument that names an exchange or is a routing key.
fn short_text<'a>(name: &str, value: &'a Value) -> Result<&'a str> {
    let text = value.as_str().ok_or_else(|| wrong_type(name, "a string", value))?;
    check_length("value", text).map_err(|error| error.about(name))?;
    Ok(text)
}

fn wrong_type(name: &str, wanted: &str, value: &Value) -> Error {
    let found = match value {
        Value::Str(text) if text.trim().parse::<f64>().is_ok() => "a number written as a string",
        _ => value.class(),
    };
    Error::precondition_failed(format!("{name} must be {wanted}, but {value} is {found}"))
}

/// Refuses a redeclaration in which `what` differs.
fn check_same<T: PartialEq + Display>(what: &str, existing: T, declared: T) -> Result<()> {
    if existing == declared {
        return Ok(());
    }
    Err(Error::precondition_failed(format!(
        "it exists with {what} {existing}, and cannot be declared again with {declared}"
    )))
}

/// Refuses a redeclaration in which an argument differs. Integers compare by value.
fn check_same_argument(name: &str, existing: &Headers, declared: &Headers) -> Result<()> {
    let show = |table: &Headers| table.get(name).map_or_else(|| "unset".into(), Value::to_string);
    check_same(name, show(existing), show(declared))
}
