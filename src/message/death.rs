//! A message's dead-letter history, kept in the headers where RabbitMQ keeps it.

use std::fmt;
use std::time::Duration;

use super::envelope::Extras;
use super::{Array, Headers, Message, Table, Value};

pub(crate) const X_DEATH: &str = "x-death";
pub(crate) const X_LAST_DEATH_REASON: &str = "x-last-death-reason";

/// Why a message was dead-lettered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeathReason {
    /// A consumer rejected it.
    Rejected,
    /// Its time to live ran out.
    Expired,
    /// Its queue was at its length or byte limit.
    MaxLength,
    /// It was returned, or its delivery dropped, too often.
    DeliveryLimit,
}

impl DeathReason {
    pub(crate) const ALL: [Self; 4] =
        [Self::Rejected, Self::Expired, Self::MaxLength, Self::DeliveryLimit];

    /// The reason as `x-death` spells it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Rejected => "rejected",
            Self::Expired => "expired",
            Self::MaxLength => "maxlen",
            Self::DeliveryLimit => "delivery_limit",
        }
    }
}

impl fmt::Display for DeathReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// One entry of `x-death`: all of a message's deaths in one queue for one reason.
///
/// Apart from the count, it describes the first of them.
///
/// ```
/// use leveret::{Broker, DeathReason, Message, Queue};
///
/// let broker = Broker::new();
/// broker.declare_queue(Queue::new("failed"))?;
/// broker.declare_queue(Queue::new("jobs").dead_letter_queue("failed"))?;
/// broker.publish("", Message::new("jobs", ()))?;
/// broker.consume("jobs")?.recv()?.reject()?;
///
/// let letter = broker.consume("failed")?.recv()?;
/// let death = letter.first_death().unwrap();
/// assert_eq!((death.queue(), death.reason(), death.count()), ("jobs", DeathReason::Rejected, 1));
/// # Ok::<(), leveret::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Death<'a> {
    fields: &'a Headers,
    queue: &'a str,
    reason: DeathReason,
}

impl<'a> Death<'a> {
    fn read(entry: &'a Value) -> Option<Self> {
        let Value::Table(fields) = entry else { return None };
        let reason = fields.get("reason")?.as_str()?;
        let reason = DeathReason::ALL.into_iter().find(|known| known.as_str() == reason)?;
        Some(Self { fields, queue: fields.get("queue")?.as_str()?, reason })
    }

    /// The queue that the message died in.
    pub fn queue(&self) -> &'a str {
        self.queue
    }

    /// Why it died.
    pub fn reason(&self) -> DeathReason {
        self.reason
    }

    /// How often it has died in this queue for this reason.
    pub fn count(&self) -> u64 {
        let count = self.fields.get("count").and_then(Value::as_i64);
        count.and_then(|count| count.try_into().ok()).unwrap_or(1)
    }

    /// The exchange that it had been published to.
    pub fn exchange(&self) -> &'a str {
        self.text("exchange").unwrap_or_default()
    }

    /// The routing key that it had, then those in its `CC` header.
    pub fn keys(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let keys: &[Value] = match self.fields.get("routing-keys") {
            Some(Value::Array(keys)) => keys,
            _ => &[],
        };
        keys.iter().filter_map(Value::as_str)
    }

    /// When it died, in seconds since the Unix epoch.
    pub fn time(&self) -> Option<u64> {
        if let Value::Timestamp(seconds) = *self.fields.get("time")? { Some(seconds) } else { None }
    }

    /// The expiration that it had, and lost by dying.
    pub fn original_expiration(&self) -> Option<Duration> {
        self.text("original-expiration")?.parse().ok().map(Duration::from_millis)
    }

    fn text(&self, name: &str) -> Option<&'a str> {
        self.fields.get(name)?.as_str()
    }
}

/// A death to add to a message's history, and where the message goes next.
pub(crate) struct Obituary<'a> {
    pub(crate) queue: &'a str,
    pub(crate) reason: DeathReason,
    pub(crate) unix_seconds: u64,
    pub(crate) exchange: &'a str,
    pub(crate) key: Option<&'a str>,
}

impl<T> Message<T> {
    /// The entries of the `x-death` header, most recent first. Malformed ones are left out.
    pub fn deaths(&self) -> impl Iterator<Item = Death<'_>> {
        death_entries(self.headers()).iter().filter_map(Death::read)
    }

    /// The entry for the message's first death, if it has died.
    pub fn first_death(&self) -> Option<Death<'_>> {
        let text = |name| self.headers().get(name)?.as_str();
        let first = (text("x-first-death-queue")?, text("x-first-death-reason")?);
        self.deaths().find(|death| (death.queue, death.reason.as_str()) == first)
    }

    /// The key that the message was published with, before any dead-letter key or retry replaced it.
    pub fn original_key(&self) -> &str {
        self.first_death().and_then(|death| death.keys().next()).unwrap_or(self.key())
    }

    /// How often the message has been rejected, which under a [`Retry`](crate::Retry) is the number
    /// of failed attempts.
    pub fn rejections(&self) -> u64 {
        let rejected = self.deaths().filter(|death| death.reason == DeathReason::Rejected);
        rejected.fold(0, |sum, death| sum.saturating_add(death.count()))
    }

    /// This message with its [original key](Self::original_key), and without the headers that tell of
    /// its deaths and deliveries. Publish that to give a parked message a fresh start.
    #[must_use]
    pub fn revived(self) -> Self {
        let key = self.original_key().to_owned();
        let is_history = |name: &str| {
            [X_DEATH, "x-delivery-count"].contains(&name)
                || ["x-first-death-", "x-last-death-"].iter().any(|start| name.starts_with(start))
        };
        let kept = self.headers().iter().filter(|(name, _)| !is_history(name));
        let headers = kept.map(|(name, value)| (name, value.clone())).collect();
        self.with_key(key).with_headers(headers)
    }

    /// The dead letter for this message, which shares its body.
    pub(crate) fn dead_letter(&self, obituary: &Obituary<'_>) -> Self {
        let has_died = self.extras().is_some_and(|extras| extras.history.has_died);
        // A history that came with the publish is not continued.
        let earlier = if has_died { death_entries(self.headers()) } else { &[] };
        let history = self.with_death_in_front(earlier, obituary);

        let mut letter = self.clone();
        letter.edit(|envelope| {
            let extras: &mut Extras = envelope.extras.get_or_insert_default();
            extras.headers.insert(X_DEATH, history);
            for which in if has_died { &["last"][..] } else { &["first", "last"] } {
                extras.headers.insert(format!("x-{which}-death-exchange"), self.exchange());
                extras.headers.insert(format!("x-{which}-death-queue"), obituary.queue);
                extras.headers.insert(format!("x-{which}-death-reason"), obituary.reason.as_str());
            }
            extras.history.has_died = true;
            extras.properties.expiration_millis = None;
            if let Some(key) = obituary.key {
                extras.history.bcc = None;
                extras.history.cc_replaced = true;
                envelope.key = key.into();
            }
            envelope.exchange = obituary.exchange.into();
        });
        letter
    }

    fn with_death_in_front(&self, earlier: &[Value], obituary: &Obituary<'_>) -> Array {
        let as_repeat = |entry| {
            Death::read(entry)
                .filter(|it| (it.queue, it.reason) == (obituary.queue, obituary.reason))
        };
        let newest = match earlier.iter().find_map(as_repeat) {
            Some(repeat) => repeat.fields.clone().with("count", repeat.count() as i64 + 1),
            None => self.first_entry(obituary),
        };
        let others = earlier.iter().filter(|entry| as_repeat(entry).is_none()).cloned();
        Array::shallow([Table::shallow(newest).into()].into_iter().chain(others).collect())
    }

    fn first_entry(&self, obituary: &Obituary<'_>) -> Headers {
        let keys = self.published_keys();
        let visible = [keys.own].into_iter().chain(keys.cc.iter().filter_map(Value::as_str));
        let mut entry = Headers::new()
            .with("count", 1_i64)
            .with("exchange", self.exchange())
            .with("queue", obituary.queue)
            .with("reason", obituary.reason.as_str())
            .with("routing-keys", Array::of_strings(visible))
            .with("time", Value::Timestamp(obituary.unix_seconds));
        if let Some(ttl) = self.expiration() {
            entry.insert("original-expiration", ttl.as_millis().to_string());
        }
        entry
    }
}

fn death_entries(headers: &Headers) -> &[Value] {
    if let Some(Value::Array(entries)) = headers.get(X_DEATH) { entries } else { &[] }
}
