//! What a diff reports, and what it blames.

use leveret::analysis::Direction::{Gained, Lost};
use leveret::analysis::{ChangeCause, Direction};
use leveret::{Binding, Exchange, MatchMode, Queue, Topology};

use crate::support::{bound_with, topology};

fn assert_alike(old: &Topology, new: &Topology) {
    for diff in [old.diff(new), new.diff(old)] {
        diff.assert_empty();
    }
}

/// The one change is that queue `q` loses messages, and undoing it gains them for the same cause.
#[track_caller]
fn assert_loses(old: &Topology, new: &Topology, exchange: &str, cause: &ChangeCause) {
    let check = |from: &Topology, to, direction: Direction, cause: &ChangeCause| {
        let diff = from.diff(to);
        let ([change], []) = (diff.changes(), diff.unknowns()) else { panic!("{diff}") };
        assert_eq!((change.exchange(), change.destination().name()), (exchange, "q"));
        assert_eq!((change.direction(), change.cause()), (direction, cause));
    };
    let undone = match cause.clone() {
        ChangeCause::BindingAdded(binding) => ChangeCause::BindingRemoved(binding),
        ChangeCause::BindingRemoved(binding) => ChangeCause::BindingAdded(binding),
        symmetric => symmetric,
    };
    check(old, new, Lost, cause);
    check(new, old, Gained, &undone);
}

/// Queue `q` gets all that comes to the internal exchange `rest`.
fn with_rest(entrance: Exchange, bindings: &[Binding]) -> Topology {
    let exchanges = [entrance, Exchange::fanout("rest").internal()];
    topology(exchanges, bindings.iter().cloned().chain([Binding::new("rest", "q")]))
}

#[test]
fn equivalent_patterns_make_no_difference() {
    for (old, new) in [
        (&["#.*"][..], &["*.#"][..]),
        (&["a.#.#"], &["a.#"]),
        (&["a.#"], &["a", "a.*.#"]),
        (&["#"], &["", "*", "*.#.*"]),
        (&["a.*", "a.b"], &["a.*"]),
        (&["#."], &["*.#."]),
    ] {
        assert_alike(&bound_with(old), &bound_with(new));
    }
}

#[test]
fn equivalent_exchanges_make_no_difference() {
    let to_q = || Binding::new("in", "q");
    assert_alike(&bound_with(&["#"]), &topology([Exchange::fanout("in")], [to_q()]));
    assert_alike(&bound_with(&["a.b"]), &topology([Exchange::direct("in")], [to_q().key("a.b")]));
    assert_alike(&bound_with(&["#"]), &with_rest(Exchange::direct("in").alternate("rest"), &[]));

    let either = to_q().match_mode(MatchMode::Any).argument("a", 1).argument("b", 2);
    let each = [to_q().argument("a", 1_u8), to_q().argument("b", 2)];
    let headers = || [Exchange::headers("in")];
    assert_alike(&topology(headers(), [either]), &topology(headers(), each));
}

#[test]
fn a_binding_is_a_cause() {
    let cause = ChangeCause::BindingRemoved(Binding::new("in", "q").key("b"));
    assert_loses(&bound_with(&["a", "b"]), &bound_with(&["a"]), "in", &cause);
}

#[test]
fn a_binding_whose_source_changes_type_is_a_cause() {
    let binding = Binding::new("in", "q").key("*");
    let direct = topology([Exchange::direct("in")], [binding.clone()]);
    assert_loses(&bound_with(&["*"]), &direct, "in", &ChangeCause::BindingRemoved(binding));
}

#[test]
fn a_binding_that_keeps_messages_from_an_alternate_is_a_cause() {
    let binding = Binding::to_exchange("in", "amq.fanout").key("a");
    let old = with_rest(Exchange::topic("in").alternate("rest"), &[]);
    let mut new = old.clone();
    new.bind(binding.clone()).unwrap();
    assert_loses(&old, &new, "in", &ChangeCause::BindingAdded(binding));
}

#[test]
fn an_alternate_is_a_cause() {
    let old = with_rest(Exchange::topic("in").alternate("rest"), &[]);
    let new = with_rest(Exchange::topic("in"), &[]);
    assert_loses(&old, &new, "in", &ChangeCause::Alternate("in".into()));
}

#[test]
fn the_internal_flag_is_a_cause() {
    let new = topology([Exchange::topic("in").internal()], [Binding::new("in", "q").key("a")]);
    assert_loses(&bound_with(&["a"]), &new, "in", &ChangeCause::Internal("in".into()));
}

#[test]
fn a_queue_is_a_cause_on_the_default_exchange() {
    let mut old = Topology::new();
    old.declare_queue(Queue::new("q")).unwrap();
    assert_loses(
        &old,
        &Topology::new(),
        "",
        &ChangeCause::BindingRemoved(Binding::new("", "q").key("q")),
    );
}
