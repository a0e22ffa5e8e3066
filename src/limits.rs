//! The limits on input that AMQP, or the size of a stack, imposes.

use crate::error::{Error, ErrorKind, Result};

/// The longest name or key: AMQP carries each as a short string.
pub(crate) const MAX_NAME_BYTES: usize = 255;

/// How deep arrays and tables may nest, so that recursion over a value is always shallow.
pub(crate) const MAX_NESTING: u8 = 32;

/// The longest time to live that RabbitMQ accepts: ten years.
pub(crate) const MAX_TTL_MILLIS: u64 = 315_360_000_000;

#[inline]
pub(crate) fn check_length(what: &'static str, text: &str) -> Result<()> {
    if text.len() <= MAX_NAME_BYTES { Ok(()) } else { Err(too_long(what, text)) }
}

#[cold]
fn too_long(what: &str, text: &str) -> Error {
    let start: String = text.chars().take(24).collect();
    let length = text.len();
    Error::new(
        ErrorKind::LimitExceeded,
        format!("{what} {start:?}... is {length} bytes long; the limit is {MAX_NAME_BYTES}"),
    )
}
