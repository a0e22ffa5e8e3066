use std::cell::Cell;

use crate::topology::Router;

thread_local! {
    static SPARE: Cell<Option<Box<Router>>> = const { Cell::new(None) };
}

/// Lends this thread's router, so that a call without a `Publisher` allocates nothing to route. A
/// nested call, or one while the thread ends, gets a new router.
#[inline]
pub(super) fn with_router<R>(route: impl FnOnce(&mut Router) -> R) -> R {
    let mut router = SPARE.try_with(Cell::take).ok().flatten().unwrap_or_default();
    let outcome = route(&mut router);
    let _ = SPARE.try_with(|spare| spare.set(Some(router)));
    outcome
}
