//! Routing through the public API: known pitfalls, bad input, extremes, explanations and threads.

mod bad_input;
mod bindings;
mod broker;
mod explain;
mod extremes;
mod patterns;
mod routers;
mod support;
