//! A script that drives the `leveret` command. It reads exit statuses and JSON, and no prose.

use std::fs::{self, File};
use std::process::Command;

use serde_json::{Value as Json, json};

const OLD: &str = r#"{
    "vhosts": [{"name": "/"}, {"name": "shop"}],
    "exchanges": [{"vhost": "/", "name": "shards", "type": "x-consistent-hash"}],
    "queues": [
        {"vhost": "/", "name": "jobs", "arguments": {"x-max-length": 5}},
        {"vhost": "shop", "name": "audit"},
        {"vhost": "shop", "name": "billing"}
    ],
    "bindings": [
        {"vhost": "/", "source": "shards", "routing_key": "1",
         "destination": "jobs", "destination_type": "queue"},
        {"vhost": "shop", "source": "amq.topic", "routing_key": "order.*",
         "destination": "audit", "destination_type": "queue"},
        {"vhost": "shop", "source": "amq.topic", "routing_key": "order.paid",
         "destination": "billing", "destination_type": "queue"},
        {"vhost": "shop", "source": "amq.headers", "arguments": {"v": 2},
         "destination": "billing", "destination_type": "queue"}
    ]
}"#;

const CASES: &str = r#"
{"exchange": "amq.topic", "routing_key": "order.paid", "queues": ["audit", "billing"]}
{"exchange": "amq.headers", "routing_key": "", "headers": {"v": 2}, "queues": ["billing"]}
{"vhost": "/", "exchange": "", "routing_key": "jobs", "queues": ["jobs"], "comment": "by name"}
"#;

const OPEN: &str = r#"{"exchange": "shards", "routing_key": "k", "queues": ["jobs"]}"#;

/// Runs a command among the files, with `old` as standard input, and checks its exit status.
#[track_caller]
fn run(status: i32, line: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in [
        ("old", OLD),
        ("new", &OLD.replace("order.paid", "order.paid*")),
        ("resharded", &OLD.replace(r#""1""#, r#""2""#)),
        ("empty", "{}"),
        ("package", r#"{"name": "pkg"}"#),
        ("cases", CASES),
        ("open", OPEN),
        ("misspelt", &CASES.replace("\"headers", "\"header")),
    ] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let output = Command::new(env!("CARGO_BIN_EXE_leveret"))
        .args(line.split(' '))
        .current_dir(&folder)
        .stdin(File::open(folder.path().join("old")).unwrap())
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(status), "{line}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// Runs a command with `--json`, and checks that its answer [`has`] what is expected.
#[track_caller]
fn ask(status: i32, line: &str, expected: Json) -> Json {
    let answer = serde_json::from_str(&run(status, &format!("{line} --json"))).unwrap();
    assert!(has(&answer, &expected), "{line}: {answer:#} lacks {expected:#}");
    answer
}

/// Stands for any string.
const PROSE: &str = "...";

/// An object may have more fields than expected, and a list of objects more items, in any order.
fn has(found: &Json, expected: &Json) -> bool {
    match (found, expected) {
        (Json::Object(found), Json::Object(fields)) => {
            fields.iter().all(|(name, field)| found.get(name).is_some_and(|it| has(it, field)))
        }
        (Json::Array(found), Json::Array(items)) if items.iter().any(Json::is_object) => {
            items.iter().all(|item| found.iter().any(|it| has(it, item)))
        }
        _ => found == expected || (expected == PROSE && found.is_string()),
    }
}

fn plugin() -> Json {
    json!({"reason": "plugin-exchange", "message": PROSE})
}

fn binding(key: &str) -> Json {
    json!({"source": "amq.topic", "destination": "billing", "destination_type": "queue",
           "routing_key": key, "arguments": {}})
}

#[test]
fn route() {
    assert_eq!(run(0, "route - amq.topic order.paid --vhost shop"), "audit\nbilling\n");
    let line = "route old amq.headers k --vhost shop --explain --header v:int=2 \
                -H a=b -H c:string=d -H e:float=1.5 -H f:bool=true -H g:json=[1]";
    let expected =
        json!({"vhost": "shop", "reached": ["billing"], "explanation": PROSE, "unknown": null});
    ask(0, line, expected);
    ask(1, "route old amq.headers k --vhost shop -H v=2", json!({"reached": []}));
    ask(2, "route old shards k", json!({"vhost": "/", "reached": null, "unknown": plugin()}));
    run(2, "route old absent k");
}

#[test]
fn test() {
    let all_pass = json!({"passed": 3, "failed": 0, "unknown": 0, "failures": []});
    ask(0, "test old cases --vhost shop", all_pass);
    let failure = json!({
        "line": 2, "vhost": "shop", "verdict": "fails", "expected": ["audit", "billing"],
        "example": {"exchange": "amq.topic", "routing_key": "order.paid", "headers": {}},
        "reached": ["audit"], "explanation": PROSE, "unknown": null, "error": null,
    });
    ask(1, "test new cases --vhost shop", json!({"failed": 1, "failures": [failure]}));
    ask(1, "test empty open", json!({"failures": [{"error": PROSE, "explanation": null}]}));
    let open = json!({"verdict": "unknown", "reached": null, "unknown": plugin()});
    ask(2, "test old open", json!({"failed": 0, "unknown": 1, "failures": [open]}));
    run(2, "test old misspelt --vhost shop");
}

#[test]
fn lint() {
    let warning = json!({
        "name": "partial-wildcard", "severity": "warning", "message": PROSE, "remedy": PROSE,
        "subject": {"kind": "binding", "binding": binding("order.paid*")},
    });
    let hint = json!({"name": "limit-without-dead-lettering", "severity": "hint",
                      "subject": {"kind": "queue", "name": "jobs"}});
    let problem = json!({"kind": "plugin-exchange", "path": "exchanges[0].type", "vhost": "/",
                         "refused": true, "message": PROSE});
    let hosts =
        json!([{"vhost": "/", "findings": [hint]}, {"vhost": "shop", "findings": [warning]}]);
    let answer = ask(1, "lint new --hints", json!({"vhosts": hosts, "problems": [problem]}));
    assert!(answer["warnings"].as_u64() >= Some(1) && answer["hints"].as_u64() >= Some(1));
    ask(0, "lint new --allow partial-wildcard=billing --allow policy-tie", json!({"warnings": 0}));
    run(0, "lint empty --strict");
    run(2, "lint old --strict");
    run(2, "lint package");
}

#[test]
fn diff() {
    ask(0, "diff - old", json!({"routing": "same", "vhosts": [{"vhost": "/", "changes": []}]}));
    let change = json!({
        "exchange": "amq.topic", "destination": "billing", "destination_type": "queue",
        "direction": "lost", "cause": {"kind": "binding-removed", "binding": binding("order.paid")},
        "example": {"exchange": "amq.topic", "routing_key": "order.paid", "headers": {}},
    });
    let gain = json!({"direction": "gained", "cause": {"kind": "binding-added"}});
    let host = json!({"vhost": "shop", "changes": [change, gain], "unknowns": [], "within": null});
    ask(1, "diff old new", json!({"routing": "differs", "vhosts": [host]}));
    let within = json!({"routing": "within", "vhosts": [{"within": {"verdict": "holds"}}]});
    ask(0, "diff old new --within order.#", within);
    let open = json!({"routing": "unknown", "vhosts": [{"unknowns": [plugin()]}]});
    ask(2, "diff old resharded", open);
    run(1, "diff new resharded");
}

#[test]
fn prove() {
    let holds = json!({"vhost": "shop", "verdict": "holds", "example": null, "unknown": null});
    ask(0, "prove old amq.topic order.* --vhost shop --reaches audit", holds);
    run(0, "prove --only audit --only billing old amq.topic # --vhost shop");
    run(0, "prove old amq.headers # --vhost shop --routable --header v:int=2");
    let fails = json!({
        "verdict": "fails", "reached": ["billing"], "explanation": PROSE,
        "example": {"exchange": "amq.headers", "routing_key": "k", "headers": {"v": 2}},
    });
    ask(1, "prove old amq.headers k --vhost shop --never billing --any-headers", fails);
    ask(2, "prove old shards # --routable", json!({"verdict": "unknown", "unknown": plugin()}));
    run(2, "prove old amq.topic # --never absent");
}

#[test]
fn graph() {
    let drawing = json!({"vhost": "/", "format": "mermaid", "graph": PROSE, "unknown": null});
    ask(0, "graph old --format mermaid", drawing);
    let line = "graph old --vhost shop --format dot --route amq.headers k --header v:int=2";
    ask(0, line, json!({"vhost": "shop", "format": "dot"}));
    ask(2, "graph old --route shards k", json!({"format": "mermaid", "unknown": plugin()}));
}

#[test]
fn help_and_mistakes() {
    for line in ["--help", "-h", "--version", "-V", "help route"] {
        run(0, line);
    }
    run(2, "lint old --no-such-flag");
    assert_eq!(run(2, "lint absent --json"), "");
}
