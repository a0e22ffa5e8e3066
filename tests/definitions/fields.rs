//! The forms and defaults of single fields.

use leveret::definitions::ProblemKind::{Ignored, InvalidObject, InvalidValue};
use leveret::{Exchange, Policy, Queue, QueueKind};
use serde_json::json;

use crate::support::*;

#[test]
fn arguments_are_an_object_an_empty_list_or_missing_but_not_null() {
    let given = |arguments| load(json!({"queues": [{"name": "q", "arguments": arguments}]}));
    let missing = load(json!({"queues": [{"name": "q"}]}));
    assert_eq!([given(json!({})), given(json!([]))], [missing.clone(), missing]);
    assert_eq!(problems(&given(json!([]))), []);
    assert_eq!(problems(&given(json!(null))), [(InvalidValue, "queues[0].arguments")]);
}

#[test]
fn missing_fields_have_rabbitmqs_defaults() -> leveret::Result<()> {
    let definitions = load(json!({
        "exchanges": [{"name": "x", "type": "direct"}],
        "queues": [{"name": "q"}],
        "policies": [{"name": "p", "pattern": "", "definition": {"expires": 1}}],
    }));
    let topology = definitions.vhost("/")?;
    assert_eq!(topology.exchange("x")?, &Exchange::direct("x"));
    assert_eq!(topology.queue("q")?, &Queue::new("q"));
    assert_eq!(topology.policies().next(), Some(&Policy::new("p", "").set("expires", 1_i64)));
    Ok(())
}

#[test]
fn numbers_are_not_coerced() {
    for (ttl, found) in [(json!("250"), "a number written as a string"), (json!(250.0), "a float")]
    {
        let arguments = json!({"x-message-ttl": ttl, "x-max-length": 7});
        let definitions = load(json!({"queues": [{"name": "q", "arguments": arguments}]}));
        assert_eq!(problems(&definitions), [(InvalidValue, "queues[0].arguments.x-message-ttl")]);
        assert!(definitions.problems()[0].message().ends_with(found));
        let settings = settings(&definitions, "q");
        assert_eq!((settings.ttl(), settings.max_length()), (None, Some(7)));
    }
}

#[test]
fn a_policys_numbers_are_not_coerced_either() {
    let definitions = load(json!({"policies": [
        {"name": "p", "pattern": "", "priority": "2", "definition": {"max-length": "9"}},
    ]}));
    let paths = ["policies[0].priority", "policies[0].definition.max-length"];
    assert_eq!(problems(&definitions), paths.map(|path| (InvalidValue, path)));
    for problem in definitions.problems() {
        assert!(problem.message().ends_with("a number written as a string"));
    }
}

#[test]
fn a_flag_in_quotes_is_refused_on_a_queue_and_ignored_on_an_exchange() {
    let object = json!({"name": "n", "type": "direct", "durable": "true"});
    assert_eq!(
        problems(&load(json!({"exchanges": [object], "queues": [object]}))),
        [(Ignored, "exchanges[0].durable"), (InvalidValue, "queues[0].durable")]
    );
}

#[test]
fn an_argument_that_the_queues_type_refuses_has_no_effect() {
    let arguments = json!({"x-queue-type": "quorum", "x-max-priority": 4});
    let definitions = load(json!({"queues": [{"name": "q", "arguments": arguments}]}));
    assert_eq!(problems(&definitions), [(InvalidValue, "queues[0].arguments.x-max-priority")]);
    assert_eq!(settings(&definitions, "q").kind(), QueueKind::Quorum);
}

#[test]
fn users_are_kept_in_every_form() {
    let users = json!([
        {"name": "a", "password": "p", "tags": "one,two"},
        {"name": "b", "password_hash": "h", "hashing_algorithm": "md5", "tags": ["one"]},
        {"name": "c", "password_hash": ""},
    ]);
    let definitions = load(json!({"users": users}));
    assert_eq!(Vec::from_iter(definitions.users()), ["a", "b", "c"]);
    assert_eq!((problems(&definitions), &written(&definitions)["users"]), (vec![], &users));
}

#[test]
fn a_hosts_metadata_and_limits_are_kept_in_every_form() {
    let vhosts = json!([
        {"name": "a", "description": "flat", "tags": [], "limits": []},
        {"name": "b", "description": "both", "metadata": {"description": "both"}},
    ]);
    let limits =
        json!([{"vhost": "a", "component": "vhost-limits", "name": "limits", "value": {}}]);
    let definitions = load(json!({"vhosts": vhosts, "parameters": limits}));
    assert_eq!(problems(&definitions), []);
    let file = written(&definitions);
    assert_eq!((&file["vhosts"], &file["parameters"]), (&vhosts, &limits));
}

#[test]
fn a_policy_pattern_may_be_empty_or_look_ahead() {
    let definitions = load(json!({
        "queues": [{"name": "tmp.a"}, {"name": "b"}],
        "policies": [
            {"name": "any", "pattern": "", "definition": {"max-length": 1}},
            {"name": "most", "pattern": "^(?!tmp)", "priority": 1, "definition": {"max-length": 2}},
        ],
    }));
    let lengths = ["tmp.a", "b"].map(|queue| settings(&definitions, queue).max_length());
    assert_eq!(lengths, [Some(1), Some(2)]);
}

#[test]
fn a_policy_needs_a_name_and_a_key() {
    let definitions = load(json!({"policies": [
        {"pattern": "", "definition": {"expires": 1}},
        {"name": "p", "pattern": "", "definition": {}},
    ]}));
    let paths = ["policies[0].name", "policies[1].definition"];
    assert_eq!(problems(&definitions), paths.map(|path| (InvalidObject, path)));
}
