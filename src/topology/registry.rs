use std::ops::{Index, IndexMut};

use crate::collections::{Interner, Seed, same_text};
use crate::error::{Error, ErrorKind, Result};
use crate::limits::check_length;

pub(super) trait Named {
    /// What errors call this kind of object.
    const NOUN: &str;

    fn name(&self) -> &str;
}

/// One namespace: objects by name and by dense id.
#[derive(Clone)]
pub(super) struct Registry<T> {
    entries: Interner<T>,
    seed: Seed,
}

impl<T> Default for Registry<T> {
    fn default() -> Self {
        Self { entries: Interner::default(), seed: Seed::default() }
    }
}

impl<T: Named> Registry<T> {
    #[inline]
    pub(super) fn find(&self, name: &str) -> Option<u32> {
        self.entries
            .find(self.seed.hash_text(name.as_bytes()), |entry| same_text(entry.name(), name))
    }

    /// Like [`find`](Self::find), with an error that suggests a similar name.
    #[inline]
    pub(super) fn require(&self, name: &str) -> Result<u32> {
        self.find(name).ok_or_else(|| self.not_found(name))
    }

    #[inline]
    pub(super) fn get(&self, id: u32) -> Option<&T> {
        self.entries.get(id)
    }

    /// Adds an object whose name is free.
    pub(super) fn insert(&mut self, entry: T) -> u32 {
        self.entries.insert(self.seed.hash_text(entry.name().as_bytes()), entry)
    }

    pub(super) fn remove(&mut self, id: u32) -> Option<T> {
        self.entries.release(id)
    }

    pub(super) fn retire_last_removed(&mut self) {
        self.entries.retire_last_removed();
    }

    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (u32, &T)> {
        self.entries.iter()
    }

    pub(super) fn check_name(name: &str) -> Result<()> {
        check_length("name", name).map_err(|error| error.about(T::NOUN))
    }

    #[cold]
    fn not_found(&self, name: &str) -> Error {
        if let Err(too_long) = Self::check_name(name) {
            return too_long;
        }
        let hint = self.nearest(name).map(|near| format!("; did you mean {near:?}?"));
        let text = format!("no {} {name:?}{}", T::NOUN, hint.unwrap_or_default());
        Error::new(ErrorKind::NotFound, text)
    }

    /// The name that `typo` most likely meant. Among very many similar names there is no answer,
    /// so that a failing call stays cheap.
    fn nearest(&self, typo: &str) -> Option<&str> {
        const MOST_NAMES: usize = 20_000;
        const MOST_STEPS: usize = 200_000;
        let tolerance = (typo.len() / 3).min(3);
        let typo = typo.to_ascii_lowercase();
        let (mut steps, mut best) = (0, None);
        for (_, entry) in (self.len() <= MOST_NAMES).then(|| self.iter())? {
            let name = entry.name();
            if name.len().abs_diff(typo.len()) <= tolerance {
                let lowered = name.to_ascii_lowercase();
                let (a, b) = without_common_ends(lowered.as_bytes(), typo.as_bytes());
                steps = Some(steps + a.len() * b.len()).filter(|&steps| steps <= MOST_STEPS)?;
                let distance = strsim::generic_damerau_levenshtein(a, b);
                best = best
                    .into_iter()
                    .chain((distance <= tolerance).then_some((distance, name)))
                    .min();
            }
        }
        best.map(|(_, name)| name)
    }
}

fn without_common_ends<'a>(a: &'a [u8], b: &'a [u8]) -> (&'a [u8], &'a [u8]) {
    let start = a.iter().zip(b).take_while(|(x, y)| x == y).count();
    let (a, b) = (&a[start..], &b[start..]);
    let end = a.iter().rev().zip(b.iter().rev()).take_while(|(x, y)| x == y).count();
    (&a[..a.len() - end], &b[..b.len() - end])
}

impl<T> Index<u32> for Registry<T> {
    type Output = T;

    #[inline]
    fn index(&self, id: u32) -> &T {
        &self.entries[id]
    }
}

impl<T> IndexMut<u32> for Registry<T> {
    fn index_mut(&mut self, id: u32) -> &mut T {
        &mut self.entries[id]
    }
}
