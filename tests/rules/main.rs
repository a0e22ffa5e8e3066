//! What the recordings do not show about policies and permissions.

#![cfg(feature = "policies")]

mod isolation;
mod permissions;
mod policies;
mod runaway;
mod support;
