//! Tests that need TLS, or do harm to their node, and so start one of their own.

mod app;
mod node;
mod outages;
mod pressure;
mod tls;
