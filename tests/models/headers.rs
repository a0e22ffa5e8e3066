//! `HeadersMatcher` against a list of rules, each tried in turn.

use std::ops::Range;

use arbitrary::{Arbitrary, Result, Unstructured};
use leveret::{ErrorKind, Headers, HeadersMatcher, MatchScratch, Value};

use crate::compare::assert_same_items;
use crate::draw;

/// The rule's `x-match`, if that is valid.
pub fn mode(rule: &Headers) -> Option<&str> {
    let mode = rule.get("x-match").map_or(Some("all"), Value::as_str)?;
    ["all", "any", "all-with-x", "any-with-x"].contains(&mode).then_some(mode)
}

pub fn matches(rule: &Headers, headers: &Headers) -> bool {
    let mode = mode(rule).expect("invalid rules are refused");
    let mut conditions = rule.iter().filter(|(name, _)| {
        *name != "x-match" && (mode.ends_with("-with-x") || !name.starts_with("x-"))
    });
    let holds = |(name, wanted): (&str, &Value)| {
        headers.get(name).is_some_and(|found| {
            matches!(wanted, Value::Void) || Plain::of(wanted) == Plain::of(found)
        })
    };
    if mode.starts_with("all") { conditions.all(holds) } else { conditions.any(holds) }
}

/// A value without what matching ignores.
#[derive(PartialEq)]
enum Plain<'a> {
    Integer(i64),
    Float(f64),
    /// Apart from the other floats, since every value matches itself.
    NotANumber,
    Text(&'a [u8]),
    Array(Vec<Self>),
    Table(Vec<(&'a str, Self)>),
    Void,
    Bool(bool),
    Decimal(u8, u32),
    Timestamp(u64),
}

impl<'a> Plain<'a> {
    fn of(value: &'a Value) -> Self {
        let float = |x: f64| if x.is_nan() { Self::NotANumber } else { Self::Float(x) };
        match *value {
            Value::I8(n) => Self::Integer(n.into()),
            Value::U8(n) => Self::Integer(n.into()),
            Value::I16(n) => Self::Integer(n.into()),
            Value::U16(n) => Self::Integer(n.into()),
            Value::I32(n) => Self::Integer(n.into()),
            Value::U32(n) => Self::Integer(n.into()),
            Value::I64(n) => Self::Integer(n),
            Value::F32(x) => float(x.into()),
            Value::F64(x) => float(x),
            Value::Str(ref text) => Self::Text(text.as_bytes()),
            Value::Bytes(ref bytes) => Self::Text(bytes),
            Value::Array(ref items) => Self::Array(items.iter().map(Self::of).collect()),
            Value::Table(ref fields) => {
                Self::Table(fields.iter().map(|(name, value)| (name, Self::of(value))).collect())
            }
            Value::Void => Self::Void,
            Value::Bool(flag) => Self::Bool(flag),
            Value::Decimal(scale, unscaled) => Self::Decimal(scale, unscaled),
            Value::Timestamp(seconds) => Self::Timestamp(seconds),
            _ => unimplemented!("the model does not know {value:?}"),
        }
    }
}

#[derive(Debug)]
pub enum Op {
    /// Files each number under the one rule.
    Insert(Headers, Range<u8>),
    /// Files each number under a rule of its own: this one, with the number as condition `n`.
    InsertDistinct(Headers, Range<u8>),
    Remove(Headers, Range<u8>),
    RemoveHeld(Range<usize>),
    Match(Headers),
    /// Carries on with a clone.
    Clone,
}

impl Arbitrary<'_> for Op {
    fn arbitrary(u: &mut Unstructured<'_>) -> Result<Self> {
        Ok(match u.int_in_range(0..=15)? {
            0..5 => Self::Match(draw::headers(u)?),
            5..10 => Self::Insert(draw::rule(u)?, draw::numbers(u)?),
            10 => Self::InsertDistinct(draw::rule(u)?, draw::numbers(u)?),
            11 => Self::Remove(draw::rule(u)?, draw::numbers(u)?),
            12..15 => Self::RemoveHeld(draw::positions(u)?),
            _ => Self::Clone,
        })
    }
}

/// Panics if the matcher and the model disagree at any point.
pub fn check(ops: &[Op]) {
    let mut pair = Pair::default();
    for op in ops {
        pair.apply(op);
    }
    pair.compare_contents();
    pair.apply(&Op::RemoveHeld(0..pair.model.len()));
    pair.compare_contents();
}

#[derive(Default)]
struct Pair {
    real: HeadersMatcher<u8>,
    scratch: MatchScratch,
    model: Vec<(u8, Headers)>,
}

impl Pair {
    fn apply(&mut self, op: &Op) {
        match op {
            Op::Insert(rule, numbers) => {
                numbers.clone().for_each(|n| self.insert(rule.clone(), n));
                // Read as headers, a rule satisfies its own conditions, however many they are.
                self.compare_matches(rule);
            }
            Op::InsertDistinct(rule, numbers) => {
                numbers.clone().for_each(|n| self.insert(rule.clone().with("n", n), n));
                self.compare_matches(&rule.clone().with("n", numbers.end.saturating_sub(1)));
            }
            Op::Remove(rule, numbers) => numbers.clone().for_each(|n| self.remove(rule, n)),
            Op::RemoveHeld(positions) => {
                let held = draw::at(&self.model, positions);
                held.iter().for_each(|(value, rule)| self.remove(rule, *value));
                held.iter().take(1).for_each(|(_, rule)| self.compare_matches(rule));
            }
            Op::Match(headers) => self.compare_matches(headers),
            Op::Clone => {
                self.real = self.real.clone();
                self.compare_contents();
            }
        }
        assert_eq!(self.real.len(), self.model.len(), "after {op:?}");
    }

    fn insert(&mut self, rule: Headers, value: u8) {
        let outcome = self.real.insert(&rule, value).map_err(|error| error.kind());
        let expected = match mode(&rule) {
            Some(_) => Ok(self.position(&rule, value).is_none()),
            None => Err(ErrorKind::PreconditionFailed),
        };
        assert_eq!(outcome, expected, "inserting {rule:?}");
        if expected == Ok(true) {
            self.model.push((value, rule));
        }
    }

    fn remove(&mut self, rule: &Headers, value: u8) {
        let held = self.position(rule, value).map(|at| self.model.remove(at));
        assert_eq!(self.real.remove(rule, &value), held.is_some(), "removing {rule:?}");
    }

    fn position(&self, rule: &Headers, value: u8) -> Option<usize> {
        self.model.iter().position(|held| held.0 == value && held.1 == *rule)
    }

    fn compare_matches(&mut self, headers: &Headers) {
        let matching = self.model.iter().filter(|(_, rule)| matches(rule, headers));
        let expected: Vec<_> = matching.map(|(value, _)| value).collect();
        assert_same_items(self.real.matches(headers), expected.clone(), headers);
        assert_same_items(self.real.matches_with(headers, &mut self.scratch), expected, headers);
    }

    fn compare_contents(&self) {
        let held = self.model.iter().map(|(value, rule)| (rule, value));
        assert_same_items(self.real.iter(), held, "the contents");
        assert_eq!(self.real.is_empty(), self.model.is_empty());
    }
}
