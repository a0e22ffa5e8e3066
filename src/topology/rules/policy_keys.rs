//! The keys that a policy may set, as a RabbitMQ without plugins has them.

use crate::error::{Error, Result};
use crate::message::{Headers, Value};
use crate::topology::QueueKind::{self, Classic, Quorum, Stream};
use crate::topology::declaration::values::{LEADER_LOCATORS, OVERFLOWS, Rule};

const ANY: &[QueueKind] = &[Classic, Quorum, Stream];

/// Each key with its values, and the queue types that support it.
const KEYS: &[(&str, Rule, &[QueueKind])] = &[
    ("alternate-exchange", Rule::Name, ANY),
    ("dead-letter-exchange", Rule::Name, &[Classic, Quorum]),
    ("dead-letter-routing-key", Rule::Name, &[Classic, Quorum]),
    ("delivery-limit", Rule::AtLeast(i64::MIN), &[Quorum]),
    ("expires", Rule::AtLeast(1), &[Classic, Quorum]),
    ("max-length", Rule::AtLeast(0), &[Classic, Quorum]),
    ("max-length-bytes", Rule::AtLeast(0), ANY),
    ("message-ttl", Rule::AtLeast(0), &[Classic, Quorum]),
    ("overflow", Rule::OneOf(OVERFLOWS), &[Classic, Quorum]),
    // The rest tune RabbitMQ's storage, replication and channels, and have no effect here.
    ("consumer-timeout", Rule::AtLeast(0), ANY),
    ("dead-letter-strategy", Rule::OneOf(&["at-most-once", "at-least-once"]), &[Quorum]),
    ("initial-cluster-size", Rule::AtLeast(0), &[Stream]),
    ("max-age", Rule::Age, &[Stream]),
    ("max-in-memory-bytes", Rule::AtLeast(0), &[Quorum]),
    ("max-in-memory-length", Rule::AtLeast(0), &[Quorum]),
    ("queue-leader-locator", Rule::OneOf(LEADER_LOCATORS), ANY),
    (
        "queue-master-locator",
        Rule::OneOf(&["min-masters", "client-local", "random", "balanced"]),
        &[Classic],
    ),
    ("queue-mode", Rule::OneOf(&["default", "lazy"]), &[Classic]),
    ("queue-version", Rule::Between(1, 2), ANY),
    ("stream-filter-size-bytes", Rule::Between(16, 255), ANY),
    ("stream-max-segment-size-bytes", Rule::AtLeast(0), &[Stream]),
    ("target-group-size", Rule::AtLeast(1), &[Quorum]),
];

pub(crate) fn check_key(key: &str, value: &Value) -> Result<()> {
    let known = |key| KEYS.iter().find(|(known, ..)| *known == key);
    if let Some((_, rule, _)) = known(key) {
        return rule.check(key, value);
    }
    let advice = match key.strip_prefix("x-").filter(|bare| known(bare).is_some()) {
        Some(bare) => format!("; write {bare:?}"),
        None if key.starts_with("ha-") => "; RabbitMQ 4 has no mirrored queues".into(),
        None if key.starts_with("federation-") => " without the federation plugin".into(),
        None => String::new(),
    };
    Err(Error::precondition_failed(format!("{key:?} is not a policy key{advice}")))
}

/// RabbitMQ passes a whole policy over for a queue whose type lacks any one of its keys.
pub(super) fn suits(definition: &Headers, kind: QueueKind) -> bool {
    KEYS.iter().all(|(key, _, kinds)| kinds.contains(&kind) || definition.get(key).is_none())
}
