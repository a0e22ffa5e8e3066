use crate::collections::{Interner, NONE, Seed};
use crate::message::Headers;

/// The parts of a binding that its exchange's type ignores, such as the key on a fanout. They route
/// nothing, but they are part of the binding's identity.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Label<'a> {
    pub(super) key: &'a str,
    pub(super) arguments: &'a Headers,
}

impl Label<'_> {
    fn is_blank(self) -> bool {
        self.key.is_empty() && self.arguments.is_empty()
    }
}

/// Labels by id. The blank label, which most bindings have, is [`NONE`] and is not stored.
#[derive(Clone, Default)]
pub(super) struct Labels {
    stored: Interner<(Box<str>, Headers)>,
    seed: Seed,
}

fn view((key, arguments): &(Box<str>, Headers)) -> Label<'_> {
    Label { key, arguments }
}

impl Labels {
    pub(super) fn get(&self, id: u32) -> Label<'_> {
        self.stored.get(id).map_or(Label { key: "", arguments: Headers::empty() }, view)
    }

    pub(super) fn find(&self, label: Label<'_>) -> Option<u32> {
        if label.is_blank() {
            return Some(NONE);
        }
        self.stored.find(self.seed.hash(label), |stored| view(stored) == label)
    }

    pub(super) fn acquire(&mut self, label: Label<'_>) -> u32 {
        if label.is_blank() {
            return NONE;
        }
        let store = || (label.key.into(), label.arguments.clone());
        self.stored.acquire(self.seed.hash(label), |stored| view(stored) == label, store)
    }

    pub(super) fn release(&mut self, id: u32) {
        if id != NONE {
            self.stored.release(id);
        }
    }
}
