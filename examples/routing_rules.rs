//! Tests of the routing in a definitions file.
//!
//! ```sh
//! cargo test --features definitions,proptest --example routing_rules
//! ```
//!
//! To use it, copy it into your `tests/`, write `#[test]` for `#[cfg_attr(test, test)]`, and delete
//! `main`. Those two only let this file run as an example too.

use leveret::definitions::Definitions;
use leveret::testing::{Coverage, Probe, headers_for, keys_for, keys_matching, near_misses};
use leveret::{Binding, Headers, Topology};
use proptest::proptest;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

const FILE: &str = include_str!("orders.json");

fn topology() -> Outcome<Topology> {
    Ok(Definitions::from_json(FILE)?.vhost("/")?.clone())
}

#[cfg_attr(test, test)]
fn a_paid_order_is_billed_and_audited() -> Outcome {
    Probe::new(&topology()?, "orders", "order.paid.eu").reaches_exactly(["audit", "billing"])?;
    Ok(())
}

#[cfg_attr(test, test)]
fn only_paid_orders_are_billed() -> Outcome {
    let topology = topology()?;
    proptest!(|(paid in keys_matching("order.paid.*"), other in near_misses("order.paid.*"))| {
        Probe::new(&topology, "orders", paid).reaches("billing")?;
        Probe::new(&topology, "orders", other).misses("billing")?;
    });
    Ok(())
}

#[cfg_attr(test, test)]
fn only_dead_letters_are_parked() -> Outcome {
    let topology = topology()?;
    proptest!(|(key in keys_for(&topology, "orders"), headers in headers_for(&topology, "orders"))| {
        Probe::new(&topology, "orders", key).with_headers(headers).misses("parked")?;
    });
    Ok(())
}

/// A binding that none of the application's messages matches is a typo, or left over.
#[cfg_attr(test, test)]
fn our_messages_exercise_every_binding() -> Outcome {
    let topology = topology()?;
    let coverage = Coverage::new(&topology);
    let invoice = Headers::new().with("format", "pdf").with("version", 2);
    coverage.record("orders", "order.paid.eu")?;
    coverage.record("orders", "refund.requested")?;
    coverage.record_with_headers("orders", "document.issued", &invoice)?;
    coverage.record("failed", "park")?;
    coverage.assert_complete();
    Ok(())
}

/// Unlike a property, a proof covers every key.
#[cfg_attr(test, test)]
fn every_order_is_audited_and_none_strays() -> Outcome {
    let topology = topology()?;
    let orders = topology.keys("orders", "order.#")?.any_headers();
    orders.all_reach("audit").assert();
    orders.none_reach_except(["audit", "billing"]).assert();
    Ok(())
}

#[cfg_attr(test, test)]
fn the_file_is_free_of_likely_mistakes() -> Outcome {
    let definitions = Definitions::from_json(FILE)?;
    assert!(definitions.problems().is_empty(), "{:#?}", definitions.problems());
    definitions.lint("/")?.assert_clean();
    Ok(())
}

/// On a pull request, read `old` from the target branch's file and `new` from your own.
#[cfg_attr(test, test)]
fn billing_refunds_reroutes_nothing_else() -> Outcome {
    let old = topology()?;
    let mut new = old.clone();
    new.bind(Binding::new("orders", "billing").key("refund.*"))?;

    let diff = old.diff(&new);
    println!("{diff}");
    diff.all_within("refund.#")?.assert();
    Ok(())
}

fn main() -> Outcome {
    a_paid_order_is_billed_and_audited()?;
    only_paid_orders_are_billed()?;
    only_dead_letters_are_parked()?;
    our_messages_exercise_every_binding()?;
    every_order_is_audited_and_none_strays()?;
    the_file_is_free_of_likely_mistakes()?;
    billing_refunds_reroutes_nothing_else()?;
    println!("every rule holds");
    Ok(())
}
