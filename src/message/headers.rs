use std::iter::FusedIterator;
use std::{fmt, mem, slice};

use super::Value;

/// A table of named values: a message's headers, or the arguments of a declaration.
///
/// Each name occurs once and the table is kept sorted by name, so the order of insertion is no part
/// of its identity.
///
/// ```
/// use leveret::{Headers, Value};
///
/// let headers = Headers::new().with("region", "eu").with("attempt", 2);
/// assert_eq!(headers.get("attempt").and_then(Value::as_i64), Some(2));
/// assert_eq!(headers.to_string(), r#"{"attempt": 2, "region": "eu"}"#);
/// ```
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Headers {
    fields: Vec<(Box<str>, Value)>,
}

impl Headers {
    /// An empty table, which allocates nothing.
    pub const fn new() -> Self {
        Self { fields: Vec::new() }
    }

    pub(crate) fn empty() -> &'static Self {
        static EMPTY: Headers = Headers::new();
        &EMPTY
    }

    /// This table with `name` set to `value`.
    #[must_use]
    pub fn with(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.insert(name, value);
        self
    }

    /// Sets `name` to `value`, and returns the value that it replaces.
    pub fn insert(&mut self, name: impl Into<String>, value: impl Into<Value>) -> Option<Value> {
        let name = name.into();
        match self.position(&name) {
            Ok(at) => Some(mem::replace(&mut self.fields[at].1, value.into())),
            Err(at) => {
                self.fields.insert(at, (name.into(), value.into()));
                None
            }
        }
    }

    /// Removes `name`, and returns its value.
    pub fn remove(&mut self, name: &str) -> Option<Value> {
        self.position(name).ok().map(|at| self.fields.remove(at).1)
    }

    /// The value of `name`.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.position(name).ok().map(|at| &self.fields[at].1)
    }

    /// The number of names.
    pub fn len(&self) -> usize {
        self.fields.len()
    }

    /// Whether there are no names.
    pub fn is_empty(&self) -> bool {
        self.fields.is_empty()
    }

    /// The names and values, sorted by name.
    #[inline]
    pub fn iter(&self) -> HeadersIter<'_> {
        HeadersIter(self.fields.iter())
    }

    fn position(&self, name: &str) -> Result<usize, usize> {
        self.fields.binary_search_by(|(held, _)| (**held).cmp(name))
    }
}

/// The last value of a repeated name counts.
impl<N: Into<String>, V: Into<Value>> Extend<(N, V)> for Headers {
    fn extend<I: IntoIterator<Item = (N, V)>>(&mut self, fields: I) {
        let owned = fields.into_iter().map(|(name, value)| (name.into().into(), value.into()));
        self.fields.extend(owned);
        self.fields.reverse();
        self.fields.sort_by(|(a, _), (b, _)| a.cmp(b));
        self.fields.dedup_by(|(a, _), (b, _)| a == b);
    }
}

/// The last value of a repeated name counts.
impl<N: Into<String>, V: Into<Value>> FromIterator<(N, V)> for Headers {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(fields: I) -> Self {
        let mut headers = Self::new();
        headers.extend(fields);
        headers
    }
}

impl<N: Into<String>, V: Into<Value>, const LEN: usize> From<[(N, V); LEN]> for Headers {
    fn from(fields: [(N, V); LEN]) -> Self {
        fields.into_iter().collect()
    }
}

impl<'a> IntoIterator for &'a Headers {
    type Item = (&'a str, &'a Value);
    type IntoIter = HeadersIter<'a>;

    fn into_iter(self) -> HeadersIter<'a> {
        self.iter()
    }
}

impl fmt::Debug for Headers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self).finish()
    }
}

impl fmt::Display for Headers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter().map(|(name, value)| (name, value.displayed()))).finish()
    }
}

/// The names and values of [`Headers`], sorted by name.
#[derive(Clone, Debug)]
pub struct HeadersIter<'a>(slice::Iter<'a, (Box<str>, Value)>);

impl<'a> Iterator for HeadersIter<'a> {
    type Item = (&'a str, &'a Value);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.0.next().map(|(name, value)| (&**name, value))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl ExactSizeIterator for HeadersIter<'_> {}

impl FusedIterator for HeadersIter<'_> {}
