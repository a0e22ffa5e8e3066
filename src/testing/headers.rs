//! The strategy for headers.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::vocabulary::Vocabulary;
use super::words::PLAIN;
use crate::message::{Headers, Value};
use crate::topology::Topology;

/// Headers to publish to `exchange`: the conditions of up to two headers bindings, at times with one
/// left out, or with another value or type. They shrink towards no headers.
///
/// The bindings of the exchanges that it leads to count too, alternates included. `CC` and `BCC`
/// are never drawn.
///
/// # Panics
/// If there is no such exchange.
#[track_caller]
pub fn headers_for(
    topology: &Topology,
    exchange: &str,
) -> impl Strategy<Value = Headers> + Clone + use<> {
    let Vocabulary { conditions, .. } = Vocabulary::of(topology, exchange);
    let stray = proptest::option::weighted(0.3, select(strays(&conditions)));
    (stray, vec(most_of_one(conditions), 0..=2))
        .prop_map(|(stray, parts)| parts.into_iter().flatten().chain(stray).collect())
}

/// The conditions of one binding. Each has a flag of its own, so that shrinking can drop it alone.
fn most_of_one(conditions: Vec<Headers>) -> impl Strategy<Value = Vec<(String, Value)>> + Clone {
    let most = conditions.iter().map(Headers::len).max().unwrap_or(0);
    (select(conditions), vec(proptest::bool::weighted(0.9), most)).prop_map(|(chosen, flags)| {
        let kept = chosen.iter().zip(flags).filter(|&(_, is_kept)| is_kept);
        kept.map(|((name, value), _)| (name.to_owned(), value.clone())).collect()
    })
}

/// Headers that just miss a condition, and one that has nothing to do with any.
fn strays(conditions: &[Headers]) -> Vec<(String, Value)> {
    let mut strays = vec![(PLAIN.to_owned(), Value::from(PLAIN))];
    for (name, value) in conditions.iter().flatten() {
        strays.extend([Value::from(PLAIN), retyped(value)].map(|wrong| (name.to_owned(), wrong)));
    }
    strays
}

/// `2` for `"2"` and `"2"` for `2`, which a headers exchange tells apart and publishers mix up.
fn retyped(value: &Value) -> Value {
    match value.as_str() {
        Some(text) => Value::I64(text.parse().unwrap_or(0)),
        None => Value::Str(value.to_string()),
    }
}
