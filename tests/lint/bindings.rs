//! Findings about one exchange, or one binding by itself.

use leveret::{Exchange, MatchMode};

use crate::support::{bound, finds, finds_nothing, from, topology};

#[test]
fn a_missing_alternate_comes_with_a_suggestion() {
    let falling_back_on = |name| {
        topology([Exchange::topic("orders").alternate(name), Exchange::fanout("unrouted")], [], [])
    };
    let finding = finds("missing-alternate", &falling_back_on("unruoted"));
    assert!(finding.message().contains("unrouted"), "{finding}");
    finds("missing-alternate", &falling_back_on(""));
    finds_nothing(&falling_back_on("unrouted"));
}

#[test]
fn wildcards_work_only_on_a_topic_exchange() {
    for key in ["order.*", "#"] {
        finds("wildcard-on-direct", &bound([from("direct", key)]));
        finds("wildcard-on-fanout", &bound([from("fanout", key)]));
        finds_nothing(&bound([from("topic", key)]));
    }
    finds_nothing(&bound([from("direct", "ticket#1"), from("fanout", "order")]));
}

#[test]
fn a_wildcard_is_a_whole_word() {
    for key in ["order*", "eu.*paid", "order#", "a.**"] {
        finds("partial-wildcard", &bound([from("topic", key)]));
    }
    finds_nothing(&bound([from("topic", "ticket#1.*")]));
}

#[test]
fn three_hashes_are_too_many() {
    finds("too-many-hashes", &bound([from("topic", "#.a.#.b.#")]));
    finds_nothing(&bound([from("topic", "#.a.*.b.#")]));
}

#[test]
fn x_match_works_only_on_a_headers_exchange() {
    let on = |kind| bound([from(kind, "").match_mode(MatchMode::Any).argument("region", "eu")]);
    for kind in ["direct", "fanout", "topic"] {
        finds("ignored-x-match", &on(kind));
    }
    finds_nothing(&on("headers"));
}

#[test]
fn an_x_condition_needs_a_mode_that_reads_it() {
    let with = |mode| bound([from("headers", "").match_mode(mode).argument("x-region", "eu")]);
    finds("ignored-x-condition", &with(MatchMode::All));
    finds("matches-nothing", &with(MatchMode::Any));
    finds_nothing(&with(MatchMode::AllWithX));
}

#[test]
fn no_conditions_match_everything_or_nothing() {
    for (mode, name) in
        [(MatchMode::All, "matches-everything"), (MatchMode::Any, "matches-nothing")]
    {
        let binding = from("headers", "").match_mode(mode);
        finds(name, &bound([binding.clone()]));
        finds_nothing(&bound([binding.argument("region", "eu")]));
    }
}

#[test]
fn a_binding_that_needs_bcc_matches_nothing() {
    let binding = from("headers", "").argument("BCC", "audit").argument("region", "eu");
    finds("matches-nothing", &bound([binding.clone()]));
    finds_nothing(&bound([binding.match_mode(MatchMode::Any)]));
}
