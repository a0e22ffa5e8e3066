//! What is written, what is kept, and what a file cannot say.

use leveret::definitions::ProblemKind::{Inexpressible, PluginExchange, UnlistedUser};
use leveret::definitions::{Definitions, ReadOptions};
use leveret::{Binding, Overflow, Permissions, Policy, Queue, Result, Topology, Value};
use serde_json::json;

use crate::invariants::assert_round_trip;
use crate::support::*;

#[test]
fn the_order_of_declaration_does_not_show() -> Result<()> {
    let export = |names: [&str; 3]| {
        let mut topology = Topology::new();
        for name in names {
            topology.declare_queue(Queue::new(name))?;
            topology.bind(Binding::new("amq.topic", name).key(name))?;
        }
        Ok(Definitions::from(topology).export())
    };
    let sorted: Result<_> = export(["a", "b", "c"]);
    assert_eq!(sorted?.json(), export(["c", "a", "b"])?.json());
    Ok(())
}

#[test]
fn a_clean_file_is_written_with_its_defaults_and_no_problem() {
    let definitions = load_text(CLUSTER);
    assert_eq!(definitions.export().problems(), []);
    let queue = json!({
        "vhost": "büro", "name": "größe 📦", "durable": true, "auto_delete": false,
        "arguments": {"x-queue-type": "quorum"},
    });
    assert_eq!(written(&definitions)["queues"][2], queue);
}

#[test]
fn what_was_refused_or_unknown_is_written_back() {
    let file = written(&load_text(MISTAKES));
    assert_eq!(file["exchanges"][0]["type"], "x-random");
    assert_eq!(file["exchanges"][0]["durable"], "true");
    assert_eq!(file["exchanges"][0]["note"], "kept");
    assert_eq!(file["policies"][0]["definition"], json!({"ha-mode": "all", "max-length": 5}));
    assert_eq!(file["queues"][0]["arguments"], json!({"x-message-ttl": "1000"}));
    assert_eq!(file["bindings"][0]["destination"], "jbos");
}

#[test]
fn forgetting_leaves_out_all_that_was_not_loaded() {
    let mut definitions = load_text(MISTAKES);
    definitions.forget_refused();
    let left = Vec::from_iter(definitions.export().problems().iter().map(|it| it.kind()));
    assert_eq!(left, [UnlistedUser, PluginExchange]);
    assert_eq!(written(&definitions)["exchanges"][0]["note"], "kept");
}

#[test]
fn forgetting_drops_a_policy_that_has_no_key_left() {
    let policy = json!({"name": "p", "pattern": "", "definition": {"ha-mode": "all"}});
    let mut definitions = load(json!({"policies": [policy]}));
    definitions.forget_refused();
    assert_eq!(definitions, Definitions::new());
}

#[test]
fn a_refused_value_does_not_overwrite_its_correction() -> Result<()> {
    let mut definitions = load(json!({"policies": [
        {"name": "p", "pattern": "", "priority": "2", "definition": {"max-length": "9"}},
    ]}));
    definitions.vhost_mut("/").set_policy(Policy::new("p", "").priority(2).set("max-length", 9))?;
    assert_eq!(definitions.export().problems(), []);
    Ok(())
}

#[test]
fn permissions_in_a_new_host_add_the_host() -> Result<()> {
    let mut definitions = Definitions::new();
    definitions.set_permissions(Permissions::new("guest", "new").read(".*")?);
    assert_eq!(definitions.export().problems(), []);
    assert_round_trip(&definitions);
    Ok(())
}

#[test]
fn what_a_file_cannot_say_is_reported_and_the_rest_imports() -> Result<()> {
    let mut topology = Topology::new();
    topology.declare_queue(Queue::new("mine").exclusive())?;
    topology.declare_queue(Queue::new(""))?;
    topology.declare_queue(Queue::new("odd").argument("ratio", f64::NAN))?;
    topology.declare_queue(Queue::new("slow").max_length(1).overflow(Overflow::Wait))?;
    topology.bind(Binding::new("amq.fanout", "mine"))?;
    topology.bind(Binding::new("amq.headers", "odd").argument("seen", Value::Void))?;

    let export = Definitions::from(topology).export();
    let problems = Vec::from_iter(export.problems().iter().map(|it| (it.kind(), it.path())));
    let paths = ["queues", "queues", "queues", "queues", "bindings"];
    assert_eq!(problems, paths.map(|path| (Inexpressible, path)));

    let read_back = Definitions::from_json_with(export.json(), &ReadOptions::new().strict())?;
    assert_eq!(settings(&read_back, "slow").overflow(), Overflow::RejectPublish);
    assert_eq!(read_back.vhost("/")?.queues().count(), 2);
    assert_eq!(read_back.vhost("/")?.bindings().count(), 0);
    Ok(())
}
