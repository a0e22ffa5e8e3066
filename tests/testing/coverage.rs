use leveret::testing::{Coverage, Failure, Probe};

use crate::support::shop;

#[test]
fn only_bindings_that_matched_are_exercised() {
    let topology = shop();
    let coverage = Coverage::new(&topology);
    // The last goes by an implicit binding, which is not counted.
    for (exchange, key) in [("orders", "order.paid.eu"), ("orders", "document.x"), ("", "strays")] {
        coverage.record(exchange, key).unwrap();
    }
    let sources = Vec::from_iter(coverage.unexercised().map(|it| it.source().to_owned()));
    assert_eq!(sources, ["documents", "rest"]);
    assert!(coverage.record("ordres", "order").is_err());
}

#[test]
#[should_panic(expected = r#"no message matched binding "rest" -> queue "strays""#)]
fn incomplete_coverage_names_the_bindings() {
    Coverage::new(&shop()).assert_complete();
}

#[test]
fn the_types_cross_threads() {
    fn shareable<T: Send + Sync + Unpin>() {}
    shareable::<(Coverage<'_>, Probe<'_>, Failure)>();
}
