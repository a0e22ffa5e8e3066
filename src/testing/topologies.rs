//! Strategies for patterns and whole topologies. Their alphabets are tiny, so that bindings overlap.

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::error::Result;
use crate::matcher::MatchMode;
use crate::message::{Headers, Value};
use crate::topology::{Binding, Exchange, ExchangeKind, Queue, Topology};

/// Topic patterns of up to five words, each `a`, `b`, `*`, `#` or empty. They shrink towards fewer
/// words, and literal ones.
pub fn patterns() -> impl Strategy<Value = String> + Clone {
    vec(select(&["a", "b", "*", "#", ""][..]), 0..=5).prop_map(|words| words.join("."))
}

/// Small topologies with direct, fanout, topic and headers exchanges, exchange-to-exchange bindings
/// and alternates, cycles included. They shrink towards one exchange, one queue and no bindings.
///
/// The exchanges are `e0`, `e1` and so on, and none is internal or of a plugin's type; the queues
/// are `q0`, `q1` and so on. There is always an `e0` and a `q0`.
///
/// ```
/// use leveret::testing::{keys_for, topologies};
/// use proptest::prelude::*;
///
/// let cases = topologies().prop_flat_map(|topology| (keys_for(&topology, "e0"), Just(topology)));
/// proptest!(|((key, topology) in cases)| {
///     prop_assert!(topology.route("e0", &key)?.len() <= topology.queues().count());
/// });
/// ```
pub fn topologies() -> impl Strategy<Value = Topology> + Clone {
    // Tuples shrink from the left, and without their bindings most exchanges can go.
    (vec(binding_plans(), 0..=12), vec(exchange_plans(), 1..=4), 1..=4_usize).prop_map(
        |(bindings, exchanges, queues)| {
            build(&bindings, &exchanges, queues).expect("plans name only what they declare")
        },
    )
}

/// Plans refer to each other by [`Index`], which stays valid when shrinking removes its target.
#[derive(Clone, Debug)]
struct ExchangePlan {
    kind: ExchangeKind,
    alternate: Option<Index>,
}

/// It has a key and arguments both, since shrinking may change its source's type.
#[derive(Clone, Debug)]
struct BindingPlan {
    source: Index,
    destination: Index,
    is_to_exchange: bool,
    key: String,
    arguments: Headers,
}

fn exchange_plans() -> impl Strategy<Value = ExchangePlan> + Clone {
    use ExchangeKind::{Direct, Fanout, Headers, Topic};
    (select(vec![Direct, Fanout, Topic, Headers]), option::weighted(0.3, any::<Index>()))
        .prop_map(|(kind, alternate)| ExchangePlan { kind, alternate })
}

fn binding_plans() -> impl Strategy<Value = BindingPlan> + Clone {
    (any::<Index>(), any::<Index>(), proptest::bool::weighted(0.3), patterns(), arguments())
        .prop_map(|(source, destination, is_to_exchange, key, arguments)| BindingPlan {
            source,
            destination,
            is_to_exchange,
            key,
            arguments,
        })
}

fn arguments() -> impl Strategy<Value = Headers> + Clone {
    use MatchMode::{All, AllWithX, Any, AnyWithX};
    let name = select(&["a", "b", "x-c"][..]);
    let value = select(vec![Value::I64(1), Value::I64(2), Value::from("1"), Value::Void]);
    let mode = option::of(select(vec![All, Any, AllWithX, AnyWithX]));
    (vec((name, value), 0..=3), mode).prop_map(|(conditions, mode)| {
        let mode = mode.map(|mode| (MatchMode::ARGUMENT, Value::from(mode)));
        conditions.into_iter().chain(mode).collect()
    })
}

fn build(bindings: &[BindingPlan], exchanges: &[ExchangePlan], queues: usize) -> Result<Topology> {
    let exchange_at = |index: Index| format!("e{}", index.index(exchanges.len()));
    let mut topology = Topology::new();
    for (number, plan) in exchanges.iter().enumerate() {
        let mut exchange = Exchange::new(format!("e{number}"), plan.kind.clone());
        if let Some(alternate) = plan.alternate {
            exchange = exchange.alternate(exchange_at(alternate));
        }
        topology.declare_exchange(exchange)?;
    }
    for number in 0..queues {
        topology.declare_queue(Queue::new(format!("q{number}")))?;
    }
    for plan in bindings {
        let source = exchange_at(plan.source);
        let binding = if plan.is_to_exchange {
            Binding::to_exchange(source, exchange_at(plan.destination))
        } else {
            Binding::new(source, format!("q{}", plan.destination.index(queues)))
        };
        topology.bind(match plan.source.get(exchanges).kind {
            ExchangeKind::Headers => binding.with_arguments(plan.arguments.clone()),
            _ => binding.key(&plan.key),
        })?;
    }
    Ok(topology)
}
