//! Likely mistakes in a topology.

mod bindings;
mod cycles;
mod dead_letters;
mod deaths;
#[cfg(feature = "policies")]
mod policies;
mod redundancy;
mod report;
mod rules;
mod subject;

use std::collections::BTreeMap;

pub use report::{Finding, LintReport, Severity};
pub use subject::Subject;

use self::rules::Rule;
use super::search::{DEFAULT_STEPS, Graph, RunBudget};
use crate::topology::Topology;

/// Suggesting a name searches all the others, so only this many missing exchanges get a suggestion.
const MOST_SUGGESTIONS: usize = 20;

struct Linter<'a> {
    graph: &'a Graph<'a>,
    budget: RunBudget,
    suggestions_left: usize,
    /// What `routes_by_key_alone` has said of each exchange so far.
    by_key_alone: BTreeMap<String, bool>,
    findings: Vec<Finding>,
}

impl Topology {
    /// Looks for likely mistakes, with policies applied.
    pub fn lint(&self) -> LintReport {
        self.lint_with_unloaded([])
    }

    /// `unloaded` are the dangling bindings and invalid entries of a file, each with the cause.
    pub(crate) fn lint_with_unloaded<'a>(
        &self,
        unloaded: impl IntoIterator<Item = (Subject, &'a str)>,
    ) -> LintReport {
        let graph = Graph::new(self);
        let mut linter = Linter {
            graph: &graph,
            budget: RunBudget::new(DEFAULT_STEPS),
            suggestions_left: MOST_SUGGESTIONS,
            by_key_alone: BTreeMap::new(),
            findings: Vec::new(),
        };
        for (subject, cause) in unloaded {
            let rule = match subject {
                Subject::Binding(_) => &rules::DANGLING_BINDING,
                _ => &rules::INVALID_ENTRY,
            };
            linter.report(rule, subject, cause);
        }
        self.exchanges()
            .filter(|it| !it.name().is_empty())
            .for_each(|exchange| linter.exchange(exchange));
        linter.dead_letters();
        #[cfg(feature = "policies")]
        linter.policies();

        let mut findings = linter.findings;
        findings.sort_by_cached_key(Finding::order);
        // Each dangling binding is an entry of the file to mend, even one that repeats another.
        findings.dedup_by(|a, b| a == b && *a.rule != rules::DANGLING_BINDING);
        LintReport { findings }
    }
}

impl Linter<'_> {
    /// Says that there is no such exchange, if there is none.
    fn missing_exchange(&mut self, name: &str) -> Option<String> {
        if self.graph.kind(name).is_some() {
            return None;
        }
        if self.suggestions_left == 0 {
            return Some(format!("no exchange {name:?}"));
        }
        self.suggestions_left -= 1;
        self.graph.topology.require_exchange(name).err().map(|error| error.to_string())
    }

    fn report(&mut self, rule: &'static Rule, subject: Subject, message: impl Into<String>) {
        self.findings.push(Finding { rule, subject, message: message.into() });
    }
}
