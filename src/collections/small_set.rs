use std::hash::Hash;
use std::{mem, slice};

use super::{IdTable, Seed};

/// A set that is read as a slice, holds one item without allocating, and changes in constant time
/// however large it grows.
#[derive(Clone, Debug, Default)]
pub(crate) enum SmallSet<T> {
    #[default]
    Empty,
    One(T),
    Many(Box<Many<T>>),
}

#[derive(Clone, Debug)]
pub(crate) struct Many<T> {
    items: Vec<T>,
    /// Built once `items` is too long to scan.
    positions: Option<Box<(Seed, IdTable)>>,
}

const LONGEST_SCAN: usize = 16;

impl<T> SmallSet<T> {
    #[inline]
    pub(crate) fn as_slice(&self) -> &[T] {
        match self {
            Self::Empty => &[],
            Self::One(item) => slice::from_ref(item),
            Self::Many(many) => &many.items,
        }
    }
}

impl<T: Eq + Hash> SmallSet<T> {
    pub(crate) fn contains(&self, item: &T) -> bool {
        match self {
            Self::Many(many) => many.position(item).is_some(),
            few => few.as_slice().contains(item),
        }
    }

    /// Returns whether the item is new.
    pub(crate) fn insert(&mut self, item: T) -> bool {
        if self.contains(&item) {
            return false;
        }
        *self = match mem::take(self) {
            Self::Empty => Self::One(item),
            Self::One(first) => {
                Self::Many(Box::new(Many { items: vec![first, item], positions: None }))
            }
            Self::Many(mut many) => {
                many.push(item);
                Self::Many(many)
            }
        };
        true
    }

    /// Returns whether the item was there.
    pub(crate) fn remove(&mut self, item: &T) -> bool {
        match self {
            Self::One(only) if only == item => *self = Self::Empty,
            Self::Empty | Self::One(_) => return false,
            Self::Many(many) => {
                let Some(position) = many.position(item) else { return false };
                many.swap_remove(position);
                if many.items.len() == 1 {
                    *self = Self::One(many.items.remove(0));
                }
            }
        }
        true
    }
}

impl<T: Eq + Hash> Many<T> {
    fn position(&self, item: &T) -> Option<usize> {
        let Some((seed, table)) = self.positions.as_deref() else {
            return self.items.iter().position(|held| held == item);
        };
        table.find(seed.hash(item), |at| self.items[at as usize] == *item).map(|at| at as usize)
    }

    fn push(&mut self, item: T) {
        self.items.push(item);
        if self.items.len() > LONGEST_SCAN || self.positions.is_some() {
            let (seed, table) = &mut **self.positions.get_or_insert_default();
            for at in table.len()..self.items.len() {
                table.insert(seed.hash(&self.items[at]), at as u32);
            }
        }
    }

    fn swap_remove(&mut self, position: usize) {
        let removed = self.items.swap_remove(position);
        if let Some((seed, table)) = self.positions.as_deref_mut() {
            table.remove(seed.hash(&removed), position as u32);
            if let Some(moved) = self.items.get(position) {
                let hash = seed.hash(moved);
                table.remove(hash, self.items.len() as u32);
                table.insert(hash, position as u32);
            }
        }
    }
}
