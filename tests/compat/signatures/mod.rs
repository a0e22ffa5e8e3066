//! Every function, variant and trait implementation of the first release, as the compiler checks it.
//!
//! The programs beside this call the main entry points, and this covers the rest. A change that could
//! break a caller does not compile here, while one that only accepts more does.

#![allow(dead_code, irrefutable_let_patterns)]

use std::collections::{BTreeMap, HashMap};
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::iter::FusedIterator;
use std::num::TryFromIntError;
use std::ops::Deref;
use std::path::Path;
use std::str::FromStr;
use std::time::Duration;

use futures_lite::Stream;
use leveret::analysis::*;
use leveret::bridge::*;
use leveret::definitions::*;
use leveret::explain::*;
use leveret::testing::{Coverage, Failure, Probe};
use leveret::*;
use proptest::strategy::Strategy;

/// Calls each function of an owner with these types, and returns its result as this one. Generic
/// parameters stand in square brackets.
macro_rules! functions {
    ($($owner:ident {$(
        fn $name:ident $([$($generics:tt)*])? ($($parameter:ident: $type:ty),*) $(-> $result:ty)?;
    )*})*) => {$($(
        const _: () = {
            fn call$(<$($generics)*>)?($($parameter: $type),*) $(-> $result)? {
                $owner::$name($($parameter),*)
            }
        };
    )*)*};
}

/// Matches each variant, and checks the types of its fields.
macro_rules! variants {
    ($($owner:ident {$(
        $variant:ident $(($($position:ty),*))? $({$($field:ident: $type:ty),*})?
    ),*})*) => {$($(
        const _: fn(&$owner) = |it| {
            $(let _: fn($($position),*) -> _ = $owner::$variant;)?
            if let $owner::$variant { $($($field,)*)? .. } = it {
                $($(let _: &$type = $field;)*)?
            }
        };
    )*)*};
}

/// A bound on a concrete type does not compile unless it holds.
macro_rules! traits {
    ($($bounds:tt)*) => {
        fn implemented() where $($bounds)* {}
    };
}

mod analysis;
mod bridge;
mod broker;
mod definitions;
mod message;
mod strategies;
mod topology;

/// All that a broker may ask of a body.
trait Body: Send + Sync + 'static {}

/// A type that implements nothing.
struct Opaque;

const NO_HEADERS: Headers = Headers::new();
const MOST_BYTES: usize = Definitions::MAX_BYTES;

fn aliases(result: Result<(), CodecError>, plain: Result<()>) {
    let _: std::result::Result<(), Box<dyn std::error::Error + Send + Sync>> = result;
    let _: std::result::Result<(), Error> = plain;
}

/// The enums that will never grow.
fn exhaustive(destination: Destination, direction: Direction, verdict: Verdict) {
    let (Destination::Queue(_) | Destination::Exchange(_)) = destination;
    let (Direction::Lost | Direction::Gained) = direction;
    let (Verdict::Holds | Verdict::Fails(_) | Verdict::Unknown(_)) = verdict;
}
