//! A broker with a store. The queues stay in memory and decide everything; what they do to durable
//! declarations and persistent messages goes into a journal, which a thread commits in that order.

mod confirm;
mod journal;
mod open;
mod queue;
mod recovery;
mod transfer;

use std::sync::OnceLock;

use ahash::AHashMap;
use smallvec::SmallVec;

pub use confirm::Confirm;
pub(super) use confirm::Confirmer;
pub(super) use queue::DurableQueue;
pub use recovery::{Recovery, Undecodable};
pub(super) use transfer::Transfer;

use self::journal::Journal;
use super::cell::QueueCell;
use super::host::Host;
use super::publish::arrival;
use super::sync::{Arc, Mutex, MutexGuard};
use crate::error::Result;
use crate::message::Message;
use crate::queue::Time;
use crate::store::{
    CopyId, Event, MessageId, Placement, QueueNumber, check_size, encode_declaration,
    encode_message,
};
use crate::topology::{Declaration, Edit, Queue};

pub(super) struct Durable<T> {
    pub(super) journal: Arc<Journal>,
    encode: Encoder<T>,
    /// Whoever holds it may give a message an id and put it in its queues. So ids rise along each
    /// queue, and are all the order that a store needs.
    last_message: Mutex<u64>,
    numbers: Mutex<Numbers>,
    recovery: OnceLock<Recovery>,
}

type Encoder<T> = Box<dyn Fn(&T) -> Result<Vec<u8>> + Send + Sync>;

/// The right to put a stored message in its queues.
pub(super) type Turn<'a> = MutexGuard<'a, u64>;

struct Numbers {
    /// Of the queues that are in the store and have yet to be opened.
    stored: AHashMap<Box<str>, QueueNumber>,
    last: QueueNumber,
}

impl<T> Durable<T> {
    /// The store's side of a queue that is being opened, if it has one.
    pub(super) fn queue(&self, queue: &Queue) -> Option<DurableQueue> {
        queue.outlives_restart().then(|| {
            let numbers = &mut *self.numbers.lock();
            let number = numbers.stored.remove(queue.name()).unwrap_or_else(|| {
                numbers.last += 1;
                numbers.last
            });
            DurableQueue::new(&self.journal, number)
        })
    }

    /// This runs the user's codec, so no lock may be held.
    pub(super) fn encode(&self, message: &Message<T>) -> Result<Vec<u8>> {
        let body = (self.encode)(message.body())?;
        check_size(message.headers(), &body).map(|()| body)
    }

    /// Journals a message that is about to enter `targets`, in one commit with the end of the copy that
    /// it `replaces`. It must have entered them all before the turn is given up.
    pub(super) fn store<'c>(
        &self,
        message: &mut Message<T>,
        body: &[u8],
        targets: impl Iterator<Item = &'c Arc<QueueCell<T>>>,
        replaces: Option<CopyId>,
        now: Time,
    ) -> Turn<'_>
    where
        T: 'c,
    {
        let arrival = arrival(message, 0);
        let place = |cell: &Arc<QueueCell<T>>| {
            let queue = cell.durable.as_ref()?.number;
            Some(Placement { queue, deadline: cell.read(|state| state.deadline_for(arrival, now)) })
        };
        let copies: SmallVec<[_; 2]> = targets.filter_map(place).collect();
        let record = encode_message(message, body, &copies);

        let mut turn = self.last_message.lock();
        let id = MessageId::MIN.saturating_add(*turn);
        *turn = id.get();
        message.edit_history(|history| history.record = Some(id));
        let arrived = Event::Arrived { id, copies: copies.len(), record };
        self.journal.note([arrived].into_iter().chain(replaces.map(Event::Gone)));
        turn
    }

    /// Journals what has been declared and deleted, before anyone else can act on it.
    pub(super) fn note_edits(&self, host: &mut Host<T>) {
        let edits = host.topology.take_edits().into_iter().map(|edit| match edit {
            Edit::Added(declaration) => declared(&declaration, host),
            Edit::Removed(declaration) => {
                Event::Undeclared { record: encode_declaration(&declaration) }
            }
        });
        self.journal.note_declarations(edits.collect());
    }
}

fn declared<T>(declaration: &Declaration, host: &Host<T>) -> Event {
    let cell =
        if let Declaration::Queue(queue) = declaration { host.find(queue.name()) } else { None };
    let number = cell.and_then(|cell| cell.durable.as_ref()).map_or(0, |queue| queue.number);
    Event::Declared { record: encode_declaration(declaration), number }
}
