//! The matchers by themselves, which drop their rules with no help from a topology.

use allocation_counter::measure;
use leveret::{Headers, HeadersMatcher, TopicMatcher};

#[track_caller]
fn assert_no_growth_after_a_thousand(mut insert_and_remove: impl FnMut(u32)) {
    (0..1000).for_each(&mut insert_and_remove);
    let growth = measure(|| (1000..10_000).for_each(insert_and_remove)).bytes_current;
    assert!(growth <= 0, "{growth} bytes more");
}

#[test]
fn a_pattern_goes_with_its_last_value() {
    let mut matcher = TopicMatcher::new();
    assert_no_growth_after_a_thousand(|n| {
        let pattern = format!("u.{n}.*");
        assert!(matcher.insert(&pattern, ()) && matcher.remove(&pattern, &()));
    });
}

#[test]
fn a_headers_rule_goes_with_its_last_value() {
    let mut matcher = HeadersMatcher::new();
    assert_no_growth_after_a_thousand(|n| {
        let rule = Headers::from([("user", n)]);
        assert!(matcher.insert(&rule, ()).unwrap() && matcher.remove(&rule, &()));
    });
}
