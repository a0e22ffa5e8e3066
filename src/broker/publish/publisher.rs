use std::fmt;
use std::time::Duration;

use super::attempt::Attempt;
use super::express::{is_eligible, try_express};
use super::shortcut::Shortcut;
use super::{Publication, PublishError, Published};
use crate::broker::Client;
use crate::error::Result;
use crate::message::ExchangeName;
use crate::topology::Router;

const CACHED_ROUTES: usize = 16_384;

/// Publishes to one exchange, and remembers the routes of keys that repeat.
///
/// It always sees the current bindings. Clone it for each thread or task; a clone starts with an
/// empty cache. Its methods behave as those of the same name on [`Client`].
///
/// ```
/// use leveret::{Broker, Message};
///
/// let broker = Broker::new();
/// let mut watch = broker.subscribe("amq.topic", "tick.*")?;
/// let mut ticks = broker.publisher("amq.topic")?;
///
/// ticks.publish_batch((0..3).map(|n| Message::new("tick.eu", n)))?;
/// assert_eq!(watch.try_iter().map(|tick| *tick.body()).sum::<i32>(), 3);
/// # Ok::<(), leveret::Error>(())
/// ```
pub struct Publisher<T> {
    client: Client<T>,
    exchange: ExchangeName,
    router: Router,
    shortcut: Shortcut<T>,
}

impl<T: Send + Sync + 'static> Client<T> {
    /// A handle for publishing to `exchange`.
    ///
    /// # Errors
    /// [`NotFound`](crate::ErrorKind::NotFound) if the exchange is undeclared;
    /// [`AccessRefused`](crate::ErrorKind::AccessRefused) if it is internal.
    pub fn publisher(&self, exchange: &str) -> Result<Publisher<T>> {
        let mut publisher = Publisher::new(self, exchange);
        self.operate(|host, _| publisher.router.enter(&host.topology, exchange))?;
        Ok(publisher)
    }
}

impl<T> Publisher<T> {
    fn new(client: &Client<T>, exchange: &str) -> Self {
        let router = Router::with_cache(CACHED_ROUTES);
        Self {
            client: client.duplicate(),
            exchange: exchange.into(),
            router,
            shortcut: Shortcut::new(),
        }
    }

    /// The name of the exchange.
    pub fn exchange(&self) -> &str {
        &self.exchange
    }

    /// Publishes a message, waiting for room where it must.
    ///
    /// # Errors
    /// As [`Client::publish`].
    #[inline]
    pub fn publish(
        &mut self,
        message: impl Into<Publication<T>>,
    ) -> Result<Published, PublishError<T>> {
        self.publish_timeout(message, Duration::MAX)
    }

    /// Publishes a message, without waiting.
    ///
    /// # Errors
    /// As [`Client::try_publish`].
    #[inline]
    pub fn try_publish(
        &mut self,
        message: impl Into<Publication<T>>,
    ) -> Result<Published, PublishError<T>> {
        self.express(message.into()).or_else(|it| self.attempt(it).run_once())
    }

    /// Publishes a message, waiting at most `timeout`.
    ///
    /// # Errors
    /// As [`Client::publish_timeout`].
    #[inline]
    pub fn publish_timeout(
        &mut self,
        message: impl Into<Publication<T>>,
        timeout: Duration,
    ) -> Result<Published, PublishError<T>> {
        self.express(message.into()).or_else(|it| self.attempt(it).run_for(timeout))
    }

    /// Publishes a message, as a future.
    ///
    /// # Errors
    /// As [`Client::publish_async`].
    pub async fn publish_async(
        &mut self,
        message: impl Into<Publication<T>>,
    ) -> Result<Published, PublishError<T>> {
        let express = self.express(message.into());
        match express {
            Ok(published) => Ok(published),
            Err(publication) => self.attempt(publication).run_async().await,
        }
    }

    /// Publishes messages in order, each as [`publish`](Self::publish) does. It is no transaction.
    /// Persistent messages share their waits for the disk.
    ///
    /// # Errors
    /// Stops at the first failure; [`PublishError::into_messages`] has that message and the rest. If
    /// it is the store that failed, some of the rest may be in their queues too.
    pub fn publish_batch(
        &mut self,
        messages: impl IntoIterator<Item = impl Into<Publication<T>>>,
    ) -> Result<Published, PublishError<T>> {
        #[cfg(feature = "durable")]
        if self.client.shared.durable.is_some() {
            return self.publish_batch_to_disk(messages.into_iter());
        }
        let (mut messages, mut queues) = (messages.into_iter(), 0);
        while let Some(message) = messages.next() {
            queues +=
                self.publish(message).map_err(|error| error.with_untried(&mut messages))?.queues;
        }
        Ok(Published { queues })
    }

    /// Like [`publish_batch`](Self::publish_batch), as a future. If that is dropped, the messages
    /// that it has yet to publish are dropped with it.
    ///
    /// # Errors
    /// As [`publish_batch`](Self::publish_batch).
    pub async fn publish_batch_async(
        &mut self,
        messages: impl IntoIterator<Item = impl Into<Publication<T>>>,
    ) -> Result<Published, PublishError<T>> {
        #[cfg(feature = "durable")]
        if self.client.shared.durable.is_some() {
            return self.publish_batch_to_disk_async(messages.into_iter()).await;
        }
        let (mut messages, mut queues) = (messages.into_iter(), 0);
        while let Some(message) = messages.next().map(Into::into) {
            let outcome = self.publish_async(message).await;
            queues += outcome.map_err(|error| error.with_untried(&mut messages))?.queues;
        }
        Ok(Published { queues })
    }

    #[inline]
    fn express(&mut self, publication: Publication<T>) -> Result<Published, Publication<T>> {
        let Self { client, exchange, router, shortcut } = self;
        if !is_eligible(client, exchange, &publication) {
            return Err(publication);
        }
        shortcut.take(&client.shared, exchange, router, publication).or_else(|publication| {
            shortcut.maintain(&client.shared, exchange);
            try_express(client, exchange, router, publication)
        })
    }

    #[inline]
    pub(super) fn attempt(&mut self, publication: Publication<T>) -> Attempt<'_, T> {
        Attempt::new(&self.client, &self.exchange, Some(&mut self.router), publication)
    }
}

impl<T> Clone for Publisher<T> {
    fn clone(&self) -> Self {
        Self::new(&self.client, &self.exchange)
    }
}

impl<T> fmt::Debug for Publisher<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Publisher").field("exchange", &self.exchange).finish_non_exhaustive()
    }
}
