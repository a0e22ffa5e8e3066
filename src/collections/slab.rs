use std::ops::{Index, IndexMut};

/// Makes room for one more item. Arenas are most of a topology, and doubling from four would leave up to
/// half of a large one unused, and most of a tiny one.
pub(crate) fn make_room<T>(items: &mut Vec<T>) {
    if items.len() == items.capacity() {
        items.reserve_exact(items.len() / 4 + 1);
    }
}

/// An arena that reuses the ids of removed items. A vacant place holds `T::default()`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Slab<T> {
    items: Vec<T>,
    vacant: Vec<u32>,
}

impl<T: Default> Slab<T> {
    pub(crate) fn insert(&mut self, item: T) -> u32 {
        if let Some(id) = self.vacant.pop() {
            self[id] = item;
            return id;
        }
        make_room(&mut self.items);
        self.items.push(item);
        (self.items.len() - 1) as u32
    }

    pub(crate) fn remove(&mut self, id: u32) -> T {
        self.vacant.push(id);
        std::mem::take(&mut self[id])
    }
}

impl<T> Slab<T> {
    /// Keeps the id that was removed last from ever being issued again.
    pub(crate) fn retire_last_removed(&mut self) {
        self.vacant.pop();
    }

    /// The number of occupied places, and of retired ones.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.items.len() - self.vacant.len()
    }

    /// Every place, vacant ones included, indexed by id.
    #[inline]
    pub(crate) fn places(&self) -> &[T] {
        &self.items
    }
}

impl<T> Slab<Option<T>> {
    /// The occupied places, with their ids.
    pub(crate) fn occupied(&self) -> impl Iterator<Item = (u32, &T)> {
        (0..).zip(&self.items).filter_map(|(id, item)| Some((id, item.as_ref()?)))
    }

    #[inline]
    pub(crate) fn get(&self, id: u32) -> Option<&T> {
        self.items.get(id as usize)?.as_ref()
    }

    #[inline]
    pub(crate) fn get_mut(&mut self, id: u32) -> Option<&mut T> {
        self.items.get_mut(id as usize)?.as_mut()
    }
}

impl<T> Index<u32> for Slab<T> {
    type Output = T;

    #[inline]
    fn index(&self, id: u32) -> &T {
        &self.items[id as usize]
    }
}

impl<T> IndexMut<u32> for Slab<T> {
    #[inline]
    fn index_mut(&mut self, id: u32) -> &mut T {
        &mut self.items[id as usize]
    }
}
