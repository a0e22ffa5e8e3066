//! The node as another client sees it.

use std::cell::RefCell;

use lapin::options::{BasicGetOptions, BasicRejectOptions, QueueDeclareOptions};
use lapin::{BasicProperties, Channel, Connection};
use leveret::bridge::{Bridge, BridgeBuilder};
use leveret::{Broker, Queue, RawCodec, Topology};
use tokio::runtime::{Builder, Runtime};

use super::support::{eventually, url};

/// Hands out names that no other test has, and deletes what bears them when it is dropped.
pub(super) struct Node {
    channel: Channel,
    connection: Connection,
    runtime: Runtime,
    names: RefCell<Vec<String>>,
}

impl Node {
    pub(super) fn new() -> Self {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let connection = runtime.block_on(Connection::connect(&url(), <_>::default())).unwrap();
        let channel = runtime.block_on(connection.create_channel()).unwrap();
        runtime.block_on(channel.confirm_select(<_>::default())).unwrap();
        Self { channel, connection, runtime, names: RefCell::default() }
    }

    pub(super) fn name(&self) -> String {
        self.own(format!("leveret-test-{:016x}", fastrand::u64(..)))
    }

    pub(super) fn own(&self, name: String) -> String {
        self.names.borrow_mut().push(name.clone());
        name
    }

    pub(super) fn declare(&self, topology: Topology) {
        drop(bridge().declare(topology).start(&Broker::<String>::new(), RawCodec).unwrap());
    }

    /// Declares a queue, as `adjust` makes it, and returns its name.
    pub(super) fn queue(&self, adjust: impl FnOnce(Queue) -> Queue) -> String {
        let (name, mut topology) = (self.name(), Topology::new());
        topology.declare_queue(adjust(Queue::new(&name))).unwrap();
        self.declare(topology);
        name
    }

    pub(super) fn fill(&self, queue: &str, bodies: impl IntoIterator<Item: AsRef<[u8]>>) {
        self.runtime.block_on(async {
            let mut confirms = Vec::new();
            for body in bodies {
                let (options, properties) = (<_>::default(), BasicProperties::default());
                let (exchange, key, body) = ("".into(), queue.into(), body.as_ref());
                let publish = self.channel.basic_publish(exchange, key, options, body, properties);
                confirms.push(publish.await.unwrap());
            }
            for confirm in confirms {
                assert!(confirm.await.unwrap().is_ack());
            }
        });
    }

    /// Removes the messages that are ready, and returns their bodies.
    pub(super) fn take_all(&self, queue: &str) -> Vec<String> {
        let get = || self.channel.basic_get(queue.into(), BasicGetOptions { no_ack: true });
        std::iter::from_fn(|| self.runtime.block_on(get()).unwrap())
            .map(|message| String::from_utf8_lossy(&message.data).into())
            .collect()
    }

    pub(super) fn requeue_one(&self, queue: &str) {
        self.runtime.block_on(async {
            let message = self.channel.basic_get(queue.into(), <_>::default()).await.unwrap();
            message.unwrap().reject(BasicRejectOptions { requeue: true }).await.unwrap();
        });
    }

    /// Removes the messages that are ready, unread, and returns how many there were.
    pub(super) fn purge(&self, queue: &str) -> u32 {
        self.runtime.block_on(self.channel.queue_purge(queue.into(), <_>::default())).unwrap()
    }

    pub(super) fn ready(&self, queue: &str) -> u32 {
        self.inspect(queue).message_count()
    }

    #[track_caller]
    pub(super) fn await_ready(&self, queue: &str, count: u32) {
        eventually(|| self.ready(queue) == count);
    }

    pub(super) fn consumers(&self, queue: &str) -> u32 {
        self.inspect(queue).consumer_count()
    }

    fn inspect(&self, queue: &str) -> lapin::Queue {
        let passive = QueueDeclareOptions { passive: true, ..<_>::default() };
        let declare = self.channel.queue_declare(queue.into(), passive, <_>::default());
        self.runtime.block_on(declare).unwrap()
    }

    /// Deletes the exchange and the queue of this name.
    pub(super) fn delete(&self, name: &str) -> lapin::Result<()> {
        self.runtime.block_on(async {
            self.channel.exchange_delete(name.into(), <_>::default()).await?;
            self.channel.queue_delete(name.into(), <_>::default()).await.map(drop)
        })
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        let _ = self.names.take().iter().try_for_each(|name| self.delete(name));
        let _ = self.runtime.block_on(self.connection.close(200, "OK".into()));
    }
}

pub(super) fn bridge() -> BridgeBuilder {
    Bridge::builder(url())
}
