//! The parts of a file that mean nothing to a topology, held so that writing loses none of them.

use std::collections::{BTreeMap, BTreeSet};

use super::json::{Json, Object};
use super::problem::Section;
use crate::topology::{Binding, QueueKind};

#[derive(Clone, Default)]
pub(super) struct Kept {
    /// The top-level fields that are not sections.
    pub(super) top: Object,
    /// Users and parameters.
    pub(super) opaque: BTreeMap<Section, Vec<Json>>,
    /// Whole objects that were not loaded.
    pub(super) refused: BTreeMap<Section, Vec<Json>>,
    /// For lint, by virtual host: the bindings among those that lack an end, and which.
    pub(super) dangling: BTreeMap<String, Vec<(Binding, String)>>,
    /// Sections that were not lists.
    pub(super) misshapen: BTreeMap<Section, Json>,
    pub(super) extras: BTreeMap<Identity, Extras>,
    pub(super) has_forgotten_refused: bool,
}

/// A section, a virtual host, and what tells an object from the others there.
pub(super) type Identity = (Section, String, String);

/// What a loaded object had beyond what it was loaded with.
#[derive(Clone, Default)]
pub(super) struct Extras {
    pub(super) unknown_fields: Object,
    pub(super) refused_fields: Object,
    pub(super) refused_arguments: Object,
}

impl Extras {
    pub(super) fn is_empty(&self) -> bool {
        self.unknown_fields.is_empty()
            && self.refused_fields.is_empty()
            && self.refused_arguments.is_empty()
    }

    /// Puts these back into their object. What was refused gives way to any value set since.
    pub(super) fn restore(&self, section: Section, object: &mut Json) {
        for (name, json) in &self.refused_arguments {
            let argument = &mut object[section.table()][name];
            if argument.is_null() {
                *argument = json.clone();
            }
        }
        for (name, json) in &self.refused_fields {
            if is_default(name, &object[name]) {
                object[name] = json.clone();
            }
        }
        for (name, json) in &self.unknown_fields {
            object[name] = json.clone();
        }
    }
}

/// Whether an optional field has the value that its absence gives it.
fn is_default(field: &str, json: &Json) -> bool {
    match json {
        Json::Bool(flag) => *flag == (field == "durable"),
        Json::Object(table) => table.is_empty(),
        priority => priority == 0,
    }
}

impl Kept {
    pub(super) fn users(&self) -> impl Iterator<Item = &str> {
        let users = self.opaque.get(&Section::Users).into_iter().flatten();
        BTreeSet::from_iter(users.filter_map(|user| user["name"].as_str())).into_iter()
    }

    /// The type of a host's queues that name none. RabbitMQ reads it from `metadata` alone.
    pub(super) fn default_queue_kind(&self, vhost: &str) -> QueueKind {
        let extras = self.extras.get(&(Section::Vhosts, vhost.into(), String::new()));
        let name =
            extras.and_then(|it| it.unknown_fields.get("metadata")?["default_queue_type"].as_str());
        [QueueKind::Quorum, QueueKind::Stream]
            .into_iter()
            .find(|kind| name == Some(kind.as_str()))
            .unwrap_or_default()
    }

    pub(super) fn forget_refused(&mut self) {
        self.has_forgotten_refused = true;
        self.refused.clear();
        self.dangling.clear();
        self.misshapen.clear();
        for extras in self.extras.values_mut() {
            extras.refused_fields.clear();
            extras.refused_arguments.clear();
        }
    }
}
