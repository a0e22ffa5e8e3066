//! `leveret test`

use clap::Args;
use leveret::explain::Explanation;
use serde_json::{Value as Json, json};

use crate::cases::{self, Case};
use crate::input::Input;
use crate::outcome::{Answer, Failure, Result};
use crate::output::{BAD, GOOD, Output};
use crate::report::UNKNOWABLE;
use crate::source::{LoadOptions, Source};

const AFTER_HELP: &str = r#"Each line of CASES is a message and all the queues that it should reach:
  {"exchange": "orders", "routing_key": "order.paid.eu", "queues": ["audit", "billing"]}
  {"vhost": "shop", "exchange": "files", "routing_key": "", "headers": {"v": 2}, "queues": []}
"vhost" and "headers" are optional, and --vhost overrides "vhost".

Examples:
  leveret test definitions.json cases.jsonl
  leveret test definitions.json cases.jsonl --vhost staging --strict

The exit status is 0 if every case passes, 1 if one fails and 2 for an error, which includes a
route into a plugin's exchange."#;

/// Check that messages reach the queues that they should
#[derive(Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Test {
    /// The definitions file, or - for standard input
    file: Input,

    /// The file of cases, or - for standard input
    cases: Input,

    #[command(flatten)]
    options: LoadOptions,
}

impl Test {
    pub(super) fn run(&self, output: &mut Output) -> Result<Answer> {
        self.file.check_apart_from(&self.cases)?;
        let source = self.options.load(&self.file)?;
        let cases = cases::read(&self.cases)?;
        let trials = cases.iter().map(|case| Trial::run(case, &source));
        let failures = Vec::from_iter(trials.filter(|trial| !trial.has_passed()));
        let (passed, failed) = (cases.len() - failures.len(), failures.len());

        if output.wants_json() {
            let failures = Vec::from_iter(failures.iter().map(Trial::to_json));
            output.json(&json!({"passed": passed, "failed": failed, "failures": failures}));
        } else {
            failures.iter().for_each(|trial| trial.print(&self.cases, output));
            let style = if failures.is_empty() { GOOD } else { BAD };
            output.styled(style, format_args!("{passed} passed, {failed} failed"));
        }
        match failures.iter().find(|trial| trial.is_unknowable()) {
            Some(trial) => Err(self.cases.blame(format!("line {}: {UNKNOWABLE}", trial.case.line))),
            None => Ok(Answer::yes_if(failures.is_empty())),
        }
    }
}

/// A case and what became of its message. One that cannot be published, say because its exchange
/// is gone, fails without stopping the others.
struct Trial<'a> {
    case: &'a Case,
    route: Result<Explanation>,
}

impl<'a> Trial<'a> {
    fn run(case: &'a Case, source: &Source) -> Self {
        let route = source.topology_preferring(case.vhost.as_deref()).and_then(|topology| {
            Ok(topology.explain_with_headers(&case.exchange, &case.routing_key, &case.headers)?)
        });
        Self { case, route }
    }

    /// The queues reached, if all of them are known.
    fn reached(&self) -> Option<&[String]> {
        self.route.as_ref().ok().filter(|route| route.is_complete()).map(Explanation::queues)
    }

    fn has_passed(&self) -> bool {
        self.reached() == Some(&self.case.queues)
    }

    fn is_unknowable(&self) -> bool {
        self.route.as_ref().is_ok_and(|route| !route.is_complete())
    }

    fn reason(&self) -> String {
        self.route.as_ref().map_or_else(Failure::to_string, Explanation::to_string)
    }

    fn print(&self, file: &Input, output: &mut Output) {
        let Case { line, queues: expected, .. } = self.case;
        output.styled(BAD, format_args!("FAILED {file}:{line}"));
        output.line(format_args!("  expected {expected:?}"));
        if let Some(reached) = self.reached() {
            output.line(format_args!("  reached  {reached:?}"));
        }
        self.reason().lines().for_each(|line| output.line(format_args!("  {line}")));
        output.line("");
    }

    fn to_json(&self) -> Json {
        json!({
            "line": self.case.line,
            "exchange": self.case.exchange,
            "routing_key": self.case.routing_key,
            "expected": self.case.queues,
            "reached": self.reached(),
            "explanation": self.reason(),
        })
    }
}
