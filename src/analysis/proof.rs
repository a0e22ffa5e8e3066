use std::collections::BTreeSet;

use super::search::{
    Budget, Condition, DEFAULT_STEPS, Fact, Graph, HeaderSpace, Plugins, Slicer, Witness,
    find_message,
};
use super::{Counterexample, Example, Pattern, Unknown, UnknownReason, Verdict};
use crate::error::{Error, Result};
use crate::message::{Headers, Keys};
use crate::topology::{Destination, ExchangeKind, Router, Topology};

/// All the messages that are published to one exchange with a key that matches a pattern: the
/// subject of a proof.
///
/// Proofs follow exchange-to-exchange bindings and alternates, and are about the publish alone, not
/// about dead letters. The messages have no headers unless you say otherwise.
///
/// ```
/// use leveret::{Binding, Queue, Topology};
///
/// let mut topology = Topology::new();
/// topology.declare_queue(Queue::new("audit"))?;
/// topology.bind(Binding::new("amq.topic", "audit").key("order.*.#"))?;
///
/// topology.keys("amq.topic", "order.*")?.all_reach("audit").assert();
///
/// let verdict = topology.keys("amq.topic", "order.#")?.all_reach("audit");
/// assert_eq!(verdict.counterexample().map(|it| it.example().key()), Some("order"));
/// # Ok::<(), leveret::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "a key set proves nothing until it is asked a question"]
pub struct KeySet<'a> {
    topology: &'a Topology,
    exchange: String,
    pattern: Pattern,
    space: HeaderSpace,
    steps: u64,
}

impl Topology {
    /// The messages published to `exchange` with a key that matches the topic `pattern`, whatever
    /// the exchange's type, to prove things about.
    ///
    /// # Errors
    /// As [`route`](Self::route) for the exchange;
    /// [`LimitExceeded`](crate::ErrorKind::LimitExceeded) for a pattern over 255 bytes.
    pub fn keys(&self, exchange: &str, pattern: &str) -> Result<KeySet<'_>> {
        Router::new().enter(self, exchange)?;
        Ok(KeySet {
            topology: self,
            exchange: exchange.into(),
            pattern: Pattern::new(pattern)?,
            space: HeaderSpace::Fixed(Headers::new()),
            steps: DEFAULT_STEPS,
        })
    }
}

impl KeySet<'_> {
    /// Gives every message exactly these headers, which may include `CC` and `BCC`.
    ///
    /// # Errors
    /// If [routing](Topology::route_with_headers) would refuse them.
    pub fn with_headers(mut self, headers: Headers) -> Result<Self> {
        Keys::of("", &headers)?;
        self.space = HeaderSpace::Fixed(headers);
        Ok(self)
    }

    /// Takes in messages with any headers but `CC` and `BCC`.
    pub fn any_headers(mut self) -> Self {
        self.space = HeaderSpace::Any;
        self
    }

    /// Bounds the work and memory of each proof. The default is five million steps.
    pub fn budget(mut self, steps: u64) -> Self {
        self.steps = steps;
        self
    }

    /// Proves that every message reaches `queue`.
    pub fn all_reach(&self, queue: &str) -> Verdict {
        self.prove(&format!("reach queue {queue:?}"), &[queue], |name| name == queue, true)
    }

    /// Proves that no message reaches `queue`. Without [`any_headers`](Self::any_headers), that says
    /// nothing of messages that a headers exchange would let through.
    pub fn none_reach(&self, queue: &str) -> Verdict {
        self.prove(&format!("miss queue {queue:?}"), &[queue], |name| name == queue, false)
    }

    /// Proves that no message reaches a queue other than these. A message need not reach any of them.
    pub fn none_reach_except(&self, queues: impl IntoIterator<Item = impl AsRef<str>>) -> Verdict {
        let owned = Vec::from_iter(queues);
        let allowed = BTreeSet::from_iter(owned.iter().map(AsRef::as_ref));
        let named = Vec::from_iter(allowed.iter().copied());
        self.prove(
            &format!("reach no queue but {named:?}"),
            &named,
            |name| !allowed.contains(name),
            false,
        )
    }

    /// Proves that every message reaches some queue.
    pub fn all_routable(&self) -> Verdict {
        self.prove("reach a queue", &[], |_| true, true)
    }

    /// Proves that every message reaches a queue that `is_goal` picks or, if not `arrives`, none does.
    fn prove(
        &self,
        predicate: &str,
        named: &[&str],
        is_goal: impl Fn(&str) -> bool,
        arrives: bool,
    ) -> Verdict {
        let claim = format!("{} {predicate}", self.subject());
        let check = |&name: &&str| {
            let missing = |error: Error| UnknownReason::NoSuchQueue {
                name: name.into(),
                error: error.to_string(),
            };
            self.topology.queue_id(name).map(drop).map_err(missing)
        };
        let outcome =
            named.iter().try_for_each(check).and_then(|()| self.refute(&is_goal, arrives));
        let confirm = |example: Example| {
            let explanation = self.topology.explain_with_headers(
                &example.exchange,
                &example.key,
                &example.headers,
            );
            let refutes = |queues: &[String]| queues.iter().any(|name| is_goal(name)) != arrives;
            let explanation = explanation
                .ok()
                .filter(|it| refutes(it.queues()) && self.pattern.matches(&example.key));
            Some(Counterexample {
                claim: claim.clone(),
                explanation: Box::new(explanation?),
                example,
            })
        };
        match outcome.and_then(|found| {
            found.map(|it| confirm(it).ok_or(UnknownReason::Unconfirmed)).transpose()
        }) {
            Ok(None) => Verdict::Holds,
            Ok(Some(counterexample)) => Verdict::Fails(counterexample),
            Err(reason) => Verdict::Unknown(Unknown { question: claim, reason }),
        }
    }

    /// A counterexample must be one whatever plugins do, and a proof must hold whatever they do.
    fn refute(
        &self,
        is_goal: &impl Fn(&str) -> bool,
        arrives: bool,
    ) -> Result<Option<Example>, UnknownReason> {
        let (graph, budget) = (Graph::new(self.topology), &mut Budget::new(self.steps));
        let slicer = Slicer { graph: &graph, space: &self.space };
        let start = Destination::Exchange(self.exchange.clone());
        let mut search = |plugins| {
            let queues =
                self.topology.queues().map(|(_, queue)| queue.name()).filter(|name| is_goal(name));
            let slice = slicer.between(
                &start,
                queues.map(|name| Destination::Queue(name.into())),
                plugins,
                budget,
            )?;
            let in_pattern = Fact::new(Condition::Key(self.pattern.glob.clone()), true);
            let found = find_message(vec![in_pattern], &[(&slice, !arrives)], budget)?;
            Ok::<_, UnknownReason>((found.map(|witness| self.example(witness)), slice.plugin))
        };
        let (helpful, unhelpful) = if arrives {
            (Plugins::Deliver, Plugins::Drop)
        } else {
            (Plugins::Drop, Plugins::Deliver)
        };
        match search(helpful)? {
            (None, Some(some_plugin)) => match search(unhelpful)?.0 {
                Some(example) => Err(UnknownReason::PluginExchange(
                    self.plugin_met(&example).unwrap_or(some_plugin),
                )),
                None => Ok(None),
            },
            (found, _) => Ok(found),
        }
    }

    fn plugin_met(&self, Example { exchange, key, headers }: &Example) -> Option<String> {
        let explanation = self.topology.explain_with_headers(exchange, key, headers).ok()?;
        let visit = explanation
            .visits()
            .iter()
            .find(|visit| matches!(visit.kind(), ExchangeKind::Plugin(_)));
        Some(visit?.exchange().into())
    }

    fn example(&self, Witness { key, headers }: Witness) -> Example {
        let headers =
            if let HeaderSpace::Fixed(fixed) = &self.space { fixed.clone() } else { headers };
        Example { exchange: self.exchange.clone(), key, headers }
    }

    fn subject(&self) -> String {
        let headers = match &self.space {
            HeaderSpace::Fixed(headers) if headers.is_empty() => String::new(),
            HeaderSpace::Fixed(headers) => format!(" with {headers}"),
            HeaderSpace::Any => " with any headers".into(),
        };
        format!("all {:?} messages{headers} to exchange {:?}", self.pattern.as_str(), self.exchange)
    }
}
