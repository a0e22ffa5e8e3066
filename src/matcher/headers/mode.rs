use std::fmt;

use crate::error::{Error, Result};
use crate::message::{Headers, Value};

/// How a headers binding combines its conditions: the value of its `x-match` argument.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MatchMode {
    /// Every condition must hold, so with none every message matches. Arguments that start with
    /// `x-` are not conditions.
    #[default]
    All,
    /// One condition must hold, so with none no message matches. Arguments that start with `x-` are
    /// not conditions.
    Any,
    /// Like `All`, but only `x-match` itself is not a condition.
    AllWithX,
    /// Like `Any`, but only `x-match` itself is not a condition.
    AnyWithX,
}

impl MatchMode {
    pub(crate) const ARGUMENT: &str = "x-match";

    /// The mode as `x-match` spells it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::All => "all",
            Self::Any => "any",
            Self::AllWithX => "all-with-x",
            Self::AnyWithX => "any-with-x",
        }
    }

    pub(crate) fn of(arguments: &Headers) -> Result<Self> {
        let Some(value) = arguments.get(Self::ARGUMENT) else { return Ok(Self::All) };
        [Self::All, Self::Any, Self::AllWithX, Self::AnyWithX]
            .into_iter()
            .find(|mode| value.as_str() == Some(mode.as_str()))
            .ok_or_else(|| {
                Error::precondition_failed(format!(
                    r#"x-match must be "all", "any", "all-with-x" or "any-with-x", not {value}"#
                ))
            })
    }

    pub(crate) fn needs_all(self) -> bool {
        matches!(self, Self::All | Self::AllWithX)
    }

    /// The arguments that are conditions in this mode. A void value asks only for presence.
    pub(crate) fn conditions(self, arguments: &Headers) -> impl Iterator<Item = (&str, &Value)> {
        arguments.iter().filter(move |(name, _)| match self {
            Self::All | Self::Any => !name.starts_with("x-"),
            Self::AllWithX | Self::AnyWithX => *name != Self::ARGUMENT,
        })
    }
}

impl From<MatchMode> for Value {
    fn from(mode: MatchMode) -> Self {
        mode.as_str().into()
    }
}

impl fmt::Display for MatchMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}
