//! A queue's arguments, read and validated as RabbitMQ does.

use std::ops::RangeInclusive;
use std::time::Duration;

use super::{short_text, wrong_type};
use crate::error::{Error, Result};
use crate::limits::MAX_TTL_MILLIS;
use crate::message::{Headers, Value};

pub(super) const MESSAGE_TTL: &str = "x-message-ttl";
pub(super) const EXPIRES: &str = "x-expires";
pub(super) const MAX_LENGTH: &str = "x-max-length";
pub(super) const MAX_LENGTH_BYTES: &str = "x-max-length-bytes";
pub(super) const MAX_PRIORITY: &str = "x-max-priority";
pub(super) const OVERFLOW: &str = "x-overflow";
pub(super) const DEAD_LETTER_EXCHANGE: &str = "x-dead-letter-exchange";
pub(super) const DEAD_LETTER_KEY: &str = "x-dead-letter-routing-key";
pub(super) const SINGLE_ACTIVE_CONSUMER: &str = "x-single-active-consumer";
pub(super) const DELIVERY_LIMIT: &str = "x-delivery-limit";
pub(super) const QUEUE_TYPE: &str = "x-queue-type";

/// Every argument that RabbitMQ knows, with the queue types that take it. A redeclaration must agree
/// in each that its type takes, and absent differs from the default.
pub(super) const KNOWN: [(&str, &[QueueKind]); 20] = {
    use QueueKind::{Classic, Quorum, Stream};
    [
        (MESSAGE_TTL, &[Classic, Quorum]),
        (EXPIRES, &[Classic, Quorum]),
        (MAX_LENGTH, &[Classic, Quorum]),
        (MAX_LENGTH_BYTES, &[Classic, Quorum, Stream]),
        (MAX_PRIORITY, &[Classic]),
        (OVERFLOW, &[Classic, Quorum]),
        (DEAD_LETTER_EXCHANGE, &[Classic, Quorum]),
        (DEAD_LETTER_KEY, &[Classic, Quorum]),
        (SINGLE_ACTIVE_CONSUMER, &[Classic, Quorum]),
        (DELIVERY_LIMIT, &[Quorum]),
        // These tune RabbitMQ's storage and replication. They are checked, and have no effect here.
        ("x-queue-mode", &[Classic]),
        ("x-queue-version", &[Classic]),
        ("x-queue-leader-locator", &[Classic, Quorum, Stream]),
        ("x-dead-letter-strategy", &[Quorum]),
        ("x-quorum-initial-group-size", &[Quorum]),
        ("x-max-in-memory-length", &[Quorum]),
        ("x-max-in-memory-bytes", &[Quorum]),
        ("x-max-age", &[Stream]),
        ("x-initial-cluster-size", &[Stream]),
        ("x-stream-max-segment-size-bytes", &[Stream]),
    ]
};

const DEFAULT_DELIVERY_LIMIT: u64 = 20;

/// What a queue does with a publish once it is at its length or byte limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Overflow {
    /// Takes the message, and dead-letters from the head until it is within its limits.
    #[default]
    DropHead,
    /// Refuses the message.
    RejectPublish,
    /// Refuses the message, and dead-letters it.
    RejectPublishDlx,
    /// Makes the publisher wait for room. RabbitMQ has no such mode.
    Wait,
}

impl Overflow {
    const RABBITMQ: [Self; 3] = [Self::DropHead, Self::RejectPublish, Self::RejectPublishDlx];

    /// The mode as `x-overflow` spells it, or `wait`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::DropHead => "drop-head",
            Self::RejectPublish => "reject-publish",
            Self::RejectPublishDlx => "reject-publish-dlx",
            Self::Wait => "wait",
        }
    }
}

/// A queue's type: the value of `x-queue-type`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum QueueKind {
    /// An ordinary queue.
    #[default]
    Classic,
    /// A queue with a delivery limit. RabbitMQ replicates it; leveret does not.
    Quorum,
    /// A log. Messages are routed to it like to any queue.
    Stream,
}

impl QueueKind {
    /// The type as `x-queue-type` spells it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Classic => "classic",
            Self::Quorum => "quorum",
            Self::Stream => "stream",
        }
    }
}

/// A queue's arguments in typed form. [`Queue`](super::Queue)'s methods say what each one does.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct QueueSettings {
    kind: QueueKind,
    ttl_millis: Option<u64>,
    expires_millis: Option<u64>,
    max_length: Option<u64>,
    max_length_bytes: Option<u64>,
    max_priority: Option<u8>,
    overflow: Option<Overflow>,
    dead_letter_exchange: Option<Box<str>>,
    dead_letter_key: Option<Box<str>>,
    single_active_consumer: bool,
    /// Negative for no limit.
    delivery_limit: Option<i64>,
}

impl QueueSettings {
    pub(super) fn from_arguments(arguments: &Headers, waits: bool) -> Result<Self> {
        let mut settings = Self::default();
        for (name, value) in arguments {
            settings.read(name, name, value)?;
        }
        if settings.dead_letter_key.is_some() && settings.dead_letter_exchange.is_none() {
            let text = format!("{DEAD_LETTER_KEY} needs {DEAD_LETTER_EXCHANGE} beside it");
            return Err(Error::precondition_failed(text));
        }
        if waits && settings.overflow.replace(Overflow::Wait).is_some() {
            let text = format!("{OVERFLOW} cannot be set beside Overflow::Wait");
            return Err(Error::precondition_failed(text));
        }
        Ok(settings)
    }

    /// Takes in one argument, which errors call `name`. An unknown one has no effect.
    fn read(&mut self, argument: &str, name: &str, value: &Value) -> Result<()> {
        let count = |range| integer(name, value, range).map(Some);
        let text = || short_text(name, value).map(|text| Some(text.into()));
        match argument {
            MESSAGE_TTL => self.ttl_millis = count(0..=MAX_TTL_MILLIS)?,
            EXPIRES => self.expires_millis = count(1..=MAX_TTL_MILLIS)?,
            MAX_LENGTH => self.max_length = count(0..=u64::MAX)?,
            MAX_LENGTH_BYTES => self.max_length_bytes = count(0..=u64::MAX)?,
            MAX_PRIORITY => self.max_priority = count(0..=255)?.map(|priority| priority as u8),
            DEAD_LETTER_EXCHANGE => self.dead_letter_exchange = text()?,
            DEAD_LETTER_KEY => self.dead_letter_key = text()?,
            OVERFLOW => {
                self.overflow = Some(choice(name, value, Overflow::RABBITMQ, Overflow::as_str)?);
            }
            QUEUE_TYPE => {
                let kinds = [QueueKind::Classic, QueueKind::Quorum, QueueKind::Stream];
                self.kind = choice(name, value, kinds, QueueKind::as_str)?;
            }
            SINGLE_ACTIVE_CONSUMER => {
                let flag = value.as_bool().ok_or_else(|| wrong_type(name, "a boolean", value));
                self.single_active_consumer = flag?;
            }
            // RabbitMQ accepts a value of any type here.
            DELIVERY_LIMIT => self.delivery_limit = value.as_i64(),
            _ => check_inert(argument, name, value)?,
        }
        Ok(())
    }

    /// The queue's type.
    #[inline]
    pub fn kind(&self) -> QueueKind {
        self.kind
    }

    /// How long a message may wait.
    #[inline]
    pub fn ttl(&self) -> Option<Duration> {
        self.ttl_millis.map(Duration::from_millis)
    }

    /// How long the queue may go unused.
    #[inline]
    pub fn expires(&self) -> Option<Duration> {
        self.expires_millis.map(Duration::from_millis)
    }

    /// The limit on ready messages.
    #[inline]
    pub fn max_length(&self) -> Option<u64> {
        self.max_length
    }

    /// The limit on the bytes of ready messages.
    #[inline]
    pub fn max_length_bytes(&self) -> Option<u64> {
        self.max_length_bytes
    }

    /// The highest priority that counts.
    #[inline]
    pub fn max_priority(&self) -> Option<u8> {
        self.max_priority
    }

    /// What happens at a limit. A quorum queue accepts `reject-publish-dlx`, but drops its head.
    #[inline]
    pub fn overflow(&self) -> Overflow {
        match self.overflow.unwrap_or_default() {
            Overflow::RejectPublishDlx if self.kind == QueueKind::Quorum => Overflow::DropHead,
            overflow => overflow,
        }
    }

    /// Where dead letters are published.
    pub fn dead_letter_exchange(&self) -> Option<&str> {
        self.dead_letter_exchange.as_deref()
    }

    /// The routing key that dead letters are given.
    pub fn dead_letter_key(&self) -> Option<&str> {
        self.dead_letter_key.as_deref()
    }

    /// Whether only one consumer at a time is served.
    #[inline]
    pub fn single_active_consumer(&self) -> bool {
        self.single_active_consumer
    }

    /// How often a message may be returned. Only a quorum queue has a limit: 20 unless it is set,
    /// and none if it is set to a negative number.
    pub fn delivery_limit(&self) -> Option<u64> {
        let limit = self.delivery_limit.map_or(Ok(DEFAULT_DELIVERY_LIMIT), u64::try_from);
        limit.ok().filter(|_| self.kind == QueueKind::Quorum)
    }
}

fn check_inert(argument: &str, name: &str, value: &Value) -> Result<()> {
    let one_of = |options| choice(name, value, options, |option: &'static str| option).map(drop);
    match argument {
        "x-queue-mode" => one_of(["default", "lazy"]),
        "x-queue-leader-locator" => {
            let options = ["client-local", "balanced", "random", "least-leaders"];
            choice(name, value, options, |option| option).map(drop)
        }
        "x-dead-letter-strategy" => one_of(["at-most-once", "at-least-once"]),
        "x-queue-version" => integer(name, value, 1..=2).map(drop),
        "x-quorum-initial-group-size"
        | "x-max-in-memory-length"
        | "x-max-in-memory-bytes"
        | "x-stream-max-segment-size-bytes" => integer(name, value, 0..=u64::MAX).map(drop),
        "x-initial-cluster-size" => integer(name, value, 1..=u64::MAX).map(drop),
        "x-max-age" => {
            let count = short_text(name, value)?.strip_suffix(['Y', 'M', 'D', 'h', 'm', 's']);
            count.and_then(|count| count.parse::<u64>().ok()).map(drop).ok_or_else(|| {
                Error::precondition_failed(format!(
                    "{name} must be an age such as \"7D\", not {value}"
                ))
            })
        }
        _ => Ok(()),
    }
}

fn integer(name: &str, value: &Value, range: RangeInclusive<u64>) -> Result<u64> {
    let number = value.as_i64().ok_or_else(|| wrong_type(name, "an integer", value))?;
    let bound = match u64::try_from(number) {
        Ok(number) if range.contains(&number) => return Ok(number),
        Ok(number) if number > *range.end() => format!("at most {}", range.end()),
        _ => format!("at least {}", range.start()),
    };
    Err(Error::precondition_failed(format!("{name} must be {bound}, not {number}")))
}

fn choice<T: Copy, const N: usize>(
    name: &str,
    value: &Value,
    options: [T; N],
    spell: fn(T) -> &'static str,
) -> Result<T> {
    options.into_iter().find(|&option| value.as_str() == Some(spell(option))).ok_or_else(|| {
        let options = options.map(spell);
        Error::precondition_failed(format!("{name} must be one of {options:?}, not {value}"))
    })
}
