//! A gate on a pull request that changes a RabbitMQ definitions file.

use std::cell::Cell;

use leveret::analysis::{ChangeCause, Direction, Pattern, Verdict};
use leveret::definitions::{Definitions, ProblemKind, ReadOptions};
use leveret::testing::{self, Coverage, Probe};
use leveret::{ApplyTo, Binding, ErrorKind, Operation, Permissions, Policy};
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

use crate::Outcome;

const RELEASED: &str = r#"{
  "vhosts": [{"name": "/"}],
  "users": [{"name": "shop", "password_hash": "", "tags": []}],
  "permissions": [{"user": "shop", "vhost": "/", "configure": "", "write": "^orders$", "read": ""}],
  "exchanges": [{"name": "orders", "vhost": "/", "type": "topic", "durable": true, "auto_delete": false, "arguments": {}}],
  "queues": [
    {"name": "audit", "vhost": "/", "durable": true, "auto_delete": false, "arguments": {}},
    {"name": "billing", "vhost": "/", "durable": true, "auto_delete": false, "arguments": {}}
  ],
  "bindings": [
    {"source": "orders", "vhost": "/", "destination": "audit", "destination_type": "queue", "routing_key": "order.#", "arguments": {}},
    {"source": "orders", "vhost": "/", "destination": "billing", "destination_type": "queue", "routing_key": "order.paid.*", "arguments": {}}
  ]
}"#;

/// Named, because a later release may find more.
const DENIED: [&str; 2] = ["partial-wildcard", "missing-dead-letter-exchange"];

/// The objections to a proposed file, which may reroute refunds and nothing else.
fn review(proposed: &str) -> leveret::Result<Vec<&'static str>> {
    let released = Definitions::from_json(RELEASED)?;
    let proposed = Definitions::from_json_with(proposed, &ReadOptions::new().strict())?;
    let topology = proposed.vhost("/")?;
    let lint = proposed.lint("/")?.allow_for("partial-wildcard", "audit")?;
    let mut objections: Vec<_> = lint.warnings().map(|finding| finding.name()).collect();
    objections.retain(|name| DENIED.contains(name));

    let orders = topology.keys("orders", "order.#")?.any_headers();
    let unpaid = topology.keys("orders", "order.placed.#")?.any_headers();
    let diff = released.vhost("/")?.diff(topology);
    for (objection, verdict) in [
        ("unaudited", orders.all_reach("audit")),
        ("unroutable", orders.all_routable()),
        ("leaked", orders.none_reach_except(["audit", "billing"])),
        ("billed early", unpaid.none_reach("billing")),
        ("rerouted", diff.all_within("refund.#")?),
    ] {
        match verdict {
            Verdict::Holds => {}
            Verdict::Fails(_) => objections.push(objection),
            Verdict::Unknown(_) => objections.push("undecided"),
        }
    }

    let shop = proposed.permissions("shop", "/")?;
    let may = |operation| shop.check(topology, operation).is_ok();
    if !may(Operation::publish("orders", "order.placed")) || may(Operation::Consume("audit")) {
        objections.push("permissions");
    }
    Ok(objections)
}

fn with_binding(queue: &str, pattern: &str) -> leveret::Result<Definitions> {
    let mut definitions = Definitions::from_json(RELEASED)?;
    definitions.vhost_mut("/").bind(Binding::new("orders", queue).key(pattern))?;
    Ok(definitions)
}

fn runner() -> TestRunner {
    let config = Config { cases: 64, failure_persistence: None, ..Config::default() };
    TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha))
}

#[test]
fn the_gate_passes_a_change_to_refunds_and_says_what_it_does() -> Outcome {
    let (released, proposed) =
        (Definitions::from_json(RELEASED)?, with_binding("billing", "refund.*")?);
    let export = proposed.export();
    assert!(export.problems().is_empty());
    assert_eq!(Definitions::from_json(export.json())?, proposed);
    assert_eq!(review(export.json())?, [""; 0]);

    let topology = proposed.vhost("/")?;
    let diff = released.vhost("/")?.diff(topology);
    let [change] = diff.changes() else { panic!("{diff}") };
    assert_eq!((change.destination().name(), change.direction()), ("billing", Direction::Gained));
    assert!(matches!(change.cause(), ChangeCause::BindingAdded(it) if it.get_key() == "refund.*"));
    let refunds = Pattern::new("refund.*")?;
    assert!(refunds.matches(change.example().key()));
    assert!(!refunds.overlaps(&"order.#".parse()?)?.is_yes());

    let path = topology.explain("orders", change.example().key())?;
    let picture = topology.graph().highlight(&path);
    assert!(picture.to_mermaid().contains("billing") && picture.to_dot().contains("billing"));
    Ok(())
}

#[test]
fn the_gate_stops_each_kind_of_mistake() -> Outcome {
    let greedy = with_binding("billing", "order.*")?;
    assert_eq!(review(greedy.export().json())?, ["billed early", "rerouted"]);
    let verdict = greedy.vhost("/")?.keys("orders", "order.placed.#")?.none_reach("billing");
    let counterexample = verdict.counterexample().ok_or("it holds")?;
    assert_eq!(counterexample.example().key(), "order.placed");
    assert_eq!(counterexample.explanation().queues(), ["audit", "billing"]);

    let misspelt = with_binding("billing", "refund.eu*")?;
    assert_eq!(review(misspelt.export().json())?, ["partial-wildcard"]);

    let mut lax = Definitions::from_json(RELEASED)?;
    lax.set_permissions(Permissions::new("shop", "/").write(".*")?.read(".*")?);
    assert_eq!(review(lax.export().json())?, ["permissions"]);

    let mut lossy = Definitions::from_json(RELEASED)?;
    let policy = Policy::new("failures", "^billing$").apply_to(ApplyTo::Queues).priority(1);
    lossy.vhost_mut("/").set_policy(policy.set("dead-letter-exchange", "missing"))?;
    assert!(review(lossy.export().json())?.contains(&"missing-dead-letter-exchange"));
    let topology = lossy.vhost("/")?;
    let settings = topology.queue_settings("billing")?;
    assert_eq!(settings.dead_letter_exchange(), Some("missing"));

    let dangling = RELEASED.replace(r#""destination": "audit""#, r#""destination": "adit""#);
    let lenient = Definitions::from_json(&dangling)?;
    assert!(lenient.problems().iter().any(|it| it.kind() == ProblemKind::DanglingBinding));
    assert!(lenient.lint("/")?.warnings().any(|it| it.name() == "dangling-binding"));
    assert_eq!(review("{").unwrap_err().kind(), ErrorKind::Malformed);
    Ok(())
}

#[test]
fn generated_messages_exercise_every_binding() -> Outcome {
    let definitions = Definitions::from_json(RELEASED)?;
    let topology = definitions.vhost("/")?;
    let coverage = Coverage::new(topology);
    assert_eq!(coverage.unexercised().count(), 2);
    runner().run(&testing::keys_matching("order.paid.*"), |key| {
        coverage.record("orders", &key)?;
        Ok(Probe::new(topology, "orders", key).reaches_exactly(["audit", "billing"])?)
    })?;
    coverage.assert_complete();

    runner().run(&testing::near_misses("order.paid.*"), |key| {
        Ok(Probe::new(topology, "orders", key).misses("billing")?)
    })?;
    let orders = Pattern::new("order.#")?;
    let messages =
        (testing::keys_for(topology, "orders"), testing::headers_for(topology, "orders"));
    runner().run(&messages, |(key, headers)| {
        let probe = Probe::new(topology, "orders", &key).with_headers(headers);
        Ok(if orders.matches(&key) { probe.reaches("audit") } else { probe.reaches_no_queue() }?)
    })?;
    Ok(())
}

#[test]
fn any_topology_keeps_its_routing_through_a_file() -> Outcome {
    let compared = Cell::new(0);
    runner().run(&(testing::topologies(), testing::patterns()), |(mut topology, pattern)| {
        topology.bind(Binding::new("amq.topic", "q0").key(&pattern))?;
        let export = Definitions::from(topology.clone()).export();
        let read = Definitions::from_json(export.json())?;
        read.vhost("/")?.keys("amq.topic", &pattern)?.all_reach("q0").assert();
        if export.problems().is_empty() {
            topology.diff(read.vhost("/")?).assert_empty();
            compared.set(compared.get() + 1);
        }
        Ok(())
    })?;
    assert!(compared.get() > 0);
    Ok(())
}
