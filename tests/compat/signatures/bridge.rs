//! The module `bridge`.

use super::*;

functions! {
    Bridge {
        fn builder(url: impl Into<String>) -> BridgeBuilder;
        fn status(it: &Bridge) -> BridgeStatus;
        fn undeclared(it: &Bridge) -> &[Error];
        fn shutdown(it: Bridge, timeout: Duration) -> BridgeStatus;
        fn shutdown_async(it: Bridge, timeout: Duration) -> impl Future<Output = BridgeStatus>;
    }
    BridgeBuilder {
        fn node(it: BridgeBuilder, url: impl Into<String>) -> BridgeBuilder;
        fn ca_certificate(it: BridgeBuilder, pem: impl AsRef<[u8]>) -> BridgeBuilder;
        fn client_certificate(it: BridgeBuilder, chain: impl AsRef<[u8]>, key: impl AsRef<[u8]>)
            -> BridgeBuilder;
        fn declare(it: BridgeBuilder, topology: Topology) -> BridgeBuilder;
        fn outbound(it: BridgeBuilder, link: Outbound) -> BridgeBuilder;
        fn inbound(it: BridgeBuilder, link: Inbound) -> BridgeBuilder;
        fn tolerate_outage(it: BridgeBuilder) -> BridgeBuilder;
        fn start[T: Body](it: BridgeBuilder, broker: &Broker<T>, codec: impl Codec<T>)
            -> Result<Bridge>;
        fn start_async[T: Body](it: BridgeBuilder, broker: &Broker<T>, codec: impl Codec<T>)
            -> impl Future<Output = Result<Bridge>>;
    }
    BridgeStatus {
        fn state(it: &BridgeStatus) -> BridgeState;
        fn last_error(it: &BridgeStatus) -> Option<&Error>;
        fn unsent(it: &BridgeStatus) -> u64;
        fn sent(it: &BridgeStatus) -> u64;
        fn retried(it: &BridgeStatus) -> u64;
        fn refused(it: &BridgeStatus) -> u64;
        fn received(it: &BridgeStatus) -> u64;
        fn acked(it: &BridgeStatus) -> u64;
        fn rejected(it: &BridgeStatus) -> u64;
        fn undecodable(it: &BridgeStatus) -> u64;
        fn reconnects(it: &BridgeStatus) -> u64;
    }
    Inbound {
        fn new(queue: impl Into<String>) -> Inbound;
        fn to(it: Inbound, queue: impl Into<String>) -> Inbound;
        fn prefetch(it: Inbound, count: u16) -> Inbound;
    }
    Outbound {
        fn new(exchange: impl Into<String>, key: impl Into<String>) -> Outbound;
        fn add_key(it: Outbound, key: impl Into<String>) -> Outbound;
        fn with_arguments(it: Outbound, arguments: Headers) -> Outbound;
        fn to(it: Outbound, exchange: impl Into<String>) -> Outbound;
        fn outbox(it: Outbound, queue: Queue) -> Outbound;
        fn window(it: Outbound, count: u16) -> Outbound;
        fn allow_unroutable(it: Outbound) -> Outbound;
        fn outbox_name(it: &Outbound) -> String;
    }
}

variants! {
    BridgeState { Reconnecting, Connected, Blocked, Stopped }
}

traits! {
    Bridge: Debug,
    BridgeBuilder: Debug,
    BridgeState: Clone + Copy + Debug + Default + PartialEq + Eq + Hash,
    BridgeStatus: Clone + Debug + Default,
    Inbound: Clone + Debug + PartialEq + Eq,
    Outbound: Clone + Debug + PartialEq + Eq,
}
