//! The routing core alone: leveret says where a message goes, and queues of your own hold it.
//!
//! `cargo run --example own_queues`

use std::collections::{HashMap, VecDeque};

use leveret::{Binding, Queue, QueueId, Result, Router, Topology};

const EXCHANGE: &str = "amq.topic";

/// Our own kind of queue: the latest few readings of some sensors.
#[derive(Default)]
struct Window(VecDeque<f64>);

impl Window {
    const LENGTH: usize = 3;

    fn push(&mut self, reading: f64) {
        if self.0.len() == Self::LENGTH {
            self.0.pop_front();
        }
        self.0.push_back(reading);
    }
}

struct Dashboard {
    topology: Topology,
    router: Router,
    windows: HashMap<QueueId, Window>,
}

impl Dashboard {
    fn new() -> Self {
        // Sensors repeat their keys, so remembering routes pays.
        let router = Router::with_cache(1024);
        Self { topology: Topology::new(), router, windows: HashMap::new() }
    }

    fn watch(&mut self, name: &str, pattern: &str) -> Result<()> {
        self.topology.declare_queue(Queue::new(name))?;
        self.topology.bind(Binding::new(EXCHANGE, name).key(pattern))?;
        Ok(())
    }

    fn unwatch(&mut self, name: &str) -> Result<()> {
        // The bindings go with the queue, and the router notices by itself.
        if let Some(id) = self.topology.delete_queue(name)? {
            self.windows.remove(&id);
        }
        Ok(())
    }

    fn record(&mut self, sensor: &str, reading: f64) -> Result<()> {
        let routes = self.router.route(&self.topology, EXCHANGE, sensor)?;
        if routes.is_empty() {
            println!("{}\n", self.topology.explain(EXCHANGE, sensor)?);
        }
        for id in routes {
            self.windows.entry(id).or_default().push(reading);
        }
        Ok(())
    }

    fn show(&self) {
        for (id, queue) in self.topology.queues() {
            if let Some(Window(readings)) = self.windows.get(&id) {
                println!("{:<12} {readings:?}", queue.name());
            }
        }
        println!();
    }
}

fn main() -> Result<()> {
    let mut dashboard = Dashboard::new();
    dashboard.watch("temperatures", "*.temperature")?;
    dashboard.watch("cellar", "cellar.#")?;

    dashboard.record("hall.temperature", 20.5)?;
    dashboard.record("cellar.temperature", 11.0)?;
    dashboard.record("cellar.humidity", 78.0)?;
    dashboard.record("hall.temprature", 20.7)?;
    dashboard.show();

    dashboard.unwatch("cellar")?;
    dashboard.record("cellar.temperature", 11.5)?;
    dashboard.record("hall.temperature", 21.0)?;
    dashboard.show();
    Ok(())
}
