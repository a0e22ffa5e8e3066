use serde_json::{Value as Json, json};

use crate::support::{ORDERS, PLUGIN, PROBES, Run, fanouts, file, leveret, piped};

const PASSES: &str =
    r#"{"exchange": "orders", "routing_key": "order.paid.eu", "queues": ["billing", "audit"]}"#;
const FAILS: &str = r#"{"exchange": "failed", "routing_key": "prak", "queues": ["parked"]}"#;

fn test(cases: impl AsRef<[u8]>) -> Run {
    piped(cases, &["test", ORDERS, "-"])
}

#[test]
fn the_example_passes() {
    leveret(&["test", ORDERS, PROBES, "--strict"]).prints(0, "7 passed, 0 failed\n").is_quiet();
}

#[test]
fn a_failure_is_explained() {
    test(format!("{PASSES}\n\n{FAILS}")).prints(
        1,
        r#"FAILED standard input:3
  expected ["parked"]
  reached  []
  "prak" published to "failed" reaches no queue
    direct exchange "failed": its one binding does not match
      nearest -> queue "parked" on "park": word 1 is "prak", not "park"

1 passed, 1 failed
"#,
    );
}

#[test]
fn a_missing_exchange_fails_only_its_case() {
    test(format!("{}\n{PASSES}", r#"{"exchange": "gone", "routing_key": "", "queues": []}"#))
        .mentions(1, r#"no exchange "gone""#)
        .mentions(1, "1 passed, 1 failed");
}

#[test]
fn a_plugin_exchange_never_passes_and_a_certain_failure_wins() {
    let plugin = file("plugin.json", PLUGIN);
    let case = |queues: &[&str]| {
        json!({"exchange": "amq.fanout", "routing_key": "", "queues": queues}).to_string()
    };
    let test = |cases: String| piped(cases, &["test", &plugin, "-"]);
    test(case(&["seen"])).mentions(2, "not implemented").mentions(2, "0 failed, 1 unknown");
    test(format!("{}\n{FAILS}", case(&["seen"]))).mentions(1, "0 passed, 1 failed, 1 unknown");
    test(case(&[])).mentions(1, "0 passed, 1 failed\n");
    test(case(&["seen", "absent"])).mentions(1, "0 passed, 1 failed\n");

    let cases = [case(&["seen"]), case(&[])].join("\n");
    let json = piped(cases, &["test", &plugin, "-", "--json"]).answers(1);
    assert_eq!([&json["passed"], &json["failed"], &json["unknown"]], [0, 1, 1]);
    let [open, certain] = [0, 1].map(|index| &json["failures"][index]);
    assert_eq!([&open["verdict"], &open["unknown"]["reason"]], ["unknown", "plugin-exchange"]);
    assert_eq!(certain["verdict"], "fails");
    assert_eq!([&open["reached"], &certain["reached"], &certain["unknown"]], [&Json::Null; 3]);
}

/// A case that expects `amq.fanout` to lead to this queue alone.
fn fans_out(vhost: Option<&str>, queue: &str) -> String {
    json!({"vhost": vhost, "exchange": "amq.fanout", "routing_key": "", "queues": [queue]})
        .to_string()
}

#[test]
fn a_named_vhost_is_for_the_cases_that_name_none() {
    let hosts = file("hosts.json", &fanouts(&[("a", "in-a"), ("b", "in-b")]));
    let test = |case, options: &[&str]| piped(case, &[&["test", &hosts, "-"], options].concat());
    let cases = [fans_out(Some("a"), "in-a"), fans_out(None, "in-b")].join("\n");
    test(cases.clone(), &["--vhost", "b"]).prints(0, "2 passed, 0 failed\n");
    test(cases.clone(), &["--vhost", "c"]).fails("no virtual host");
    test(cases, &[]).fails("choose one with --vhost");
    test(fans_out(Some("a"), "in-a"), &[]).prints(0, "1 passed, 0 failed\n");
    test(fans_out(Some("typo"), "in-a"), &["--vhost", "a"]).mentions(1, r#"host "typo""#);
}

#[test]
fn a_single_vhost_export_is_the_named_host_and_no_other() {
    let export = file("export.json", r#"{"queues": [{"name": "jobs"}]}"#);
    for (vhost, status) in [(None, 0), (Some("shop"), 0), (Some("typo"), 1)] {
        let case =
            json!({"vhost": vhost, "exchange": "", "routing_key": "jobs", "queues": ["jobs"]});
        piped(case.to_string(), &["test", &export, "-", "--vhost=shop"]).mentions(status, "passed");
    }
}

#[test]
fn a_bad_line_gives_its_number() {
    for (line, cause) in [
        ("{,}", "invalid JSON: key must be a string at column 2"),
        ("[]", "expected a JSON object"),
        (r#"{"exchange": "", "routing_key": ""}"#, r#""queues" is missing"#),
        (r#"{"exchange": 1}"#, r#""exchange" must be a string"#),
    ] {
        test(format!("{PASSES}\n\n{line}")).fails(&format!("line 3: {cause}"));
    }
}

#[test]
fn any_other_field_than_a_comment_is_an_error() {
    let with = |field| test(PASSES.replace('{', &format!("{{{field}, ")));
    with(r#""header": {}"#).fails(r#"line 1: unknown field "header""#);
    with(r#""vhsot": null"#).fails(r#"unknown field "vhsot""#);
    with(r#""comment": "why""#).prints(0, "1 passed, 0 failed\n").is_quiet();
}

#[test]
fn nothing_to_test_is_an_error() {
    test("\r\n \n").fails("no cases");
    test([0xFF, 0xFE, b'{']).fails("not UTF-8 or UTF-16");
    leveret(&["test", "-", "-"]).fails("only one file");
}

#[test]
fn cases_are_read_however_they_were_saved() {
    for mark in ["", "\u{feff}"] {
        let text = format!("{mark}{PASSES}\r\n\r\n{PASSES}\r\n");
        let utf16 = |bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
        for saved in [text.clone().into_bytes(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
            test(saved).prints(0, "2 passed, 0 failed\n");
        }
    }
}

#[test]
fn answers_in_json() {
    let gone = r#"{"exchange": "gone", "routing_key": "k", "headers": {"v": 2}, "queues": []}"#;
    let cases = [PASSES, FAILS, gone].join("\n");
    let json = piped(cases, &["test", ORDERS, "-", "--json"]).answers(1);
    assert_eq!([&json["passed"], &json["failed"], &json["unknown"]], [1, 2, 0]);

    let [misrouted, refused] = [0, 1].map(|index| json["failures"][index].clone());
    let explanation = misrouted["explanation"].as_str().unwrap();
    assert!(explanation.contains("nearest"));
    assert_eq!(
        misrouted,
        json!({
            "line": 2, "vhost": "/", "verdict": "fails", "expected": ["parked"], "reached": [],
            "example": {"exchange": "failed", "routing_key": "prak", "headers": {}},
            "explanation": explanation, "error": null, "unknown": null,
        })
    );
    assert_eq!(refused["example"]["headers"], json!({"v": 2}));
    assert!(refused["error"].as_str().unwrap().contains(r#"no exchange "gone""#));
    assert_eq!([&refused["reached"], &refused["explanation"]], [&Json::Null; 2]);
}
