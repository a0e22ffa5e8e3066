//! The `leveret` command, run as a user runs it.

mod cases;
mod graph;
mod loading;
mod route;
mod support;
mod terminal;
