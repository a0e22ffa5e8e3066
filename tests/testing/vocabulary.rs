use leveret::testing::{Coverage, headers_for, keys_for};
use leveret::{Binding, Headers, Value};

use crate::support::{minimal, sample, shop};

#[test]
fn messages_exercise_every_binding_ahead_and_some_go_nowhere() {
    let topology = shop();
    let coverage = Coverage::new(&topology);
    let messages = sample((keys_for(&topology, "orders"), headers_for(&topology, "orders")), 256);
    for (key, headers) in &messages {
        coverage.record_with_headers("orders", key, headers).unwrap();
    }
    coverage.assert_complete();
    assert!(messages.iter().any(|(key, _)| topology.route("orders", key).unwrap().is_empty()));
}

#[test]
fn keys_for_the_default_exchange_name_queues() {
    assert!(sample(keys_for(&shop(), ""), 256).contains(&"billing".to_owned()));
}

#[test]
fn headers_include_a_value_of_the_wrong_type() {
    let drawn = sample(headers_for(&shop(), "orders"), 256);
    assert!(drawn.iter().any(|headers| headers.get("version") == Some(&Value::from("2"))));
}

#[test]
fn headers_never_include_extra_keys() {
    let mut topology = shop();
    topology.bind(Binding::new("documents", "audit").argument("CC", 1).argument("BCC", 1)).unwrap();
    for headers in sample(headers_for(&topology, "documents"), 256) {
        assert_eq!((headers.get("CC"), headers.get("BCC")), (None, None));
    }
}

#[test]
fn messages_shrink_to_what_matters() {
    let topology = shop();
    assert_eq!(minimal(keys_for(&topology, "orders"), |_| true), [""; 8]);
    let has_pdf = |headers: &Headers| headers.get("format") == Some(&Value::from("pdf"));
    for headers in minimal(headers_for(&topology, "orders"), has_pdf) {
        assert_eq!(headers, Headers::from([("format", "pdf")]));
    }
}

#[test]
#[should_panic(expected = "ordres")]
fn an_exchange_that_does_not_exist_is_refused() {
    let _ = keys_for(&shop(), "ordres");
}
