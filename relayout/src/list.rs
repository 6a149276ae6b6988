//! A short list that allocates nothing.

use core::ops::{Deref, DerefMut};

/// Two views have fewer joint modes than this, even with one split: they have 16 modes each, or 32
/// axes that are not nested.
pub const CAPACITY: usize = 34;

#[derive(Clone, Copy)]
pub struct List<T> {
    len: usize,
    items: [T; CAPACITY],
}

impl<T: Copy + Default> Default for List<T> {
    fn default() -> Self {
        Self {
            len: 0,
            items: [T::default(); CAPACITY],
        }
    }
}

impl<T> List<T> {
    pub fn push(&mut self, item: T) {
        self.items[self.len] = item;
        self.len += 1;
    }

    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }
}

impl<T> Deref for List<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.items[..self.len]
    }
}

impl<T> DerefMut for List<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.items[..self.len]
    }
}

impl<T> Extend<T> for List<T> {
    fn extend<I: IntoIterator<Item = T>>(&mut self, items: I) {
        items.into_iter().for_each(|item| self.push(item));
    }
}

impl<T: Copy + Default> FromIterator<T> for List<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut list = Self::default();
        list.extend(items);
        list
    }
}
