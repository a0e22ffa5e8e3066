//! The bus and its store.

use super::*;

functions! {
    Batch {
        fn ack[T](it: Batch<T>) -> Result<()>;
        fn reject[T](it: Batch<T>) -> Result<()>;
        fn requeue[T](it: Batch<T>) -> Result<()>;
    }
    Broker {
        fn drain[T: Body](it: &Broker<T>) -> Result<DrainReport>;
        fn drain_timeout[T: Body](it: &Broker<T>, timeout: Duration) -> Result<DrainReport>;
        fn try_drain[T: Body](it: &Broker<T>) -> Result<DrainReport>;
        fn drain_async[T: Body](it: &Broker<T>) -> impl Future<Output = Result<DrainReport>>;
        fn flush[T](it: &Broker<T>) -> Confirm;
        fn open[T: Body](path: impl AsRef<Path>, codec: impl Codec<T>) -> Result<Broker<T>>;
        fn recovery[T](it: &Broker<T>) -> Option<&Recovery>;
        fn discard_undecodable[T](it: &Broker<T>) -> Result<()>;
        fn set_policy[T: Body](it: &Broker<T>, policy: Policy) -> Result<()>;
        fn clear_policy[T: Body](it: &Broker<T>, name: &str) -> Result<bool>;
        fn connect_as[T: Body](it: &Broker<T>, permissions: Permissions) -> Result<Connection<T>>;
        fn explain[T: Body](it: &Broker<T>, exchange: &str, key: &str) -> Result<Explanation>;
        fn explain_with_headers[T: Body](it: &Broker<T>, exchange: &str, key: &str,
            headers: &(impl HeaderSource + ?Sized)) -> Result<Explanation>;
        fn connect[T: Body](it: &Broker<T>) -> Result<Connection<T>>;
        fn tap[T: Body](it: &Broker<T>, exchange: &str, pattern: &str) -> Result<Consumer<T>>;
        fn new[T: Body]() -> Broker<T>;
        fn with_topology[T: Body](topology: Topology) -> Result<Broker<T>>;
        fn builder[T: Body]() -> BrokerBuilder<T>;
        fn topology[T: Body](it: &Broker<T>) -> Topology;
        fn queue_stats[T: Body](it: &Broker<T>, queue: &str) -> Result<QueueStats>;
        fn exchange_stats[T: Body](it: &Broker<T>, exchange: &str) -> Result<ExchangeStats>;
        fn discards[T: Body](it: &Broker<T>) -> DiscardCounts;
        fn browse[T: Body](it: &Broker<T>, queue: &str, limit: usize) -> Result<Vec<Message<T>>>;
        fn close[T: Body](it: &Broker<T>);
        fn is_closed[T: Body](it: &Broker<T>) -> bool;
    }
    BrokerBuilder {
        fn topology[T: Body](it: BrokerBuilder<T>, topology: Topology) -> BrokerBuilder<T>;
        fn clock[T: Body](it: BrokerBuilder<T>, clock: &ManualClock) -> BrokerBuilder<T>;
        fn body_size[T: Body](it: BrokerBuilder<T>, size_of: impl Fn(&T) ->
            usize + Send + Sync + 'static) -> BrokerBuilder<T>;
        fn on_discard[T: Body](it: BrokerBuilder<T>, observer: impl Fn(&Discard<'_,
            T>) + Send + Sync + 'static) -> BrokerBuilder<T>;
        fn build[T: Body](it: BrokerBuilder<T>) -> Result<Broker<T>>;
        fn open[T: Body](it: BrokerBuilder<T>, path: impl AsRef<Path>, codec: impl Codec<T>)
            -> Result<Broker<T>>;
        fn open_on[T: Body](it: BrokerBuilder<T>, storage: impl Storage, codec: impl Codec<T>)
            -> Result<Broker<T>>;
    }
    Channel {
        fn close[T](it: Channel<T>);
    }
    Client {
        fn consume[T: Body](it: &Client<T>, queue: &str) -> Result<Consumer<T>>;
        fn consume_with[T: Body](it: &Client<T>, queue: &str, options: ConsumerOptions)
            -> Result<Consumer<T>>;
        fn subscribe[T: Body](it: &Client<T>, exchange: &str, key: &str) -> Result<Consumer<T>>;
        fn get[T: Body](it: &Client<T>, queue: &str) -> Result<Option<Delivery<T>>>;
        fn get_and_ack[T: Body](it: &Client<T>, queue: &str) -> Result<Option<Delivery<T>>>;
        fn declare_exchange[T: Body](it: &Client<T>, exchange: Exchange) -> Result<()>;
        fn check_exchange[T: Body](it: &Client<T>, name: &str) -> Result<ExchangeStats>;
        fn delete_exchange[T: Body](it: &Client<T>, name: &str) -> Result<bool>;
        fn delete_exchange_if_unused[T: Body](it: &Client<T>, name: &str) -> Result<bool>;
        fn declare_queue[T: Body](it: &Client<T>, queue: Queue) -> Result<QueueId>;
        fn declare_retry[T: Body](it: &Client<T>, retry: Retry) -> Result<QueueId>;
        fn check_queue[T: Body](it: &Client<T>, name: &str) -> Result<QueueStats>;
        fn queue_name[T: Body](it: &Client<T>, id: QueueId) -> Result<String>;
        fn purge_queue[T: Body](it: &Client<T>, queue: &str) -> Result<u64>;
        fn delete_queue[T: Body](it: &Client<T>, name: &str) -> Result<u64>;
        fn delete_queue_if[T: Body](it: &Client<T>, name: &str, condition: DeleteIf) -> Result<u64>;
        fn bind[T: Body](it: &Client<T>, binding: Binding) -> Result<bool>;
        fn unbind[T: Body](it: &Client<T>, binding: &Binding) -> Result<bool>;
        fn route[T: Body](it: &Client<T>, exchange: &str, key: &str) -> Result<Routes>;
        fn route_with_headers[T: Body](it: &Client<T>, exchange: &str, key: &str,
            headers: &(impl HeaderSource + ?Sized)) -> Result<Routes>;
        fn publisher[T: Body](it: &Client<T>, exchange: &str) -> Result<Publisher<T>>;
        fn publish[T: Body](it: &Client<T>, exchange: &str, message: impl Into<Publication<T>>)
            -> Result<Published, PublishError<T>>;
        fn try_publish[T: Body](it: &Client<T>, exchange: &str, message: impl Into<Publication<T>>)
            -> Result<Published, PublishError<T>>;
        fn publish_timeout[T: Body](it: &Client<T>, exchange: &str,
            message: impl Into<Publication<T>>, timeout: Duration)
            -> Result<Published, PublishError<T>>;
        fn publish_async[T: Body](it: &Client<T>, exchange: &str,
            message: impl Into<Publication<T>>)
            -> impl Future<Output = Result<Published, PublishError<T>>>;
    }
    Confirm {
        fn wait(it: &mut Confirm) -> Result<()>;
        fn try_wait(it: &mut Confirm) -> Result<bool>;
        fn wait_timeout(it: &mut Confirm, timeout: Duration) -> Result<bool>;
        fn wait_async(it: &mut Confirm) -> impl Future<Output = Result<()>>;
    }
    Connection {
        fn channel[T](it: &Connection<T>) -> Channel<T>;
        fn close[T](it: Connection<T>);
    }
    Consumer {
        fn queue[T](it: &Consumer<T>) -> &str;
        fn stats[T](it: &Consumer<T>) -> QueueStats;
        fn recv[T](it: &mut Consumer<T>) -> Result<Delivery<T>>;
        fn try_recv[T](it: &mut Consumer<T>) -> Result<Option<Delivery<T>>>;
        fn recv_timeout[T](it: &mut Consumer<T>, timeout: Duration) -> Result<Option<Delivery<T>>>;
        fn recv_async[T](it: &mut Consumer<T>) -> impl Future<Output = Result<Delivery<T>>>;
        fn recv_batch[T](it: &mut Consumer<T>, limit: usize) -> Result<Batch<T>>;
        fn try_recv_batch[T](it: &mut Consumer<T>, limit: usize) -> Result<Batch<T>>;
        fn recv_batch_timeout[T](it: &mut Consumer<T>, limit: usize, timeout: Duration)
            -> Result<Batch<T>>;
        fn recv_batch_async[T](it: &mut Consumer<T>, limit: usize)
            -> impl Future<Output = Result<Batch<T>>>;
        fn iter[T](it: &mut Consumer<T>) -> impl Iterator<Item = Delivery<T>>;
        fn try_iter[T](it: &mut Consumer<T>) -> impl Iterator<Item = Delivery<T>>;
    }
    ConsumerOptions {
        fn new() -> ConsumerOptions;
        fn prefetch(it: ConsumerOptions, count: u32) -> ConsumerOptions;
        fn auto_ack(it: ConsumerOptions) -> ConsumerOptions;
        fn ack_timeout(it: ConsumerOptions, timeout: Duration) -> ConsumerOptions;
        fn priority(it: ConsumerOptions, priority: i32) -> ConsumerOptions;
        fn exclusive(it: ConsumerOptions) -> ConsumerOptions;
        fn apply_arguments(it: ConsumerOptions, arguments: &Headers) -> Result<ConsumerOptions>;
    }
    Delivery {
        fn message[T](it: &Delivery<T>) -> &Message<T>;
        fn is_redelivered[T](it: &Delivery<T>) -> bool;
        fn delivery_count[T](it: &Delivery<T>) -> u32;
        fn ack[T](it: Delivery<T>) -> Result<()>;
        fn ack_into_message[T](it: Delivery<T>) -> Result<Message<T>>;
        fn reject[T](it: Delivery<T>) -> Result<()>;
        fn requeue[T](it: Delivery<T>) -> Result<()>;
    }
    Discard {
        fn message['a, T](it: &Discard<'a, T>) -> &'a Message<T>;
        fn reason['a, T](it: &Discard<'a, T>) -> DiscardReason;
        fn queue['a, T](it: &Discard<'a, T>) -> Option<&'a str>;
    }
    DiscardCounts {
        fn get(it: &DiscardCounts, reason: DiscardReason) -> u64;
        fn total(it: &DiscardCounts) -> u64;
        fn iter(it: &DiscardCounts) -> impl Iterator<Item = (DiscardReason, u64)> + use<>;
    }
    DiscardReason {
        fn as_str(it: DiscardReason) -> &'static str;
    }
    DrainReport {
        fn is_caught_up(it: &DrainReport) -> bool;
        fn left(it: &DrainReport) -> impl Iterator<Item = (&str, &QueueStats)>;
        fn messages_left(it: &DrainReport) -> u64;
    }
    ExchangeStats {
        fn published(it: &ExchangeStats) -> u64;
        fn unroutable(it: &ExchangeStats) -> u64;
    }
    ManualClock {
        fn new() -> ManualClock;
        fn advance(it: &ManualClock, span: Duration);
        fn elapsed(it: &ManualClock) -> Duration;
    }
    Publication {
        fn with_confirm[T](it: Publication<T>) -> (Publication<T>, Confirm);
        fn mandatory[T](it: Publication<T>) -> Publication<T>;
        fn with_receipt[T](it: Publication<T>) -> (Publication<T>, Receipt);
    }
    PublishError {
        fn kind[T](it: &PublishError<T>) -> ErrorKind;
        fn error[T](it: &PublishError<T>) -> &Error;
        fn queue_count[T](it: &PublishError<T>) -> usize;
        fn message[T](it: &PublishError<T>) -> &Message<T>;
        fn into_message[T](it: PublishError<T>) -> Message<T>;
        fn into_messages[T](it: PublishError<T>) -> impl Iterator<Item = Message<T>>;
    }
    Published {
        fn queue_count(it: &Published) -> usize;
    }
    Publisher {
        fn exchange[T](it: &Publisher<T>) -> &str;
        fn publish[T](it: &mut Publisher<T>, message: impl Into<Publication<T>>)
            -> Result<Published, PublishError<T>>;
        fn try_publish[T](it: &mut Publisher<T>, message: impl Into<Publication<T>>)
            -> Result<Published, PublishError<T>>;
        fn publish_timeout[T](it: &mut Publisher<T>, message: impl Into<Publication<T>>,
            timeout: Duration) -> Result<Published, PublishError<T>>;
        fn publish_async[T](it: &mut Publisher<T>, message: impl Into<Publication<T>>)
            -> impl Future<Output = Result<Published, PublishError<T>>>;
        fn publish_batch[T](it: &mut Publisher<T>,
            messages: impl IntoIterator<Item = impl Into<Publication<T>>>)
            -> Result<Published, PublishError<T>>;
        fn publish_batch_async[T](it: &mut Publisher<T>,
            messages: impl IntoIterator<Item = impl Into<Publication<T>>>)
            -> impl Future<Output = Result<Published, PublishError<T>>>;
    }
    QueueStats {
        fn published(it: &QueueStats) -> u64;
        fn ready(it: &QueueStats) -> u64;
        fn unacked(it: &QueueStats) -> u64;
        fn acked(it: &QueueStats) -> u64;
        fn dead_lettered(it: &QueueStats) -> u64;
        fn discards(it: &QueueStats) -> &DiscardCounts;
        fn consumers(it: &QueueStats) -> usize;
    }
    Receipt {
        fn wait(it: &mut Receipt) -> Result<Settlement>;
        fn try_wait(it: &mut Receipt) -> Result<Option<Settlement>>;
        fn wait_timeout(it: &mut Receipt, timeout: Duration) -> Result<Option<Settlement>>;
        fn wait_async(it: &mut Receipt) -> impl Future<Output = Result<Settlement>>;
    }
    Recovery {
        fn crashed(it: &Recovery) -> bool;
        fn restored(it: &Recovery) -> u64;
        fn undecodable(it: &Recovery) -> &[Undecodable];
    }
    Settlement {
        fn all_acked(it: &Settlement) -> bool;
        fn acked(it: &Settlement) -> u64;
        fn dead_lettered(it: &Settlement) -> u64;
        fn discards(it: &Settlement) -> &DiscardCounts;
    }
    Undecodable {
        fn message(it: &Undecodable) -> &Message<Vec<u8>>;
        fn queues(it: &Undecodable) -> impl Iterator<Item = &str>;
        fn error(it: &Undecodable) -> &Error;
    }
}

variants! {
    DeleteIf { Unused, Empty, UnusedAndEmpty }
    DiscardReason {
        Unroutable, Overflow, Expired, Rejected, DeliveryLimit, DeadLetterCycle,
        MissingDeadLetterExchange, Purged, Deleted, Closed
    }
}

traits! {
    Batch<String>: Debug,
    Batch<Opaque>: Default + Deref<Target = [Delivery<Opaque>]> + FromIterator<Delivery<Opaque>>
        + Extend<Delivery<Opaque>> + IntoIterator<Item = Delivery<Opaque>>,
    &'static Batch<Opaque>: IntoIterator<Item = &'static Delivery<Opaque>>,
    Broker<Opaque>: Deref<Target = Client<Opaque>> + Clone + Debug + Default,
    BrokerBuilder<Opaque>: Debug,
    Channel<Opaque>: Deref<Target = Client<Opaque>> + Debug,
    Client<Opaque>: Debug,
    Confirm: Debug,
    Connection<Opaque>: Debug,
    Consumer<Opaque>: Stream<Item = Delivery<Opaque>> + Debug,
    ConsumerOptions: Clone + Debug + Default + PartialEq + Eq,
    DeleteIf: Clone + Copy + Debug + PartialEq + Eq + Hash,
    Delivery<Opaque>: Deref<Target = Message<Opaque>>,
    Delivery<String>: Debug,
    Discard<'static, String>: Debug,
    DiscardCounts: Clone + Default + PartialEq + Eq + Debug,
    DiscardReason: Clone + Copy + Debug + PartialEq + Eq + Hash + Display,
    DrainReport: Clone + Debug + PartialEq + Eq,
    ExchangeStats: Clone + Debug + Default + PartialEq + Eq,
    ManualClock: Clone + Default + Debug,
    Publication<String>: Debug,
    Publication<Opaque>: From<Message<Opaque>>,
    PublishError<Opaque>: Display + Debug + std::error::Error,
    Published: Clone + Debug + PartialEq + Eq,
    Publisher<Opaque>: Clone + Debug,
    QueueStats: Clone + Debug + Default + PartialEq + Eq,
    Receipt: Debug,
    Recovery: Clone + Debug + Default,
    Settlement: Clone + Debug + Default + PartialEq + Eq,
    Undecodable: Clone + Debug,
}
