//! Policies and permissions on a live broker.

use super::host::Host;
use super::sync::Arc;
use super::work::Work;
use super::{Broker, Client, Connection};
use crate::error::{Error, Result};
use crate::topology::{ApplyTo, Binding, Exchange, Operation, Permissions, Policy, Topology};

impl<T: Send + Sync + 'static> Broker<T> {
    /// Adds a policy, or replaces the one of that name. It applies at once, and trims a `drop-head`
    /// queue; messages that are already queued keep their deadlines.
    ///
    /// # Errors
    /// As [`Topology::set_policy`]; [`PreconditionFailed`](crate::ErrorKind::PreconditionFailed) for
    /// a byte limit on a broker without a [size function](crate::BrokerBuilder::body_size).
    pub fn set_policy(&self, policy: Policy) -> Result<()> {
        self.check_enforceable(&policy)?;
        self.change_durably(|host, work| {
            host.topology.set_policy(policy)?;
            reconfigure(host, work)
        })
    }

    /// Removes a policy, at once. Returns whether there was one.
    ///
    /// # Errors
    /// [`Closed`](crate::ErrorKind::Closed) if the broker is closed.
    pub fn clear_policy(&self, name: &str) -> Result<bool> {
        self.change_durably(|host, work| {
            let existed = host.topology.clear_policy(name);
            reconfigure(host, work).map(|()| existed)
        })
    }

    /// Opens a connection whose channels are held to a user's permissions. What those do not allow
    /// fails with [`AccessRefused`](crate::ErrorKind::AccessRefused).
    ///
    /// You say who the user is; no password is checked. The `Broker` handle itself is never
    /// restricted, so give out only the connection.
    ///
    /// ```
    /// use leveret::{Broker, ErrorKind, Message, Permissions};
    ///
    /// let broker = Broker::new();
    /// let plugin = broker.connect_as(Permissions::new("plugin", "/").write(r"^amq\.topic$")?)?;
    /// let channel = plugin.channel();
    /// channel.publish("amq.topic", Message::new("plugin.loaded", ()))?;
    /// assert_eq!(channel.subscribe("amq.topic", "#").unwrap_err().kind(), ErrorKind::AccessRefused);
    /// # Ok::<(), leveret::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Closed`](crate::ErrorKind::Closed) if the broker is closed;
    /// [`AccessRefused`](crate::ErrorKind::AccessRefused) if the user may not
    /// [connect](Operation::Connect).
    pub fn connect_as(&self, permissions: Permissions) -> Result<Connection<T>> {
        self.operate(|host, _| permissions.check(&host.topology, Operation::Connect))?;
        let mut connection = self.connect()?;
        connection.permissions = Some(Arc::new(permissions));
        Ok(connection)
    }

    /// A byte limit is refused even while it matches no queue, since it soon might.
    pub(super) fn check_enforceable(&self, policy: &Policy) -> Result<()> {
        let limits_bytes = policy.definition().get("max-length-bytes").is_some();
        if limits_bytes
            && policy.get_apply_to() != ApplyTo::Exchanges
            && self.shared.size_of.is_none()
        {
            return Err(Error::precondition_failed(format!(
                "policy {:?} has a byte limit, so the broker needs a size function: see BrokerBuilder::body_size",
                policy.name()
            )));
        }
        Ok(())
    }
}

fn reconfigure<T>(host: &Host<T>, work: &mut Work<T>) -> Result<()> {
    for (id, _) in host.topology.queues() {
        let settings = host.topology.queue_settings(id)?;
        host.cell(id).apply_timed(true, work, |state, now, effects| {
            state.reconfigure(settings, now, effects)
        });
    }
    Ok(())
}

impl<T> Client<T> {
    #[inline]
    pub(super) fn authorize(&self, topology: &Topology, operation: Operation<'_>) -> Result<()> {
        let permissions = self.scope.as_ref().and_then(|scope| scope.permissions.as_ref());
        permissions.map_or(Ok(()), |permissions| permissions.check(topology, operation))
    }

    pub(super) fn authorize_all(
        &self,
        topology: &Topology,
        exchanges: &[Exchange],
        bindings: &[Binding],
    ) -> Result<()> {
        let declarations = exchanges.iter().map(Operation::DeclareExchange);
        declarations
            .chain(bindings.iter().map(Operation::Bind))
            .try_for_each(|it| self.authorize(topology, it))
    }
}
