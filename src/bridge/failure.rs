//! lapin's errors as ours, and the pauses between tries.

use std::io;
use std::time::Duration;

use crate::{Error, ErrorKind};

pub(super) fn explain(error: lapin::Error) -> Error {
    match error.kind() {
        lapin::ErrorKind::ProtocolError(reply) => {
            let kind = match reply.get_id() {
                403 | 530 => ErrorKind::AccessRefused,
                404 => ErrorKind::NotFound,
                405 => ErrorKind::ResourceLocked,
                406 | 503 => ErrorKind::PreconditionFailed,
                501 | 502 | 505 => ErrorKind::Malformed,
                540 => ErrorKind::NotImplemented,
                _ => ErrorKind::Unreachable,
            };
            Error::new(kind, format!("RabbitMQ says {:?}", reply.get_message().as_str()))
        }
        // This is how rustls reports a certificate that either side refuses.
        lapin::ErrorKind::IOError(cause) if cause.kind() == io::ErrorKind::InvalidData => {
            Error::access_refused(format!("TLS failed: {cause}"))
        }
        lapin::ErrorKind::SerialisationError(_) => {
            Error::precondition_failed(format!("AMQP cannot carry it: {error}"))
        }
        _ => Error::new(ErrorKind::Unreachable, error.to_string()),
    }
}

pub(super) fn connection_lost() -> Error {
    Error::new(ErrorKind::Unreachable, "the connection was lost")
}

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct Backoff(Duration);

impl Backoff {
    /// Doubles each time. It is spread at random, so that many processes do not return at once.
    pub(super) fn next_pause(&mut self) -> Duration {
        self.0 = (self.0 * 2).clamp(FIRST_PAUSE, LONGEST_PAUSE);
        let chance = ahash::RandomState::new().hash_one(()) as u16;
        self.0.mul_f32(0.5 + f32::from(chance) / f32::from(u16::MAX) / 2.0)
    }

    /// Starts afresh after a link has held for `uptime`, if that was long enough to count.
    pub(super) fn forgive(&mut self, uptime: Duration) {
        if uptime > LONGEST_PAUSE {
            *self = Self::default();
        }
    }
}
