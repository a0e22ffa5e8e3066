//! What the objects of a file do together.

use leveret::ErrorKind;
use leveret::definitions::ProblemKind::{Ignored, InvalidObject, InvalidValue, PluginExchange};
use serde_json::json;

use crate::support::*;

#[test]
fn a_policy_gives_an_exchange_its_alternate() {
    let definitions = load_text(CLUSTER);
    assert_eq!(reached(&definitions, "post", "ada.letter"), ["letters"]);
    assert_eq!(reached(&definitions, "post", "ada.parcel"), ["strays"]);
}

#[test]
fn reserved_names_are_skipped_and_built_in_exchanges_need_no_declaration() {
    let definitions = load(json!({
        "exchanges": [
            {"name": "", "type": "direct"},
            {"name": "amq.topic", "type": "fanout"},
            {"name": "amq.mine", "type": "topic"},
        ],
        "queues": [{"name": "amq.gen-1"}, {"name": "q"}],
        "bindings": [binding("amq.topic", "q", "a"), binding("amq.direct", "q", "a")],
    }));
    assert_eq!(problems(&definitions), [(Ignored, "exchanges[2]"), (Ignored, "queues[0]")]);
    assert_eq!(reached(&definitions, "amq.direct", "a"), ["q"]);
    assert!(reached(&definitions, "amq.topic", "b").is_empty());
}

#[test]
fn dead_letter_and_alternate_exchanges_may_be_missing_but_a_key_needs_its_exchange() {
    let definitions = load(json!({
        "exchanges": [{"name": "x", "type": "topic", "arguments": {"alternate-exchange": "gone"}}],
        "queues": [
            {"name": "a", "arguments": {"x-dead-letter-exchange": "gone"}},
            {"name": "b", "arguments": {"x-dead-letter-routing-key": "k"}},
        ],
    }));
    let path = "queues[1].arguments.x-dead-letter-routing-key";
    assert_eq!(problems(&definitions), [(InvalidValue, path)]);
}

#[test]
fn the_first_of_a_name_stands_and_a_repeated_binding_is_stored_once() {
    let capped = json!({"name": "q", "arguments": {"x-max-length": 1}});
    let definitions = load(json!({
        "exchanges": [{"name": "x", "type": "fanout"}, {"name": "x", "type": "direct"}],
        "queues": [{"name": "q"}, {"name": "q"}, capped],
        "bindings": [binding("x", "q", "k"), binding("x", "q", "k")],
    }));
    assert_eq!(problems(&definitions), [(Ignored, "exchanges[1]"), (Ignored, "queues[2]")]);
    assert_eq!(reached(&definitions, "x", "other"), ["q"]);
    assert_eq!(definitions.vhost("/").unwrap().bindings().count(), 1);
}

#[test]
fn an_invalid_exchange_is_refused_even_after_a_valid_one_of_its_name() {
    let file = json!({"exchanges": [{"name": "x", "type": "topic"}, {"name": "x", "type": ""}]});
    assert_eq!(problems(&load(file)), [(InvalidObject, "exchanges[1]")]);
}

#[test]
fn a_binding_may_start_at_the_default_exchange_or_lack_a_key() {
    let keyless = json!({"source": "amq.direct", "destination": "q", "destination_type": "queue"});
    let definitions =
        load(json!({"queues": [{"name": "q"}], "bindings": [binding("", "q", "k"), keyless]}));
    assert_eq!(problems(&definitions), [(Ignored, "bindings[0]")]);
    assert!(reached(&definitions, "", "k").is_empty());
    assert_eq!(reached(&definitions, "amq.direct", ""), ["q"]);
}

#[test]
fn only_a_headers_exchange_reads_x_match_and_a_fanout_reads_no_key() {
    let odd = |source| with(binding(source, "q", "*"), "arguments", json!({"x-match": "most"}));
    let bindings = ["amq.direct", "amq.fanout", "amq.headers"].map(odd);
    let definitions = load(json!({"queues": [{"name": "q"}], "bindings": bindings}));
    assert_eq!(problems(&definitions), [(InvalidValue, "bindings[2].arguments.x-match")]);
    assert_eq!(reached(&definitions, "amq.direct", "*"), ["q"]);
    assert_eq!(reached(&definitions, "amq.fanout", "a.b"), ["q"]);
}

#[test]
fn mirroring_and_federation_keys_are_refused_and_the_rest_of_the_policy_applies() {
    let keys = json!({"federation-upstream": "up", "ha-mode": "all", "max-length": 3});
    let definitions = load(json!({
        "queues": [{"name": "q"}],
        "policies": [{"name": "p", "pattern": "q", "definition": keys}],
    }));
    let paths = ["policies[0].definition.federation-upstream", "policies[0].definition.ha-mode"];
    assert_eq!(problems(&definitions), paths.map(|path| (InvalidValue, path)));
    assert_eq!(settings(&definitions, "q").max_length(), Some(3));
}

#[test]
fn a_route_into_a_plugins_exchange_is_an_error() {
    let inward = with(binding("amq.direct", "x", "in"), "destination_type", json!("exchange"));
    let definitions =
        load(json!({"exchanges": [{"name": "x", "type": "x-random"}], "bindings": [inward]}));
    assert_eq!(problems(&definitions), [(PluginExchange, "exchanges[0].type")]);
    let error = definitions.vhost("/").unwrap().route("amq.direct", "in").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NotImplemented);
    assert!(reached(&definitions, "amq.direct", "past").is_empty());
}
