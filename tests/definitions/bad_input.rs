//! Files as people save them, and files that are broken or hostile.

use leveret::definitions::Definitions;
use leveret::definitions::ProblemKind::{InvalidObject, InvalidValue};
use leveret::{ErrorKind, Operation};
use serde_json::json;

use crate::support::*;

/// Backtracks without end on a run of `a`. The back-reference keeps it from a linear engine.
const RUNAWAY: &str = r"^(a|aa)+\1b";

fn refusal(file: impl AsRef<[u8]>) -> (ErrorKind, String) {
    let error = Definitions::from_json(file).unwrap_err();
    (error.kind(), error.to_string())
}

#[test]
fn marks_line_ends_and_utf16_change_nothing() {
    let clean = load_text(CLUSTER);
    let crlf = CLUSTER.replace('\n', "\r\n");
    for text in [CLUSTER.into(), format!("\u{feff}{CLUSTER}"), format!("\u{feff}{crlf}"), crlf] {
        let utf16 = |bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
        for file in [utf16(u16::to_le_bytes), utf16(u16::to_be_bytes), text.as_bytes().to_vec()] {
            assert_eq!(Definitions::from_json(file).unwrap(), clean);
        }
    }
}

#[test]
fn a_broken_file_gives_the_cause_line_and_column() {
    let rows: [(&[u8], _); 8] = [
        (b"", "the file is empty at line 1 column 1"),
        (b"\n []", "expected a JSON object at line 2 column 2"),
        (b"{\"queues\": [\r\n {},]}", "invalid JSON: trailing comma at line 2 column 5"),
        (b"{\"queues\": [\n", "invalid JSON: EOF while parsing a list at line 2 column 1"),
        (b"{} {}", "invalid JSON: trailing characters at line 1 column 4"),
        (b"{\n\"b\xFCro\": 1}", "the file is not UTF-8 or UTF-16 at line 2 column 3"),
        (b"\xFF\xFE{\0}", "invalid UTF-16 at line 1 column 2"),
        (b"\xFF\xFE{\0\0\xD8}\0", "invalid UTF-16 at line 1 column 2"),
    ];
    for (file, text) in rows {
        assert_eq!(refusal(file), (ErrorKind::Malformed, text.into()));
    }
}

#[test]
fn syntax_from_other_languages_is_named() {
    let rows = [
        ("// ours\n{}", "comments are not allowed at line 1 column 1"),
        ("{\n  # ours\n}", "comments are not allowed at line 2 column 3"),
        (r#"{"a": NaN}"#, "NaN and Infinity are not allowed at line 1 column 7"),
        ("{“a”: 1}", "strings need straight double quotes at line 1 column 2"),
        ("```json\n{}\n```", "a Markdown fence is not allowed at line 1 column 1"),
        (r#"{"a": "\'"}"#, "invalid escape at line 1 column 9"),
    ];
    for (file, cause) in rows {
        let (_, text) = refusal(file);
        assert!(text.ends_with(cause), "{text}");
    }
}

#[test]
fn a_column_counts_characters() {
    assert_eq!(refusal(r#"{"größe": 1,}"#), refusal(r#"{"grose": 1,}"#));
}

#[test]
fn an_oversized_file_is_refused_unread() {
    assert_eq!(refusal(vec![0; Definitions::MAX_BYTES + 1]).0, ErrorKind::LimitExceeded);
}

#[test]
fn a_file_may_nest_127_deep() {
    let nested = |depth: usize| r#"{"a":"#.repeat(depth) + "1" + &"}".repeat(depth);
    load_text(&nested(127));
    assert_eq!(refusal(nested(128)).0, ErrorKind::LimitExceeded);
    assert_eq!(refusal(nested(1_000_000)).0, ErrorKind::LimitExceeded);
}

#[test]
fn an_argument_or_name_that_amqp_cannot_carry_is_refused() {
    let deep = (0..40).fold(json!(1), |inner, _| json!([inner]));
    let definitions = load(json!({"queues": [
        {"name": "q", "arguments": {"deep": deep, "huge": u64::MAX}},
        {"name": "q".repeat(256)},
    ]}));
    let expected = [
        (InvalidValue, "queues[0].arguments.deep"),
        (InvalidValue, "queues[0].arguments.huge"),
        (InvalidObject, "queues[1]"),
    ];
    assert_eq!(problems(&definitions), expected);
}

#[test]
fn a_runaway_policy_is_refused_and_the_queue_stays() {
    let name = "a".repeat(200);
    let definitions = load(json!({
        "queues": [{"name": name}],
        "policies": [{"name": "p", "pattern": RUNAWAY, "definition": {"max-length": 1}}],
    }));
    assert_eq!(problems(&definitions), [(InvalidObject, "policies[0]")]);
    assert!(definitions.problems()[0].message().contains("too many steps"));
    assert_eq!(settings(&definitions, &name).max_length(), None);
}

#[test]
fn a_runaway_permission_denies_access() {
    let definitions = load(json!({
        "permissions": [{"user": "guest", "configure": "", "write": "^amq", "read": RUNAWAY}],
        "topic_permissions": [{"user": "guest", "exchange": "amq.topic", "write": RUNAWAY, "read": ""}],
    }));
    let (guest, name) = (definitions.permissions("guest", "/").unwrap(), "a".repeat(200));
    for operation in [Operation::Consume(&name), Operation::publish("amq.topic", &name)] {
        let error = guest.check(definitions.vhost("/").unwrap(), operation).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::AccessRefused);
        assert!(error.to_string().contains("too many steps"));
    }
}
