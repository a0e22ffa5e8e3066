//! Lint: each rule beside a near miss, allowing findings, healthy topologies and large ones.

mod allowing;
mod bindings;
mod dead_letters;
#[cfg(feature = "definitions")]
mod files;
mod healthy;
mod large;
#[cfg(feature = "policies")]
mod policies;
mod redundancy;
mod support;
