//! Reading exchanges, queues and policies.

use super::entry::{Entry, Rejection};
use super::{Loaded, Reader};
use crate::definitions::json::Json;
use crate::definitions::problem::{ProblemKind, step};
use crate::message::{Headers, Value};
use crate::topology::{
    ApplyTo, Exchange, ExchangeKind, Policy, Queue, QueueKind, check_policy_key,
};

const QUEUE_TYPE: &str = "x-queue-type";
const DEAD_LETTER_EXCHANGE: &str = "x-dead-letter-exchange";

impl Reader {
    pub(super) fn exchange(&mut self, entry: &mut Entry<'_>) -> Result<Loaded, Rejection> {
        let (name, kind) = (entry.text("name")?, entry.text("type")?);
        let mut exchange =
            Exchange::new(name, kind.parse().unwrap_or_else(|_| ExchangeKind::Plugin(kind.into())));
        let topology = self.topology(entry);
        let exists = topology.find_exchange(name).is_some();
        match (exchange.is_built_in(), exists) {
            (true, true) => return Ok(Loaded::Redundant),
            (true, false) => return Err(reserved("exchange", name)),
            _ => {}
        }
        exchange = set_if(entry.flag("durable") == Some(false), exchange, Exchange::transient);
        exchange = set_if(entry.flag("auto_delete") == Some(true), exchange, Exchange::auto_delete);
        exchange = set_if(entry.flag("internal") == Some(true), exchange, Exchange::internal);
        let check = |name: &str, value: &Value| {
            Exchange::direct("").argument(name, value.clone()).check_arguments()
        };
        exchange = exchange.with_arguments(entry.table(check));
        exchange.validate()?;

        if exists {
            return repeated("exchange", name, topology.exchange(name)? == &exchange);
        }
        let plugin = matches!(exchange.kind(), ExchangeKind::Plugin(_));
        topology.declare_exchange(exchange)?;
        if plugin {
            let text = format!("exchange {name:?} has the type {kind:?}, which is not built in");
            entry.report(ProblemKind::PluginExchange, step("type"), text);
        }
        Ok(Loaded::Named(name.into()))
    }

    pub(super) fn queue(&mut self, entry: &mut Entry<'_>) -> Result<Loaded, Rejection> {
        let name = entry.text("name")?;
        if name.is_empty() || name.starts_with("amq.") {
            return Err(reserved("queue", name));
        }
        let mut queue = Queue::new(name);
        queue = set_if(entry.flag("durable") == Some(false), queue, Queue::transient);
        queue = set_if(entry.flag("auto_delete") == Some(true), queue, Queue::auto_delete);
        queue.settings()?;

        let mut arguments = entry.table(|_, _| Ok(()));
        let default = self.definitions.kept.default_queue_kind(entry.vhost.unwrap_or_default());
        let may_replicate = queue.is_durable() && !queue.is_auto_delete();
        if default != QueueKind::Classic && may_replicate && arguments.get(QUEUE_TYPE).is_none() {
            arguments.insert(QUEUE_TYPE, default.as_str());
        }
        queue = with_valid_arguments(queue, arguments, entry);

        let topology = self.topology(entry);
        if let Some(id) = topology.find_queue(name) {
            return repeated("queue", name, topology.queue(id)? == &queue);
        }
        topology.declare_queue(queue)?;
        Ok(Loaded::Named(name.into()))
    }

    pub(super) fn policy(&mut self, entry: &mut Entry<'_>) -> Result<Loaded, Rejection> {
        let (name, pattern) = (entry.text("name")?, entry.text("pattern")?);
        let apply_to = entry.optional_text("apply-to")?.map_or(Ok(ApplyTo::All), str::parse);
        let apply_to = apply_to.map_err(|error| Rejection::at("apply-to", error))?;
        let priority = entry.optional("priority", "an integer", Json::as_i64).unwrap_or(0);
        if entry
            .fields
            .get("definition")
            .and_then(Json::as_object)
            .is_none_or(|keys| keys.is_empty())
        {
            return Err(Rejection::at(
                "definition",
                "definition must be an object with at least one key",
            ));
        }
        let policy = Policy::new(name, pattern).apply_to(apply_to).priority(priority);
        let policy = policy.with_definition(entry.table(check_policy_key));

        let topology = self.topology(entry);
        let replaces = topology.policies().any(|other| other.name() == name && *other != policy);
        topology.set_policy_even_if_empty(policy)?;
        if replaces {
            entry.report(
                ProblemKind::Ignored,
                String::new(),
                format!("policy {name:?} replaces an earlier one of that name"),
            );
        }
        self.definitions.kept.extras.remove(&(
            entry.section,
            entry.vhost.unwrap_or_default().into(),
            name.into(),
        ));
        Ok(Loaded::Named(name.into()))
    }
}

/// Gives a queue those of `arguments` that it can have, and refuses the others.
fn with_valid_arguments(bare: Queue, mut arguments: Headers, entry: &mut Entry<'_>) -> Queue {
    let whole = bare.clone().with_arguments(arguments.clone());
    if whole.settings().is_ok() {
        return whole;
    }
    // Whether any other argument is valid depends on these two alone, so they are settled first.
    let mut context = bare;
    for name in [QUEUE_TYPE, DEAD_LETTER_EXCHANGE] {
        let Some(value) = arguments.remove(name) else { continue };
        let trial = context.clone().argument(name, value);
        match trial.settings() {
            Ok(_) => context = trial,
            Err(error) => entry.refuse_argument(name, &error),
        }
    }
    let is_valid = |&(name, value): &(&str, &Value)| {
        let trial = context.clone().argument(name, value.clone()).settings();
        trial.inspect_err(|error| entry.refuse_argument(name, error)).is_ok()
    };
    let valid = arguments.iter().filter(is_valid).chain(context.arguments());
    let valid = valid.map(|(name, value)| (name, value.clone())).collect();
    context.with_arguments(valid)
}

fn set_if<D>(condition: bool, declaration: D, set: fn(D) -> D) -> D {
    if condition { set(declaration) } else { declaration }
}

fn reserved(noun: &str, name: &str) -> Rejection {
    Rejection::ignored(format!("{noun} {name:?} is skipped, since its name is reserved"))
}

fn repeated(noun: &str, name: &str, is_same: bool) -> Result<Loaded, Rejection> {
    if is_same {
        return Ok(Loaded::Redundant);
    }
    Err(Rejection::ignored(format!(
        "{noun} {name:?} differs from an earlier one of that name, which stands"
    )))
}
