//! The thread-safe facade: a topology, and the messages in its queues.

mod sync;

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

use self::sync::{Mutex, RwLock};
use crate::error::Result;
use crate::message::{HeaderSource, Message};
use crate::topology::{Binding, Exchange, Queue, QueueId, Routes, Topology};

/// A topology whose queues hold messages, shared between threads. Clones are handles on one broker.
///
/// ```
/// use leveret::{Binding, Broker, Message, Queue};
///
/// let broker = Broker::new();
/// broker.declare_queue(Queue::new("audit"))?;
/// broker.bind(Binding::new("amq.topic", "audit").key("order.#"))?;
///
/// assert_eq!(broker.publish("amq.topic", Message::new("order.paid", 42))?, 1);
/// assert_eq!(broker.take("audit")?.map(|message| *message.body()), Some(42));
/// # Ok::<(), leveret::Error>(())
/// ```
pub struct Broker<T>(Arc<RwLock<State<T>>>);

struct State<T> {
    topology: Topology,
    /// By queue index.
    queues: Vec<Mutex<VecDeque<Message<T>>>>,
}

impl<T> State<T> {
    fn make_room_for(&mut self, queue: QueueId) {
        if queue.index() >= self.queues.len() {
            self.queues.resize_with(queue.index() + 1, Mutex::default);
        }
    }
}

impl<T: Send + Sync + 'static> Broker<T> {
    /// A broker with only the built-in exchanges.
    pub fn new() -> Self {
        Self::with_topology(Topology::new())
    }

    /// A broker with these declarations and empty queues. The topology's handles stay valid.
    pub fn with_topology(topology: Topology) -> Self {
        let last = topology.queues().map(|(id, _)| id).last();
        let mut state = State { topology, queues: Vec::new() };
        last.into_iter().for_each(|id| state.make_room_for(id));
        Self(Arc::new(RwLock::new(state)))
    }

    /// A copy of the current declarations, to list or to explain a route with.
    pub fn topology(&self) -> Topology {
        self.0.read().topology.clone()
    }

    /// Declares an exchange.
    ///
    /// # Errors
    /// As [`Topology::declare_exchange`].
    pub fn declare_exchange(&self, exchange: Exchange) -> Result<()> {
        self.0.write().topology.declare_exchange(exchange)
    }

    /// Deletes an exchange. Returns whether it existed.
    ///
    /// # Errors
    /// As [`Topology::delete_exchange`].
    pub fn delete_exchange(&self, name: &str) -> Result<bool> {
        self.0.write().topology.delete_exchange(name)
    }

    /// Deletes an exchange that is the source of no binding. Returns whether it existed.
    ///
    /// # Errors
    /// As [`Topology::delete_exchange_if_unused`].
    pub fn delete_exchange_if_unused(&self, name: &str) -> Result<bool> {
        self.0.write().topology.delete_exchange_if_unused(name)
    }

    /// Declares a queue.
    ///
    /// # Errors
    /// As [`Topology::declare_queue`].
    pub fn declare_queue(&self, queue: Queue) -> Result<QueueId> {
        let mut state = self.0.write();
        let id = state.topology.declare_queue(queue)?;
        state.make_room_for(id);
        Ok(id)
    }

    /// Deletes a queue, and returns how many messages it held.
    ///
    /// # Errors
    /// As [`Topology::delete_queue`].
    pub fn delete_queue(&self, name: &str) -> Result<usize> {
        let mut state = self.0.write();
        let Some(id) = state.topology.delete_queue(name)? else { return Ok(0) };
        let messages = std::mem::take(&mut *state.queues[id.index()].lock());
        // Dropping a body runs the user's code, which may call the broker.
        drop(state);
        Ok(messages.len())
    }

    /// Adds a binding. Returns whether it is new.
    ///
    /// # Errors
    /// As [`Topology::bind`].
    pub fn bind(&self, binding: Binding) -> Result<bool> {
        self.0.write().topology.bind(binding)
    }

    /// Removes a binding. Returns whether it existed.
    ///
    /// # Errors
    /// As [`Topology::unbind`].
    pub fn unbind(&self, binding: &Binding) -> Result<bool> {
        self.0.write().topology.unbind(binding)
    }

    /// The queues that a message without headers would reach now.
    ///
    /// # Errors
    /// As [`Topology::route`].
    pub fn route(&self, exchange: &str, key: &str) -> Result<Routes> {
        self.0.read().topology.route(exchange, key)
    }

    /// The queues that a message with headers would reach now.
    ///
    /// # Errors
    /// As [`Topology::route_with_headers`].
    pub fn route_with_headers(
        &self,
        exchange: &str,
        key: &str,
        headers: &(impl HeaderSource + ?Sized),
    ) -> Result<Routes> {
        self.0.read().topology.route_with_headers(exchange, key, headers)
    }

    /// Puts a message at the back of each queue that it routes to, and returns how many those are.
    ///
    /// # Errors
    /// As [`Topology::route_with_headers`].
    pub fn publish(&self, exchange: &str, mut message: Message<T>) -> Result<usize> {
        let state = self.0.read();
        let routes =
            state.topology.route_with_headers(exchange, message.key(), message.headers())?;
        message.mark_published(exchange);
        for queue in &routes {
            state.queues[queue.index()].lock().push_back(message.clone());
        }
        Ok(routes.len())
    }

    /// Takes the oldest message out of a queue.
    ///
    /// # Errors
    /// [`NotFound`](crate::ErrorKind::NotFound) if the queue is undeclared.
    pub fn take(&self, queue: &str) -> Result<Option<Message<T>>> {
        let state = self.0.read();
        let id = state.topology.queue_id(queue)?;
        Ok(state.queues[id.index()].lock().pop_front())
    }
}

impl<T: Send + Sync + 'static> Default for Broker<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Clone for Broker<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T> fmt::Debug for Broker<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Broker").finish_non_exhaustive()
    }
}
