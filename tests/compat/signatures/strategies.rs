//! The module `testing`.

use super::*;

functions! {
    Coverage {
        fn new['a](topology: &'a Topology) -> Coverage<'a>;
        fn record['a](it: &Coverage<'a>, exchange: &str, key: &str) -> Result<()>;
        fn record_with_headers['a](it: &Coverage<'a>, exchange: &str, key: &str,
            headers: &(impl HeaderSource + ?Sized)) -> Result<()>;
        fn unexercised['a](it: &Coverage<'a>) -> impl Iterator<Item = Binding>;
        fn assert_complete['a](it: &Coverage<'a>);
    }
    Probe {
        fn new['a](topology: &'a Topology, exchange: impl Into<String>, key: impl Into<String>)
            -> Probe<'a>;
        fn with_headers['a](it: Probe<'a>, headers: Headers) -> Probe<'a>;
        fn reaches['a](it: &Probe<'a>, queue: &str) -> Result<(), Failure>;
        fn misses['a](it: &Probe<'a>, queue: &str) -> Result<(), Failure>;
        fn reaches_exactly['a](it: &Probe<'a>, queues: impl IntoIterator<Item = impl AsRef<str>>)
            -> Result<(), Failure>;
        fn reaches_some_queue['a](it: &Probe<'a>) -> Result<(), Failure>;
        fn reaches_no_queue['a](it: &Probe<'a>) -> Result<(), Failure>;
    }
    testing {
        fn headers_for(topology: &Topology, exchange: &str)
            -> impl Strategy<Value = Headers> + Clone + use<>;
        fn keys_for(topology: &Topology, exchange: &str)
            -> impl Strategy<Value = String> + Clone + use<>;
        fn keys_matching(pattern: &str) -> impl Strategy<Value = String> + Clone + use<>;
        fn near_misses(pattern: &str) -> impl Strategy<Value = String> + Clone + use<>;
        fn patterns() -> impl Strategy<Value = String> + Clone;
        fn topologies() -> impl Strategy<Value = Topology> + Clone;
    }
}

traits! {
    Coverage<'static>: Display + Debug,
    Failure: Clone + Display + Debug + std::error::Error,
    Probe<'static>: Clone + Debug,
}
