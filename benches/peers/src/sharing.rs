//! The workloads on a topology that a `Broker` shares between threads.

use std::hint::black_box;
use std::thread;

use anyhow::{Context, Result, anyhow, ensure};
use leveret::{Binding, Broker, Queue, Routes};

use crate::data::keys::Data;
use crate::routing::contenders::leveret::{EXCHANGE, NAME, key_topology, numbers};
use crate::routing::{self, Contender};
use crate::timing::{self, Entrant, Timing};

pub const ONE_THREAD_NAME: &str = "leveret-1-thread";
pub const TWO_THREADS_NAME: &str = "leveret-2-threads";

const NEW_QUEUE: &str = "newcomer";
const NEW_BINDINGS: usize = 2000;

/// Every thread routes the whole stream, and the routes of all of them count as operations.
pub fn race_routes(data: &Data) -> Result<Vec<Timing>> {
    let broker = &Broker::with_topology(key_topology(data)?)?;
    let keys = &data.stream.lines().collect::<Vec<_>>();
    let mut entrants = Vec::new();
    for (name, threads) in [(ONE_THREAD_NAME, 1), (TWO_THREADS_NAME, 2)] {
        on_threads(threads, |_| routing::verify(&mut Shared::new(broker), keys, &data.answers))
            .context(name)?;
        let pass = move || {
            on_threads(threads, |thread| pass_from(thread * keys.len() / threads, broker, keys))
        };
        entrants.push(Entrant { name, operations: threads * keys.len(), pass: Box::new(pass) });
    }
    timing::race(entrants)
}

/// An operation is one bind or one unbind.
pub fn race_binds(data: &Data) -> Result<Vec<Timing>> {
    let broker = Broker::<()>::with_topology(key_topology(data)?)?;
    let queue = broker.declare_queue(Queue::new(NEW_QUEUE))?;
    let keys = &data.universe[..NEW_BINDINGS];
    let binding = |key| Binding::new(EXCHANGE, NEW_QUEUE).key(key);
    let bind = || keys.iter().try_for_each(|key| broker.bind(binding(key)).map(drop));
    let unbind = || keys.iter().try_for_each(|key| broker.unbind(&binding(key)).map(drop));
    let check = |bound: bool| {
        keys.iter().try_for_each(|key| {
            let reached = broker.route(EXCHANGE, key)?.contains(queue);
            ensure!(reached == bound, "`{key}` is routed by bindings that are out of date");
            Ok(())
        })
    };

    bind()?;
    check(true)?;
    unbind()?;
    check(false)?;
    let pass = Box::new(|| Ok(bind().and_then(|()| unbind())?));
    timing::race(vec![Entrant { name: NAME, operations: 2 * keys.len(), pass }])
}

/// Threads start at different keys. In step, one would fill the processor's caches for the other.
fn pass_from(start: usize, broker: &Broker<()>, keys: &[&str]) -> Result<()> {
    let (before, after) = keys.split_at(start);
    let mut shared = Shared::new(broker);
    routing::pass(&mut shared, after)?;
    routing::pass(&mut shared, before)
}

/// A lone thread is spawned too, so that both sides of the ratio pay for starting one.
fn on_threads(threads: usize, work: impl Fn(usize) -> Result<()> + Sync) -> Result<()> {
    let work = &work;
    thread::scope(|scope| {
        let handles: Vec<_> =
            (0..threads).map(|thread| scope.spawn(move || work(thread))).collect();
        handles.into_iter().try_for_each(|it| it.join().map_err(|_| anyhow!("it panicked"))?)
    })
}

struct Shared<'a> {
    broker: &'a Broker<()>,
    /// The last result, kept to be lent: turning it into an iterator would allocate.
    routes: Routes,
}

impl<'a> Shared<'a> {
    fn new(broker: &'a Broker<()>) -> Self {
        Self { broker, routes: Routes::default() }
    }
}

impl Contender<&str> for Shared<'_> {
    fn route(&mut self, key: &&str) -> Result<impl Iterator<Item = u32>> {
        // The compiler must not specialize the lookup for a name that it knows.
        self.routes = self.broker.route(black_box(EXCHANGE), key)?;
        Ok(numbers(&self.routes))
    }
}
