//! The store's side of dead-lettering: the old copy goes and the new ones come in one commit.

use crate::trace::event;

use super::{Durable, Turn};
use crate::broker::cell::QueueCell;
use crate::broker::shared::Shared;
use crate::broker::sync::Arc;
use crate::message::Message;
use crate::queue::Time;
use crate::store::{CopyId, Event};

/// Empty if the broker has no store, or the message is not persistent.
pub(in crate::broker) struct Transfer<'a, T>(Option<Prepared<'a, T>>);

struct Prepared<'a, T> {
    durable: &'a Durable<T>,
    old: Option<CopyId>,
    /// `None` if the codec, which has encoded this body before, now fails.
    body: Option<Vec<u8>>,
}

impl<'a, T> Transfer<'a, T> {
    /// No lock may be held.
    pub(in crate::broker) fn prepare(
        broker: &'a Shared<T>,
        origin: &QueueCell<T>,
        message: &Message<T>,
    ) -> Self {
        Self(broker.durable.as_ref().filter(|_| message.is_persistent()).map(|durable| {
            Prepared {
                durable,
                old: origin.durable.as_ref().and_then(|queue| queue.copy_of(message)),
                body: durable
                    .encode(message)
                    .inspect_err(|_error| {
                        event!(ERROR, error = %_error, "a dead letter cannot be stored");
                    })
                    .ok(),
            }
        }))
    }

    pub(in crate::broker) fn store<'c>(
        self,
        mut letter: Message<T>,
        targets: impl Iterator<Item = &'c Arc<QueueCell<T>>> + Clone,
        now: Time,
    ) -> (Message<T>, Option<Turn<'a>>)
    where
        T: 'c,
    {
        let Some(Prepared { durable, old, body }) = self.0 else { return (letter, None) };
        letter.edit_history(|history| history.record = None);
        if targets.clone().all(|cell| cell.durable.is_none()) {
            durable.journal.note(old.map(Event::Gone));
            return (letter, None);
        }
        // Without a body the old copy stays in the store, to come back after a restart.
        let turn = body.map(|body| durable.store(&mut letter, &body, targets, old, now));
        (letter, turn)
    }
}
