//! Tests that start nodes of their own.
