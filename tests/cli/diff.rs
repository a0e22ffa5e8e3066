use crate::support::{ORDERS, PLUGIN, Run, fanouts, file, leveret, piped};

/// Compares the example with a copy in which `billing` is bound on this key, not `order.paid.*`.
fn rebilled(key: &str, options: &[&str]) -> Run {
    let new = std::fs::read_to_string(ORDERS).unwrap().replace("order.paid.*", key);
    piped(new, &[&["diff", ORDERS, "-"], options].concat())
}

#[test]
fn equivalent_bindings_are_no_change() {
    let new = std::fs::read_to_string(ORDERS).unwrap().replace("order.#", "order.#.#");
    piped(new, &["diff", ORDERS, "-"]).prints(0, "routing is the same\n").is_quiet();
}

#[test]
fn an_exchange_that_routes_nothing_is_no_change() {
    let idle = file("diff-idle.json", r#"{"exchanges": [{"name": "idle", "type": "topic"}]}"#);
    piped("{}", &["diff", &idle, "-"]).prints(0, "routing is the same\n");
}

#[test]
fn a_change_is_a_no() {
    rebilled("order.paid.eu", &[]).mentions(1, r#"queue "billing" loses"#).is_quiet();
}

#[test]
fn a_change_within_the_pattern_is_listed_and_accepted() {
    rebilled("order.paid.#", &["--within", "order.#"])
        .mentions(0, "gains")
        .mentions(0, "1 change, all within");
    rebilled("order.paid.#", &["--within", "order.paid"]).mentions(1, "not all within");
}

#[test]
fn covers_every_vhost_of_either_file_unless_one_is_named() {
    let one = file("diff-one-vhost.json", &fanouts(&[("/", "root")]));
    let two = fanouts(&[("/", "root"), ("a", "in-a")]);
    piped(&two, &["diff", &one, "-"]).mentions(1, "virtual host \"a\"\nqueue \"in-a\" gains");
    piped(&two, &["diff", "-", &one, "--vhost", "a"]).mentions(1, r#"queue "in-a" loses"#);
    piped(&two, &["diff", &one, "-", "--vhost", "/"]).prints(0, "routing is the same\n");
    piped(&two, &["diff", &one, "-", "--vhost", "b"]).fails(r#"no virtual host "b""#);
}

#[test]
fn unknown_has_its_own_status_unless_something_changed() {
    let old = file("diff-plugin.json", PLUGIN);
    let new = PLUGIN.replace(
        r#""bindings": ["#,
        r#""bindings": [{"source": "shards", "destination": "seen", "destination_type": "queue"},"#,
    );
    piped(&new, &["diff", &old, "-"]).mentions(2, "it is unknown whether");
    piped(&new, &["diff", &old, "-", "--within", "a"]).mentions(2, "it is unknown whether");
    piped(new.replace("seen", "renamed"), &["diff", &old, "-"])
        .mentions(1, "it is unknown whether");
}

#[test]
fn only_one_file_can_be_standard_input() {
    leveret(&["diff", "-", "-"]).fails("only one file");
}

#[test]
fn answers_in_json() {
    let json = rebilled("order.paid.#", &["--json", "--within", "order.#"]).json();
    let host = &json["vhosts"][0];
    assert_eq!([&json["routing"], &host["vhost"]], ["within", "/"]);
    assert_eq!(host["within"]["verdict"], "holds");
    let change = &host["changes"][0];
    assert_eq!([&change["destination"], &change["direction"]], ["billing", "gained"]);
    assert_eq!(change["cause"]["binding"]["routing_key"], "order.paid.#");
    assert_eq!(change["cause"]["kind"], "binding-added");

    let json = rebilled("order.paid.eu", &["--json"]).answers(1);
    assert_eq!(json["vhosts"][0]["changes"][0]["cause"]["kind"], "binding-removed");
}
