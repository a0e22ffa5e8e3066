use std::fs;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::time::Duration;

use leveret::{Binding, Broker, Delivery, Error, ErrorKind, ManualClock, Message, Queue, RawCodec};
use tempfile::TempDir;

pub(super) const SECOND: Duration = Duration::from_secs(1);
/// For a call that must time out.
pub(super) const MOMENT: Duration = Duration::from_millis(1);
/// For a call that must not time out. Only a failing test waits this long.
pub(super) const PATIENCE: Duration = Duration::from_secs(60);
pub(super) const NOTHING: [&str; 0] = [];

/// A path at which there is no file yet.
pub(super) struct Place {
    pub(super) path: PathBuf,
    pub(super) folder: TempDir,
}

impl Place {
    pub(super) fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { path: folder.path().join("bus.leveret"), folder }
    }

    pub(super) fn open(&self) -> leveret::Result<Broker<String>> {
        Broker::open(&self.path, RawCodec)
    }

    pub(super) fn bytes(&self) -> Vec<u8> {
        fs::read(&self.path).unwrap()
    }
}

/// A broker in a file of its own, on a manual clock that runs on through restarts.
pub(super) struct Bus {
    broker: Broker<String>,
    pub(super) clock: ManualClock,
    pub(super) place: Place,
}

impl Bus {
    /// Every queue is bound to `amq.fanout`.
    pub(super) fn with(queues: impl IntoIterator<Item = Queue>) -> Self {
        let bus = Self::at(Place::new(), Duration::ZERO);
        for queue in queues {
            let binding = Binding::new("amq.fanout", queue.name());
            bus.declare_queue(queue).unwrap();
            bus.bind(binding).unwrap();
        }
        bus
    }

    pub(super) fn at(place: Place, now: Duration) -> Self {
        let clock = ManualClock::new();
        clock.advance(now);
        Self { broker: open(&place.path, &clock), clock, place }
    }

    pub(super) fn restart(&mut self) {
        self.restart_after(Duration::ZERO);
    }

    pub(super) fn restart_after(&mut self, downtime: Duration) {
        self.close();
        self.clock.advance(downtime);
        self.broker = open(&self.place.path, &self.clock);
    }

    /// Restarts from the file as it is after a flush, with nothing that closing writes.
    pub(super) fn crash(&mut self) {
        self.flush().wait().unwrap();
        let bytes = self.place.bytes();
        self.close();
        fs::write(&self.place.path, bytes).unwrap();
        self.restart();
    }

    #[track_caller]
    pub(super) fn send<const N: usize>(&self, queue: &str, bodies: [&str; N]) {
        for body in bodies {
            assert_eq!(self.publish("", persistent(queue, body)).unwrap().queue_count(), 1);
        }
    }

    /// The queue's next message, unsettled.
    #[track_caller]
    pub(super) fn next(&self, queue: &str) -> Delivery<String> {
        self.get(queue).unwrap().expect("the queue is empty")
    }

    #[track_caller]
    pub(super) fn ready(&self, queue: &str) -> Vec<String> {
        ready(self, queue)
    }

    /// Acks all of a queue, and gives each body, whether it was redelivered, and its delivery count.
    pub(super) fn deliveries(&self, queue: &str) -> Vec<String> {
        let describe = |it: Delivery<String>| {
            let mark = if it.is_redelivered() { "again" } else { "new" };
            let text = format!("{} {mark} {}", it.body(), it.delivery_count());
            it.ack().map(|()| text).unwrap()
        };
        std::iter::from_fn(|| self.get(queue).unwrap()).map(describe).collect()
    }
}

impl Deref for Bus {
    type Target = Broker<String>;

    fn deref(&self) -> &Broker<String> {
        &self.broker
    }
}

fn open(path: &Path, clock: &ManualClock) -> Broker<String> {
    Broker::builder().clock(clock).body_size(String::len).open(path, RawCodec).unwrap()
}

pub(super) fn persistent(key: &str, body: &str) -> Message<String> {
    Message::new(key, body.to_owned()).persistent()
}

#[track_caller]
pub(super) fn ready<T: Clone + Send + Sync + 'static>(broker: &Broker<T>, queue: &str) -> Vec<T> {
    broker.browse(queue, usize::MAX).unwrap().iter().map(|it| it.body().clone()).collect()
}

#[track_caller]
pub(super) fn assert_fails<T>(outcome: Result<T, impl Into<Error>>, kind: ErrorKind, cause: &str) {
    let error: Error = outcome.err().expect("the call succeeded").into();
    assert_eq!(error.kind(), kind, "{error}");
    assert!(error.to_string().contains(cause), "{error}");
}
