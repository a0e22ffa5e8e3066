//! Reading users, virtual hosts and permissions.

use super::entry::{Entry, Rejection};
use super::{Loaded, Reader};
use crate::definitions::problem::{ProblemKind, step};
use crate::topology::Permissions;

impl Reader {
    pub(super) fn user(&mut self, entry: &mut Entry<'_>) -> Result<Loaded, Rejection> {
        self.users.insert(entry.text("name")?.into());
        Ok(Loaded::Opaque)
    }

    pub(super) fn vhost(&mut self, entry: &mut Entry<'_>) -> Result<Loaded, Rejection> {
        let name = entry.text("name")?;
        entry.vhost = Some(name);
        self.definitions.vhost_mut(name);
        Ok(Loaded::Named(String::new()))
    }

    pub(super) fn permission(&mut self, entry: &mut Entry<'_>) -> Result<Loaded, Rejection> {
        let mut permissions = self.permissions_so_far(entry)?;
        let grants: [(_, fn(_, &str) -> _); 3] = [
            ("configure", Permissions::configure),
            ("write", Permissions::write),
            ("read", Permissions::read),
        ];
        for (field, grant) in grants {
            permissions = grant(permissions, entry.text(field)?)
                .map_err(|error| Rejection::at(field, error))?;
        }
        let user = permissions.user().into();
        self.definitions.set_permissions(permissions);
        Ok(Loaded::Named(user))
    }

    pub(super) fn topic_permission(&mut self, entry: &mut Entry<'_>) -> Result<Loaded, Rejection> {
        let permissions = self.permissions_so_far(entry)?;
        let exchange = entry.text("exchange")?;
        let identity = format!("{:?}", (permissions.user(), exchange));
        // A topic entry restricts, so one that turns out to be invalid must not leave every key open.
        self.definitions.set_permissions(permissions.clone().topic(exchange, "", "")?);
        self.definitions.set_permissions(permissions.topic(
            exchange,
            entry.text("write")?,
            entry.text("read")?,
        )?);
        Ok(Loaded::Named(identity))
    }

    fn permissions_so_far(&mut self, entry: &mut Entry<'_>) -> Result<Permissions, Rejection> {
        let user = entry.text("user")?;
        // A new node has `guest`.
        if user != "guest" && !self.users.contains(user) {
            entry.report(
                ProblemKind::UnlistedUser,
                step("user"),
                format!("user {user:?} is not listed in users"),
            );
        }
        Ok(self.definitions.permissions(user, entry.vhost.unwrap_or_default()))
    }
}
