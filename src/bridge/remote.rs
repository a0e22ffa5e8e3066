//! The links' connections.
//!
//! lapin's own recovery is off: it returns to the same node, and a link has to know which of its
//! messages were in flight in any case.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use lapin::{Channel, Connection};
use tokio::sync::Mutex;

use super::cluster::Cluster;
use super::declare::declare;
use super::failure::explain;
use crate::{ErrorKind, Result, Topology};

/// A node that is blocked or gone would never answer.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(2);

/// RabbitMQ blocks a connection that publishes, so acks need another if queues are to drain.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Purpose {
    Publishing,
    /// For the inbound link at this position. Each has its own, because lapin drops a connection over
    /// a message that it cannot parse.
    Consuming(usize),
}

pub(super) struct Remote {
    cluster: Cluster,
    topology: Option<Topology>,
    is_declared: Cell<bool>,
    connections: RefCell<BTreeMap<Purpose, Rc<Connection>>>,
    /// Links that lose a connection together open the next one once.
    connecting: Mutex<()>,
}

impl Remote {
    pub(super) fn new(cluster: Cluster, topology: Option<Topology>) -> Self {
        let (is_declared, connections, connecting) = Default::default();
        Self { cluster, topology, is_declared, connections, connecting }
    }

    /// Declares the topology, unless that has been done since a link last failed.
    pub(super) async fn declare(&self) -> Result<()> {
        let Some(topology) = self.topology.as_ref().filter(|_| !self.is_declared.get()) else {
            return Ok(());
        };
        let outcome = declare(&self.cluster, topology).await;
        // A refusal is reported once, and must not keep the links down.
        let was_refused = |error: &crate::Error| error.kind() == ErrorKind::PreconditionFailed;
        self.is_declared.set(outcome.as_ref().err().is_none_or(was_refused));
        outcome
    }

    /// After a link has failed: what it needs may have been deleted, or lost with a node.
    pub(super) fn doubt_declarations(&self) {
        self.is_declared.set(false);
    }

    pub(super) async fn connection(&self, purpose: Purpose) -> Result<Rc<Connection>> {
        let _turn = self.connecting.lock().await;
        self.declare().await?;
        if let Some(connection) = self.established(purpose) {
            return Ok(connection);
        }
        let name = match purpose {
            Purpose::Publishing => "publishing",
            Purpose::Consuming(_) => "consuming",
        };
        let connection = Rc::new(self.cluster.connect(name).await?);
        self.connections.borrow_mut().insert(purpose, Rc::clone(&connection));
        Ok(connection)
    }

    pub(super) async fn channel(&self, purpose: Purpose) -> Result<Channel> {
        self.connection(purpose).await?.create_channel().await.map_err(explain)
    }

    pub(super) fn is_blocked(&self) -> bool {
        self.established(Purpose::Publishing).is_some_and(|it| it.status().blocked())
    }

    fn established(&self, purpose: Purpose) -> Option<Rc<Connection>> {
        self.connections.borrow().get(&purpose).filter(|it| it.status().connected()).cloned()
    }

    pub(super) async fn close(&self) {
        let connections = self.connections.take().into_values();
        futures_util::future::join_all(connections.map(async |it| close(&it).await)).await;
        let _ = tokio::time::timeout(CLOSE_TIMEOUT, self.cluster.outlast_dials()).await;
    }
}

pub(super) async fn close(connection: &Connection) {
    let _ = tokio::time::timeout(CLOSE_TIMEOUT, connection.close(200, "OK".into())).await;
}
