//! Linting definitions files.

use leveret::Binding;
use leveret::analysis::{LintReport, Subject};
use leveret::definitions::Definitions;
use serde_json::json;

use crate::support::names;

/// Two bindings to `queue` that differ only in their arguments.
fn lint_bindings_to(queue: &str) -> LintReport {
    let bindings = ["eu", "us"].map(|region| {
        json!({"vhost": "/", "source": "amq.headers", "routing_key": "", "destination": queue,
               "destination_type": "queue", "arguments": {"region": region}})
    });
    let file = json!({"queues": [{"vhost": "/", "name": "audit"}], "bindings": bindings});
    Definitions::from_json(file.to_string()).unwrap().lint("/").unwrap()
}

#[test]
fn every_dangling_binding_is_reported() {
    assert_eq!(names(&lint_bindings_to("audti")), ["dangling-binding"; 2]);
    assert_eq!(lint_bindings_to("audit").findings(), []);
}

#[test]
fn a_dangling_binding_has_its_arguments() {
    let report = lint_bindings_to("audti");
    let subjects = Vec::from_iter(report.findings().iter().map(|it| it.subject().clone()));
    let binding = |region| Binding::new("amq.headers", "audti").argument("region", region);
    assert_eq!(subjects, ["eu", "us"].map(binding).map(Subject::Binding));
}

#[test]
fn the_example_file_is_quiet() {
    let definitions = Definitions::from_json(include_str!("../../examples/orders.json")).unwrap();
    for (vhost, _) in definitions.vhosts() {
        definitions.lint(vhost).unwrap().assert_clean();
    }
}

#[test]
fn an_invalid_entry_is_reported_in_its_host_until_it_is_forgotten() {
    let file = json!({
        "vhosts": [{"name": "/"}, {"name": "shop"}],
        "bindings": [{"vhost": "shop", "source": "amq.topic"}],
    });
    let mut definitions = Definitions::from_json(file.to_string()).unwrap();
    assert_eq!(names(&definitions.lint("shop").unwrap()), ["invalid-entry"]);
    assert_eq!(definitions.lint("/").unwrap().findings(), []);
    definitions.forget_refused();
    assert_eq!(definitions.lint("shop").unwrap().findings(), []);
}

#[test]
fn a_policy_key_that_a_plugin_provides_is_no_mistake() {
    let lint = |key: &str| {
        let policy = json!({"vhost": "/", "name": "p", "pattern": "", "definition": {key: "all"}});
        Definitions::from_json(json!({"policies": [policy]}).to_string())
            .unwrap()
            .lint("/")
            .unwrap()
    };
    assert_eq!(names(&lint("ha-mode")), ["invalid-entry"]);
    assert_eq!(lint("federation-upstream-set").findings(), []);
}
