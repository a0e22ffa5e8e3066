//! The event bus through the public API. Time is a manual clock, and futures are polled by hand.

mod back_pressure;
mod consuming;
mod crowds;
mod deaths;
mod discards;
mod executors;
mod inspection;
#[cfg(feature = "tracing")]
mod logging;
mod pitfalls;
mod properties;
mod publishing;
mod receipts;
mod retry;
mod scopes;
mod settling;
mod shutdown;
#[cfg(feature = "futures")]
mod stream;
mod support;
mod task;
mod timer;
mod user_code;
mod warm;
