//! What a bridge shows of itself.

use std::sync::{Mutex, PoisonError};

use crate::trace::event;
use crate::{Broker, Error};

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
    state: BridgeState,
    unsent: u64,
    pub(super) sent: u64,
    pub(super) retried: u64,
    pub(super) refused: u64,
    pub(super) received: u64,
    pub(super) acked: u64,
    pub(super) rejected: u64,
    pub(super) undecodable: u64,
    pub(super) reconnects: u64,
    last_error: Option<Error>,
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

/// Where the worker writes, and the application reads.
pub(super) struct Board {
    notes: Mutex<Notes>,
    count_unsent: Box<dyn Fn() -> u64 + Send + Sync>,
}

#[derive(Default)]
pub(super) struct Notes {
    pub(super) status: BridgeStatus,
    pub(super) links_down: usize,
    pub(super) is_blocked: bool,
    pub(super) is_stopped: bool,
}

impl Board {
    pub(super) fn new<T: Send + Sync + 'static>(
        broker: &Broker<T>,
        outboxes: Vec<String>,
        inbound_links: usize,
    ) -> Self {
        let notes = Notes { links_down: outboxes.len() + inbound_links, ..Notes::default() };
        let broker = broker.clone();
        let count_unsent = move || {
            let stats = outboxes.iter().filter_map(|outbox| broker.queue_stats(outbox).ok());
            stats.map(|stats| stats.ready() + stats.unacked()).sum()
        };
        Self { notes: Mutex::new(notes), count_unsent: Box::new(count_unsent) }
    }

    pub(super) fn note<R>(&self, note: impl FnOnce(&mut Notes) -> R) -> R {
        note(&mut self.notes.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub(super) fn count(&self, count: impl FnOnce(&mut BridgeStatus)) {
        self.note(|notes| count(&mut notes.status));
    }

    pub(super) fn report(&self, error: Error) {
        event!(WARN, %error, "bridge");
        self.note(|notes| notes.status.last_error = Some(error));
    }

    pub(super) fn read(&self) -> BridgeStatus {
        let unsent = (self.count_unsent)();
        self.note(|notes| {
            let state = match notes {
                Notes { is_stopped: true, .. } => BridgeState::Stopped,
                Notes { is_blocked: true, .. } => BridgeState::Blocked,
                Notes { links_down: 0, .. } => BridgeState::Connected,
                Notes { .. } => BridgeState::Reconnecting,
            };
            BridgeStatus { state, unsent, ..notes.status.clone() }
        })
    }
}

// The closure only reads a broker's counts.
impl std::panic::RefUnwindSafe for Board {}
