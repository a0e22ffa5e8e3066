//! Exchanges that have one binding each.

use leveret::{Binding, Exchange, ExchangeKind};

pub const KINDS: [ExchangeKind; 4] =
    [ExchangeKind::Direct, ExchangeKind::Fanout, ExchangeKind::Topic, ExchangeKind::Headers];

/// Where every binding leads.
pub const QUEUE: &str = "audit";

pub fn with_one_binding(kind: &ExchangeKind, number: usize) -> (Exchange, Binding) {
    let (name, tenant) = (format!("exchange-{number}"), format!("tenant-{number}"));
    let binding = Binding::new(&name, QUEUE);
    let binding = match kind {
        ExchangeKind::Direct => binding.key(format!("order.{tenant}.eu.paid")),
        ExchangeKind::Topic => binding.key(format!("order.{tenant}.*.paid")),
        ExchangeKind::Headers => binding.argument("tenant", tenant).argument("region", "eu"),
        _ => binding,
    };
    (Exchange::new(name, kind.clone()), binding)
}
