//! Starting a broker from its store.

use std::hash::{BuildHasher, RandomState};
use std::path::Path;
use std::sync::OnceLock;

use ahash::{AHashMap, AHashSet};

use super::{Durable, Numbers, Recovery, Undecodable, declared};
#[cfg(doc)]
use crate::ErrorKind;
use crate::broker::cell::QueueCell;
use crate::broker::host::Host;
use crate::broker::publish::{Parcel, arrival};
use crate::broker::sync::{Arc, Mutex};
use crate::broker::work::Work;
use crate::broker::{Broker, BrokerBuilder};
use crate::codec::{Codec, run_codec};
use crate::error::Result;
use crate::store::{CopyId, Event, QueueNumber, Storage, Store, Stored, open_file};
use crate::topology::Declaration;
use crate::trace::event;

impl<T: Send + Sync + 'static> Broker<T> {
    /// A broker that keeps its durable declarations, and the [persistent](crate::Message::persistent)
    /// messages in its durable queues, in the file at `path`. The file is made if there is none.
    ///
    /// ```
    /// use leveret::{Broker, Message, Queue, RawCodec};
    ///
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let path = folder.path().join("bus");
    /// let broker = Broker::open(&path, RawCodec)?;
    /// broker.declare_queue(Queue::new("jobs"))?;
    /// broker.publish("", Message::new("jobs", "resize".to_owned()).persistent())?; // now on disk
    /// broker.close();
    ///
    /// let broker = Broker::<String>::open(&path, RawCodec)?;
    /// assert_eq!(broker.consume("jobs")?.recv()?.body(), "resize");
    /// # Ok::<(), leveret::Error>(())
    /// ```
    ///
    /// # Errors
    /// - [`ErrorKind::ResourceLocked`] if another broker, in any process, has the file open.
    /// - [`ErrorKind::Malformed`] if the file is empty, truncated, damaged or not a store.
    /// - [`ErrorKind::NotImplemented`] if a newer release wrote it in a newer format.
    /// - [`ErrorKind::Storage`] if it cannot be read or written.
    /// - [`ErrorKind::PreconditionFailed`] if it has a queue with a byte limit, which needs a
    ///   [size function](BrokerBuilder::body_size).
    pub fn open(path: impl AsRef<Path>, codec: impl Codec<T>) -> Result<Self> {
        Self::builder().open(path, codec)
    }
}

impl<T: Send + Sync + 'static> BrokerBuilder<T> {
    /// Makes the broker with a store, as [`Broker::open`] does. The builder's
    /// [topology](Self::topology) is declared beside the stored one, in one commit.
    ///
    /// # Errors
    /// As [`Broker::open`] and [`build`](Self::build); [`ErrorKind::PreconditionFailed`] if a
    /// declaration differs from the stored one.
    pub fn open(self, path: impl AsRef<Path>, codec: impl Codec<T>) -> Result<Broker<T>> {
        let path = path.as_ref();
        let broker = open_file(path).and_then(|store| self.start(store, Arc::new(codec)));
        broker.map_err(|error| error.about(format_args!("{path:?}")))
    }

    /// Like [`open`](Self::open), in storage of your own. If that is empty, a store is made in it; a
    /// failure or a crash during that can leave it neither empty nor a store.
    ///
    /// # Errors
    /// As [`open`](Self::open).
    pub fn open_on(self, storage: impl Storage, codec: impl Codec<T>) -> Result<Broker<T>> {
        self.start(Store::open(Box::new(storage))?, Arc::new(codec))
    }

    fn start(mut self, mut store: Store, codec: Arc<dyn Codec<T>>) -> Result<Broker<T>> {
        let (mut records, mut stored) = (AHashSet::new(), AHashMap::new());
        for Stored { declaration, record, number } in store.declarations()? {
            if let Declaration::Queue(queue) = &declaration {
                stored.insert(queue.name().into(), number);
            }
            records.insert(record);
            self.topology.restore(declaration).map_err(|error| error.about("against the store"))?;
        }
        self.topology.make_up_names_from(RandomState::new().hash_one(()));
        let mut shared = self.into_shared();
        let encoder = Arc::clone(&codec);
        shared.durable = Some(Durable {
            journal: Arc::default(),
            encode: Box::new(move |body| run_codec("encoded", || encoder.encode(body))),
            last_message: Mutex::new(0),
            numbers: Mutex::new(Numbers { stored, last: store.last_queue_number()? }),
            recovery: OnceLock::new(),
        });
        let broker = Broker::around(shared);
        // No timer may move a message until all are back, and the overdue ones have gone in order.
        broker.shared.clock.hold();
        broker.change(|host, work| {
            broker.open_queues(host, work)?;
            note_differences(records, host, &mut store);
            let durable = broker.shared.durable.as_ref().expect("it has just been set");
            broker.restore_messages(durable, &mut store, &*codec, host, work)?;
            store.commit()?;
            for cell in host.cells() {
                cell.apply(work, |state, now, effects| {
                    state.touch(now);
                    state.handle_timeout(now, effects);
                });
            }
            durable.journal.start(store)
        })?;
        broker.flush().wait()?;
        broker.shared.clock.release();
        Ok(broker)
    }
}

/// Brings the store's declarations, which are `records`, in line with the host's.
fn note_differences<T>(mut records: AHashSet<Vec<u8>>, host: &Host<T>, store: &mut Store) {
    for declaration in host.topology.durable_declarations() {
        match declared(&declaration, host) {
            Event::Declared { record, .. } if records.remove(&record) => {}
            new => store.note(new),
        }
    }
    records.into_iter().for_each(|record| store.note(Event::Undeclared { record }));
}

impl<T> Broker<T> {
    fn restore_messages(
        &self,
        durable: &Durable<T>,
        store: &mut Store,
        codec: &dyn Codec<T>,
        host: &Host<T>,
        work: &mut Work<T>,
    ) -> Result<()>
    where
        T: 'static,
    {
        let numbered = host.cells().filter_map(|cell| Some((cell.durable.as_ref()?.number, cell)));
        let cells: AHashMap<QueueNumber, &Arc<QueueCell<T>>> = numbered.collect();
        let mut recovery = Recovery::default();
        let found = store.load(&cells.keys().copied().collect(), |record, copies| {
            let cell_of = |copy: &CopyId| cells[&copy.queue];
            let message = match run_codec("decoded", || codec.decode(record.body)) {
                Ok(body) => record.message(body)?,
                Err(error) => {
                    event!(WARN, %error, "a stored message stays out of its queues");
                    recovery.undecodable.push(Undecodable {
                        message: record.message(record.body.to_vec())?,
                        queues: copies.iter().map(|(it, _)| cell_of(it).name.to_string()).collect(),
                        error,
                    });
                    for (copy, _) in copies {
                        cell_of(copy)
                            .durable
                            .iter()
                            .for_each(|queue| queue.keep_undecodable(*copy));
                    }
                    return Ok(());
                }
            };
            let size = self.shared.size_of.as_ref().map_or(0, |size_of| size_of(message.body()));
            let arrival = arrival(&message, size as u64);
            for (&(copy, past), message) in
                copies.iter().zip(std::iter::repeat_n(message, copies.len()))
            {
                cell_of(&copy).apply(work, |state, _, effects| {
                    state.restore(Parcel::untracked(message), arrival, past, effects);
                });
            }
            recovery.restored += copies.len() as u64;
            Ok(())
        })?;
        *durable.last_message.lock() = found.last_message;
        durable.recovery.get_or_init(|| Recovery { crashed: found.was_running, ..recovery });
        Ok(())
    }
}
