//! Likely mistakes in a topology.

mod bindings;
mod cycles;
mod dead_letters;
mod deaths;
#[cfg(feature = "policies")]
mod policies;
mod redundancy;
mod rules;

use std::collections::BTreeMap;
use std::fmt;

use self::rules::Rule;
use super::search::{DEFAULT_STEPS, Graph, RunBudget};
use crate::error::{Error, ErrorKind, Result};
use crate::topology::{Binding, Topology};

/// Suggesting a name searches all the others, so only this many missing exchanges get a suggestion.
const MOST_SUGGESTIONS: usize = 20;

/// What lint found, the warnings first.
///
/// ```
/// use leveret::{Binding, Queue, Topology};
///
/// let mut topology = Topology::new();
/// topology.declare_queue(Queue::new("audit"))?;
/// topology.bind(Binding::new("amq.topic", "audit").key("order*"))?;
///
/// let report = topology.lint();
/// assert_eq!(report.findings()[0].name(), "partial-wildcard");
/// report.allow("partial-wildcard")?.assert_clean();
/// # Ok::<(), leveret::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use = "a report checks nothing until it is looked at; in a test, call `assert_clean`"]
pub struct LintReport {
    findings: Vec<Finding>,
}

/// One likely mistake.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    rule: &'static Rule,
    object: String,
    /// The names that the finding can be allowed for.
    names: Vec<String>,
    message: String,
}

/// How much a [`Finding`] matters. A more severe one compares as greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Severity {
    /// It is often deliberate.
    Hint,
    /// Messages are probably lost, or go where they were not meant to.
    Warning,
}

/// What a finding is about.
#[derive(Clone, Copy)]
enum Subject<'a> {
    Exchange(&'a str),
    Queue(&'a str),
    Binding(&'a Binding),
    #[cfg(feature = "policies")]
    Policy(&'a str),
}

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
        self.lint_with_dangling(&[])
    }

    /// `dangling` are bindings of a file that could not be made, each with the cause.
    pub(crate) fn lint_with_dangling(&self, dangling: &[(Binding, String)]) -> LintReport {
        let graph = Graph::new(self);
        let mut linter = Linter {
            graph: &graph,
            budget: RunBudget::new(DEFAULT_STEPS),
            suggestions_left: MOST_SUGGESTIONS,
            by_key_alone: BTreeMap::new(),
            findings: Vec::new(),
        };
        for (binding, cause) in dangling {
            linter.report(&rules::DANGLING_BINDING, Subject::Binding(binding), cause);
        }
        self.exchanges()
            .filter(|it| !it.name().is_empty())
            .for_each(|exchange| linter.exchange(exchange));
        linter.dead_letters();
        #[cfg(feature = "policies")]
        linter.policies();

        let mut findings = linter.findings;
        findings.sort_by(|a, b| a.order().cmp(&b.order()));
        // Dangling bindings that read alike are still several: they differ in their arguments.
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

    fn report(&mut self, rule: &'static Rule, subject: Subject<'_>, message: impl Into<String>) {
        let (object, names) = match subject {
            Subject::Exchange(name) => (format!("exchange {name:?}"), vec![name]),
            Subject::Queue(name) => (format!("queue {name:?}"), vec![name]),
            Subject::Binding(it) => (it.to_string(), vec![it.source(), it.destination().name()]),
            #[cfg(feature = "policies")]
            Subject::Policy(name) => (format!("policy {name:?}"), vec![name]),
        };
        let names = names.into_iter().map(String::from).collect();
        self.findings.push(Finding { rule, object, names, message: message.into() });
    }
}

impl LintReport {
    /// Every finding, hints included.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// The findings that are more than hints.
    pub fn warnings(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.severity() >= Severity::Warning)
    }

    /// Whether there are no warnings. There may be hints.
    pub fn is_clean(&self) -> bool {
        self.warnings().next().is_none()
    }

    /// Leaves out the findings of this [name](Finding::name).
    ///
    /// # Errors
    /// [`ErrorKind::NotFound`] if no finding can have that name.
    pub fn allow(self, name: &str) -> Result<Self> {
        self.without(name, |_| true)
    }

    /// Leaves out the findings of this name about one exchange, queue or policy, or about a binding
    /// from or to it. An object that has no such finding, or does not exist, changes nothing.
    ///
    /// # Errors
    /// As [`allow`](Self::allow).
    pub fn allow_for(self, name: &str, object: &str) -> Result<Self> {
        self.without(name, |finding| finding.names.iter().any(|it| it == object))
    }

    /// For tests.
    ///
    /// # Panics
    /// If there are warnings, with all of them.
    #[track_caller]
    pub fn assert_clean(&self) {
        assert!(self.is_clean(), "{self}");
    }

    fn without(mut self, name: &str, is_allowed: impl Fn(&Finding) -> bool) -> Result<Self> {
        if rules::ALL.iter().all(|rule| rule.name != name) {
            let known = Vec::from_iter(rules::ALL.iter().map(|rule| rule.name)).join(", ");
            return Err(Error::new(
                ErrorKind::NotFound,
                format!("no finding is called {name:?}; the names are {known}"),
            ));
        }
        self.findings.retain(|finding| finding.name() != name || !is_allowed(finding));
        Ok(self)
    }
}

impl Finding {
    /// The kind of finding, such as `wildcard-on-direct`. It stays the same across releases.
    pub fn name(&self) -> &'static str {
        self.rule.name
    }

    /// How much it matters.
    pub fn severity(&self) -> Severity {
        self.rule.severity
    }

    /// The exchange, queue, binding or policy that it is about, in words.
    pub fn object(&self) -> &str {
        &self.object
    }

    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// What to do about it.
    pub fn remedy(&self) -> &str {
        self.rule.remedy
    }

    fn order(&self) -> impl Ord {
        (std::cmp::Reverse(self.severity()), self.name(), &self.object, &self.message)
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Hint => "hint",
            Self::Warning => "warning",
        })
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}[{}]: {}: {}\n  remedy: {}",
            self.severity(),
            self.name(),
            self.object,
            self.message,
            self.remedy()
        )
    }
}

/// The warnings alone.
impl fmt::Display for LintReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_clean() {
            return f.write_str("no warnings");
        }
        f.write_str(&Vec::from_iter(self.warnings().map(Finding::to_string)).join("\n"))
    }
}
