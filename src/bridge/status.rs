//! What a bridge shows of itself.

use crate::Error;

/// How a [`Bridge`](crate::bridge::Bridge) stands with its cluster.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BridgeState {
    /// At least one link is down, and is being tried again.
    #[default]
    Reconnecting,
    /// Every link works.
    Connected,
    /// RabbitMQ is short of memory or disk, and takes no publishes. Outboxes fill meanwhile.
    Blocked,
    /// The bridge has been shut down, or its broker closed.
    Stopped,
}

/// A bridge's state, and its counts over all links since it started.
#[derive(Clone, Debug, Default)]
pub struct BridgeStatus {
    pub(super) state: BridgeState,
    pub(super) unsent: u64,
    pub(super) sent: u64,
    pub(super) retried: u64,
    pub(super) refused: u64,
    pub(super) received: u64,
    pub(super) acked: u64,
    pub(super) rejected: u64,
    pub(super) undecodable: u64,
    pub(super) reconnects: u64,
    pub(super) last_error: Option<Error>,
}

macro_rules! counts {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        pub fn $name(&self) -> u64 {
            self.$name
        }
    )*};
}

impl BridgeStatus {
    /// The state.
    pub fn state(&self) -> BridgeState {
        self.state
    }

    /// The latest thing that went wrong, with a link or with a message. It stays after a recovery.
    pub fn last_error(&self) -> Option<&Error> {
        self.last_error.as_ref()
    }

    counts! {
        /// Messages that are in the outboxes now.
        unsent,
        /// Messages that RabbitMQ has confirmed.
        sent,
        /// Publishes that RabbitMQ nacked or never answered. Their messages are sent again.
        retried,
        /// Messages dead-lettered from an outbox, because they are unroutable or can never be sent.
        refused,
        /// Messages that have come from RabbitMQ, redeliveries and undecodable ones included.
        received,
        /// Of those, the ones that a consumer acked, and that were then acked on RabbitMQ.
        acked,
        /// The ones that a consumer rejected, or that expired here, and were then rejected on RabbitMQ.
        rejected,
        /// The ones that could not be read, and were rejected on RabbitMQ.
        undecodable,
        /// How often a link has come up after being down.
        reconnects,
    }
}
