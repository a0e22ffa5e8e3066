use std::fmt;
use std::ops::Deref;

use arrayvec::ArrayString;

/// A string that needs no allocation of its own up to `N` bytes.
#[derive(Clone)]
pub(crate) enum Text<const N: usize> {
    Inline(ArrayString<N>),
    Heap(Box<str>),
}

impl<const N: usize> Text<N> {
    /// Sets text that is still empty, in place.
    #[inline(always)]
    pub(crate) fn fill(&mut self, text: &str) {
        match self {
            Self::Inline(empty) if text.len() <= N => empty.push_str(text),
            _ => *self = Self::Heap(text.into()),
        }
    }
}

impl<const N: usize> From<&str> for Text<N> {
    #[inline]
    fn from(text: &str) -> Self {
        ArrayString::from(text).map_or_else(|_| Self::Heap(text.into()), Self::Inline)
    }
}

impl<const N: usize> Default for Text<N> {
    fn default() -> Self {
        Self::Inline(ArrayString::new())
    }
}

impl<const N: usize> Deref for Text<N> {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        match self {
            Self::Inline(text) => text,
            Self::Heap(text) => text,
        }
    }
}

impl<const N: usize> fmt::Debug for Text<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}
