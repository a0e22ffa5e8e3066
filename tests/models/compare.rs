//! Comparing results whose order is not promised.

use std::collections::HashMap;
use std::fmt::Debug;
use std::hash::Hash;

/// Panics unless each item comes equally often in both, so a duplicate is a failure.
#[track_caller]
pub fn assert_same_items<T: Debug + Eq + Hash>(
    real: impl IntoIterator<Item = T>,
    model: impl IntoIterator<Item = T>,
    context: impl Debug,
) {
    let mut surplus = HashMap::<T, i32>::new();
    real.into_iter().for_each(|item| *surplus.entry(item).or_default() += 1);
    model.into_iter().for_each(|item| *surplus.entry(item).or_default() -= 1);
    surplus.retain(|_, count| *count != 0);
    assert!(surplus.is_empty(), "{context:?}: the library's counts are off by {surplus:?}");
}
