//! The library's answers as JSON.

use leveret::analysis::{
    Change, ChangeCause, Direction, Example, Finding, Unknown, UnknownReason, Verdict,
};
use leveret::{Binding, Destination, Headers, Value};
use serde_json::{Value as Json, json};

pub(crate) fn finding(finding: &Finding) -> Json {
    json!({
        "name": finding.name(),
        "severity": finding.severity().to_string(),
        "object": finding.object(),
        "message": finding.message(),
        "remedy": finding.remedy(),
    })
}

pub(crate) fn verdict(verdict: &Verdict) -> Json {
    match verdict {
        Verdict::Holds => json!({"verdict": "holds"}),
        Verdict::Fails(counterexample) => {
            let route = counterexample.explanation();
            json!({
                "verdict": "fails",
                "example": example(counterexample.example()),
                "reached": route.is_complete().then(|| route.queues()),
                "explanation": route.to_string(),
            })
        }
        Verdict::Unknown(question) => json!({"verdict": "unknown", "unknown": unknown(question)}),
    }
}

pub(crate) fn unknown(unknown: &Unknown) -> Json {
    let reason = match unknown.reason() {
        UnknownReason::Budget => "budget",
        UnknownReason::PluginExchange(_) => "plugin-exchange",
        UnknownReason::KeyTooLong => "key-too-long",
        UnknownReason::NoSuchQueue { .. } => "no-such-queue",
        UnknownReason::Unconfirmed => "unconfirmed",
        _ => "other",
    };
    json!({"reason": reason, "message": unknown.to_string()})
}

pub(crate) fn change(change: &Change) -> Json {
    json!({
        "exchange": change.exchange(),
        "destination": change.destination().name(),
        "destination_type": destination_type(change.destination()),
        "direction": match change.direction() {
            Direction::Lost => "lost",
            Direction::Gained => "gained",
        },
        "cause": cause(change.cause()),
        "example": example(change.example()),
    })
}

fn cause(cause: &ChangeCause) -> Json {
    match cause {
        ChangeCause::BindingAdded(it) => json!({"kind": "binding_added", "binding": binding(it)}),
        ChangeCause::BindingRemoved(it) => {
            json!({"kind": "binding_removed", "binding": binding(it)})
        }
        ChangeCause::Alternate(name) => json!({"kind": "alternate", "exchange": name}),
        ChangeCause::Internal(name) => json!({"kind": "internal", "exchange": name}),
        other => json!({"kind": "other", "message": other.to_string()}),
    }
}

/// With the fields that it has in a definitions file.
fn binding(binding: &Binding) -> Json {
    json!({
        "source": binding.source(),
        "destination": binding.destination().name(),
        "destination_type": destination_type(binding.destination()),
        "routing_key": binding.get_key(),
        "arguments": table(binding.arguments()),
    })
}

fn destination_type(destination: &Destination) -> &'static str {
    match destination {
        Destination::Queue(_) => "queue",
        Destination::Exchange(_) => "exchange",
    }
}

/// With the fields that it has in a file of cases, so that it can become one.
fn example(example: &Example) -> Json {
    json!({
        "exchange": example.exchange(),
        "routing_key": example.key(),
        "headers": table(example.headers()),
    })
}

fn table(fields: &Headers) -> Json {
    fields.iter().map(|(name, field)| (name, value(field))).collect()
}

fn value(field: &Value) -> Json {
    match field {
        Value::Void => Json::Null,
        Value::Bool(flag) => json!(flag),
        Value::Str(text) => json!(text),
        Value::F64(float) if float.is_finite() => json!(float),
        Value::Array(items) => items.iter().map(value).collect(),
        Value::Table(fields) => table(fields),
        // What JSON cannot hold, such as NaN, is spelt out rather than dropped.
        other => other.as_i64().map_or_else(|| json!(other.to_string()), Json::from),
    }
}
