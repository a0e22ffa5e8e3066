//! What `explain` finds, as data and as text.

use leveret::explain::{Explanation, Fallback, Mismatch};
use leveret::{Binding, Exchange, ExchangeKind, Headers, MatchMode, Value};

use crate::support::{on_headers, on_topic, topology};

/// Why a message misses the only binding there is. Its text must be `reason`.
#[track_caller]
fn mismatch(binding: Binding, key: &str, headers: Headers, reason: &str) -> Mismatch {
    let topology = topology([], [binding.clone()]);
    let explanation = topology.explain_with_headers(binding.source(), key, &headers).unwrap();
    let [miss] = explanation.visits()[0].near_misses() else { panic!("{explanation}") };
    assert_eq!(*miss.binding(), binding);
    assert_eq!(miss.mismatch().to_string(), reason);
    assert!(explanation.to_string().ends_with(reason), "{explanation}");
    miss.mismatch().clone()
}

#[track_caller]
fn key_mismatch(pattern: &str, key: &str, reason: &str) -> Mismatch {
    mismatch(on_topic("q", pattern), key, Headers::new(), reason)
}

#[track_caller]
fn assert_lines(explanation: &Explanation, lines: &[&str]) {
    assert_eq!(explanation.to_string(), lines.join("\n"));
}

#[test]
fn a_wrong_word_is_located_in_the_key() {
    let miss = key_mismatch("order.#.paid", "order.eu.7.payed", r#"word 4 is "payed", not "paid""#);
    assert!(matches!(miss, Mismatch::Word { position: 3, expected, found, .. }
        if expected == "paid" && found == "payed"));
}

#[test]
fn a_missing_word_is_named() {
    let miss = key_mismatch("order.*", "order", r#"the key lacks a word 2 for "*""#);
    assert!(matches!(miss, Mismatch::MissingWord { position: 1, expected, .. } if expected == "*"));
}

#[test]
fn an_extra_word_is_named() {
    let miss = key_mismatch("order.paid", "order.eu.paid", r#"word 2, "eu", is one too many"#);
    assert!(matches!(miss, Mismatch::ExtraWord { position: 1, found, .. } if found == "eu"));
}

#[test]
fn words_that_match_from_the_start_are_not_blamed() {
    key_mismatch("order.*.*", "order.eu", r#"the key lacks a word 3 for "*""#);
    key_mismatch("order.#.*", "order", r#"the key lacks a word 2 for "*""#);
    key_mismatch("order.*", "order.eu.paid", r#"word 3, "paid", is one too many"#);
    key_mismatch("a", "a.a", r#"word 2, "a", is one too many"#);
}

#[test]
fn a_direct_exchange_has_no_wildcards() {
    let binding = Binding::new("amq.direct", "q").key("order.*");
    mismatch(binding, "order.paid", Headers::new(), r#"word 2 is "paid", not "*""#);
}

#[test]
fn a_word_is_missing_or_extra_only_if_a_later_one_then_matches() {
    for (pattern, key, reason) in [
        ("document.*", "refund", r#"word 1 is "refund", not "document""#),
        ("document.*", "ordr.paid.eu", r#"word 1 is "ordr", not "document""#),
        ("order.paid", "paid", r#"the key lacks a word 1 for "order""#),
        ("order.*", "eu.order.paid", r#"word 1, "eu", is one too many"#),
    ] {
        mismatch(on_topic("q", pattern), key, Headers::new(), reason);
    }
}

#[test]
fn a_missing_header_is_named() {
    let binding = on_headers("q").argument("a", 1).argument("b", Value::Void);
    let miss = mismatch(binding, "", Headers::from([("a", 1)]), r#"header "b" is missing"#);
    assert!(matches!(miss, Mismatch::MissingHeader { name, .. } if name == "b"));
}

#[test]
fn a_wrong_header_value_is_shown_beside_the_right_one() {
    let (binding, headers) = (on_headers("q").argument("k", "eu"), Headers::from([("k", "us")]));
    let miss = mismatch(binding, "", headers, r#"header "k" is "us", not "eu""#);
    assert!(matches!(miss, Mismatch::HeaderValue { name, expected, found, .. }
        if name == "k" && expected == "eu".into() && found == "us".into()));
}

#[test]
fn a_header_that_differs_only_in_type_says_so() {
    let reason = r#"header "k" differs in type alone: "1" is a string, but 1 is an integer"#;
    let miss = mismatch(on_headers("q").argument("k", 1), "", Headers::from([("k", "1")]), reason);
    assert!(matches!(miss, Mismatch::HeaderType { name, expected, found, .. }
        if name == "k" && expected == 1.into() && found == "1".into()));
}

#[test]
fn any_without_conditions_says_so() {
    let binding = on_headers("q").match_mode(MatchMode::Any);
    let miss = mismatch(binding, "", Headers::new(), r#""any" with no conditions matches nothing"#);
    assert_eq!(miss, Mismatch::NoConditions);
}

#[test]
fn the_three_nearest_bindings_come_nearest_first() {
    let patterns = ["x.y.z.w", "user.created", "order.shipped", "order.paid"];
    let topology = topology([], patterns.map(|pattern| on_topic("q", pattern)));
    let explanation = topology.explain("amq.topic", "order.payed").unwrap();
    let nearest = explanation.visits()[0].near_misses().iter().map(|it| it.binding().get_key());
    assert_eq!(Vec::from_iter(nearest), ["order.paid", "order.shipped", "user.created"]);
}

#[test]
fn the_path_lists_each_exchange_with_the_bindings_that_matched() {
    let hop = Binding::to_exchange("amq.topic", "amq.fanout").key("order.#");
    let last = Binding::new("amq.fanout", "audit");
    let topology = topology([], [hop.clone(), last.clone(), on_topic("users", "user.#")]);
    let explanation = topology.explain("amq.topic", "order.paid").unwrap();

    assert_eq!(explanation.queues(), ["audit"]);
    let matched = Vec::from_iter(explanation.visits().iter().map(|visit| visit.matched()));
    assert_eq!(matched, [[hop], [last]]);
    assert_lines(
        &explanation,
        &[
            r#""order.paid" published to "amq.topic" reaches "audit""#,
            r#"  topic exchange "amq.topic": 1 of its 2 bindings matches"#,
            r#"    -> exchange "amq.fanout" on "order.#""#,
            r#"  fanout exchange "amq.fanout": its one binding matches"#,
            r#"    -> queue "audit""#,
        ],
    );
}

#[test]
fn an_alternate_is_taken_or_missing() {
    for (alternate, fallback, line) in [
        (
            "amq.fanout",
            Fallback::Taken("amq.fanout".into()),
            r#"-> alternate exchange "amq.fanout""#,
        ),
        (
            "gone",
            Fallback::Missing("gone".into()),
            r#"its alternate exchange "gone" does not exist"#,
        ),
        (
            "",
            Fallback::Missing(String::new()),
            "its alternate is the default exchange, which routes nothing as one",
        ),
    ] {
        let topology = topology([Exchange::direct("x").alternate(alternate)], []);
        let explanation = topology.explain("x", "k").unwrap();
        assert_eq!(explanation.visits()[0].fallback(), Some(&fallback));
        assert_eq!(explanation.to_string().lines().nth(2).map(str::trim), Some(line));
    }
}

#[test]
fn the_default_exchange_suggests_a_queue() {
    let topology = topology([], [on_topic("billing", "#")]);
    assert_lines(
        &topology.explain("", "biling").unwrap(),
        &[
            r#""biling" published to "" reaches no queue"#,
            r#"  default exchange: no queue is named after the key"#,
            r#"    nearest -> queue "billing" on "billing": word 1 is "biling", not "billing""#,
        ],
    );
}

#[test]
fn a_plugins_exchange_leaves_the_answer_open() {
    let plugin = Exchange::new("x", ExchangeKind::Plugin("x-random".into()));
    let explanation = topology([plugin], [Binding::new("x", "q")]).explain("x", "k").unwrap();
    assert!(!explanation.is_complete());
    assert_lines(
        &explanation,
        &[
            r#""k" published to "x" reaches queues that cannot be known"#,
            r#"  x-random exchange "x": this type is not implemented"#,
        ],
    );
}

#[test]
fn control_characters_stay_escaped() {
    let raw = |text: &str| format!("{text}\n\r\0\u{1b}[2J");
    let exchanges = [
        Exchange::fanout(raw("start")),
        Exchange::topic(raw("topic")).alternate(raw("headers")),
        Exchange::headers(raw("headers")).alternate(raw("gone")),
        Exchange::new(raw("plugin"), ExchangeKind::Plugin(raw("type"))),
    ];
    let bindings = [
        Binding::new(raw("start"), raw("queue")),
        Binding::to_exchange(raw("start"), raw("topic")),
        Binding::to_exchange(raw("start"), raw("plugin")),
        Binding::new(raw("topic"), raw("queue")).key(raw("pattern")),
        Binding::new(raw("topic"), raw("queue")).key(format!("*.{}", raw("more"))),
        Binding::new(raw("topic"), raw("queue")),
        Binding::new(raw("headers"), raw("queue")).argument(raw("name"), raw("wanted")),
        Binding::new(raw("headers"), raw("queue")).argument(raw("absent"), raw("b").into_bytes()),
    ];
    let headers = Headers::from([(raw("name"), raw("found"))]);
    let topology = topology(exchanges, bindings);
    let explanation = topology.explain_with_headers(&raw("start"), &raw("key"), &headers).unwrap();

    let text = explanation.to_string();
    assert!(text.contains(r#""queue\n\r\0\u{1b}[2J""#), "{text}");
    assert!(text.split('\n').all(|line| !line.contains(char::is_control)), "{text:?}");
    assert!(text.lines().skip(1).all(|line| line.starts_with("  ")), "{text}");
}

#[test]
fn an_unrelated_word_is_wrong_and_not_missing() {
    key_mismatch("cellar.#", "hall.temperature", r#"word 1 is "hall", not "cellar""#);
}

#[test]
fn a_miss_on_type_alone_is_shown_beside_a_match() {
    let binding = |queue| Binding::new("amq.headers", queue);
    let typed = binding("typed").argument("v", 2);
    let others = [
        binding("all"),
        binding("also-missing").argument("v", 2).argument("w", 1),
        binding("any").match_mode(MatchMode::Any).argument("v", 2).argument("u", "1"),
    ];
    let topology = topology([], others.into_iter().chain([typed.clone()]));
    let explanation =
        topology.explain_with_headers("amq.headers", "", &[("v", "2"), ("u", "1")]).unwrap();

    let [miss] = explanation.visits()[0].type_misses() else { panic!("{explanation}") };
    assert_eq!(miss.binding(), &typed);
    assert!(explanation.to_string().contains(r#"header "v" differs in type alone"#));
}
