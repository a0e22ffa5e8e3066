//! Which sections a file has, and which virtual hosts its objects land in.

use leveret::definitions::ProblemKind::{Ignored, InvalidObject, NotDefinitions, SingleVhost};
use leveret::definitions::{Definitions, ReadOptions};
use leveret::{ErrorKind, QueueKind};
use serde_json::{Value as Json, json};

use crate::support::*;

#[test]
fn every_section_is_optional() {
    let empty = load(json!({}));
    assert_eq!(empty, Definitions::new());
    assert!(empty.vhost("/").is_ok());
    assert_eq!(problems(&empty), []);
    assert_eq!(problems(&load(json!({"queues": [{"name": "q"}]}))), []);
}

#[test]
fn some_other_json_file_is_pointed_out_though_rabbitmq_accepts_it() {
    let strict = ReadOptions::new().strict();
    let definitions = Definitions::from_json_with(r#"{"name": "pkg"}"#, &strict).unwrap();
    assert_eq!(problems(&definitions), [(NotDefinitions, "")]);
    let problem = &definitions.problems()[0];
    assert!(problem.to_string().starts_with("this is not a definitions file"), "{problem}");
    assert!(!problem.is_refused());
}

#[test]
fn sections_come_in_any_order() {
    let file: Json = serde_json::from_str(CLUSTER).unwrap();
    let fields = file.as_object().unwrap().iter();
    let mut fields = Vec::from_iter(fields.map(|(name, json)| format!("{name:?}: {json}")));
    let expected = load_text(CLUSTER);
    for _ in 0..2 {
        for _ in 0..fields.len() {
            let shuffled = Definitions::from_json(format!("{{{}}}", fields.join(","))).unwrap();
            assert_eq!((&shuffled, problems(&shuffled)), (&expected, vec![]));
            fields.rotate_left(1);
        }
        fields.reverse();
    }
}

#[test]
fn unknown_keys_and_a_queues_type_field_have_no_effect() {
    let definitions = load(json!({"owner": 1, "queues": [{"name": "q", "type": "quorum"}]}));
    assert_eq!(problems(&definitions), []);
    assert_eq!(settings(&definitions, "q").kind(), QueueKind::Classic);
}

#[test]
fn the_version_is_free_text_in_either_field() {
    let definitions = load(json!({"rabbit_version": "3.9.0-beta.2", "rabbitmq_version": "four"}));
    assert_eq!(problems(&definitions), []);
    assert_eq!(written(&definitions)["rabbitmq_version"], "four");
}

#[test]
fn a_single_vhost_export_goes_into_the_default_host_with_a_problem() {
    let definitions = load_text(SINGLE_VHOST);
    assert_eq!(problems(&definitions), [(SingleVhost, "vhosts")]);
    assert_eq!(reached(&definitions, "amq.direct", "dry"), ["hay"]);
    assert_eq!(settings(&definitions, "hay").delivery_limit(), Some(3));
    assert_eq!(settings(&definitions, "scraps").kind(), QueueKind::Classic);
}

#[test]
fn a_single_vhost_export_brings_its_metadata_to_the_target() {
    let options = ReadOptions::new().strict().vhost("field");
    let file = written(&Definitions::from_json_with(SINGLE_VHOST, &options).unwrap());
    assert_eq!(file["vhosts"][0]["name"], "field");
    assert_eq!(file["vhosts"][0]["limits"], json!({"max-queues": 9}));
    assert_eq!(file.get("rabbitmq_definition_format"), None);
}

#[test]
fn a_target_overrides_the_host_that_an_object_names() {
    let file = r#"{"queues": [{"vhost": "a", "name": "q"}]}"#;
    let definitions = Definitions::from_json_with(file, &ReadOptions::new().vhost("b")).unwrap();
    assert!(definitions.vhost("b").unwrap().queue_id("q").is_ok());
    assert_eq!(definitions.vhost("a").unwrap_err().kind(), ErrorKind::NotFound);
}

#[test]
fn an_object_without_a_host_stays_refused_when_it_is_the_last_one_written() {
    let definitions = load_text(
        r#"{"exchanges": [{"vhost": "/", "name": "amq.topic", "type": "topic"}],
            "queues": [{"name": "q"}]}"#,
    );
    assert_eq!(problems(&definitions), [(InvalidObject, "queues[0].vhost")]);
}

#[test]
fn a_section_that_is_not_a_list_does_not_become_one_by_being_written() {
    let queue = json!({"vhost": "/", "name": "q"});
    let definitions = load(json!({"queues": queue}));
    assert_eq!(problems(&definitions), [(InvalidObject, "queues")]);
    assert_eq!(written(&definitions)["queues"], queue);
}

#[test]
fn a_repeated_section_is_reported() {
    let definitions = load_text(r#"{"queues": [{"vhost": "/", "name": "q"}], "queues": []}"#);
    assert_eq!(problems(&definitions), [(Ignored, "queues")]);
}

#[test]
fn virtual_hosts_are_isolated() {
    let definitions = load_text(CLUSTER);
    assert_eq!(Vec::from_iter(definitions.vhosts().map(|(name, _)| name)), ["/", "büro"]);
    assert!(definitions.vhost("büro").unwrap().queue_id("letters").is_err());
}
