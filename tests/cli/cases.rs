use serde_json::json;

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
fn a_plugin_exchange_never_passes() {
    let case = r#"{"exchange": "shards", "routing_key": "", "queues": []}"#;
    piped(case, &["test", &file("plugin.json", PLUGIN), "-"])
        .mentions(2, "not implemented")
        .mentions(2, "0 passed, 1 failed");
}

#[test]
fn a_named_vhost_overrides_that_of_a_case() {
    let hosts = file("hosts.json", &fanouts(&[("/", "root"), ("a", "in-a")]));
    let case = r#"{"vhost": "a", "exchange": "amq.fanout", "routing_key": "", "queues": ["in-a"]}"#;
    piped(case, &["test", &hosts, "-"]).prints(0, "1 passed, 0 failed\n");
    piped(case, &["test", &hosts, "-", "--vhost", "/"]).mentions(1, r#"reached  ["root"]"#);
    piped(case, &["test", &hosts, "-", "--vhost", "b"]).fails("no virtual host");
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
fn an_unknown_field_is_pointed_out() {
    test(PASSES.replace('{', r#"{"header": {}, "#)).complains(r#"unknown field "header""#);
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
    let json = piped(format!("{PASSES}\n{FAILS}"), &["test", ORDERS, "-", "--json"]).json();
    assert_eq!([&json["passed"], &json["failed"], &json["failures"][0]["line"]], [1, 1, 2]);
    assert_eq!(json["failures"][0]["reached"], json!([]));
}
