//! RabbitMQ's definitions files, in and out. Start at [`Definitions`].

mod json;
mod kept;
mod problem;
mod read;
mod text;
mod write;

use std::collections::BTreeMap;
use std::fmt;

pub use problem::{Problem, ProblemKind};
pub use read::ReadOptions;
pub use write::Export;

use self::kept::Kept;
use crate::analysis::{LintReport, Subject};
use crate::error::{Error, ErrorKind, Result};
use crate::topology::{Permissions, Topology};

/// The contents of a RabbitMQ definitions file: a [`Topology`] for each virtual host, and users'
/// [`Permissions`].
///
/// Users, parameters, unknown fields and whatever was refused are kept, and written back. Passwords,
/// hashes and URIs among them appear in no error, [`Problem`] or `Debug` output. Two definitions are
/// equal if they [`export`](Self::export) the same.
///
/// ```
/// use leveret::definitions::Definitions;
///
/// let definitions = Definitions::from_json(br##"{
///     "queues": [{"vhost": "/", "name": "audit", "arguments": {"x-max-length": "100"}}],
///     "bindings": [{"vhost": "/", "source": "amq.topic", "routing_key": "order.#",
///                   "destination": "audit", "destination_type": "queue"}]
/// }"##)?;
///
/// let topology = definitions.vhost("/")?;
/// assert_eq!(topology.queue_names(&topology.route("amq.topic", "order.paid")?)?, ["audit"]);
/// assert_eq!(definitions.problems()[0].path(), "queues[0].arguments.x-max-length");
/// # Ok::<(), leveret::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Definitions {
    vhosts: BTreeMap<String, Topology>,
    /// By virtual host and user.
    permissions: BTreeMap<(String, String), Permissions>,
    kept: Kept,
    problems: Vec<Problem>,
}

impl Definitions {
    /// The most bytes that a file may have: 256 MiB.
    pub const MAX_BYTES: usize = 256 << 20;

    /// Definitions of nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads a whole-cluster or single-vhost file from RabbitMQ 3.0 to 4.x, in UTF-8 or UTF-16. It
    /// loads all that it can, and lists the rest in [`problems`](Self::problems).
    ///
    /// # Errors
    /// [`ErrorKind::Malformed`], with the line and column, if the file is not a JSON object;
    /// [`ErrorKind::LimitExceeded`] if it is over [`MAX_BYTES`](Self::MAX_BYTES) or nests 128 deep.
    pub fn from_json(file: impl AsRef<[u8]>) -> Result<Self> {
        Self::from_json_with(file, &ReadOptions::new())
    }

    /// Like [`from_json`](Self::from_json), with options.
    ///
    /// # Errors
    /// Also, in [strict](ReadOptions::strict) mode, [`ErrorKind::PreconditionFailed`] with the first
    /// thing that RabbitMQ would refuse.
    pub fn from_json_with(file: impl AsRef<[u8]>, options: &ReadOptions) -> Result<Self> {
        read::read(file.as_ref(), options)
    }

    /// What was wrong with the file that was read, in the order that RabbitMQ would meet it.
    pub fn problems(&self) -> &[Problem] {
        &self.problems
    }

    /// The topology of a virtual host.
    ///
    /// # Errors
    /// [`ErrorKind::NotFound`] if there is no such host.
    pub fn vhost(&self, name: &str) -> Result<&Topology> {
        self.vhosts.get(name).ok_or_else(|| {
            let some = Vec::from_iter(self.vhosts.keys().take(10));
            let more = if self.vhosts.len() > some.len() { " and more" } else { "" };
            Error::new(
                ErrorKind::NotFound,
                format!("no virtual host {name:?}; there are {some:?}{more}"),
            )
        })
    }

    /// The topology of a virtual host, to change. The host is added if it is new.
    pub fn vhost_mut(&mut self, name: impl Into<String>) -> &mut Topology {
        self.vhosts.entry(name.into()).or_default()
    }

    /// Every virtual host, by name.
    pub fn vhosts(&self) -> impl Iterator<Item = (&str, &Topology)> {
        self.vhosts.iter().map(|(name, topology)| (name.as_str(), topology))
    }

    /// The names of the users that the file defines, sorted.
    pub fn users(&self) -> impl Iterator<Item = &str> {
        self.kept.users()
    }

    /// What a user may do in a virtual host: nothing, if the user has no entry there.
    ///
    /// # Errors
    /// [`ErrorKind::NotFound`] if there is no such host, or the user is neither listed nor has an entry
    /// in any host. So a misspelt name cannot make a test of a refusal pass.
    pub fn permissions(&self, user: &str, vhost: &str) -> Result<Permissions> {
        self.vhost(vhost)?;
        if let Some(entry) = self.permissions.get(&(vhost.into(), user.into())) {
            return Ok(entry.clone());
        }
        let mut known = self.users().chain(self.permissions.values().map(Permissions::user));
        if known.any(|name| name == user) {
            Ok(Permissions::new(user, vhost))
        } else {
            Err(Error::new(ErrorKind::NotFound, format!("no user {user:?}")))
        }
    }

    /// Sets the permissions of their user in their virtual host. The host is added if it is new.
    pub fn set_permissions(&mut self, permissions: Permissions) {
        self.vhost_mut(permissions.vhost());
        self.permissions
            .insert((permissions.vhost().into(), permissions.user().into()), permissions);
    }

    /// [Lints](Topology::lint) a virtual host, with what its topology could not take from the file:
    /// dangling bindings, and the invalid entries that are in this host or in none.
    ///
    /// # Errors
    /// [`ErrorKind::NotFound`] if there is no such host.
    pub fn lint(&self, vhost: &str) -> Result<LintReport> {
        let dangling = (self.kept.dangling.get(vhost).into_iter().flatten())
            .map(|(binding, cause)| (Subject::Binding(binding.clone()), cause.as_str()));
        let invalid = (self.problems.iter().filter(|_| !self.kept.has_forgotten_refused))
            .filter(|it| it.is_invalid_entry() && it.vhost().is_none_or(|own| own == vhost))
            .map(|it| (Subject::Entry(it.path().into()), it.message()));
        Ok(self.vhost(vhost)?.lint_with_unloaded(dangling.chain(invalid)))
    }

    /// Forgets the objects, arguments and policy keys that were refused on reading, so that
    /// [`export`](Self::export) leaves them out.
    pub fn forget_refused(&mut self) {
        self.kept.forget_refused();
        for topology in self.vhosts.values_mut() {
            let empty = topology.policies().filter(|policy| policy.definition().is_empty());
            for name in Vec::from_iter(empty.map(|policy| policy.name().to_owned())) {
                topology.clear_policy(&name);
            }
        }
    }

    /// Writes a whole-cluster file, sorted, so that equal definitions give equal bytes.
    pub fn export(&self) -> Export {
        write::write(self)
    }
}

/// Definitions with this topology as the virtual host `/`.
impl From<Topology> for Definitions {
    fn from(topology: Topology) -> Self {
        Self { vhosts: BTreeMap::from([("/".into(), topology)]), ..Self::default() }
    }
}

impl PartialEq for Definitions {
    fn eq(&self, other: &Self) -> bool {
        write::to_json(self) == write::to_json(other)
    }
}

impl Eq for Definitions {}

/// Names only, since anything else that was kept may be a secret.
impl fmt::Debug for Definitions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Definitions")
            .field("vhosts", &self.vhosts.keys())
            .field("users", &Vec::from_iter(self.users()))
            .field("problems", &self.problems)
            .finish_non_exhaustive()
    }
}
