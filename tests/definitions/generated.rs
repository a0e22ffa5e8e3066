//! The invariants on generated files. Few names are used, so that objects meet and clash.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::{Value as Json, json};

use crate::invariants;

/// Each section's fields, with the values that they may have.
fn vocabulary() -> Json {
    let vhost = json!(["/", "/", "/", "v"]);
    let name = json!(["a", "a", "b", "amq.match", ""]);
    let user = json!(["guest", "u"]);
    let pattern = json!(["", "a", "^(?!b)", "("]);
    let flag = json!([true, false, "true"]);
    let arguments = json!([
        [],
        {"x-queue-type": "quorum", "x-max-priority": 1},
        {"x-queue-type": null, "x-delivery-limit": 2},
        {"x-queue-type": "odd", "x-dead-letter-routing-key": "k"},
        {"x-dead-letter-exchange": "a", "x-expires": "1", "alternate-exchange": "b"},
        {"x-match": "any", "n": 0.1, "list": [1, {"deep": -0.0}]},
        {"x-match": "odd", "n": null, "alternate-exchange": 1},
    ]);
    json!({
        "users": {"name": user, "password": ["p", "q"]},
        "vhosts": {"name": vhost, "metadata": [{}, {"default_queue_type": "quorum"}]},
        "permissions": {"vhost": vhost, "user": user, "configure": [""], "write": pattern, "read": [""]},
        "topic_permissions": {"vhost": vhost, "user": user, "exchange": ["a"], "write": pattern, "read": [""]},
        "parameters": {"vhost": vhost, "name": name},
        "policies": {
            "vhost": vhost, "name": name, "pattern": pattern, "priority": [0, 1, "1"],
            "apply-to": ["all", "queues"],
            "definition": [{"ha-mode": "all"}, {"alternate-exchange": "a", "expires": 0}],
        },
        "exchanges": {
            "vhost": vhost, "name": name, "type": ["topic", "headers", "x-odd", ""],
            "internal": flag, "arguments": arguments, "note": [1, 2],
        },
        "queues": {"vhost": vhost, "name": name, "durable": flag, "arguments": arguments},
        "bindings": {
            "vhost": vhost, "source": name, "destination": name, "routing_key": ["", "#"],
            "destination_type": ["queue", "exchange"], "arguments": arguments, "note": [1, 2],
        },
    })
}

/// An object with the fields of `template`, a few of them missing or of the wrong type.
fn object(template: &Json, value: fn(&Json) -> BoxedStrategy<Json>) -> BoxedStrategy<Json> {
    let fields = template.as_object().unwrap().iter().map(|(name, template)| {
        let wrong = select(vec![None, None, Some(json!(null)), Some(json!({"name": "a"}))]);
        (Just(name.clone()), prop_oneof![15 => value(template).prop_map(Some), 1 => wrong])
    });
    let present = |(name, json): (String, Option<Json>)| Some((name, json?));
    Vec::from_iter(fields).prop_map(move |it| it.into_iter().filter_map(present).collect()).boxed()
}

fn section(fields: &Json) -> BoxedStrategy<Json> {
    let one_of = |values: &Json| select(values.as_array().unwrap().clone()).boxed();
    vec(object(fields, one_of), 0..5).prop_map(Json::from).boxed()
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn what_loads_reads_back_equal(file in object(&vocabulary(), section)) {
        invariants::check(file.to_string().as_bytes());
    }
}
