//! Reading a file, section by section.

mod access;
mod bindings;
mod entry;
mod objects;

use std::collections::BTreeSet;

use self::entry::{Entry, Rejection, wrong};
use super::json::{Json, Object};
use super::kept::Extras;
use super::problem::{Problem, ProblemKind, Section, step};
use super::{Definitions, text};
use crate::error::{Error, Result};
use crate::topology::Topology;

/// How [`Definitions::from_json_with`] reads.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use = "options do nothing until they are passed to `from_json_with`"]
pub struct ReadOptions {
    strict: bool,
    vhost: Option<String>,
}

impl ReadOptions {
    /// The defaults: load all that can be loaded, each object into the virtual host that it names.
    pub fn new() -> Self {
        Self::default()
    }

    /// Refuses the whole file if a new RabbitMQ 4.2.5 node without plugins would refuse any of it.
    /// Passwords and the values of parameters are not checked.
    pub fn strict(mut self) -> Self {
        self.strict = true;
        self
    }

    /// Loads every exchange, queue, binding, policy and parameter into this virtual host, whichever
    /// it names. A single-vhost export names none.
    pub fn vhost(mut self, name: impl Into<String>) -> Self {
        self.vhost = Some(name.into());
        self
    }
}

/// The sections whose objects an import into one virtual host moves there.
const HOSTED: [Section; 5] = [
    Section::Exchanges,
    Section::Queues,
    Section::Bindings,
    Section::Policies,
    Section::Parameters,
];

pub(super) fn read(file: &[u8], options: &ReadOptions) -> Result<Definitions> {
    let mut reader = Reader::default();
    for (name, json) in text::parse(file)? {
        if reader.top.contains_key(&name) {
            let text = "this field is there twice, and only the last is read";
            reader.report(None, ProblemKind::Ignored, step(&name).trim_start_matches('.'), text);
        }
        reader.top.insert(name, json);
    }
    let has_section = Section::ALL.iter().any(|section| reader.top.contains_key(section.name()));
    let has_version =
        ["rabbit_version", "rabbitmq_version"].iter().any(|it| reader.top.contains_key(*it));
    if !has_section && !has_version && !reader.top.is_empty() {
        let text = r#"this is not a definitions file: it has no section such as "queues""#;
        reader.report(None, ProblemKind::NotDefinitions, "", text);
    }
    let target = options.vhost.as_deref().or_else(|| reader.assume_single_vhost());
    let definitions = reader.read_sections(target);

    let mut refusals = definitions.problems.iter().filter(|problem| problem.is_refused());
    match refusals.next().filter(|_| options.strict) {
        Some(first) => Err(Error::precondition_failed(match refusals.count() {
            0 => first.to_string(),
            more => format!("{first} (and {more} more)"),
        })),
        None => Ok(definitions),
    }
}

#[derive(Default)]
struct Reader {
    /// The top-level fields that have yet to be read.
    top: Object,
    definitions: Definitions,
    users: BTreeSet<String>,
    /// The virtual host, user and exchange of each topic permission so far.
    topics: BTreeSet<[String; 3]>,
    dangling_bindings: usize,
}

/// Loads one object.
type Load = fn(&mut Reader, &mut Entry<'_>) -> Result<Loaded, Rejection>;

/// An object that was accepted, and what tells it from the others in its virtual host.
enum Loaded {
    Named(String),
    Binding(crate::Binding),
    /// It is kept as it stands.
    Opaque,
    /// Nothing of it needs keeping.
    Redundant,
}

impl Reader {
    fn read_sections(mut self, target: Option<&str>) -> Definitions {
        if let Some(target) = target {
            self.adopt_single_vhost(target);
        }
        // Policies come after the objects, so that one whose pattern runs away on a name is refused
        // and the object is not.
        let order: [(Section, Load); 10] = [
            (Section::Users, Self::user),
            (Section::Vhosts, Self::vhost),
            (Section::Permissions, Self::permission),
            (Section::TopicPermissions, Self::topic_permission),
            (Section::GlobalParameters, |_, _| Ok(Loaded::Opaque)),
            (Section::Parameters, |_, _| Ok(Loaded::Opaque)),
            (Section::Exchanges, Self::exchange),
            (Section::Queues, Self::queue),
            (Section::Bindings, Self::binding),
            (Section::Policies, Self::policy),
        ];
        for (section, load) in order {
            let target = target.filter(|_| HOSTED.contains(&section));
            for (index, json) in self.take_section(section).into_iter().enumerate() {
                self.read_object(section, index, json, target, load);
            }
        }
        let mut definitions = self.definitions;
        definitions.kept.top = self.top;
        definitions.problems.sort_by_key(|problem| problem.section);
        if definitions.vhosts.is_empty() {
            definitions.vhost_mut("/");
        }
        definitions
    }

    fn take_section(&mut self, section: Section) -> Vec<Json> {
        match self.top.remove(section.name()) {
            None => Vec::new(),
            Some(Json::Array(objects)) => objects,
            Some(other) => {
                let text = wrong(section.name(), "a list", &other);
                self.report(Some(section), ProblemKind::InvalidObject, section.name(), text);
                if !other.is_null() {
                    self.definitions.kept.misshapen.insert(section, other);
                }
                Vec::new()
            }
        }
    }

    fn read_object(
        &mut self,
        section: Section,
        index: usize,
        mut json: Json,
        target: Option<&str>,
        load: Load,
    ) {
        let Json::Object(fields) = &mut json else {
            let path = format!("{}[{index}]", section.name());
            self.report(
                Some(section),
                ProblemKind::InvalidObject,
                &path,
                wrong("it", "an object", &json),
            );
            return self.definitions.kept.refused.entry(section).or_default().push(json);
        };
        if let Some(target) = target {
            fields.insert("vhost".into(), target.into());
        }
        let mut entry = Entry::new(section, index, fields);
        let outcome = self.enter_vhost(&mut entry).and_then(|()| load(self, &mut entry));
        let kept = &mut self.definitions.kept;
        let shelf = match outcome {
            Ok(Loaded::Opaque) => Some(&mut kept.opaque),
            Ok(loaded) => {
                if let Some((extras, name)) =
                    entry.take_extras().and_then(|it| Some((it, loaded.into_name()?)))
                {
                    kept.extras
                        .insert((section, entry.vhost.unwrap_or_default().into(), name), extras);
                }
                None
            }
            Err(Rejection { kind, field, text }) => {
                entry.report(kind, field.map(step).unwrap_or_default(), text);
                (kind != ProblemKind::Ignored).then_some(&mut kept.refused)
            }
        };
        self.definitions.problems.extend(entry.into_problems());
        if let Some(shelf) = shelf {
            shelf.entry(section).or_default().push(json);
        }
    }

    /// Reads which virtual host an object is in, and adds the host if the file did not list it.
    fn enter_vhost(&mut self, entry: &mut Entry<'_>) -> Result<(), Rejection> {
        if matches!(entry.section, Section::Users | Section::Vhosts | Section::GlobalParameters) {
            return Ok(());
        }
        let name = entry.text("vhost")?;
        entry.vhost = Some(name);
        if !self.definitions.vhosts.contains_key(name) {
            self.definitions.vhost_mut(name);
            // A new node has `/`.
            if name != "/" {
                entry.report(
                    ProblemKind::UnlistedVhost,
                    step("vhost"),
                    format!("virtual host {name:?} is not listed in vhosts"),
                );
            }
        }
        Ok(())
    }

    fn topology(&mut self, entry: &Entry<'_>) -> &mut Topology {
        let vhost = entry.vhost.and_then(|name| self.definitions.vhosts.get_mut(name));
        vhost.expect("an object's virtual host is entered before the object is loaded")
    }

    fn assume_single_vhost(&mut self) -> Option<&'static str> {
        // Only a whole-cluster file lists hosts, and there an object that names none is a mistake.
        if self.top.get("vhosts").and_then(Json::as_array).is_some_and(|it| !it.is_empty()) {
            return None;
        }
        let sections = HOSTED.iter().filter_map(|section| self.top.get(section.name())?.as_array());
        let mut objects = sections.flatten().filter(|json| json.is_object()).peekable();
        (objects.peek().is_some() && objects.all(|json| json.get("vhost").is_none())).then(|| {
            let text = r#"no object names its virtual host, so all were put in "/""#;
            self.report(None, ProblemKind::SingleVhost, "vhosts", text);
            "/"
        })
    }

    /// Moves what a single-vhost export says of its host to where a whole-cluster file has it.
    fn adopt_single_vhost(&mut self, name: &str) {
        self.definitions.vhost_mut(name);
        self.top.remove("rabbitmq_definition_format");
        let fields = ["metadata", "limits", "description", "default_queue_type"];
        let unknown_fields =
            fields.into_iter().filter_map(|field| self.top.remove_entry(field)).collect();
        let extras = Extras { unknown_fields, ..Extras::default() };
        self.definitions.kept.extras.insert((Section::Vhosts, name.into(), String::new()), extras);
    }

    fn report(
        &mut self,
        section: Option<Section>,
        kind: ProblemKind,
        path: &str,
        text: impl Into<String>,
    ) {
        self.definitions.problems.push(Problem {
            section,
            path: path.into(),
            vhost: None,
            kind,
            text: text.into(),
        });
    }
}

impl Loaded {
    fn into_name(self) -> Option<String> {
        match self {
            Self::Named(name) => Some(name),
            Self::Binding(binding) => Some(binding.to_string()),
            Self::Opaque | Self::Redundant => None,
        }
    }
}
