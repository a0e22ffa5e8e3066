use std::fmt;
use std::hash::{Hash, Hasher};
use std::mem::discriminant;
use std::num::TryFromIntError;

use super::{Array, Table, ValueRef};

/// The value of a header or an argument, with its AMQP type.
///
/// `==` is exact, as a binding's identity is: `I32(1)` differs from `I64(1)`, and floats compare by
/// their bits. [`matches`](Self::matches) is the looser comparison of a headers exchange.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Value {
    /// No value. In a headers binding it asks only that the header be present.
    Void,
    /// A boolean.
    Bool(bool),
    /// A signed 8-bit integer.
    I8(i8),
    /// An unsigned 8-bit integer.
    U8(u8),
    /// A signed 16-bit integer.
    I16(i16),
    /// An unsigned 16-bit integer.
    U16(u16),
    /// A signed 32-bit integer.
    I32(i32),
    /// An unsigned 32-bit integer.
    U32(u32),
    /// A signed 64-bit integer.
    I64(i64),
    /// A single-precision float.
    F32(f32),
    /// A double-precision float.
    F64(f64),
    /// A scale and an unscaled value: `Decimal(2, 150)` is 1.50.
    Decimal(u8, u32),
    /// Text.
    Str(String),
    /// Bytes.
    Bytes(Vec<u8>),
    /// Seconds since the Unix epoch.
    Timestamp(u64),
    /// A list of values.
    Array(Array),
    /// A nested table.
    Table(Table),
}

impl Value {
    /// Whether a headers exchange takes the two for the same value.
    ///
    /// Integers match across widths, floats match once widened, and text matches the same bytes.
    /// Values of different classes never match.
    ///
    /// ```
    /// use leveret::Value;
    ///
    /// assert!(Value::U8(1).matches(&Value::I64(1)));
    /// assert!(!Value::I64(1).matches(&Value::from("1")));
    /// assert!(!Value::I64(1).matches(&Value::F64(1.0)));
    /// ```
    pub fn matches(&self, other: &Value) -> bool {
        ValueRef::from(self) == ValueRef::from(other)
    }

    /// The value of an integer of any width.
    pub fn as_i64(&self) -> Option<i64> {
        ValueRef::from(self).as_i64()
    }

    /// The text of a [`Str`](Self::Str).
    pub fn as_str(&self) -> Option<&str> {
        if let Self::Str(text) = self { Some(text) } else { None }
    }

    /// The value of a [`Bool`](Self::Bool).
    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(value) = *self { Some(value) } else { None }
    }

    /// The class of value, as a phrase for a sentence.
    pub(crate) fn class(&self) -> &'static str {
        match self {
            Self::Void => "void",
            Self::Bool(_) => "a boolean",
            Self::F32(_) | Self::F64(_) => "a float",
            Self::Decimal(..) => "a decimal",
            Self::Str(_) => "a string",
            Self::Bytes(_) => "bytes",
            Self::Timestamp(_) => "a timestamp",
            Self::Array(_) => "an array",
            Self::Table(_) => "a table",
            _ => "an integer",
        }
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::F32(a), Self::F32(b)) => a.to_bits() == b.to_bits(),
            (Self::F64(a), Self::F64(b)) => a.to_bits() == b.to_bits(),
            (Self::Array(a), Self::Array(b)) => a == b,
            (Self::Table(a), Self::Table(b)) => a == b,
            _ => discriminant(self) == discriminant(other) && self.matches(other),
        }
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        discriminant(self).hash(state);
        match self {
            Self::F32(value) => value.to_bits().hash(state),
            Self::F64(value) => value.to_bits().hash(state),
            Self::Array(array) => array.hash(state),
            Self::Table(table) => table.hash(state),
            scalar => ValueRef::from(scalar).hash(state),
        }
    }
}

/// Text is quoted and escaped, so that `1` and `"1"` can be told apart.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Void => f.write_str("void"),
            Self::Bool(value) => write!(f, "{value}"),
            Self::F32(value) => write!(f, "{value:?}"),
            Self::F64(value) => write!(f, "{value:?}"),
            Self::Decimal(scale, unscaled) => write!(f, "{unscaled}e-{scale}"),
            Self::Str(text) => write!(f, "{text:?}"),
            Self::Bytes(bytes) => write!(f, "b\"{}\"", bytes.escape_ascii()),
            Self::Timestamp(seconds) => write!(f, "timestamp({seconds})"),
            Self::Array(array) => {
                f.debug_list().entries(array.iter().map(|item| item.displayed())).finish()
            }
            Self::Table(table) => write!(f, "{}", **table),
            integer => write!(f, "{}", integer.as_i64().unwrap_or_default()),
        }
    }
}

impl Value {
    /// Lends the `Display` text to `Formatter`'s list and map builders, which take `Debug`.
    pub(super) fn displayed(&self) -> impl fmt::Debug {
        fmt::from_fn(move |f| write!(f, "{self}"))
    }
}

macro_rules! value_from {
    ($($source:ty => $variant:ident),* $(,)?) => {$(
        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

value_from! {
    bool => Bool, i8 => I8, u8 => U8, i16 => I16, u16 => U16, i32 => I32, u32 => U32, i64 => I64,
    f32 => F32, f64 => F64, &str => Str, &String => Str, String => Str, &[u8] => Bytes,
    Vec<u8> => Bytes, Array => Array, Table => Table,
}

/// An array of strings, as the `CC` and `BCC` headers take.
impl<const N: usize> From<[&str; N]> for Value {
    fn from(texts: [&str; N]) -> Self {
        Self::Array(Array::of_strings(texts))
    }
}

/// An array of strings, as the `CC` and `BCC` headers take.
impl From<Vec<String>> for Value {
    fn from(texts: Vec<String>) -> Self {
        Self::Array(Array::of_strings(texts))
    }
}

/// AMQP has no unsigned 64-bit integer, so this is an `I64` if it fits.
impl TryFrom<u64> for Value {
    type Error = TryFromIntError;

    fn try_from(value: u64) -> Result<Self, TryFromIntError> {
        value.try_into().map(Self::I64)
    }
}
