//! Findings about where a queue's dead letters go.
//!
//! Most come from letting an example message die, by the very rules that a broker applies.

use std::collections::BTreeSet;

use super::{Linter, Subject, rules};
use crate::analysis::search::{
    Budget, Condition, Exhausted, Fact, Glob, HeaderSpace, Plugins, Slicer, find_message,
};
use crate::analysis::{Pattern, UnknownReason};
use crate::dispatch::{self, DeadLetter, DiscardReason, Origin};
use crate::message::{DeathReason, Message};
use crate::queue::Time;
use crate::topology::{
    Destination, ExchangeKind, Overflow, QueueId, QueueKind, QueueSettings, Router, Topology,
};

/// What letting one message die costs, in steps.
const STEPS_A_DEATH: usize = 100;

/// Keys with which messages come into a queue, and one of them.
struct Inflow {
    keys: Glob,
    example: String,
}

impl Linter<'_> {
    pub(super) fn dead_letters(&mut self) {
        let topology = self.graph.topology;
        let mut cycles = BTreeSet::new();
        for (id, queue) in topology.queues() {
            let (name, subject) = (queue.name(), Subject::Queue(queue.name()));
            let Ok(settings) = topology.queue_settings(id) else { continue };
            let Some(exchange) = settings.dead_letter_exchange() else {
                if let Some(reason) = unprompted_deaths(&settings).next() {
                    let how = if reason == DeathReason::Expired { "expire" } else { "overflow" };
                    self.report(
                        &rules::LIMIT_WITHOUT_DEAD_LETTERING,
                        subject,
                        format!("messages that {how} are dropped"),
                    );
                }
                continue;
            };
            if let Err(missing) = topology.require_exchange(exchange) {
                self.report(
                    &rules::MISSING_DEAD_LETTER_EXCHANGE,
                    subject,
                    format!("its dead letters are lost: {missing}"),
                );
                continue;
            }
            let inflows = self.inflows(name, &settings);
            self.unroutable(id, name, exchange, &inflows);
            if !self.feeds_itself(id, name, &inflows) {
                self.cycle(id, &inflows, &mut cycles);
            }
        }
    }

    /// With a dead-letter key, how a message came in makes no difference. A queue that nothing is
    /// bound to is fed by its name.
    fn inflows(&self, queue: &str, settings: &QueueSettings) -> Vec<Inflow> {
        let exact = |key: &str| Inflow { keys: Glob::exact(key), example: key.into() };
        if let Some(key) = settings.dead_letter_key() {
            return vec![exact(key)];
        }
        let bindings = self
            .graph
            .topology
            .bindings_to(&Destination::Queue(queue.into()))
            .into_iter()
            .flatten();
        let inflows = Vec::from_iter(bindings.filter_map(|binding| {
            let pattern = match self.graph.kind(binding.source())? {
                ExchangeKind::Direct => return Some(exact(binding.binding_key())),
                ExchangeKind::Topic => binding.binding_key(),
                _ => "#",
            };
            Pattern::new(pattern)
                .ok()
                .map(|pattern| Inflow { example: pattern.example(), keys: pattern.glob })
        }));
        if inflows.is_empty() { vec![exact(queue)] } else { inflows }
    }

    fn unroutable(&mut self, id: QueueId, queue: &str, exchange: &str, inflows: &[Inflow]) {
        let (graph, subject) = (self.graph, Subject::Queue(queue));
        let mut partial = None;
        for inflow in inflows {
            let letter =
                die(graph.topology, id, &Message::new(&inflow.example, ()), DeathReason::Rejected);
            if letter.is_none_or(|letter| letter.targets != Err(DiscardReason::Unroutable)) {
                continue;
            }
            let message = format!(
                "a dead letter with the key {:?} reaches no queue from exchange {exchange:?}",
                inflow.example
            );
            let any_routable = self.budget.ask(|budget| {
                let start = Destination::Exchange(exchange.into());
                let queues = graph
                    .downstream(start.clone(), budget)?
                    .into_iter()
                    .filter(|it| matches!(it, Destination::Queue(_)));
                let slice = Slicer { graph, space: &HeaderSpace::Any }.between(
                    &start,
                    queues,
                    Plugins::Deliver,
                    budget,
                )?;
                let found = find_message(
                    vec![Fact::new(Condition::Key(inflow.keys.clone()), true)],
                    &[(&slice, true)],
                    budget,
                )?;
                // Where the dead letter's own headers, or a plugin, could save it, nothing is certain.
                Ok::<_, UnknownReason>(
                    found.map(|it| it.headers.is_empty() && slice.plugin.is_none()),
                )
            });
            match any_routable {
                Ok(None) => return self.report(&rules::UNROUTABLE_DEAD_LETTERS, subject, message),
                Ok(Some(by_key_alone)) => partial = partial.or(by_key_alone.then_some(message)),
                Err(reason) => {
                    return self.report(
                        &rules::INCOMPLETE,
                        subject,
                        format!("its dead letters were not followed: {reason}"),
                    );
                }
            }
        }
        partial.into_iter().for_each(|message| {
            self.report(&rules::SOME_UNROUTABLE_DEAD_LETTERS, subject, message)
        });
    }

    /// Reports a queue whose dead letters come straight back to it because of a policy.
    fn feeds_itself(&mut self, id: QueueId, queue: &str, inflows: &[Inflow]) -> bool {
        let topology = self.graph.topology;
        let own_settings = topology.queue(id).and_then(|queue| queue.settings());
        let returns = |inflow: &Inflow| {
            let letter =
                die(topology, id, &Message::new(&inflow.example, ()), DeathReason::Rejected);
            letter.is_some_and(|letter| letter.targets.is_ok_and(|targets| targets.contains(&id)))
        };
        let feeds_itself = own_settings.is_ok_and(|own| own.dead_letter_exchange().is_none())
            && inflows.iter().any(returns);
        if feeds_itself {
            let message = "a policy sends its dead letters back to it, so rejected ones go round and others are dropped";
            self.report(&rules::SELF_FEEDING_DEAD_LETTERS, Subject::Queue(queue), message);
        }
        feeds_itself
    }

    /// `reported` holds the queues of each cycle so far, since every one of them leads into it.
    fn cycle(
        &mut self,
        start: QueueId,
        inflows: &[Inflow],
        reported: &mut BTreeSet<BTreeSet<String>>,
    ) {
        let topology = self.graph.topology;
        let Ok(queue) = topology.queue(start) else { return };
        match self.budget.ask(|budget| find_cycle(topology, start, inflows, budget)) {
            Ok(Some(path)) if reported.insert(path.iter().cloned().collect()) => {
                let round =
                    Vec::from_iter(path.iter().chain(&path[..1]).map(|name| format!("{name:?}")))
                        .join(" -> ");
                let message = format!(
                    "a message that expires or overflows all the way round {round} is dropped, since nobody rejected it"
                );
                self.report(&rules::DEAD_LETTER_CYCLE, Subject::Queue(queue.name()), message);
            }
            Ok(_) => {}
            Err(Exhausted) => {
                self.report(
                    &rules::INCOMPLETE,
                    Subject::Queue(queue.name()),
                    "the search for dead-letter cycles ran out of its budget",
                );
            }
        }
    }
}

/// The queues that a message goes through, with no consumer's help, until it is dropped on its way
/// back to `start`.
fn find_cycle(
    topology: &Topology,
    start: QueueId,
    inflows: &[Inflow],
    budget: &mut Budget,
) -> Result<Option<Vec<String>>, Exhausted> {
    let mut open =
        Vec::from_iter(inflows.iter().map(|inflow| (start, Message::new(&inflow.example, ()))));
    let mut seen = BTreeSet::new();
    while let Some((queue, message)) = open.pop() {
        if !seen.insert((queue, message.key().to_owned())) {
            continue;
        }
        for reason in topology.queue_settings(queue).iter().flat_map(unprompted_deaths) {
            budget.spend(STEPS_A_DEATH * (1 + message.deaths().count()))?;
            let Some(letter) = die(topology, queue, &message, reason) else { continue };
            match letter.targets {
                Ok(targets) => {
                    budget.spend(targets.len())?;
                    open.extend(targets.into_iter().map(|next| (next, letter.message.clone())));
                }
                Err(DiscardReason::DeadLetterCycle)
                    if leads_to(topology, &letter.message, start) =>
                {
                    let mut path = Vec::from_iter(
                        letter.message.deaths().map(|death| death.queue().to_owned()),
                    );
                    path.reverse();
                    return Ok(Some(path));
                }
                Err(_) => {}
            }
        }
    }
    Ok(None)
}

fn leads_to(topology: &Topology, letter: &Message<()>, queue: QueueId) -> bool {
    let mut router = Router::new();
    let exchange = topology.find_exchange(letter.exchange());
    exchange.is_some_and(|exchange| {
        let routes =
            router.route_from(topology, exchange, &letter.published_keys(), letter.headers());
        routes.is_ok_and(|routes| routes.contains(queue))
    })
}

/// The reasons for which a queue's messages die with no consumer's help.
fn unprompted_deaths(settings: &QueueSettings) -> impl Iterator<Item = DeathReason> + use<> {
    let is_limited = settings.max_length().or(settings.max_length_bytes()).is_some();
    let sheds = matches!(settings.overflow(), Overflow::DropHead | Overflow::RejectPublishDlx);
    let overflows = is_limited && sheds && settings.kind() != QueueKind::Stream;
    settings
        .ttl()
        .map(|_| DeathReason::Expired)
        .into_iter()
        .chain(overflows.then_some(DeathReason::MaxLength))
}

fn die(
    topology: &Topology,
    queue: QueueId,
    message: &Message<()>,
    reason: DeathReason,
) -> Option<DeadLetter<()>> {
    let settings = topology.queue_settings(queue).ok()?;
    let origin = Origin { queue: topology.queue(queue).ok()?.name(), settings: &settings };
    let exchange = settings.dead_letter_exchange()?;
    dispatch::forward(message, reason, exchange, &origin, topology, &mut Router::new(), Time::EPOCH)
        .ok()
}
