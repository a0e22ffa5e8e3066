//! `leveret diff`

use clap::Args;
use leveret::Topology;
use leveret::analysis::{Direction, Pattern, RoutingDiff, Verdict};
use leveret::definitions::Definitions;
use serde_json::{Value as Json, json};

use crate::input::Input;
use crate::json;
use crate::outcome::{Answer, Result};
use crate::output::{BAD, DOUBTFUL, GOOD, Output};
use crate::report::{count, vhost_heading};
use crate::source::{LoadOptions, ONLY_THIS_VHOST};

const AFTER_HELP: &str = "\
Every key is compared, with any headers but CC and BCC. Dead letters are not. A refused publish
counts as one that reaches no queue, so an exchange that routes nothing can come or go unreported.
A virtual host that only one file has is compared with an empty one.

Examples:
  leveret diff old.json new.json
  git show main:definitions.json | leveret diff - definitions.json --within 'order.#'

The exit status is 0 if routing is the same, 1 if it differs, and 2 for an error or if no change was
found but a question is left open. With --within, only a change outside the pattern counts.";

/// Print the messages that each queue gains and loses between two files
#[derive(Args)]
#[command(after_help = AFTER_HELP, mut_arg("vhost", |it| it.help(ONLY_THIS_VHOST)))]
pub(crate) struct Diff {
    /// The definitions before the change, or - for standard input
    old: Input,

    /// The definitions after it, or - for standard input
    new: Input,

    /// Accept changes to the routes of keys that match this topic pattern
    #[arg(long, value_name = "PATTERN")]
    within: Option<Pattern>,

    #[command(flatten)]
    options: LoadOptions,
}

impl Diff {
    pub(super) fn run(&self, output: &mut Output) -> Result<Answer> {
        self.old.check_apart_from(&self.new)?;
        let load = |file| self.options.load_except(file, |_| false);
        let (old, new) = (load(&self.old)?, load(&self.new)?);
        let empty = Topology::new();
        let names = self.options.covered_vhosts(&[&old, &new])?;
        let hosts = names.into_iter().map(|name| self.compare(name, [&old, &new], &empty));
        let hosts = hosts.collect::<Result<Vec<_>>>()?;
        let status = hosts.iter().map(Host::status).max().unwrap_or(Status::Same);

        if output.wants_json() {
            let hosts = Json::from_iter(hosts.iter().map(Host::to_json));
            output.json(&json!({"routing": status.name(), "vhosts": hosts}));
        } else {
            for host in hosts.iter().filter(|host| !host.diff.is_empty()) {
                if hosts.len() > 1 {
                    vhost_heading(host.name, output);
                }
                host.print(output);
            }
            self.summarise(&hosts, status, output);
        }
        Ok(match status {
            Status::Same | Status::Within => Answer::Yes,
            Status::Unknown => Answer::Unknown,
            Status::Differs => Answer::No,
        })
    }

    fn compare<'a>(
        &self,
        name: &'a str,
        files: [&'a Definitions; 2],
        empty: &'a Topology,
    ) -> Result<Host<'a>> {
        let [old, new] = files.map(|file| file.vhost(name).unwrap_or(empty));
        let diff = old.diff(new);
        let within = self.within.as_ref().map(|it| diff.all_within(it.as_str())).transpose()?;
        Ok(Host { name, diff, within })
    }

    fn summarise(&self, hosts: &[Host], status: Status, output: &mut Output) {
        let changes = count(hosts.iter().map(|host| host.diff.changes().len()).sum(), "change");
        match (status, self.within.as_ref().map(Pattern::as_str)) {
            (Status::Same, _) => output.styled(GOOD, "routing is the same"),
            (Status::Unknown, _) => {
                output.styled(DOUBTFUL, "not all of the routing could be compared")
            }
            (_, None) => output.styled(BAD, changes),
            (Status::Within, Some(it)) => {
                output.styled(GOOD, format!("{changes}, all within {it:?}"))
            }
            (Status::Differs, Some(it)) => {
                output.styled(BAD, format!("{changes}, not all within {it:?}"))
            }
        }
    }
}

/// The greatest among the hosts decides: a certain change is an answer, whatever else is unknown.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Same,
    Within,
    Unknown,
    Differs,
}

impl Status {
    fn name(self) -> &'static str {
        match self {
            Self::Same => "same",
            Self::Within => "within",
            Self::Unknown => "unknown",
            Self::Differs => "differs",
        }
    }
}

/// How one virtual host differs.
struct Host<'a> {
    name: &'a str,
    diff: RoutingDiff<'a>,
    within: Option<Verdict>,
}

impl Host<'_> {
    fn status(&self) -> Status {
        match &self.within {
            _ if self.diff.is_empty() => Status::Same,
            Some(Verdict::Holds) => Status::Within,
            Some(Verdict::Fails(_)) => Status::Differs,
            Some(Verdict::Unknown(_)) => Status::Unknown,
            None if self.diff.changes().is_empty() => Status::Unknown,
            None => Status::Differs,
        }
    }

    fn print(&self, output: &mut Output) {
        for change in self.diff.changes() {
            output
                .paragraph(if change.direction() == Direction::Lost { BAD } else { GOOD }, change);
        }
        for unknown in self.diff.unknowns() {
            output.paragraph(DOUBTFUL, unknown);
        }
        match &self.within {
            Some(Verdict::Fails(counterexample)) => output.lines(counterexample),
            Some(Verdict::Unknown(unknown)) if !self.diff.unknowns().contains(unknown) => {
                output.paragraph(DOUBTFUL, unknown);
            }
            _ => {}
        }
    }

    fn to_json(&self) -> Json {
        json!({
            "vhost": self.name,
            "changes": Json::from_iter(self.diff.changes().iter().map(json::change)),
            "unknowns": Json::from_iter(self.diff.unknowns().iter().map(json::unknown)),
            "within": self.within.as_ref().map(json::verdict),
        })
    }
}
