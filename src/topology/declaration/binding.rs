use std::fmt;

use super::check_argument_names;
use crate::error::Result;
use crate::limits::check_length;
use crate::matcher::MatchMode;
use crate::message::{Headers, Value};

/// A link from an exchange to a queue or to another exchange.
///
/// The source's type decides what the binding matches: its key on a direct exchange, its key as a
/// pattern on a topic exchange, its arguments on a headers exchange, and everything on a fanout.
/// Its identity is always the source, destination, key and arguments together.
///
/// ```
/// use leveret::{Binding, MatchMode};
///
/// let by_key = Binding::new("orders", "audit").key("order.#");
/// let by_headers = Binding::new("files", "scans")
///     .match_mode(MatchMode::Any)
///     .argument("format", "png")
///     .argument("scanned", true);
/// assert_eq!(by_key.to_string(), r#"binding "orders" -> queue "audit" on "order.#""#);
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[must_use = "a binding does nothing until it is passed to `bind`"]
pub struct Binding {
    source: String,
    destination: Destination,
    key: String,
    arguments: Headers,
}

/// Where a [`Binding`] leads. AMQP has exactly these two.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Destination {
    /// The queue of this name.
    Queue(String),
    /// The exchange of this name.
    Exchange(String),
}

impl Binding {
    /// A binding from `exchange` to `queue`, with an empty key.
    pub fn new(exchange: impl Into<String>, queue: impl Into<String>) -> Self {
        Self::between(exchange.into(), Destination::Queue(queue.into()))
    }

    /// A binding from the exchange `source` to the exchange `destination`, with an empty key.
    pub fn to_exchange(source: impl Into<String>, destination: impl Into<String>) -> Self {
        Self::between(source.into(), Destination::Exchange(destination.into()))
    }

    /// The default exchange's binding to a queue.
    pub(crate) fn implicit(queue: &str) -> Self {
        Self::new("", queue).key(queue)
    }

    fn between(source: String, destination: Destination) -> Self {
        Self { source, destination, key: String::new(), arguments: Headers::new() }
    }

    /// Sets the key, which is a pattern on a topic exchange.
    pub fn key(mut self, key: impl Into<String>) -> Self {
        self.key = key.into();
        self
    }

    /// Sets `x-match`, which only a headers exchange reads.
    pub fn match_mode(self, mode: MatchMode) -> Self {
        self.argument(MatchMode::ARGUMENT, mode)
    }

    /// Sets one argument: on a headers exchange, a condition. [`Value::Void`] asks only that the
    /// header be present.
    pub fn argument(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.arguments.insert(name, value);
        self
    }

    /// Replaces all arguments.
    pub fn with_arguments(mut self, arguments: Headers) -> Self {
        self.arguments = arguments;
        self
    }

    /// The name of the exchange that the binding starts at.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// Where the binding leads.
    pub fn destination(&self) -> &Destination {
        &self.destination
    }

    /// The key or pattern.
    pub fn get_key(&self) -> &str {
        &self.key
    }

    /// The arguments, `x-match` included.
    pub fn arguments(&self) -> &Headers {
        &self.arguments
    }

    pub(crate) fn check_lengths(&self) -> Result<()> {
        check_length("source name", &self.source)?;
        check_length("destination name", self.destination.name())?;
        check_length("binding key", &self.key)?;
        check_argument_names(&self.arguments)
    }
}

impl Destination {
    /// The name of the queue or exchange.
    pub fn name(&self) -> &str {
        let (Self::Queue(name) | Self::Exchange(name)) = self;
        name
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Queue(name) => write!(f, "queue {name:?}"),
            Self::Exchange(name) => write!(f, "exchange {name:?}"),
        }
    }
}

impl Binding {
    /// The binding without its source, for a list under that source.
    pub(crate) fn tail(&self) -> impl fmt::Display {
        fmt::from_fn(|f| {
            write!(f, "-> {}", self.destination)?;
            if !self.key.is_empty() {
                write!(f, " on {:?}", self.key)?;
            }
            if !self.arguments.is_empty() {
                write!(f, " with {}", self.arguments)?;
            }
            Ok(())
        })
    }
}

impl fmt::Display for Binding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "binding {:?} {}", self.source, self.tail())
    }
}
