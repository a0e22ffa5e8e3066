use super::{Cause, Departure, Time};

/// One copy of a message, wherever in its queue it is.
pub(super) struct Entry<M> {
    pub(super) payload: M,
    /// Among ready entries of one priority, the lowest goes first.
    pub(super) place: u64,
    pub(super) deadline: Time,
    pub(super) size: u64,
    /// How often a consumer has received it and it has come back.
    pub(super) returns: u32,
    /// How many of those times it was never settled.
    pub(super) drops: u8,
    pub(super) priority: u8,
    pub(super) redelivered: bool,
}

impl<M> Entry<M> {
    pub(super) fn depart(self, cause: Cause) -> Departure<M> {
        Departure { payload: self.payload, size: self.size, cause }
    }
}
