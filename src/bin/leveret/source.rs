//! Loading a definitions file, and choosing among its virtual hosts.

use std::collections::BTreeSet;

use clap::Args;
use leveret::Topology;
use leveret::definitions::{Definitions, Problem, ProblemKind, ReadOptions};

use crate::input::Input;
use crate::outcome::{Failure, Result};
use crate::output;

const DEFAULT_VHOST: &str = "/";

/// What `--vhost` means to a command that covers every host without it.
pub(crate) const ONLY_THIS_VHOST: &str = "Only this virtual host [default: all of them]";

/// The options of every command that reads definitions.
#[derive(Args)]
pub(crate) struct LoadOptions {
    /// The virtual host [default: the file's only one, or /]
    #[arg(long, value_name = "V")]
    vhost: Option<String>,

    /// Refuse a file that RabbitMQ 4.2.5 would refuse, rather than load what can be loaded
    #[arg(long)]
    strict: bool,
}

/// A file that has been loaded.
pub(crate) struct Source {
    definitions: Definitions,
    named_vhost: Option<String>,
}

impl LoadOptions {
    /// Loads a file, and puts its problems on standard error.
    pub(crate) fn load(&self, file: &Input) -> Result<Source> {
        let definitions = self.load_except(file, |_| false)?;
        if let Some(name) = &self.vhost {
            definitions.vhost(name).map_err(|cause| file.blame(cause))?;
        }
        Ok(Source { definitions, named_vhost: self.vhost.clone() })
    }

    /// Loads a file, and puts its problems on standard error, but for those that the caller will
    /// report. If the file is refused the caller never gets to, so then none is left out.
    pub(crate) fn load_except(
        &self,
        file: &Input,
        is_reported_later: impl Fn(&Problem) -> bool,
    ) -> Result<Definitions> {
        let definitions = self.read(file)?;
        // The library's strict mode has the same verdict, but names only the first problem.
        let is_refused = self.strict && definitions.problems().iter().any(Problem::is_refused);
        for problem in definitions.problems() {
            if is_refused || !is_reported_later(problem) {
                output::warning(format_args!("{file}: {problem}"));
            }
        }
        if is_refused {
            Err(file.blame("RabbitMQ would refuse this file"))
        } else {
            Ok(definitions)
        }
    }

    /// Whether a command that looks at every virtual host, unless one is named, looks at this one.
    pub(crate) fn covers(&self, vhost: &str) -> bool {
        self.vhost.as_deref().is_none_or(|named| named == vhost)
    }

    /// The hosts of these files that are [covered](Self::covers), sorted. Every file has a host, so
    /// there is at least one.
    pub(crate) fn covered_vhosts<'a>(&self, files: &[&'a Definitions]) -> Result<Vec<&'a str>> {
        let all: BTreeSet<_> =
            files.iter().flat_map(|it| it.vhosts()).map(|(name, _)| name).collect();
        match self.vhost.as_deref() {
            Some(name) if !all.contains(name) => {
                let all = Vec::from_iter(all);
                Err(Failure::new(format!("no virtual host {name:?} among {all:?}")))
            }
            _ => Ok(all.into_iter().filter(|name| self.covers(name)).collect()),
        }
    }

    /// Reads a file and leaves its problems to the caller. A single-vhost export is not one of them:
    /// it becomes the host that was named.
    fn read(&self, file: &Input) -> Result<Definitions> {
        let bytes = file.bytes()?;
        let read =
            |options| Definitions::from_json_with(&bytes, &options).map_err(|it| file.blame(it));
        let definitions = read(ReadOptions::new())?;
        let find = |kind| definitions.problems().iter().find(|it| it.kind() == kind);
        // RabbitMQ would accept it, but every check of the wrong file would pass.
        if let Some(problem) = find(ProblemKind::NotDefinitions) {
            return Err(file.blame(problem));
        }
        if find(ProblemKind::SingleVhost).is_some() {
            let vhost = self.vhost.as_deref().unwrap_or(DEFAULT_VHOST);
            return read(ReadOptions::new().vhost(vhost));
        }
        Ok(definitions)
    }
}

impl Source {
    /// The virtual host that was named, or else the file's only one, or else `/`.
    pub(crate) fn chosen_vhost(&self) -> Result<&str> {
        if let Some(name) = self.named_vhost.as_deref().or_else(|| self.only_vhost()) {
            return Ok(name);
        }
        match self.topology(DEFAULT_VHOST) {
            Ok(_) => Ok(DEFAULT_VHOST),
            Err(cause) => Err(Failure::new(format!("{cause}; choose one with --vhost"))),
        }
    }

    pub(crate) fn topology(&self, vhost: &str) -> Result<&Topology> {
        Ok(self.definitions.vhost(vhost)?)
    }

    fn only_vhost(&self) -> Option<&str> {
        let mut names = self.definitions.vhosts().map(|(name, _)| name);
        names.next().filter(|_| names.next().is_none())
    }
}
