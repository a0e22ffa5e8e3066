//! From the recording's JSON to leveret's values. Anything malformed panics.

use leveret::{Array, Headers, Table, Value};
use serde_json::Value as Json;

/// A field table, which is recorded as a list of `[name, value]` pairs.
pub(crate) fn table(json: &Json) -> Headers {
    list(json).iter().map(pair).map(|[name, field]| (text(name), value(field))).collect()
}

pub(crate) fn text(json: &Json) -> &str {
    json.as_str().unwrap_or_else(|| malformed(json, "a string"))
}

pub(crate) fn boolean(json: &Json) -> bool {
    json.as_bool().unwrap_or_else(|| malformed(json, "a boolean"))
}

/// Puts every nested table in order of name. RabbitMQ keeps the publisher's order, which `Headers`
/// does not have.
pub(crate) fn sort_tables(json: &mut Json) {
    if let Some(Json::Array(pairs)) = json.get_mut("table") {
        pairs.sort_by(|one, other| text(&one[0]).cmp(text(&other[0])));
    }
    match json {
        Json::Array(items) => items.iter_mut().for_each(sort_tables),
        Json::Object(fields) => fields.values_mut().for_each(sort_tables),
        _ => {}
    }
}

fn value(json: &Json) -> Value {
    let entry = json.as_object().and_then(|object| object.iter().next());
    let (kind, content) = entry.unwrap_or_else(|| malformed(json, "a typed value"));
    match kind.as_str() {
        "void" => Value::Void,
        "bool" => Value::Bool(boolean(content)),
        "i8" => Value::I8(integer(content)),
        "u8" => Value::U8(integer(content)),
        "i16" => Value::I16(integer(content)),
        "u16" => Value::U16(integer(content)),
        "i32" => Value::I32(integer(content)),
        "u32" => Value::U32(integer(content)),
        "i64" => Value::I64(integer(content)),
        "f32" => Value::F32(float(content) as f32),
        "f64" => Value::F64(float(content)),
        "str" => Value::from(text(content)),
        "bytes" => Value::Bytes(bytes(content)),
        "timestamp" => Value::Timestamp(integer(content)),
        "decimal" => {
            let [scale, unscaled] = pair(content);
            Value::Decimal(integer(scale), integer(unscaled))
        }
        "array" => Array::new(list(content).iter().map(value)).expect("a shallow array").into(),
        "table" => Table::new(table(content)).expect("a shallow table").into(),
        _ => malformed(json, "a value of a known type"),
    }
}

pub(crate) fn integer<T: TryFrom<i128>>(json: &Json) -> T {
    let wide = json.as_number().and_then(|number| number.as_i128());
    wide.and_then(|wide| wide.try_into().ok())
        .unwrap_or_else(|| malformed(json, "an integer that fits its type"))
}

fn float(json: &Json) -> f64 {
    json.as_f64().unwrap_or_else(|| malformed(json, "a number"))
}

fn bytes(json: &Json) -> Vec<u8> {
    let hex = text(json);
    let byte_at = |at| u8::from_str_radix(hex.get(at..at + 2)?, 16).ok();
    let bytes: Option<_> = (0..hex.len()).step_by(2).map(byte_at).collect();
    bytes.unwrap_or_else(|| malformed(json, "hexadecimal"))
}

fn list(json: &Json) -> &[Json] {
    json.as_array().unwrap_or_else(|| malformed(json, "a list"))
}

fn pair(json: &Json) -> &[Json; 2] {
    list(json).try_into().unwrap_or_else(|_| malformed(json, "a pair"))
}

fn malformed(json: &Json, wanted: &str) -> ! {
    panic!("malformed recording: {json} is not {wanted}")
}
