//! Finding the messages that reach a destination in one topology and not in the other.

use std::ops::ControlFlow;

use super::suspects::{Step, Suspect};
use super::{Change, Direction};
use crate::analysis::search::{
    Budget, Demand, Fact, Graph, HeaderSpace, Plugins, RunBudget, Slice, Slicer, find_message,
};
use crate::analysis::{Example, Unknown, UnknownReason};
use crate::topology::Destination;

/// Sorting the changes copies most of each.
const COPIES: usize = 2;
/// Routing reaches this many queues in about the time of a step.
const QUEUES_A_STEP: usize = 8;

pub(super) type Report<'r> = dyn FnMut(Result<Change, Unknown>) -> ControlFlow<()> + 'r;

/// One direction of a diff.
pub(super) struct Inquiry<'a> {
    pub(super) having: &'a Graph<'a>,
    pub(super) lacking: &'a Graph<'a>,
    pub(super) direction: Direction,
    /// What must be true of the messages, besides that their route changes.
    pub(super) given: &'a [Fact],
}

impl Inquiry<'_> {
    /// Reports a change for each exchange and destination where the suspect causes one.
    pub(super) fn pursue(
        &self,
        suspect: &Suspect,
        budget: &mut RunBudget,
        report: &mut Report<'_>,
    ) -> ControlFlow<()> {
        let unknown = |place: String, reason| {
            Err(Unknown {
                question: format!("{} changes what reaches {place}", suspect.cause),
                reason,
            })
        };
        let (entrances, destinations) = match budget.ask(|budget| self.ends(suspect, budget)) {
            Ok(ends) => ends,
            Err(reason) => return report(unknown("any queue".into(), reason)),
        };
        let each_report = self.steps_a_report(suspect);
        for entrance in &entrances {
            for destination in &destinations {
                let found = budget.ask(|budget| self.find(suspect, entrance, destination, budget));
                if let Some(found) = found.transpose() {
                    let key = found.as_ref().map_or("", Example::key);
                    let text = entrance.len() + destination.name().len() + key.len();
                    budget.charge(each_report + COPIES * text);
                    report(match found {
                        Ok(example) => Ok(Change {
                            destination: destination.clone(),
                            direction: self.direction,
                            cause: suspect.cause.clone(),
                            example,
                        }),
                        Err(reason) => {
                            unknown(format!("{destination} from exchange {entrance:?}"), reason)
                        }
                    })?;
                }
                if budget.is_spent() {
                    return ControlFlow::Continue(());
                }
            }
        }
        ControlFlow::Continue(())
    }

    /// One binding can change the route from every exchange to every queue, so each report is paid
    /// for: a step for each byte that is kept, and the routing that confirmed it, which may have gone
    /// to every queue.
    fn steps_a_report(&self, suspect: &Suspect) -> usize {
        let queues = self.having.topology.binding_count("");
        COPIES * (size_of::<Change>() + suspect.cause.to_string().len()) + queues / QUEUES_A_STEP
    }

    /// The exchanges from which a message could come to the suspect step, and where it could end.
    ///
    /// A plugin's exchange is an end: what it is given is compared, and what it does is not followed.
    /// That misses nothing as long as all that it leads to is compared from an entrance of its own.
    fn ends(
        &self,
        suspect: &Suspect,
        budget: &mut Budget,
    ) -> Result<(Vec<String>, Vec<Destination>), UnknownReason> {
        let Self { having, lacking, .. } = self;
        let is_plugin = |name: &str| having.is_plugin(name) || lacking.is_plugin(name);
        let is_publish = matches!(suspect.step, Step::Publish);
        if is_plugin(&suspect.from) {
            return Err(UnknownReason::PluginExchange(suspect.from.clone()));
        }
        let upstream = match is_publish {
            true => [suspect.from.clone()].into(),
            false => having.upstream(&suspect.from, budget)?,
        };
        for plugin in upstream.iter().filter(|name| having.is_plugin(name)) {
            let onward =
                having.outgoing(plugin).filter_map(|binding| match binding.destination() {
                    Destination::Exchange(name) => Some(name.clone()),
                    Destination::Queue(_) => None,
                });
            let mut onward = onward.chain(having.alternate(plugin).map(String::from));
            if onward.any(|name| upstream.contains(&name) && !having.takes_publishes(&name)) {
                return Err(UnknownReason::PluginExchange(plugin.clone()));
            }
        }
        let entrances = upstream
            .into_iter()
            .filter(|name| having.takes_publishes(name) && !having.is_plugin(name));
        let is_end = |place: &Destination| {
            matches!(place, Destination::Queue(_)) || having.is_plugin(place.name())
        };
        let destinations =
            having.downstream(suspect.to.clone(), budget)?.into_iter().filter(is_end);
        Ok((entrances.collect(), destinations.collect()))
    }

    fn find(
        &self,
        suspect: &Suspect,
        entrance: &str,
        destination: &Destination,
        budget: &mut Budget,
    ) -> Result<Option<Example>, UnknownReason> {
        let [having, lacking] =
            [self.having, self.lacking].map(|graph| Slicer { graph, space: &HeaderSpace::Any });
        let (start, from) =
            (Destination::Exchange(entrance.into()), Destination::Exchange(suspect.from.clone()));
        let mut facts = self.given.to_vec();
        let mut slices: Vec<(Slice, bool)> = vec![(
            having.between(&suspect.to, [destination.clone()], Plugins::Drop, budget)?,
            true,
        )];
        if start != from {
            slices.push((having.between(&start, [from], Plugins::Drop, budget)?, true));
        }
        match &suspect.step {
            Step::Publish => {}
            Step::Binding(binding) => facts.push(Fact::new(having.condition(binding), true)),
            Step::Alternate(in_the_way) => {
                facts.extend(
                    in_the_way.iter().map(|binding| Fact::new(lacking.condition(binding), true)),
                );
                slices.push((having.matching(&suspect.from, budget)?, false));
            }
        }
        let mut search = |plugins| {
            let mut demands: Vec<Demand<'_>> =
                slices.iter().map(|(slice, arrives)| (slice, *arrives)).collect();
            let other = lacking.between(&start, [destination.clone()], plugins, budget)?;
            demands.extend(self.lacking.takes_publishes(entrance).then_some((&other, false)));
            let found = find_message(facts.clone(), &demands, budget)?;
            Ok::<_, UnknownReason>((found, other.plugin.clone()))
        };
        let witness = match search(Plugins::Deliver)? {
            (Some(witness), _) => witness,
            (None, Some(plugin)) if search(Plugins::Drop)?.0.is_some() => {
                return Err(UnknownReason::PluginExchange(plugin));
            }
            (None, _) => return Ok(None),
        };
        let example =
            Example { exchange: entrance.into(), key: witness.key, headers: witness.headers };
        let arrives = |graph: &Graph<'_>| {
            graph.topology.delivers(entrance, &example.key, &example.headers, destination)
        };
        (arrives(self.having) && !arrives(self.lacking))
            .then_some(Some(example))
            .ok_or(UnknownReason::Unconfirmed)
    }
}
