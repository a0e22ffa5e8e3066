//! Shorthand for small files and what they load as.

use leveret::QueueSettings;
use leveret::definitions::{Definitions, ProblemKind};
use serde_json::{Value as Json, json};

use crate::invariants;

pub(crate) const CLUSTER: &str = include_str!("fixtures/cluster.json");
pub(crate) const MISTAKES: &str = include_str!("fixtures/mistakes.json");
pub(crate) const SINGLE_VHOST: &str = include_str!("fixtures/single-vhost.json");

/// Reads a file whose objects are in `/` unless they say otherwise, and checks the invariants on it.
pub(crate) fn load(mut file: Json) -> Definitions {
    let sections =
        ["permissions", "topic_permissions", "exchanges", "queues", "bindings", "policies"];
    for section in sections {
        let objects = file.get_mut(section).and_then(Json::as_array_mut).into_iter().flatten();
        for object in objects.filter_map(Json::as_object_mut) {
            object.entry("vhost").or_insert("/".into());
        }
    }
    load_text(&file.to_string())
}

/// Reads a file as it stands, and checks the invariants on it.
pub(crate) fn load_text(file: &str) -> Definitions {
    invariants::check(file.as_bytes());
    Definitions::from_json(file).unwrap()
}

pub(crate) fn binding(source: &str, queue: &str, key: &str) -> Json {
    json!({"source": source, "destination": queue, "destination_type": "queue", "routing_key": key})
}

/// `object` with one more field.
pub(crate) fn with(mut object: Json, field: &str, value: Json) -> Json {
    object[field] = value;
    object
}

pub(crate) fn problems(definitions: &Definitions) -> Vec<(ProblemKind, &str)> {
    definitions.problems().iter().map(|problem| (problem.kind(), problem.path())).collect()
}

/// The queues that a key reaches in `/`.
pub(crate) fn reached<'a>(definitions: &'a Definitions, exchange: &str, key: &str) -> Vec<&'a str> {
    let topology = definitions.vhost("/").unwrap();
    topology.queue_names(&topology.route(exchange, key).unwrap()).unwrap()
}

/// The settings in force on a queue in `/`.
pub(crate) fn settings(definitions: &Definitions, queue: &str) -> QueueSettings {
    let topology = definitions.vhost("/").unwrap();
    topology.queue_settings(queue).unwrap()
}

pub(crate) fn written(definitions: &Definitions) -> Json {
    serde_json::from_str(definitions.export().json()).unwrap()
}
