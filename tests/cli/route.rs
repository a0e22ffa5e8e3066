use serde_json::json;

use crate::support::{ORDERS, PLUGIN, Run, leveret, piped};

fn document_with(header: &str) -> Run {
    leveret(&["route", ORDERS, "documents", "", "--explain", "-H", "format=pdf", "-H", header])
}

#[test]
fn prints_the_queues_sorted() {
    leveret(&["route", ORDERS, "orders", "order.paid.eu"]).prints(0, "audit\nbilling\n").is_quiet();
    leveret(&["route", ORDERS, "", "billing"]).prints(0, "billing\n");
}

#[test]
fn no_queue_is_a_no() {
    leveret(&["route", ORDERS, "failed", "prak"]).prints(1, "").complains("--explain");
}

#[test]
fn an_unknown_exchange_is_an_error() {
    leveret(&["route", ORDERS, "ordrs", "a"]).fails(r#"did you mean "orders""#);
}

#[test]
fn headers_are_strings_unless_given_a_type() {
    document_with("version:int=2").mentions(0, "invoices\n");
    document_with("version:json=2").mentions(0, "invoices\n");
    document_with("version=2").mentions(1, r#"type alone: "2" is a string"#);
    document_with("version:float=2").mentions(1, "type alone: 2.0 is a float");
    document_with("version:bool=true").mentions(1, "is true, not 2");
    document_with("a:b:string=c=d").mentions(1, r#""a:b": "c=d""#);
    leveret(&["route", ORDERS, "", "audit", "--header", r#"CC:json=["parked"]"#])
        .prints(0, "audit\nparked\n");
}

#[test]
fn a_bad_header_is_an_error() {
    document_with("version").fails("expected K=V");
    document_with("version:int=two").fails("not a 64-bit integer");
    document_with("version:itn=2").fails("is not string, int");
    document_with("version:json={").fails("invalid JSON");
    document_with("version:json=18446744073709551615").fails("too large");
}

#[test]
fn a_plugin_exchange_is_unknown_with_the_explanation() {
    for exchange in ["shards", "amq.fanout"] {
        let run = piped(PLUGIN, &["route", "-", exchange, "k"]);
        run.prints(2, "").complains(r#"exchange "shards": this type is not implemented"#);
        assert!(!run.stderr.contains("no queue"));

        let json = piped(PLUGIN, &["route", "-", exchange, "k", "--json"]).answers(2);
        assert_eq!(json.get("reached"), Some(&json!(null)));
        assert_eq!(json["unknown"]["reason"], "plugin-exchange");
    }
}

#[test]
fn answers_in_json() {
    let run = leveret(&["route", ORDERS, "orders", "order.paid.eu", "--json"]);
    assert_eq!(run.answers(0)["reached"], json!(["audit", "billing"]));
    assert_eq!(run.json().get("unknown"), Some(&json!(null)));
    let run = leveret(&["--json", "route", ORDERS, "failed", "prak"]);
    assert_eq!(run.answers(1)["reached"], json!([]));
    assert!(run.json()["explanation"].as_str().unwrap().contains("nearest"));
}
