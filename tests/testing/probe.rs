use leveret::testing::{Probe, keys_matching};
use leveret::{Binding, Exchange, ExchangeKind, Headers};
use proptest::test_runner::TestError;

use crate::support::{runner, shop};

#[test]
fn each_assertion_holds_only_when_it_should() {
    let topology = shop();
    for (key, want) in [
        ("order.paid.eu", [true, false, true, true, false]),
        ("order.placed", [false, true, false, true, false]),
        ("nothing", [false, true, false, false, true]),
    ] {
        let probe = Probe::new(&topology, "orders", key);
        let outcomes = [
            probe.reaches("billing"),
            probe.misses("billing"),
            probe.reaches_exactly(["billing", "audit", "billing"]),
            probe.reaches_some_queue(),
            probe.reaches_no_queue(),
        ];
        assert_eq!(outcomes.map(|it| it.is_ok()), want, "{key:?}");
    }
}

#[test]
fn headers_are_routed() {
    let headers = Headers::new().with("format", "pdf").with("version", 2);
    Probe::new(&shop(), "documents", "").with_headers(headers).reaches("invoices").unwrap();
}

#[test]
fn a_failure_prints_the_line_and_the_explanation() {
    let topology = shop();
    let failure = Probe::new(&topology, "orders", "ordr").reaches("audit").unwrap_err();
    let printed = format!("{failure:?}");
    assert!(printed.starts_with(file!()), "{printed}");
    assert!(printed.ends_with(&topology.explain("orders", "ordr").unwrap().to_string()));
}

#[test]
fn a_property_fails_with_the_shrunk_key_explained() {
    let topology = shop();
    let outcome = runner(0).run(&keys_matching("order.paid.#"), |key| {
        Ok(Probe::new(&topology, "orders", key).reaches("billing")?)
    });
    let Err(TestError::Fail(reason, key)) = outcome else { panic!("{outcome:?}") };
    assert_eq!(key, "order.paid");
    assert!(reason.message().contains(&topology.explain("orders", &key).unwrap().to_string()));
}

#[test]
fn a_misspelt_name_never_passes() {
    assert!(Probe::new(&shop(), "orders", "order").misses("biling").is_err());
    assert!(Probe::new(&shop(), "ordres", "order").reaches_no_queue().is_err());
}

#[test]
fn what_a_plugin_might_do_never_passes() {
    let mut topology = shop();
    let plugin = ExchangeKind::Plugin("x-consistent-hash".into());
    topology.declare_exchange(Exchange::new("hash", plugin)).unwrap();
    topology.bind(Binding::to_exchange("orders", "hash").key("#")).unwrap();
    let probe = Probe::new(&topology, "orders", "order");
    probe.reaches("audit").unwrap();
    assert!(probe.misses("billing").is_err());
    assert!(probe.reaches_exactly(["audit"]).is_err());
    assert!(Probe::new(&topology, "hash", "order").reaches_no_queue().is_err());
}
