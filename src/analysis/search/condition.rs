use std::rc::Rc;

use super::glob::Glob;
use super::headers::{Rule, find_headers};
use super::keys::find_key;
use super::{Budget, Exhausted};
use crate::matcher::{MatchMode, words};
use crate::message::{BCC, CC, Headers, Keys};
use crate::topology::{Binding, ExchangeKind};

/// The headers of the messages that a question is about.
#[derive(Clone, Debug)]
pub(in crate::analysis) enum HeaderSpace {
    Fixed(Headers),
    /// Any but `CC` and `BCC`.
    Any,
}

/// What a binding asks of a message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::analysis) enum Condition {
    Constant(bool),
    Key(Glob),
    Headers(Rule),
}

/// A condition, and whether it holds.
#[derive(Clone, Debug)]
pub(in crate::analysis) struct Fact {
    pub(super) condition: Rc<Condition>,
    pub(super) holds: bool,
}

/// The part of a message that a search is free to choose.
pub(in crate::analysis) struct Witness {
    pub(in crate::analysis) key: String,
    /// Empty under [`HeaderSpace::Fixed`].
    pub(in crate::analysis) headers: Headers,
}

impl Condition {
    pub(in crate::analysis) fn of(
        binding: &Binding,
        kind: &ExchangeKind,
        space: &HeaderSpace,
    ) -> Self {
        match kind {
            ExchangeKind::Direct => Self::on_keys(Glob::exact(binding.get_key()), space),
            ExchangeKind::Topic => Self::on_keys(Glob::pattern(binding.get_key()), space),
            ExchangeKind::Headers => Self::on_headers(binding.arguments(), space),
            ExchangeKind::Fanout | ExchangeKind::Plugin(_) => Self::Constant(true),
        }
    }

    /// A key in a fixed `CC` or `BCC` satisfies it for every message.
    fn on_keys(glob: Glob, space: &HeaderSpace) -> Self {
        let HeaderSpace::Fixed(headers) = space else { return Self::Key(glob) };
        let mut copies = Keys::of("", headers).into_iter().flat_map(|keys| keys.copies());
        if copies.any(|key| glob.matches(&Vec::from_iter(words(key))).0) {
            Self::Constant(true)
        } else {
            Self::Key(glob)
        }
    }

    fn on_headers(arguments: &Headers, space: &HeaderSpace) -> Self {
        let mode = MatchMode::of(arguments).unwrap_or_default();
        let is_hidden = |name| name == BCC || (name == CC && matches!(space, HeaderSpace::Any));
        let (hidden, visible): (Vec<_>, Vec<_>) =
            mode.conditions(arguments).partition(|(name, _)| is_hidden(*name));
        let conditions: Headers =
            visible.into_iter().map(|(name, value)| (name, value.clone())).collect();
        let rule = Rule { needs_all: mode.needs_all(), conditions };
        match space {
            _ if rule.needs_all && !hidden.is_empty() => Self::Constant(false),
            HeaderSpace::Fixed(headers) => Self::Constant(rule.matches(headers)),
            HeaderSpace::Any if rule.conditions.is_empty() => Self::Constant(rule.needs_all),
            HeaderSpace::Any => Self::Headers(rule),
        }
    }

    pub(super) fn is_met(
        &self,
        key: &[&str],
        headers: &Headers,
        budget: &mut Budget,
    ) -> Result<bool, Exhausted> {
        let (is_met, steps) = match self {
            Self::Constant(value) => (*value, 1),
            Self::Key(glob) => glob.matches(key),
            Self::Headers(rule) => (rule.matches(headers), rule.conditions.len()),
        };
        budget.spend(steps).map(|()| is_met)
    }
}

impl Fact {
    pub(in crate::analysis) fn new(condition: impl Into<Rc<Condition>>, holds: bool) -> Self {
        Self { condition: condition.into(), holds }
    }

    pub(super) fn negated(&self) -> Self {
        Self::new(Rc::clone(&self.condition), !self.holds)
    }

    fn plainly_contradicts(&self, other: &Self) -> bool {
        match (&*self.condition, &*other.condition) {
            (Condition::Key(a), Condition::Key(b)) if self.holds && other.holds => {
                a.plainly_avoids(b)
            }
            (a, b) => self.holds != other.holds && a == b,
        }
    }
}

/// A message of which all these facts are true. Keys and headers are independent of each other.
pub(in crate::analysis) fn solve(
    facts: &[Fact],
    budget: &mut Budget,
) -> Result<Option<Witness>, Exhausted> {
    budget.spend(facts.len())?;
    if facts
        .split_last()
        .is_some_and(|(last, rest)| rest.iter().any(|it| it.plainly_contradicts(last)))
    {
        return Ok(None);
    }
    let (mut globs, mut rules) = ([Vec::new(), Vec::new()], [Vec::new(), Vec::new()]);
    for Fact { condition, holds } in facts {
        match &**condition {
            Condition::Constant(value) if value == holds => {}
            Condition::Constant(_) => return Ok(None),
            Condition::Key(glob) => globs[usize::from(!holds)].push(glob),
            Condition::Headers(rule) => rules[usize::from(!holds)].push(rule),
        }
    }
    let Some(headers) = find_headers(&rules[0], &rules[1], budget)? else { return Ok(None) };
    let any_key = Glob::pattern("#");
    if globs[0].is_empty() {
        globs[0].push(&any_key);
    }
    Ok(find_key(&globs[0], &globs[1], budget)?.map(|key| Witness { key, headers }))
}
