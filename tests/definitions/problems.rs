//! How problems are reported, and what they must not say.

use leveret::ErrorKind;
use leveret::definitions::ProblemKind::*;
use leveret::definitions::{Definitions, ReadOptions};
use serde_json::{Value as Json, json};

use crate::support::*;

#[test]
fn every_problem_has_its_path_in_the_order_of_import() {
    let expected = [
        (InvalidObject, "users[1].name"),
        (InvalidObject, "users[2]"),
        (UnlistedUser, "permissions[0].user"),
        (Ignored, "exchanges[0].durable"),
        (PluginExchange, "exchanges[0].type"),
        (InvalidObject, "global_parameters"),
        (InvalidValue, "policies[0].definition.ha-mode"),
        (InvalidObject, "parameters[0].vhost"),
        (InvalidValue, "queues[0].arguments.x-message-ttl"),
        (UnlistedVhost, "queues[1].vhost"),
        (InvalidObject, "queues[2].name"),
        (DanglingBinding, "bindings[0]"),
    ];
    let definitions = load_text(MISTAKES);
    assert_eq!(problems(&definitions), expected);
    assert_eq!(definitions.problems()[9].vhost(), Some("attic"));
    assert!(definitions.vhost("attic").unwrap().queue_id("old").is_ok());
}

#[test]
fn a_path_quotes_a_name_that_is_not_a_word() {
    let definitions = load(json!({"queues": [{"name": "q", "arguments": {"a.b\n": null}}]}));
    assert_eq!(problems(&definitions), [(InvalidValue, r#"queues[0].arguments["a.b\n"]"#)]);
}

#[test]
fn strict_mode_gives_the_first_refusal_and_counts_the_rest() {
    let error = Definitions::from_json_with(MISTAKES, &ReadOptions::new().strict()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::PreconditionFailed);
    assert_eq!(error.to_string(), "users[1].name: name is missing (and 10 more)");
}

#[test]
fn a_queue_binding_that_names_an_exchange_is_advised_in_the_files_terms() {
    let definitions = load(json!({"bindings": [binding("amq.topic", "amq.direct", "")]}));
    assert!(definitions.problems()[0].message().ends_with(r#"destination_type to "exchange""#));
}

#[test]
fn only_the_first_dangling_bindings_cost_a_search_for_a_similar_name() {
    let bindings = Json::from_iter((0..100).map(|_| binding("amq.topic", "leters", "")));
    let definitions = load(json!({"queues": [{"name": "letters"}], "bindings": bindings}));
    assert!(definitions.problems()[0].message().ends_with(r#"did you mean "letters"?"#));
    assert!(definitions.problems()[99].message().ends_with(r#"no queue "leters""#));
}

#[test]
fn secrets_are_written_back_and_shown_nowhere_else() {
    for file in [CLUSTER, MISTAKES] {
        let definitions = load_text(file);
        let export = definitions.export();
        let strict = Definitions::from_json_with(file, &ReadOptions::new().strict());
        let shown = format!("{definitions:#?} {export:?} {strict:?} {:?}", definitions.vhost("/"));
        assert!(!shown.contains("hush"), "{shown}");
        assert_eq!(export.json().matches("hush").count(), file.matches("hush").count());
    }
}

#[test]
fn a_broken_file_is_not_quoted() {
    let truncated = (0..MISTAKES.trim_end().len()).map(|end| &MISTAKES[..end]);
    for file in truncated.chain([r#""hush""#, r#"["hush"]"#, r#"{"a": hush}"#, "{} hush"]) {
        assert!(!Definitions::from_json(file).unwrap_err().to_string().contains("hush"));
    }
}

#[test]
fn the_names_of_kinds_are_stable() {
    for (kind, name) in [
        (InvalidObject, "invalid-object"),
        (InvalidValue, "invalid-value"),
        (DanglingBinding, "dangling-binding"),
        (UnlistedVhost, "unlisted-vhost"),
        (UnlistedUser, "unlisted-user"),
        (SingleVhost, "single-vhost"),
        (PluginExchange, "plugin-exchange"),
        (Ignored, "ignored"),
        (Inexpressible, "inexpressible"),
        (NotDefinitions, "not-definitions"),
    ] {
        assert_eq!(kind.as_str(), name);
    }
}
