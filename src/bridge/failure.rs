//! lapin's errors as ours.

use std::io;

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
