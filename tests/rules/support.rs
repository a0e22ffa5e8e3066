//! What several files of tests use.

use leveret::{Error, ErrorKind, Permissions, Policy, Result, Topology};

/// The kind of the error, if there is one.
pub(crate) fn refusal<T>(result: Result<T, impl Into<Error>>) -> Option<ErrorKind> {
    result.err().map(|error| error.into().kind())
}

pub(crate) fn ada(configure: &str, write: &str, read: &str) -> Result<Permissions> {
    Permissions::new("ada", "/").configure(configure)?.write(write)?.read(read)
}

pub(crate) fn cap(name: &str, length: i64) -> Policy {
    Policy::new(name, "").set("max-length", length)
}

pub(crate) fn max_length(topology: &Topology, queue: &str) -> Result<Option<u64>> {
    Ok(topology.queue_settings(queue)?.max_length())
}
