//! Why the model refuses a call.
//!
//! A call may be wrong in several ways at once. Each function lists them all, and the library may
//! report any, unless RabbitMQ is known to put one first.

use leveret::ErrorKind::{
    self, AccessRefused, LimitExceeded, NotFound, PreconditionFailed, ResourceLocked,
};
use leveret::{Binding, Destination, Exchange, ExchangeKind, Queue, Value};

use super::model::Model;
use super::op::{Change, Publish};
use crate::headers;

/// Empty if the call must succeed.
pub type Faults = Vec<ErrorKind>;

fn those_that_apply<const N: usize>(rules: [(bool, ErrorKind); N]) -> Faults {
    rules.into_iter().filter_map(|(applies, kind)| applies.then_some(kind)).collect()
}

fn too_long(text: &str) -> bool {
    text.len() > 255
}

fn reserved(name: &str) -> bool {
    name.starts_with("amq.")
}

pub fn of_change(model: &Model, change: &Change) -> Faults {
    match change {
        Change::DeclareExchange(exchange) => of_exchange(model, exchange),
        Change::DeclareQueue(queue) => of_queue(model, queue),
        Change::DeleteExchange(name) => of_exchange_deletion(name, false),
        Change::DeleteExchangeIfUnused(name) => {
            of_exchange_deletion(name, model.bindings_from(name).next().is_some())
        }
        Change::DeleteQueue(name) => those_that_apply([(too_long(name), LimitExceeded)]),
        Change::Bind(binding) => match of_any_binding(binding) {
            faults if faults.is_empty() => of_new_binding(model, binding),
            faults => faults,
        },
        Change::Unbind(binding) => of_any_binding(binding),
    }
}

pub fn of_exchange_lookup(model: &Model, name: &str) -> Faults {
    if name.is_empty() {
        return vec![AccessRefused];
    }
    of_lookup(name, model.exchanges.contains_key(name))
}

pub fn of_queue_lookup(model: &Model, name: &str) -> Faults {
    of_lookup(name, model.queues.contains_key(name))
}

pub fn of_publish(model: &Model, publish: &Publish) -> Faults {
    let exchange = model.exchanges.get(&publish.exchange);
    let mut copies = ["CC", "BCC"].into_iter().filter_map(|name| publish.headers.get(name));
    let mut faults = of_lookup(&publish.exchange, exchange.is_some());
    faults.extend(those_that_apply([
        (exchange.is_some_and(Exchange::is_internal), AccessRefused),
        (publish.keys().into_iter().any(too_long), LimitExceeded),
        (copies.any(|value| !matches!(value, Value::Array(_))), PreconditionFailed),
    ]));
    faults
}

fn of_lookup(name: &str, exists: bool) -> Faults {
    those_that_apply([(too_long(name), LimitExceeded), (!too_long(name) && !exists, NotFound)])
}

fn of_exchange(model: &Model, new: &Exchange) -> Faults {
    let alternate = |it: &Exchange| it.arguments().get("alternate-exchange").cloned();
    let compared = |it: &Exchange| {
        (it.kind().clone(), it.is_durable(), it.is_auto_delete(), it.is_internal(), alternate(it))
    };
    let old = model.exchanges.get(new.name());
    those_that_apply([
        (too_long(new.name()) || new.get_alternate().is_some_and(too_long), LimitExceeded),
        (new.name().is_empty() || (old.is_none() && reserved(new.name())), AccessRefused),
        (alternate(new).is_some_and(|value| value.as_str().is_none()), PreconditionFailed),
        (old.is_some_and(|old| compared(old) != compared(new)), PreconditionFailed),
    ])
}

/// `x-max-length` stands for all the known arguments.
fn of_queue(model: &Model, new: &Queue) -> Faults {
    let length = |it: &Queue| it.arguments().get("x-max-length").map(Value::as_i64);
    let compared = |it: &Queue| (it.is_durable(), it.is_auto_delete(), length(it));
    let old = model.queues.get(new.name());
    those_that_apply([
        (too_long(new.name()), LimitExceeded),
        (old.is_none() && reserved(new.name()), AccessRefused),
        (!matches!(length(new), None | Some(Some(0..))), PreconditionFailed),
        (old.is_some_and(|old| old.is_exclusive() != new.is_exclusive()), ResourceLocked),
        (old.is_some_and(|old| compared(old) != compared(new)), PreconditionFailed),
    ])
}

fn of_exchange_deletion(name: &str, must_stay: bool) -> Faults {
    those_that_apply([
        (too_long(name), LimitExceeded),
        (name.is_empty() || reserved(name), AccessRefused),
        (must_stay, PreconditionFailed),
    ])
}

fn of_any_binding(binding: &Binding) -> Faults {
    let (source, destination) = (binding.source(), binding.destination());
    let texts = [source, destination.name(), binding.get_key()];
    those_that_apply([
        (texts.into_iter().any(too_long), LimitExceeded),
        (source.is_empty() || *destination == Destination::Exchange(String::new()), AccessRefused),
    ])
}

fn of_new_binding(model: &Model, binding: &Binding) -> Faults {
    let source = model.exchanges.get(binding.source());
    let reads_arguments = source.is_some_and(|source| *source.kind() == ExchangeKind::Headers);
    let destination_exists = match binding.destination() {
        Destination::Queue(name) => model.queues.contains_key(name),
        Destination::Exchange(name) => model.exchanges.contains_key(name),
    };
    those_that_apply([
        (source.is_none() || !destination_exists, NotFound),
        (reads_arguments && headers::mode(binding.arguments()).is_none(), PreconditionFailed),
    ])
}
