//! The explorer, and what the scenarios share.

use std::pin::pin;

use futures_lite::future::poll_once;
use leveret::{Binding, Broker, Consumer, Message, Overflow, Queue, Result};
use shuttle::scheduler::{PctScheduler, RandomScheduler};
use shuttle::thread::{self, JoinHandle};
use shuttle::{Config, FailurePersistence, Runner};

pub(crate) type Bus = Broker<u32>;

/// The exchange to which [`bus`] binds every queue.
pub(crate) const ALL: &str = "amq.fanout";

const SEED: u64 = 1;
const SCHEDULES: usize = 700;
/// PCT aims at bugs that need at most this many orderings to coincide.
const DEPTH: usize = 3;

/// Random schedules switch threads all the time; PCT lets one run far ahead of the others.
pub(crate) fn explore(scenario: fn() -> Result<()>) {
    let mut config = Config::new();
    config.failure_persistence = FailurePersistence::Print;
    // The broker's only relaxed atomic issues ids, which order nothing else.
    config.silence_warnings = true;
    config.stack_size = 1 << 18;
    let run = move || scenario().unwrap();
    Runner::new(RandomScheduler::new_from_seed(SEED, SCHEDULES), config.clone()).run(run);
    Runner::new(PctScheduler::new_from_seed(SEED, DEPTH, SCHEDULES), config).run(run);
}

pub(crate) fn bus(queues: impl IntoIterator<Item = Queue>) -> Result<Bus> {
    let bus = Bus::new();
    for queue in queues {
        let binding = Binding::new(ALL, queue.name());
        bus.declare_queue(queue)?;
        bus.bind(binding)?;
    }
    Ok(bus)
}

/// A queue that makes publishers wait once it holds one message.
pub(crate) fn narrow(name: &str) -> Queue {
    Queue::new(name).max_length(1).overflow(Overflow::Wait)
}

pub(crate) fn send(bus: &Bus, queue: &str, body: u32) -> Result<usize> {
    Ok(bus.publish("", Message::new(queue, body))?.queue_count())
}

pub(crate) fn broadcast(bus: &Bus, body: u32) -> Result<usize> {
    Ok(bus.publish(ALL, Message::new("", body))?.queue_count())
}

/// Receives and acks `count` messages.
pub(crate) fn receive(consumer: &mut Consumer<u32>, count: usize) -> Result<Vec<u32>> {
    (0..count).map(|_| Ok(*consumer.recv()?.ack_into_message()?.body())).collect()
}

pub(crate) fn ready(bus: &Bus, queue: &str) -> Result<Vec<u32>> {
    Ok(bus.browse(queue, usize::MAX)?.iter().map(|message| *message.body()).collect())
}

pub(crate) fn sorted(mut bodies: Vec<u32>) -> Vec<u32> {
    bodies.sort_unstable();
    bodies
}

/// Polls once, and drops the future after others have had a chance to wake it, as `select!` may.
pub(crate) fn poll_then_cancel<F: Future>(future: F) -> Option<F::Output> {
    let mut future = pin!(future);
    let outcome = shuttle::future::block_on(poll_once(&mut future));
    thread::yield_now();
    outcome
}

pub(crate) struct Job<R>(JoinHandle<R>);

impl<R> Job<R> {
    pub(crate) fn join(self) -> R {
        self.0.join().expect("the thread does not panic")
    }
}

/// Starts a thread with a handle of its own.
pub(crate) fn spawn<R: Send + 'static>(
    bus: &Bus,
    job: impl FnOnce(&Bus) -> R + Send + 'static,
) -> Job<R> {
    let bus = bus.clone();
    Job(thread::spawn(move || job(&bus)))
}
