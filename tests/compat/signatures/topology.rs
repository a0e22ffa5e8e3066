//! Declarations, routing and explanations.

use super::*;

functions! {
    ApplyTo {
        fn as_str(it: ApplyTo) -> &'static str;
    }
    Binding {
        fn new(exchange: impl Into<String>, queue: impl Into<String>) -> Binding;
        fn to_exchange(source: impl Into<String>, destination: impl Into<String>) -> Binding;
        fn key(it: Binding, key: impl Into<String>) -> Binding;
        fn match_mode(it: Binding, mode: MatchMode) -> Binding;
        fn argument(it: Binding, name: impl Into<String>, value: impl Into<Value>) -> Binding;
        fn with_arguments(it: Binding, arguments: Headers) -> Binding;
        fn source(it: &Binding) -> &str;
        fn destination(it: &Binding) -> &Destination;
        fn get_key(it: &Binding) -> &str;
        fn arguments(it: &Binding) -> &Headers;
    }
    Destination {
        fn name(it: &Destination) -> &str;
    }
    Exchange {
        fn new(name: impl Into<String>, kind: ExchangeKind) -> Exchange;
        fn direct(name: impl Into<String>) -> Exchange;
        fn fanout(name: impl Into<String>) -> Exchange;
        fn topic(name: impl Into<String>) -> Exchange;
        fn headers(name: impl Into<String>) -> Exchange;
        fn transient(it: Exchange) -> Exchange;
        fn auto_delete(it: Exchange) -> Exchange;
        fn internal(it: Exchange) -> Exchange;
        fn alternate(it: Exchange, exchange: impl Into<String>) -> Exchange;
        fn argument(it: Exchange, name: impl Into<String>, value: impl Into<Value>) -> Exchange;
        fn with_arguments(it: Exchange, arguments: Headers) -> Exchange;
        fn name(it: &Exchange) -> &str;
        fn kind(it: &Exchange) -> &ExchangeKind;
        fn is_durable(it: &Exchange) -> bool;
        fn is_auto_delete(it: &Exchange) -> bool;
        fn is_internal(it: &Exchange) -> bool;
        fn is_built_in(it: &Exchange) -> bool;
        fn get_alternate(it: &Exchange) -> Option<&str>;
        fn arguments(it: &Exchange) -> &Headers;
    }
    ExchangeKind {
        fn as_str(it: &ExchangeKind) -> &str;
    }
    Explanation {
        fn exchange(it: &Explanation) -> &str;
        fn key(it: &Explanation) -> &str;
        fn headers(it: &Explanation) -> &Headers;
        fn visits(it: &Explanation) -> &[Visit];
        fn queues(it: &Explanation) -> &[String];
        fn is_complete(it: &Explanation) -> bool;
    }
    Graph {
        fn highlight['a](it: Graph<'a>, path: &'a Explanation) -> Graph<'a>;
        fn to_mermaid['a](it: &Graph<'a>) -> String;
        fn to_dot['a](it: &Graph<'a>) -> String;
    }
    NearMiss {
        fn binding(it: &NearMiss) -> &Binding;
        fn mismatch(it: &NearMiss) -> &Mismatch;
    }
    Operation {
        fn publish['a](exchange: &'a str, key: &'a str) -> Operation<'a>;
        fn publish_with_headers['a](exchange: &'a str, key: &'a str, headers: &'a Headers)
            -> Operation<'a>;
    }
    Overflow {
        fn as_str(it: Overflow) -> &'static str;
    }
    Permissions {
        fn new(user: impl Into<String>, vhost: impl Into<String>) -> Permissions;
        fn configure(it: Permissions, pattern: &str) -> Result<Permissions>;
        fn write(it: Permissions, pattern: &str) -> Result<Permissions>;
        fn read(it: Permissions, pattern: &str) -> Result<Permissions>;
        fn topic(it: Permissions, exchange: impl Into<String>, write: &str, read: &str)
            -> Result<Permissions>;
        fn user(it: &Permissions) -> &str;
        fn vhost(it: &Permissions) -> &str;
        fn check(it: &Permissions, topology: &Topology, operation: Operation<'_>) -> Result<()>;
    }
    Policy {
        fn new(name: impl Into<String>, pattern: impl Into<String>) -> Policy;
        fn apply_to(it: Policy, objects: ApplyTo) -> Policy;
        fn priority(it: Policy, priority: i64) -> Policy;
        fn set(it: Policy, key: impl Into<String>, value: impl Into<Value>) -> Policy;
        fn with_definition(it: Policy, definition: Headers) -> Policy;
        fn name(it: &Policy) -> &str;
        fn pattern(it: &Policy) -> &str;
        fn get_apply_to(it: &Policy) -> ApplyTo;
        fn get_priority(it: &Policy) -> i64;
        fn definition(it: &Policy) -> &Headers;
    }
    Queue {
        fn new(name: impl Into<String>) -> Queue;
        fn transient(it: Queue) -> Queue;
        fn auto_delete(it: Queue) -> Queue;
        fn exclusive(it: Queue) -> Queue;
        fn max_length(it: Queue, messages: u64) -> Queue;
        fn max_length_bytes(it: Queue, bytes: u64) -> Queue;
        fn overflow(it: Queue, overflow: Overflow) -> Queue;
        fn ttl(it: Queue, ttl: Duration) -> Queue;
        fn expires(it: Queue, idle: Duration) -> Queue;
        fn max_priority(it: Queue, priority: u8) -> Queue;
        fn dead_letter_exchange(it: Queue, exchange: impl Into<String>) -> Queue;
        fn dead_letter_key(it: Queue, key: impl Into<String>) -> Queue;
        fn dead_letter_queue(it: Queue, queue: impl Into<String>) -> Queue;
        fn single_active_consumer(it: Queue) -> Queue;
        fn quorum(it: Queue) -> Queue;
        fn delivery_limit(it: Queue, returns: u64) -> Queue;
        fn argument(it: Queue, name: impl Into<String>, value: impl Into<Value>) -> Queue;
        fn with_arguments(it: Queue, arguments: Headers) -> Queue;
        fn name(it: &Queue) -> &str;
        fn is_durable(it: &Queue) -> bool;
        fn is_auto_delete(it: &Queue) -> bool;
        fn is_exclusive(it: &Queue) -> bool;
        fn arguments(it: &Queue) -> &Headers;
        fn settings(it: &Queue) -> Result<QueueSettings>;
    }
    QueueId {
        fn index(it: QueueId) -> usize;
    }
    QueueKind {
        fn as_str(it: QueueKind) -> &'static str;
    }
    QueueSettings {
        fn kind(it: &QueueSettings) -> QueueKind;
        fn ttl(it: &QueueSettings) -> Option<Duration>;
        fn expires(it: &QueueSettings) -> Option<Duration>;
        fn max_length(it: &QueueSettings) -> Option<u64>;
        fn max_length_bytes(it: &QueueSettings) -> Option<u64>;
        fn max_priority(it: &QueueSettings) -> Option<u8>;
        fn overflow(it: &QueueSettings) -> Overflow;
        fn dead_letter_exchange(it: &QueueSettings) -> Option<&str>;
        fn dead_letter_key(it: &QueueSettings) -> Option<&str>;
        fn single_active_consumer(it: &QueueSettings) -> bool;
        fn delivery_limit(it: &QueueSettings) -> Option<u64>;
    }
    Retry {
        fn new(queue: Queue, delays: impl IntoIterator<Item = Duration>) -> Retry;
        fn exponential(queue: Queue, delay: Duration, retries: usize) -> Retry;
        fn parking_queue(it: &Retry) -> String;
    }
    Router {
        fn new() -> Router;
        fn with_cache(capacity: usize) -> Router;
        fn route['r](it: &'r mut Router, topology: &Topology, exchange: &str, key: &str)
            -> Result<&'r Routes>;
        fn route_with_headers['r](it: &'r mut Router, topology: &Topology, exchange: &str,
            key: &str, headers: &(impl HeaderSource + ?Sized)) -> Result<&'r Routes>;
    }
    Routes {
        fn len(it: &Routes) -> usize;
        fn is_empty(it: &Routes) -> bool;
        fn contains(it: &Routes, queue: QueueId) -> bool;
        fn iter(it: &Routes) -> RoutesIter<'_>;
    }
    Topology {
        fn diff['a](it: &'a Topology, new: &'a Topology) -> RoutingDiff<'a>;
        fn diff_with_budget['a](it: &'a Topology, new: &'a Topology, steps: u64) -> RoutingDiff<'a>;
        fn lint(it: &Topology) -> LintReport;
        fn keys['r](it: &'r Topology, exchange: &str, pattern: &str) -> Result<KeySet<'r>>;
        fn bind(it: &mut Topology, binding: Binding) -> Result<bool>;
        fn unbind(it: &mut Topology, binding: &Binding) -> Result<bool>;
        fn bindings(it: &Topology) -> impl Iterator<Item = Binding>;
        fn bindings_from['a](it: &'a Topology, exchange: &str)
            -> Result<impl Iterator<Item = Binding> + use<'a>>;
        fn bindings_to['a](it: &'a Topology, destination: &Destination)
            -> Result<impl Iterator<Item = Binding> + use<'a>>;
        fn declare_exchange(it: &mut Topology, exchange: Exchange) -> Result<()>;
        fn exchange['r](it: &'r Topology, name: &str) -> Result<&'r Exchange>;
        fn exchange_alternate['r](it: &'r Topology, exchange: &str) -> Result<Option<&'r str>>;
        fn exchanges(it: &Topology) -> impl Iterator<Item = &Exchange>;
        fn delete_exchange(it: &mut Topology, name: &str) -> Result<bool>;
        fn delete_exchange_if_unused(it: &mut Topology, name: &str) -> Result<bool>;
        fn explain(it: &Topology, exchange: &str, key: &str) -> Result<Explanation>;
        fn explain_with_headers(it: &Topology, exchange: &str, key: &str,
            headers: &(impl HeaderSource + ?Sized)) -> Result<Explanation>;
        fn graph(it: &Topology) -> Graph<'_>;
        fn declare_queue(it: &mut Topology, queue: Queue) -> Result<QueueId>;
        fn queue_id(it: &Topology, name: &str) -> Result<QueueId>;
        fn queue(it: &Topology, queue: impl QueueRef) -> Result<&Queue>;
        fn queue_settings(it: &Topology, queue: impl QueueRef) -> Result<QueueSettings>;
        fn queue_names['r](it: &'r Topology, routes: &Routes) -> Result<Vec<&'r str>>;
        fn queues(it: &Topology) -> impl Iterator<Item = (QueueId, &Queue)>;
        fn delete_queue(it: &mut Topology, queue: impl QueueRef) -> Result<Option<QueueId>>;
        fn declare_retry(it: &mut Topology, retry: Retry) -> Result<QueueId>;
        fn route(it: &Topology, exchange: &str, key: &str) -> Result<Routes>;
        fn route_with_headers(it: &Topology, exchange: &str, key: &str,
            headers: &(impl HeaderSource + ?Sized)) -> Result<Routes>;
        fn set_policy(it: &mut Topology, policy: Policy) -> Result<()>;
        fn clear_policy(it: &mut Topology, name: &str) -> bool;
        fn policies(it: &Topology) -> impl Iterator<Item = &Policy>;
        fn queue_policies(it: &Topology, queue: impl QueueRef)
            -> Result<impl Iterator<Item = &Policy>>;
        fn exchange_policies['a](it: &'a Topology, name: &str)
            -> Result<impl Iterator<Item = &'a Policy> + use<'a>>;
        fn new() -> Topology;
    }
    Visit {
        fn exchange(it: &Visit) -> &str;
        fn kind(it: &Visit) -> &ExchangeKind;
        fn matched(it: &Visit) -> &[Binding];
        fn near_misses(it: &Visit) -> &[NearMiss];
        fn type_misses(it: &Visit) -> &[NearMiss];
        fn fallback(it: &Visit) -> Option<&Fallback>;
    }
}

variants! {
    ApplyTo { All, Exchanges, Queues, ClassicQueues, QuorumQueues, Streams }
    Destination { Queue(String), Exchange(String) }
    ExchangeKind { Direct, Fanout, Topic, Headers, Plugin(String) }
    Fallback { Taken(String), Missing(String) }
    Mismatch {
        Word { position: usize, expected: String, found: String },
        MissingWord { position: usize, expected: String },
        ExtraWord { position: usize, found: String }, MissingHeader { name: String },
        HeaderValue { name: String, expected: Value, found: Value },
        HeaderType { name: String, expected: Value, found: Value }, NoConditions
    }
    Operation {
        Connect, DeclareExchange(&'static Exchange), CheckExchange(&'static str),
        DeleteExchange(&'static str), DeclareQueue(&'static Queue), CheckQueue(&'static str),
        DeleteQueue(&'static str), Bind(&'static Binding), Unbind(&'static Binding),
        Publish { exchange: &str, key: &str, headers: &Headers }, Consume(&'static str),
        Purge(&'static str)
    }
    Overflow { DropHead, RejectPublish, RejectPublishDlx, Wait }
    QueueKind { Classic, Quorum, Stream }
}

traits! {
    ApplyTo: Clone + Copy + Debug + Default + PartialEq + Eq + Hash + FromStr<Err = Error>
        + Display,
    Binding: Clone + Debug + PartialEq + Eq + Hash + Display,
    Destination: Clone + Debug + PartialEq + Eq + Hash + PartialOrd + Ord + Display,
    Exchange: Clone + Debug + PartialEq + Eq + Hash,
    ExchangeKind: Clone + Debug + PartialEq + Eq + Hash + FromStr<Err = Error> + Display,
    Explanation: Display + Clone + Debug + PartialEq + Eq,
    Fallback: Clone + Debug + PartialEq + Eq,
    Graph<'static>: Clone + Debug,
    Mismatch: Display + Clone + Debug + PartialEq + Eq,
    NearMiss: Clone + Debug + PartialEq + Eq,
    Operation<'static>: Clone + Copy + Debug,
    Overflow: Clone + Copy + Debug + Default + PartialEq + Eq + Hash + Display,
    Permissions: Clone + Debug + PartialEq + Eq,
    Policy: Clone + Debug + PartialEq + Eq + Hash,
    Queue: Clone + Debug + PartialEq + Eq + Hash,
    QueueId: Clone + Copy + Debug + PartialEq + Eq + Hash + PartialOrd + Ord + QueueRef,
    QueueKind: Clone + Copy + Debug + Default + PartialEq + Eq + Hash + Display,
    &'static QueueId: QueueRef,
    String: QueueRef,
    QueueSettings: Clone + Debug + Default + PartialEq + Eq,
    Retry: Clone + Debug + PartialEq + Eq,
    Router: Clone + Default + Debug,
    Routes: Clone + Default + PartialEq + Eq + Debug + IntoIterator<Item = QueueId>,
    &'static Routes: IntoIterator<Item = QueueId>,
    RoutesIntoIter: Clone + Debug + Iterator<Item = QueueId> + ExactSizeIterator + FusedIterator,
    RoutesIter<'static>: Clone + Debug + Iterator<Item = QueueId> + ExactSizeIterator
        + FusedIterator,
    Topology: Clone + Default + PartialEq + Eq + Debug,
    Visit: Clone + Debug + PartialEq + Eq,
}
