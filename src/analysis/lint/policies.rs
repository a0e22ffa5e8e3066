//! Findings about policies that compete for one object.

use std::collections::BTreeSet;

use super::{Linter, Subject, rules};
use crate::topology::{Policy, Queue};

impl Linter<'_> {
    pub(super) fn policies(&mut self) {
        let topology = self.graph.topology;
        let mut tied = BTreeSet::new();
        for (id, queue) in topology.queues() {
            let matching = Vec::from_iter(topology.queue_policies(id).into_iter().flatten());
            self.ties(&matching, &format!("queue {:?}", queue.name()), &mut tied);
            self.shadowed(&matching, queue);
            self.passed_over(queue, matching.first().copied());
        }
        for exchange in topology.exchanges() {
            // On an exchange, the only key that matters is the alternate.
            let matching =
                Vec::from_iter(topology.exchange_policies(exchange.name()).into_iter().flatten());
            let sets_alternate =
                |policy: &&Policy| policy.definition().get("alternate-exchange").is_some();
            if matching
                .iter()
                .take_while(|it| it.get_priority() == matching[0].get_priority())
                .any(sets_alternate)
            {
                self.ties(&matching, &format!("exchange {:?}", exchange.name()), &mut tied);
            }
        }
    }

    /// Each pair of policies is reported once, with the first object that they tie on.
    fn ties(&mut self, matching: &[&Policy], object: &str, tied: &mut BTreeSet<[String; 2]>) {
        let Some((first, rest)) = matching.split_first() else { return };
        for other in rest.iter().take_while(|other| other.get_priority() == first.get_priority()) {
            if tied.insert([first.name().into(), other.name().into()]) {
                let message = format!(
                    "it ties with {:?} at priority {} on {object}, and RabbitMQ applies only one of them",
                    other.name(),
                    first.get_priority()
                );
                self.report(&rules::POLICY_TIE, Subject::Policy(first.name().into()), message);
            }
        }
    }

    fn shadowed(&mut self, matching: &[&Policy], queue: &Queue) {
        let Some((first, rest)) = matching.split_first() else { return };
        for weaker in rest.iter().filter(|other| other.get_priority() < first.get_priority()) {
            let lost = Vec::from_iter(lost_keys(weaker, queue, Some(first)));
            if !lost.is_empty() {
                let message = format!(
                    "policy {:?} hides {:?}, so the queue goes without its {}",
                    first.name(),
                    weaker.name(),
                    lost.join(", ")
                );
                self.report(&rules::SHADOWED_POLICY, Subject::Queue(queue.name().into()), message);
            }
        }
    }

    /// A policy that would lose to the one in force anyway, or that holds nothing else for this
    /// queue, is no loss.
    fn passed_over(&mut self, queue: &Queue, in_force: Option<&Policy>) {
        for (policy, unsupported) in self.graph.topology.policies_passed_over(queue) {
            let lost = lost_keys(policy, queue, in_force).filter(|key| !unsupported.contains(key));
            let lost = Vec::from_iter(lost);
            if !lost.is_empty()
                && in_force.is_none_or(|it| it.get_priority() <= policy.get_priority())
            {
                let message = format!(
                    "its type does not support {}, so RabbitMQ passes over all of policy {:?}, and the queue goes without its {}",
                    unsupported.join(", "),
                    policy.name(),
                    lost.join(", ")
                );
                self.report(
                    &rules::PASSED_OVER_POLICY,
                    Subject::Queue(queue.name().into()),
                    message,
                );
            }
        }
    }
}

/// The keys of `policy` that a queue gets neither from its arguments nor from the policy in force.
fn lost_keys<'a>(
    policy: &'a Policy,
    queue: &Queue,
    in_force: Option<&Policy>,
) -> impl Iterator<Item = &'a str> {
    policy.definition().iter().map(|(key, _)| key).filter(move |&key| {
        key != "alternate-exchange"
            && in_force.is_none_or(|it| it.definition().get(key).is_none())
            && queue.arguments().get(&format!("x-{key}")).is_none()
    })
}
