//! A cache never shows in a router's answers, so what it keeps is told by its memory.

use std::ops::Range;

use allocation_counter::measure;
use leveret::{Router, Topology};

/// The bytes that the heap gains from routing each number once, as a key.
fn growth(router: &mut Router, topology: &Topology, keys: Range<u32>) -> i64 {
    let route = |key: u32| _ = router.route(topology, "amq.topic", &key.to_string()).unwrap();
    measure(|| keys.for_each(route)).bytes_current
}

#[test]
fn a_cache_takes_in_keys_that_repeat_only_after_a_thousand_others() {
    let (mut router, topology) = (Router::with_cache(16_384), Topology::new());
    let bytes: i64 = (0..20).map(|_| growth(&mut router, &topology, 0..1000)).sum();
    // A result takes about 150 bytes.
    assert!(bytes > 100_000, "only {bytes} bytes");
}

#[test]
fn keys_that_never_repeat_leave_a_small_cache_small() {
    let (mut router, topology) = (Router::with_cache(16), Topology::new());
    let bytes = growth(&mut router, &topology, 0..16_000);
    // A result takes at most 1 KB.
    assert!(bytes < 16_000, "{bytes} bytes");
}
