use std::cell::Cell;
use std::ops::{Deref, DerefMut};

use crate::topology::Router;

thread_local! {
    static SPARE: Cell<Option<Box<Router>>> = const { Cell::new(None) };
}

/// This thread's router, on loan, so that a call without a `Publisher` allocates nothing to route. A
/// nested call, or one while the thread ends, gets a new router.
pub(super) struct SpareRouter(Option<Box<Router>>);

const ON_LOAN: &str = "the router is there until it is given back";

impl SpareRouter {
    #[inline]
    pub(super) fn borrow() -> Self {
        Self(Some(SPARE.try_with(Cell::take).ok().flatten().unwrap_or_default()))
    }
}

impl Drop for SpareRouter {
    #[inline]
    fn drop(&mut self) {
        let _ = SPARE.try_with(|spare| spare.set(self.0.take()));
    }
}

impl Deref for SpareRouter {
    type Target = Router;

    #[inline]
    fn deref(&self) -> &Router {
        self.0.as_deref().expect(ON_LOAN)
    }
}

impl DerefMut for SpareRouter {
    #[inline]
    fn deref_mut(&mut self) -> &mut Router {
        self.0.as_deref_mut().expect(ON_LOAN)
    }
}
