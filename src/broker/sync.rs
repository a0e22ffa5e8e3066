//! Every synchronisation primitive that the broker uses.
//!
//! No user code runs under these locks, so a panic cannot leave their contents half changed, and
//! poisoning is ignored.

use std::ops::{Deref, DerefMut};
use std::sync::PoisonError;

#[derive(Default)]
pub(super) struct Mutex<T>(std::sync::Mutex<T>);

impl<T> Mutex<T> {
    pub(super) fn lock(&self) -> impl DerefMut<Target = T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A lock whose readers on different threads write to no common memory.
pub(super) struct RwLock<T>(crossbeam_utils::sync::ShardedLock<T>);

impl<T> RwLock<T> {
    pub(super) fn new(value: T) -> Self {
        Self(crossbeam_utils::sync::ShardedLock::new(value))
    }

    pub(super) fn read(&self) -> impl Deref<Target = T> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn write(&self) -> impl DerefMut<Target = T> {
        self.0.write().unwrap_or_else(PoisonError::into_inner)
    }
}
