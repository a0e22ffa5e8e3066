//! What a user's test sees of a verdict.

use std::panic::catch_unwind;

use leveret::Result;
use leveret::analysis::{UnknownReason, Verdict};

use crate::support::{bound_with, reason};

fn panic_of(verdict: &Verdict) -> String {
    *catch_unwind(|| verdict.assert()).unwrap_err().downcast().unwrap()
}

#[test]
fn a_misspelt_queue_proves_nothing() -> Result<()> {
    let topology = bound_with(&["order.#"]);
    let keys = topology.keys("in", "order.#")?;
    for verdict in
        [keys.all_reach("qq"), keys.none_reach("qq"), keys.none_reach_except(["q", "qq"])]
    {
        assert!(matches!(reason(&verdict), Some(UnknownReason::NoSuchQueue { .. })), "{verdict}");
        assert!(panic_of(&verdict).contains(r#""qq""#), "{verdict}");
    }
    Ok(())
}

#[test]
fn assert_panics_with_the_claim_and_the_explanation() -> Result<()> {
    let topology = bound_with(&["ordr.*"]);
    let message = panic_of(&topology.keys("in", "order.paid")?.all_reach("q"));
    assert!(message.contains(r#"all "order.paid" messages to exchange "in" reach queue "q""#));
    assert!(message.ends_with(&topology.explain("in", "order.paid")?.to_string()), "{message}");
    Ok(())
}

#[test]
fn no_budget_is_so_small_that_a_false_claim_holds() -> Result<()> {
    let (old, new) = (bound_with(&["a.#", "*.b"]), bound_with(&["a.*.#", "*.b"]));
    for steps in 0..600 {
        assert!(!new.keys("in", "a.#")?.budget(steps).all_reach("q").holds(), "{steps}");
        let diff = old.diff_with_budget(&new, steps);
        assert!(!diff.is_empty() && !diff.all_within("*.b")?.holds(), "{steps}");
    }
    Ok(())
}
