//! From a `set_policy` step to a policy.

use leveret::{Policy, Result, Value};
use serde_json::Value as Json;

use crate::step::Step;
use crate::value;

pub(crate) fn of(step: &Step) -> Result<Policy> {
    let definition = step.json("definition").as_object().expect("the definition is an object");
    Ok(Policy::new(step.text("policy"), step.text("pattern"))
        .apply_to(step.text("apply_to").parse()?)
        .priority(step.number("priority"))
        .with_definition(definition.iter().map(|(key, json)| (key, plain(json))).collect()))
}

fn plain(json: &Json) -> Value {
    json.as_str().map_or_else(|| Value::I64(value::integer(json)), Value::from)
}
