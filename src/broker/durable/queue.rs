//! The store's side of one queue.

use super::Confirm;
use super::journal::Journal;
use crate::broker::sync::{Arc, AtomicU64, Mutex, Ordering};
use crate::message::Message;
use crate::store::{CopyId, Event, QueueNumber};
use crate::topology::QueueSettings;

/// How many of a queue's first deliveries after a restart are written ahead.
///
/// A message that crashes the process is near the head at the next start, because what was acked well
/// before it is gone. If it is further back than this, these deliveries bring it that much nearer.
const WRITTEN_AHEAD: u64 = 256;

pub(in crate::broker) struct DurableQueue {
    pub(in crate::broker) journal: Arc<Journal>,
    pub(super) number: QueueNumber,
    restored_deliveries: AtomicU64,
    /// The copies that are in the store alone, because their bodies do not decode.
    undecodable: Mutex<Vec<CopyId>>,
}

impl DurableQueue {
    pub(super) fn new(journal: &Arc<Journal>, number: QueueNumber) -> Self {
        Self {
            journal: Arc::clone(journal),
            number,
            undecodable: Mutex::default(),
            restored_deliveries: AtomicU64::new(0),
        }
    }

    pub(in crate::broker) fn copy_of<T>(&self, message: &Message<T>) -> Option<CopyId> {
        Some(CopyId { message: message.history()?.record?, queue: self.number })
    }

    pub(super) fn keep_undecodable(&self, copy: CopyId) {
        self.undecodable.lock().push(copy);
    }

    pub(in crate::broker) fn has_undecodable(&self) -> bool {
        !self.undecodable.lock().is_empty()
    }

    pub(in crate::broker) fn discard_undecodable(&self) {
        self.journal.note(self.undecodable.lock().drain(..).map(Event::Gone));
    }

    #[inline(never)]
    pub(in crate::broker) fn note_gone<T>(&self, message: &Message<T>) {
        self.copy_of(message).into_iter().for_each(|copy| self.journal.note([Event::Gone(copy)]));
    }

    /// Returns a confirm if the message may be one that crashes the process: unless its delivery is on
    /// disk first, it would never reach its limit.
    #[inline(never)]
    pub(in crate::broker) fn note_delivery<T>(
        &self,
        message: &Message<T>,
        returns: u32,
        is_acked: bool,
        settings: &QueueSettings,
    ) -> Option<Confirm> {
        let (copy, times) = (self.copy_of(message)?, returns.saturating_add(1));
        self.journal.note([if is_acked {
            Event::Gone(copy)
        } else {
            Event::Delivered { copy, times }
        }]);
        let is_suspect = settings.delivery_limit().is_some()
            && message.history().is_some_and(|history| history.is_restored)
            && (returns > 0
                || self.restored_deliveries.fetch_add(1, Ordering::Relaxed) < WRITTEN_AHEAD);
        is_suspect.then(|| self.journal.flush())
    }
}
