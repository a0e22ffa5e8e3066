//! Messages, values, matchers, codecs and errors.

use super::*;

functions! {
    Array {
        fn new(items: impl IntoIterator<Item = impl Into<Value>>) -> Result<Array>;
        fn of_strings(texts: impl IntoIterator<Item = impl Into<String>>) -> Array;
    }
    Death {
        fn queue['a](it: &Death<'a>) -> &'a str;
        fn reason['a](it: &Death<'a>) -> DeathReason;
        fn count['a](it: &Death<'a>) -> u64;
        fn exchange['a](it: &Death<'a>) -> &'a str;
        fn keys['a](it: &Death<'a>) -> impl Iterator<Item = &'a str> + use<'a>;
        fn time['a](it: &Death<'a>) -> Option<u64>;
        fn original_expiration['a](it: &Death<'a>) -> Option<Duration>;
    }
    DeathReason {
        fn as_str(it: DeathReason) -> &'static str;
    }
    Error {
        fn kind(it: &Error) -> ErrorKind;
        fn reply_code(it: &Error) -> u16;
    }
    Headers {
        fn new() -> Headers;
        fn with(it: Headers, name: impl Into<String>, value: impl Into<Value>) -> Headers;
        fn insert(it: &mut Headers, name: impl Into<String>, value: impl Into<Value>)
            -> Option<Value>;
        fn remove(it: &mut Headers, name: &str) -> Option<Value>;
        fn get['r](it: &'r Headers, name: &str) -> Option<&'r Value>;
        fn len(it: &Headers) -> usize;
        fn is_empty(it: &Headers) -> bool;
        fn iter(it: &Headers) -> HeadersIter<'_>;
    }
    HeadersMatcher {
        fn new[V]() -> HeadersMatcher<V>;
        fn matches['r, V](it: &'r HeadersMatcher<V>, headers: &(impl HeaderSource + ?Sized))
            -> Matches<'r, 'static, V>;
        fn matches_with['r, 's, V](it: &'r HeadersMatcher<V>,
            headers: &(impl HeaderSource + ?Sized), scratch: &'s mut MatchScratch)
            -> Matches<'r, 's, V>;
        fn iter[V](it: &HeadersMatcher<V>) -> impl Iterator<Item = (&Headers, &V)>;
        fn len[V](it: &HeadersMatcher<V>) -> usize;
        fn is_empty[V](it: &HeadersMatcher<V>) -> bool;
        fn insert[V: Eq + Hash](it: &mut HeadersMatcher<V>, rule: &Headers, value: V)
            -> Result<bool>;
        fn remove[V: Eq + Hash](it: &mut HeadersMatcher<V>, rule: &Headers, value: &V) -> bool;
    }
    MatchMode {
        fn as_str(it: MatchMode) -> &'static str;
    }
    MatchScratch {
        fn new() -> MatchScratch;
    }
    Message {
        fn with_confirm[T](it: Message<T>) -> (Publication<T>, Confirm);
        fn mandatory[T](it: Message<T>) -> Publication<T>;
        fn with_receipt[T](it: Message<T>) -> (Publication<T>, Receipt);
        fn deaths[T](it: &Message<T>) -> impl Iterator<Item = Death<'_>>;
        fn first_death[T](it: &Message<T>) -> Option<Death<'_>>;
        fn original_key[T](it: &Message<T>) -> &str;
        fn rejections[T](it: &Message<T>) -> u64;
        fn revived[T](it: Message<T>) -> Message<T>;
        fn new[T](key: impl AsRef<str>, body: T) -> Message<T>;
        fn with_key[T](it: Message<T>, key: impl AsRef<str>) -> Message<T>;
        fn with_header[T](it: Message<T>, name: impl Into<String>, value: impl Into<Value>)
            -> Message<T>;
        fn with_headers[T](it: Message<T>, headers: Headers) -> Message<T>;
        fn key[T](it: &Message<T>) -> &str;
        fn exchange[T](it: &Message<T>) -> &str;
        fn headers[T](it: &Message<T>) -> &Headers;
        fn body[T](it: &Message<T>) -> &T;
        fn try_into_body[T](it: Message<T>) -> Result<T, Message<T>>;
        fn with_content_type[T](it: Message<T>, text: impl Into<String>) -> Message<T>;
        fn content_type[T](it: &Message<T>) -> Option<&str>;
        fn with_content_encoding[T](it: Message<T>, text: impl Into<String>) -> Message<T>;
        fn content_encoding[T](it: &Message<T>) -> Option<&str>;
        fn with_correlation_id[T](it: Message<T>, text: impl Into<String>) -> Message<T>;
        fn correlation_id[T](it: &Message<T>) -> Option<&str>;
        fn with_reply_to[T](it: Message<T>, text: impl Into<String>) -> Message<T>;
        fn reply_to[T](it: &Message<T>) -> Option<&str>;
        fn with_message_id[T](it: Message<T>, text: impl Into<String>) -> Message<T>;
        fn message_id[T](it: &Message<T>) -> Option<&str>;
        fn with_message_type[T](it: Message<T>, text: impl Into<String>) -> Message<T>;
        fn message_type[T](it: &Message<T>) -> Option<&str>;
        fn with_user_id[T](it: Message<T>, text: impl Into<String>) -> Message<T>;
        fn user_id[T](it: &Message<T>) -> Option<&str>;
        fn with_app_id[T](it: Message<T>, text: impl Into<String>) -> Message<T>;
        fn app_id[T](it: &Message<T>) -> Option<&str>;
        fn with_priority[T](it: Message<T>, priority: u8) -> Message<T>;
        fn with_expiration[T](it: Message<T>, ttl: Duration) -> Message<T>;
        fn with_timestamp[T](it: Message<T>, seconds: u64) -> Message<T>;
        fn persistent[T](it: Message<T>) -> Message<T>;
        fn priority[T](it: &Message<T>) -> Option<u8>;
        fn expiration[T](it: &Message<T>) -> Option<Duration>;
        fn timestamp[T](it: &Message<T>) -> Option<u64>;
        fn is_persistent[T](it: &Message<T>) -> bool;
    }
    Table {
        fn new(fields: Headers) -> Result<Table>;
    }
    TopicMatcher {
        fn new[V]() -> TopicMatcher<V>;
        fn matches['r, V](it: &'r TopicMatcher<V>, key: &str) -> Matches<'r, 'static, V>;
        fn matches_with['r, 's, V](it: &'r TopicMatcher<V>, key: &str, scratch: &'s
            mut MatchScratch) -> Matches<'r, 's, V>;
        fn iter[V](it: &TopicMatcher<V>) -> impl Iterator<Item = (String, &V)>;
        fn len[V](it: &TopicMatcher<V>) -> usize;
        fn is_empty[V](it: &TopicMatcher<V>) -> bool;
        fn insert[V: Eq + Hash](it: &mut TopicMatcher<V>, pattern: &str, value: V) -> bool;
        fn remove[V: Eq + Hash](it: &mut TopicMatcher<V>, pattern: &str, value: &V) -> bool;
    }
    Value {
        fn matches(it: &Value, other: &Value) -> bool;
        fn as_i64(it: &Value) -> Option<i64>;
        fn as_str(it: &Value) -> Option<&str>;
        fn as_bool(it: &Value) -> Option<bool>;
    }
}

variants! {
    DeathReason { Rejected, Expired, MaxLength, DeliveryLimit }
    ErrorKind {
        AccessRefused, NotFound, ResourceLocked, PreconditionFailed, LimitExceeded, NotImplemented,
        Unroutable, Overflow, WouldBlock, TimedOut, QueueDeleted, Closed, Malformed, Codec, Storage,
        Unreachable
    }
    MatchMode { All, Any, AllWithX, AnyWithX }
    Value {
        Void, Bool(bool), I8(i8), U8(u8), I16(i16), U16(u16), I32(i32), U32(u32), I64(i64),
        F32(f32), F64(f64), Decimal(u8, u32), Str(String), Bytes(Vec<u8>), Timestamp(u64),
        Array(Array), Table(Table)
    }
}

traits! {
    Array: Clone + PartialEq + Eq + Hash + Deref<Target = [Value]> + Debug,
    RawCodec: Codec<String> + Clone + Copy + Debug + Default,
    JsonCodec: Codec<String> + Clone + Copy + Debug + Default,
    Death<'static>: Clone + Copy + Debug,
    DeathReason: Clone + Copy + Debug + PartialEq + Eq + Hash + Display,
    Error: From<PublishError<Opaque>> + Clone + Display + std::error::Error + Debug,
    ErrorKind: Clone + Copy + Debug + PartialEq + Eq + Hash,
    Headers: HeaderSource + Clone + Default + PartialEq + Eq + Hash + Debug + Display
        + Extend<(String, String)> + FromIterator<(String, String)> + From<[(String, String); 1]>,
    [(String, String)]: HeaderSource,
    [(String, String); 1]: HeaderSource,
    Vec<(String, String)>: HeaderSource,
    BTreeMap<String, String>: HeaderSource,
    HashMap<String, String, std::hash::RandomState>: HeaderSource,
    &'static Headers: IntoIterator<Item = (&'static str, &'static Value)>,
    HeadersIter<'static>: Clone + Debug + Iterator<Item = (&'static str, &'static Value)>
        + ExactSizeIterator + FusedIterator,
    HeadersMatcher<String>: Clone + Debug,
    HeadersMatcher<Opaque>: Default,
    MatchMode: Clone + Copy + Debug + Default + PartialEq + Eq + Hash + Display,
    MatchScratch: Clone + Debug + Default,
    Matches<'static, 'static, String>: Clone + Debug,
    Matches<'static, 'static, Opaque>: Iterator<Item = &'static Opaque> + FusedIterator,
    Message<Opaque>: Clone,
    Message<String>: Debug,
    Table: Clone + PartialEq + Eq + Hash + Deref<Target = Headers> + Debug,
    TopicMatcher<String>: Clone + Extend<(String, String)> + FromIterator<(String, String)> + Debug,
    TopicMatcher<Opaque>: Default,
    Value: From<MatchMode> + Clone + Debug + PartialEq + Eq + Hash + Display + From<bool> + From<i8>
        + From<u8> + From<i16> + From<u16> + From<i32> + From<u32> + From<i64> + From<f32>
        + From<f64> + From<&'static str> + From<&'static String> + From<String>
        + From<&'static [u8]> + From<Vec<u8>> + From<Array> + From<Table> + From<Vec<String>>
        + TryFrom<u64, Error = TryFromIntError> + From<[&'static str; 1]>,
    ValueRef<'static>: Clone + Copy + Debug + From<&'static Value> + From<&'static Array>
        + From<&'static str> + From<&'static &'static str> + From<&'static String>
        + From<&'static [u8]> + From<&'static Vec<u8>> + PartialEq + Eq + Hash + From<bool>
        + From<&'static bool> + From<i8> + From<&'static i8> + From<u8> + From<&'static u8>
        + From<i16> + From<&'static i16> + From<u16> + From<&'static u16> + From<i32>
        + From<&'static i32> + From<u32> + From<&'static u32> + From<i64> + From<&'static i64>
        + From<f32> + From<&'static f32> + From<f64> + From<&'static f64>,
}
