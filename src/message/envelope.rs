use super::{Headers, Text};

/// All of a message but its body.
///
/// The inline sizes keep a message with a pointer-sized body within 120 bytes, the largest request
/// that glibc serves from its fast bins.
#[derive(Clone, Debug, Default)]
pub(super) struct Envelope {
    pub(super) key: Text<48>,
    pub(super) exchange: Text<16>,
    pub(super) extras: Option<Box<Extras>>,
}

/// What most messages do without.
#[derive(Clone, Debug, Default)]
pub(super) struct Extras {
    pub(super) headers: Headers,
}
