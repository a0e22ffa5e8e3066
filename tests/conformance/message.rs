//! From a `publish` step to a message, and from a delivery to the recording's JSON.

use std::time::Duration;

use leveret::{Delivery, Headers, Message, Publication, Value};
use serde_json::{Value as Json, json};

use crate::step::Step;

pub(crate) fn publication(step: &Step) -> Publication<String> {
    let mut message = Message::new(step.text("key"), step.text("body").to_owned())
        .with_headers(step.table("headers"));
    if step.has("priority") {
        message = message.with_priority(step.number("priority"));
    }
    if step.has("expiration") {
        let millis = step.text("expiration").parse().expect("the expiration is a number");
        message = message.with_expiration(Duration::from_millis(millis));
    }
    if step.flag("mandatory") { message.mandatory() } else { message.into() }
}

pub(crate) fn as_recorded(delivery: &Delivery<String>, tag: u64) -> Json {
    let mut message = json!({
        "tag": tag,
        "body": delivery.body(),
        "exchange": delivery.exchange(),
        "key": delivery.key(),
    });
    if delivery.is_redelivered() {
        message["redelivered"] = json!(true);
    }
    if let Some(priority) = delivery.priority() {
        message["priority"] = json!(priority);
    }
    if let Some(ttl) = delivery.expiration() {
        message["expiration"] = json!(ttl.as_millis().to_string());
    }
    if !delivery.headers().is_empty() {
        message["headers"] = delivery.headers().iter().map(header).collect();
    }
    message
}

fn header((name, value): (&str, &Value)) -> Json {
    match (name, value) {
        ("x-death", Value::Array(deaths)) => {
            json!([name, { "array": Json::from_iter(deaths.iter().map(without_time)) }])
        }
        _ => json!([name, typed(value)]),
    }
}

/// The recorder leaves out the time of a death, which differs from run to run.
fn without_time(death: &Value) -> Json {
    let Value::Table(fields) = death else { return typed(death) };
    let mut fields = Headers::clone(fields);
    fields.remove("time");
    table(&fields)
}

fn table(fields: &Headers) -> Json {
    let pairs = fields.iter().map(|(name, value)| json!([name, typed(value)]));
    json!({ "table": Json::from_iter(pairs) })
}

fn typed(value: &Value) -> Json {
    match value {
        Value::Void => json!({ "void": null }),
        Value::Bool(it) => json!({ "bool": it }),
        Value::I8(it) => json!({ "i8": it }),
        Value::U8(it) => json!({ "u8": it }),
        Value::I16(it) => json!({ "i16": it }),
        Value::U16(it) => json!({ "u16": it }),
        Value::I32(it) => json!({ "i32": it }),
        Value::U32(it) => json!({ "u32": it }),
        Value::I64(it) => json!({ "i64": it }),
        Value::F32(it) => json!({ "f32": it }),
        Value::F64(it) => json!({ "f64": it }),
        Value::Str(it) => json!({ "str": it }),
        Value::Bytes(bytes) => {
            json!({ "bytes": String::from_iter(bytes.iter().map(|byte| format!("{byte:02x}"))) })
        }
        Value::Timestamp(it) => json!({ "timestamp": it }),
        Value::Decimal(scale, unscaled) => json!({ "decimal": [scale, unscaled] }),
        Value::Array(items) => json!({ "array": Json::from_iter(items.iter().map(typed)) }),
        Value::Table(fields) => table(fields),
        _ => panic!("the recording has no form for {value:?}"),
    }
}
