//! Why a message goes where it goes: the answer of [`Topology::explain`](crate::Topology::explain).
//!
//! Print an [`Explanation`], or walk it. It has a [`Visit`] for each exchange on the way, with the
//! bindings that matched or, where none did, each [`NearMiss`] and the [`Fallback`] to an alternate.

pub use crate::topology::{Explanation, Fallback, Mismatch, NearMiss, Visit};
