//! The part of a topology that outlives a restart, and the changes to it.

use super::{Binding, Destination, Exchange, Policy, Queue, Topology};
use crate::error::Result;

/// In an order in which they can be declared.
pub(crate) enum Declaration {
    Policy(Policy),
    Exchange(Exchange),
    Queue(Queue),
    Binding(Binding),
}

pub(crate) enum Edit {
    Added(Declaration),
    Removed(Declaration),
}

/// `None` unless someone collects them.
#[derive(Default)]
pub(super) struct Edits(Option<Vec<Edit>>);

/// Nobody collects the edits of a copy.
impl Clone for Edits {
    fn clone(&self) -> Self {
        Self(None)
    }
}

impl Queue {
    /// An exclusive queue ends with its connection, whatever it was declared as.
    pub(crate) fn outlives_restart(&self) -> bool {
        self.is_durable() && !self.is_exclusive()
    }
}

impl Topology {
    pub(crate) fn durable_declarations(&self) -> impl Iterator<Item = Declaration> {
        (self.policies().cloned().map(Declaration::from))
            .chain(self.exchanges().cloned().map(Declaration::from))
            .chain(self.queues().map(|(_, queue)| queue.clone().into()))
            .chain(self.bindings().map(Declaration::from))
            .filter(|declaration| self.is_durable(declaration))
    }

    /// Declares something from before a restart. A policy gives way to a present one of its name.
    pub(crate) fn restore(&mut self, declaration: Declaration) -> Result<()> {
        match declaration {
            Declaration::Policy(policy) if self.policies().any(|it| it.name() == policy.name()) => {
                Ok(())
            }
            Declaration::Policy(policy) => self.set_policy_even_if_empty(policy),
            Declaration::Exchange(exchange) => self.declare_exchange(exchange),
            Declaration::Queue(queue) => self.restore_queue(queue),
            Declaration::Binding(binding) => self.bind(binding).map(drop),
        }
    }

    /// Makes up names from a random point on, so that they differ from those of earlier runs, which
    /// stored messages may still have as their `reply_to`.
    pub(crate) fn make_up_names_from(&mut self, random: u64) {
        self.generated_names = random / 2;
    }

    /// The edits to durable declarations since the last call. None are noted before the first.
    pub(crate) fn take_edits(&mut self) -> Vec<Edit> {
        self.edits.0.replace(Vec::new()).unwrap_or_default()
    }

    pub(super) fn note_added(&mut self, declaration: impl FnOnce(&Self) -> Declaration) {
        self.note(Edit::Added, declaration);
    }

    pub(super) fn note_removed(&mut self, declaration: impl FnOnce(&Self) -> Declaration) {
        self.note(Edit::Removed, declaration);
    }

    fn note(&mut self, edit: fn(Declaration) -> Edit, what: impl FnOnce(&Self) -> Declaration) {
        if let Some(mut edits) = self.edits.0.take() {
            edits.extend(Some(what(self)).filter(|it| self.is_durable(it)).map(edit));
            self.edits.0 = Some(edits);
        }
    }

    fn is_durable(&self, declaration: &Declaration) -> bool {
        let exchange = |name| self.declaration_of(name).is_some_and(Exchange::is_durable);
        let queue = |name| {
            self.find_queue(name).is_some_and(|id| self.queues[id.slot()].queue.outlives_restart())
        };
        match declaration {
            Declaration::Policy(_) => true,
            Declaration::Exchange(exchange) => exchange.is_durable() && !exchange.is_built_in(),
            Declaration::Queue(queue) => queue.outlives_restart(),
            Declaration::Binding(binding) => {
                exchange(binding.source())
                    && match binding.destination() {
                        Destination::Queue(name) => queue(name),
                        Destination::Exchange(name) => exchange(name),
                    }
            }
        }
    }

    /// A name that was made up is reserved, so it is made up once more.
    fn restore_queue(&mut self, queue: Queue) -> Result<()> {
        let serial = queue.name().strip_prefix("amq.gen-").and_then(|it| it.parse::<u64>().ok());
        let Some(serial) = serial.filter(|_| self.find_queue(queue.name()).is_none()) else {
            return self.declare_queue(queue).map(drop);
        };
        let made_up = std::mem::replace(&mut self.generated_names, serial.saturating_sub(1));
        let declared = self.declare_queue(queue.renamed(String::new()));
        self.generated_names = made_up;
        declared.map(drop)
    }
}

macro_rules! declaration_from {
    ($($kind:ident),*) => {$(
        impl From<$kind> for Declaration {
            fn from(declaration: $kind) -> Self {
                Self::$kind(declaration)
            }
        }
    )*};
}

declaration_from!(Policy, Exchange, Queue, Binding);
