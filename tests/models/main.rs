//! Holds the matchers and the topology to plain models, under interleaved changes.
//!
//! Each model has an `Op` that is drawn from bytes and a `check` that panics at the first
//! disagreement. The fuzz targets compile the same modules, and differ only in who picks the bytes.

#![expect(unreachable_pub, reason = "the fuzz package exports the modules")]

mod compare;
mod draw;
mod headers;
mod topic;
mod topology;

use std::fmt::Debug;

use arbitrary::{Arbitrary, Unstructured};
use proptest::collection::vec;
use proptest::prelude::{ProptestConfig, Strategy, any, proptest};
use proptest::test_runner::RngSeed;

/// Each operation has bytes of its own, so that shrinking one leaves the others as they were.
fn ops<Op: Debug + for<'a> Arbitrary<'a>>() -> impl Strategy<Value = Vec<Op>> {
    let op = any::<[u8; 48]>()
        .prop_map(|bytes| Unstructured::new(&bytes).arbitrary().expect("any bytes make an op"));
    vec(op, 0..120)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 96,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_topic_matcher_agrees_with_its_model(ops in ops()) {
        topic::check(&ops);
    }

    #[test]
    fn the_headers_matcher_agrees_with_its_model(ops in ops()) {
        headers::check(&ops);
    }

    #[test]
    fn the_topology_agrees_with_its_model(ops in ops()) {
        topology::check(&ops);
    }
}
