//! A message's headers, from the command line or from JSON.

use clap::Args;
use leveret::{Array, Headers, Table, Value};
use serde_json::{Map, Value as Json};

/// The `--header` options.
#[derive(Args)]
pub(crate) struct HeaderOptions {
    /// A header of the message; may be repeated. K=V is a string; K:int=1, K:float=1.5,
    /// K:bool=true and K:json='["a"]' have types
    #[arg(long = "header", short = 'H', value_name = "K=V", value_parser = parse)]
    headers: Vec<(String, Value)>,
}

impl HeaderOptions {
    pub(crate) fn to_headers(&self) -> Headers {
        self.headers.iter().cloned().collect()
    }
}

fn parse(argument: &str) -> Result<(String, Value), String> {
    let (name, text) = argument.split_once('=').ok_or("expected K=V or K:TYPE=V")?;
    let (name, kind) = name.rsplit_once(':').unwrap_or((name, "string"));
    let expected = |what| format!("{text:?} is not {what}");
    let value = match kind {
        "string" => text.into(),
        "int" => Value::I64(text.parse().map_err(|_| expected("a 64-bit integer"))?),
        "float" => Value::F64(text.parse().map_err(|_| expected("a number"))?),
        "bool" => Value::Bool(text.parse().map_err(|_| expected("true or false"))?),
        "json" => value(&serde_json::from_str(text).map_err(|it| format!("invalid JSON: {it}"))?)?,
        // Taking it for part of the name would hide a typo.
        _ => {
            return Err(format!(
                "{kind:?} is not string, int, float, bool or json; \
                 for a name with a colon in it, write NAME:string=V"
            ));
        }
    };
    Ok((name.into(), value))
}

pub(crate) fn from_json(fields: &Map<String, Json>) -> Result<Headers, String> {
    fields.iter().map(|(name, json)| Ok((name, value(json)?))).collect()
}

/// Numbers get the types that they would have in a definitions file.
fn value(json: &Json) -> Result<Value, String> {
    Ok(match json {
        Json::Null => Value::Void,
        Json::Bool(value) => Value::Bool(*value),
        Json::String(text) => text.into(),
        Json::Number(number) => match (number.as_i64(), number.as_f64()) {
            (Some(integer), _) => integer.into(),
            (_, Some(float)) if number.is_f64() => float.into(),
            _ => return Err(format!("the integer {number} is too large")),
        },
        Json::Array(items) => {
            let items = items.iter().map(value).collect::<Result<Vec<_>, _>>()?;
            Array::new(items).map_err(|cause| cause.to_string())?.into()
        }
        Json::Object(fields) => {
            Table::new(from_json(fields)?).map_err(|cause| cause.to_string())?.into()
        }
    })
}
