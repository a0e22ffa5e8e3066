//! Where the worker writes its status, and the application reads it.

use std::sync::{Mutex, PoisonError};

use super::{BridgeState, BridgeStatus};
use crate::trace::event;
use crate::{Broker, Error};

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
