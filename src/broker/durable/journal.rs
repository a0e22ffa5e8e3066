//! What has happened and is not yet on disk, and the thread that puts it there.
//!
//! Invariant: the file always shows the events up to some point, and never part of one call to
//! [`Journal::note`]. Whatever comes during a commit goes into the next, which is how commits are grouped.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use super::{Confirm, Confirmer};
use crate::broker::host::broker_closed;
use crate::broker::sync::{Arc, Condvar, Mutex, MutexGuard, thread};
use crate::error::{Error, ErrorKind, Result};
use crate::store::{Event, Store};
use crate::trace::event;

/// How long events wait for company while nobody waits for them.
const LINGER: Duration = Duration::from_millis(10);

/// The pauses between tries after a failure, each of which reads the whole file.
const FIRST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// Publishers that would not wait for the disk do so once this much is waiting for it.
const CONGESTED_BYTES: usize = 64 << 20;

#[derive(Default)]
pub(in crate::broker) struct Journal {
    inbox: Mutex<Inbox>,
    signal: Condvar,
    writer: Mutex<Option<thread::JoinHandle<()>>>,
    writer_id: std::sync::OnceLock<thread::ThreadId>,
}

#[derive(Default)]
struct Inbox {
    events: Vec<Event>,
    /// The size of the messages in `events`.
    bytes: usize,
    confirms: Vec<Confirmer>,
    /// Why the last commit failed, until one succeeds.
    failure: Option<Error>,
    /// How many changes of declarations have been noted, and how many of them committed.
    declared: u64,
    declared_on_disk: u64,
    writer_sleeps: bool,
    is_closed: bool,
    /// Whether the last commit of all is over.
    has_ended: bool,
}

impl Inbox {
    fn check(&self) -> Result<()> {
        if self.is_closed { Err(broker_closed()) } else { self.failure.clone().map_or(Ok(()), Err) }
    }
}

impl Journal {
    pub(super) fn start(self: &Arc<Self>, store: Store) -> Result<()> {
        let journal = Arc::clone(self);
        let builder = thread::Builder::new().name("leveret-store".into());
        let writer = builder.spawn(move || journal.write_until_closed(store)).map_err(|cause| {
            Error::new(ErrorKind::Storage, format!("the store's thread cannot start: {cause}"))
        })?;
        self.writer_id.get_or_init(|| writer.thread().id());
        *self.writer.lock() = Some(writer);
        Ok(())
    }

    pub(super) fn note(&self, events: impl IntoIterator<Item = Event>) {
        self.append(&mut self.inbox.lock(), events);
    }

    pub(super) fn note_declarations(&self, events: Vec<Event>) {
        let mut inbox = self.inbox.lock();
        inbox.declared += u64::from(!events.is_empty());
        self.append(&mut inbox, events);
    }

    /// Fails while nothing can be written.
    pub(in crate::broker) fn check(&self) -> Result<()> {
        self.inbox.lock().check()
    }

    pub(in crate::broker) fn is_congested(&self) -> bool {
        self.inbox.lock().bytes > CONGESTED_BYTES
    }

    /// Resolves `confirmer` once all that has been noted is on disk.
    pub(in crate::broker) fn confirm(&self, confirmer: Confirmer) {
        let mut inbox = self.inbox.lock();
        if inbox.failure.is_some() || inbox.has_ended || self.writer_id.get().is_none() {
            let outcome = inbox.failure.clone().map_or(Ok(()), Err);
            drop(inbox);
            return confirmer.resolve(outcome);
        }
        inbox.confirms.push(confirmer);
        self.wake_writer(&mut inbox);
    }

    pub(in crate::broker) fn flush(&self) -> Confirm {
        let (confirmer, confirm) = Confirm::new();
        self.confirm(confirmer);
        confirm
    }

    pub(in crate::broker) fn await_declarations(&self) -> Result<()> {
        let is_on_disk = |inbox: MutexGuard<'_, Inbox>| inbox.declared == inbox.declared_on_disk;
        if is_on_disk(self.inbox.lock()) { Ok(()) } else { self.flush().wait() }
    }

    /// Commits what is left and lets go of the file. Later events are dropped.
    pub(in crate::broker) fn close(&self) {
        self.inbox.lock().is_closed = true;
        self.signal.notify();
        // Waking a task can drop the last handle on the broker.
        if self.writer_id.get() != Some(&thread::current().id()) {
            // The lock is kept, so that a second closer waits too.
            let mut writer = self.writer.lock();
            let _ = writer.take().map(thread::JoinHandle::join);
        }
    }

    fn append(&self, inbox: &mut Inbox, events: impl IntoIterator<Item = Event>) {
        if inbox.is_closed {
            return;
        }
        let was_empty = inbox.events.is_empty();
        for event in events {
            if let Event::Arrived { record, .. } = &event {
                inbox.bytes += record.len();
            }
            inbox.events.push(event);
        }
        if was_empty && !inbox.events.is_empty() {
            self.wake_writer(inbox);
        }
    }

    fn wake_writer(&self, inbox: &mut Inbox) {
        if std::mem::take(&mut inbox.writer_sleeps) {
            self.signal.notify();
        }
    }

    fn write_until_closed(&self, mut store: Store) {
        let mut pause = None;
        loop {
            let mut inbox = self.await_work(pause);
            let (events, mut confirms) = (std::mem::take(&mut inbox.events), Vec::new());
            confirms.append(&mut inbox.confirms);
            inbox.bytes = 0;
            let (declared, is_last) = (inbox.declared, inbox.is_closed);
            drop(inbox);

            events.into_iter().for_each(|event| store.note(event));
            if is_last {
                store.note_stop();
            }
            let outcome = store.commit();

            let mut inbox = self.inbox.lock();
            inbox.failure = outcome.clone().err();
            inbox.has_ended = is_last;
            if outcome.is_ok() {
                inbox.declared_on_disk = declared;
            }
            if outcome.is_err() || is_last {
                confirms.append(&mut inbox.confirms);
            }
            drop(inbox);
            // A waker or a logger is user code, whose panic must not stop the store.
            for confirmer in confirms {
                let _ = catch_unwind(AssertUnwindSafe(|| confirmer.resolve(outcome.clone())));
            }
            if let Err(_error) = &outcome {
                let _ = catch_unwind(|| {
                    event!(ERROR, error = %_error, "the store has failed");
                });
            }
            if is_last {
                return;
            }
            pause =
                outcome.err().map(|_| pause.map_or(FIRST_PAUSE, |it| LONGEST_PAUSE.min(it * 2)));
        }
    }

    /// Waits until a commit is due. After a failure, that is when `pause` has passed.
    fn await_work(&self, pause: Option<Duration>) -> MutexGuard<'_, Inbox> {
        let mut due = pause.map(|pause| Instant::now() + pause);
        let mut inbox = self.inbox.lock();
        while !inbox.is_closed && inbox.confirms.is_empty() {
            if !inbox.events.is_empty() {
                due.get_or_insert_with(|| Instant::now() + LINGER);
            }
            let left = due.map(|due| due.saturating_duration_since(Instant::now()));
            if left == Some(Duration::ZERO) {
                break;
            }
            inbox.writer_sleeps = true;
            inbox = self.signal.wait(inbox, left);
        }
        inbox.writer_sleeps = false;
        inbox
    }
}
