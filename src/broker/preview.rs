//! Where a message would go, without publishing it.

use super::client::authorize;
use super::router::SpareRouter;
use super::{Broker, Client};
#[cfg(doc)]
use crate::Topology;
use crate::error::Result;
use crate::message::{HeaderSource, NoHeaders};
use crate::topology::{Explanation, Routes};

impl<T: Send + Sync + 'static> Client<T> {
    /// The queues that a message without headers would reach now.
    ///
    /// # Errors
    /// As [`Topology::route`].
    pub fn route(&self, exchange: &str, key: &str) -> Result<Routes> {
        self.route_with_headers(exchange, key, &NoHeaders)
    }

    /// The queues that a message with headers would reach now. `headers` is read under a lock, and
    /// must not call the broker.
    ///
    /// # Errors
    /// As [`Topology::route_with_headers`].
    pub fn route_with_headers(
        &self,
        exchange: &str,
        key: &str,
        headers: &(impl HeaderSource + ?Sized),
    ) -> Result<Routes> {
        self.operate(|host, _| {
            authorize!(self, host, publish(exchange, key));
            // Routing refuses keys that cannot be read, once it has found the exchange.
            #[cfg(feature = "policies")]
            for copy in crate::message::Keys::of(key, headers).iter().flat_map(|it| it.copies()) {
                authorize!(self, host, publish(exchange, copy));
            }
            SpareRouter::borrow()
                .route_with_headers(&host.topology, exchange, key, headers)
                .cloned()
        })
    }
}

impl<T: Send + Sync + 'static> Broker<T> {
    /// Explains where a message without headers would go now. Like all looking, it works after
    /// [`close`](Self::close).
    ///
    /// # Errors
    /// As [`Topology::explain`].
    pub fn explain(&self, exchange: &str, key: &str) -> Result<Explanation> {
        self.explain_with_headers(exchange, key, &NoHeaders)
    }

    /// Explains where a message with headers would go now. `headers` is read under a lock, and must
    /// not call the broker.
    ///
    /// # Errors
    /// As [`Topology::explain_with_headers`].
    pub fn explain_with_headers(
        &self,
        exchange: &str,
        key: &str,
        headers: &(impl HeaderSource + ?Sized),
    ) -> Result<Explanation> {
        self.shared.host.read().topology.explain_with_headers(exchange, key, headers)
    }
}
