//! The promises of `leveret::testing`.

mod coverage;
mod keys;
mod manual;
mod probe;
mod support;
mod topologies;
mod vocabulary;
