//! A tokio service that bills orders: typed events, retries, a store and a graceful shutdown.

use std::io::{self, Cursor, Read, Write};
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_lite::StreamExt;
use leveret::bridge::{Bridge, BridgeState, Inbound, Outbound};
use leveret::{
    Binding, Broker, Codec, CodecError, Consumer, ConsumerOptions, DeathReason, DiscardReason,
    ErrorKind, Exchange, JsonCodec, ManualClock, Message, Overflow, Permissions, Queue, RawCodec,
    Retry, Storage, Topology,
};
use serde::{Deserialize, Serialize};
use tokio::time::timeout;

use crate::Outcome;

const PATIENCE: Duration = Duration::from_secs(60);
const BACKLOG: u64 = 2;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Order {
    id: u32,
    /// How often the bank declines the card before it pays.
    declines: u64,
}

fn placed(id: u32, declines: u64) -> Message<Order> {
    Message::new("order.placed", Order { id, declines })
        .with_header("region", "eu")
        .with_correlation_id(id.to_string())
        .persistent()
}

fn topology() -> leveret::Result<Topology> {
    let mut topology = Topology::new();
    topology.declare_exchange(Exchange::topic("orders"))?;
    let billing = Queue::new("billing").max_length(BACKLOG).overflow(Overflow::Wait);
    topology.declare_retry(Retry::exponential(billing, Duration::from_millis(5), 2))?;
    topology.bind(Binding::new("orders", "billing").key("order.placed"))?;
    Ok(topology)
}

/// With a URL, the queues are the cluster's and only the exchange is local.
async fn start(store: &Path, url: Option<&str>) -> Outcome<(Broker<Order>, Option<Bridge>)> {
    let Some(url) = url else {
        return Ok((Broker::builder().topology(topology()?).open(store, JsonCodec)?, None));
    };
    let broker = Broker::open(store, JsonCodec)?;
    broker.declare_exchange(Exchange::topic("orders"))?;
    let bridge = Bridge::builder(url)
        .declare(topology()?)
        .outbound(Outbound::new("orders", "order.#").window(64))
        .inbound(Inbound::new("billing").prefetch(16))
        .start_async(&broker, JsonCodec)
        .await?;
    Ok((broker, Some(bridge)))
}

/// Charges each order until the broker closes, and returns the paid ones with their failed tries.
async fn bill(mut orders: Consumer<Order>) -> leveret::Result<Vec<(u32, u64)>> {
    let mut paid = Vec::new();
    while let Some(delivery) = orders.next().await {
        assert_eq!(delivery.original_key(), "order.placed");
        if delivery.rejections() < delivery.body().declines {
            delivery.reject()?;
        } else {
            paid.push((delivery.body().id, delivery.rejections()));
            delivery.ack()?;
        }
    }
    paid.sort();
    Ok(paid)
}

/// Returns the number of messages that are left for the next start.
async fn stop(broker: &Broker<Order>, bridge: Option<Bridge>) -> Outcome<u64> {
    if let Some(bridge) = bridge {
        let status = bridge.shutdown_async(PATIENCE).await;
        assert_eq!((status.state(), status.unsent()), (BridgeState::Stopped, 0));
    }
    let report = match timeout(PATIENCE, broker.drain_async()).await {
        Ok(report) => report?,
        Err(_) => broker.try_drain()?,
    };
    assert!(report.is_caught_up());
    broker.close();
    broker.flush().wait_async().await?;
    Ok(report.messages_left())
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn the_service_resumes_its_backlog_retries_and_parks_what_never_pays() -> Outcome {
    let folder = tempfile::tempdir()?;
    let store = folder.path().join("orders.leveret");

    // With no worker, the queue fills and pushes back.
    let (broker, bridge) = start(&store, None).await?;
    let mut publisher = broker.publisher("orders")?;
    for id in [1, 2] {
        let (order, mut confirm) = placed(id, 0).mandatory().with_confirm();
        assert_eq!(publisher.publish_async(order).await?.queue_count(), 1);
        timeout(PATIENCE, confirm.wait_async()).await??;
    }
    let full = publisher.try_publish(placed(3, 2)).unwrap_err();
    assert_eq!((full.kind(), full.queue_count()), (ErrorKind::WouldBlock, 0));
    let held_back = full.into_message();
    assert_eq!(stop(&broker, bridge).await?, BACKLOG);
    assert_eq!(publisher.publish(placed(9, 0)).unwrap_err().kind(), ErrorKind::Closed);

    let (broker, bridge) = start(&store, None).await?;
    let recovery = broker.recovery().ok_or("no store")?;
    assert_eq!((recovery.crashed(), recovery.restored()), (false, BACKLOG));
    assert!(recovery.undecodable().is_empty());
    assert_eq!(broker.browse("billing", 1)?[0].correlation_id(), Some("1"));

    let mut parked = broker.consume("billing.parked")?;
    let worker =
        tokio::spawn(bill(broker.consume_with("billing", ConsumerOptions::new().prefetch(1))?));
    let mut publisher = broker.publisher("orders")?;
    timeout(PATIENCE, publisher.publish_batch_async([held_back, placed(4, u64::MAX)])).await??;

    // Order 3 waits in each delay queue ahead of order 4, so it has paid when that is parked.
    let hopeless = timeout(PATIENCE, parked.recv_async()).await??.ack_into_message()?;
    assert_eq!((hopeless.body().id, hopeless.rejections()), (4, 3));
    let first = hopeless.first_death().ok_or("no death")?;
    assert_eq!((first.queue(), first.reason()), ("billing", DeathReason::Rejected));

    let (order, mut receipt) = placed(5, 0).with_receipt();
    broker.publish_async("orders", order).await?;
    assert!(timeout(PATIENCE, receipt.wait_async()).await??.all_acked());

    assert_eq!(stop(&broker, bridge).await?, 0);
    assert_eq!(timeout(PATIENCE, worker).await???, [(1, 0), (2, 0), (3, 2), (5, 0)]);
    assert_eq!(broker.queue_stats("billing")?.acked(), 4);
    assert_eq!(broker.discards().total(), 0);
    Ok(())
}

#[tokio::test]
async fn the_service_does_not_start_with_a_url_that_is_none() -> Outcome {
    let folder = tempfile::tempdir()?;
    let error = start(&folder.path().join("orders.leveret"), Some("no url")).await.unwrap_err();
    let kind = error.downcast_ref::<leveret::Error>().map(leveret::Error::kind);
    assert_eq!(kind, Some(ErrorKind::PreconditionFailed));
    Ok(())
}

#[test]
fn the_topology_can_be_rehearsed_in_memory_without_sleeping() -> Outcome {
    let clock = ManualClock::new();
    let (lost, losses) = std::sync::mpsc::channel();
    let broker = Broker::<Order>::builder()
        .topology(topology()?)
        .clock(&clock)
        .on_discard(move |discard| _ = lost.send((discard.message().body().id, discard.reason())))
        .build()?;
    let mut tap = broker.tap("orders", "#")?;
    let mut watch = broker.subscribe("orders", "order.*")?;
    broker.publish("orders", placed(1, 0))?;
    broker.publish("orders", placed(2, 0).with_key("misspelt"))?;
    assert_eq!((tap.try_iter().count(), watch.try_iter().count()), (2, 1));
    assert_eq!(losses.try_recv()?, (2, DiscardReason::Unroutable));
    assert_eq!(broker.exchange_stats("orders")?.unroutable(), 1);

    let connection = broker.connect()?;
    let channel = connection.channel();
    let abandoned = channel.get("billing")?.ok_or("no order")?;
    connection.close();
    assert_eq!(abandoned.ack().unwrap_err().kind(), ErrorKind::Closed);

    let mut worker = broker.consume("billing")?;
    let batch = worker.try_recv_batch(8)?;
    assert!(batch[0].is_redelivered());
    batch.reject()?;
    assert!(worker.try_recv()?.is_none());
    clock.advance(Duration::from_millis(5));
    let again = worker.recv_timeout(PATIENCE)?.ok_or("no retry")?;
    assert_eq!((again.body().id, again.rejections()), (1, 1));
    again.ack()?;
    assert_eq!(broker.drain_timeout(PATIENCE)?.messages_left(), 0);
    Ok(())
}

/// The body of an older version of the service: the id alone.
struct IdOnly;

impl Codec<Order> for IdOnly {
    fn encode(&self, order: &Order) -> Result<Vec<u8>, CodecError> {
        Ok(order.id.to_be_bytes().into())
    }

    fn decode(&self, bytes: &[u8]) -> Result<Order, CodecError> {
        Ok(Order { id: u32::from_be_bytes(bytes.try_into()?), declines: 0 })
    }
}

/// Clones share the bytes, which so outlive a broker.
#[derive(Clone, Default)]
struct Disk(Arc<Mutex<Cursor<Vec<u8>>>>);

impl Storage for Disk {
    fn size(&mut self) -> io::Result<u64> {
        Ok(self.0.lock().unwrap().get_ref().len() as u64)
    }

    fn set_size(&mut self, size: u64) -> io::Result<()> {
        self.0.lock().unwrap().get_mut().resize(size as usize, 0);
        Ok(())
    }

    fn read(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let mut bytes = self.0.lock().unwrap();
        bytes.set_position(offset);
        bytes.read_exact(buffer)
    }

    fn write(&mut self, offset: u64, new: &[u8]) -> io::Result<()> {
        let mut bytes = self.0.lock().unwrap();
        bytes.set_position(offset);
        bytes.write_all(new)
    }

    fn sync(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn an_upgrade_converts_the_orders_that_the_old_version_stored() -> Outcome {
    let disk = Disk::default();
    let old = Broker::builder().topology(topology()?).open_on(disk.clone(), IdOnly)?;
    old.publish("orders", placed(7, 0))?;
    old.close();

    let new = Broker::<Order>::builder().open_on(disk.clone(), JsonCodec)?;
    for stored in new.recovery().ok_or("no store")?.undecodable() {
        assert_eq!(stored.error().kind(), ErrorKind::Codec);
        let order = IdOnly.decode(stored.message().body())?;
        new.publish("orders", Message::new(stored.message().key(), order).persistent())?;
    }
    new.discard_undecodable()?;
    new.close();

    let inspector = Broker::<String>::builder().open_on(disk, RawCodec)?;
    let order = inspector.get_and_ack("billing")?.ok_or("no order")?;
    assert_eq!(order.body(), r#"{"id":7,"declines":0}"#);
    assert_eq!(inspector.purge_queue("billing")?, 0);
    Ok(())
}

#[test]
fn a_plugin_may_place_orders_and_do_nothing_else() -> Outcome {
    let broker = Broker::with_topology(topology()?)?;
    let shop = Permissions::new("shop", "/").write("^orders$")?.topic("orders", "placed$", "")?;
    let connection = broker.connect_as(shop)?;
    let plugin = connection.channel();
    plugin.publish_timeout("orders", placed(1, 0), PATIENCE)?;
    let forged = plugin.publish("orders", placed(2, 0).with_key("order.paid")).unwrap_err();
    assert_eq!(forged.kind(), ErrorKind::AccessRefused);
    assert_eq!(plugin.consume("billing").unwrap_err().kind(), ErrorKind::AccessRefused);

    assert_eq!(broker.explain("orders", "order.placed")?.queues(), ["billing"]);
    assert_eq!(broker.consume("billing")?.recv()?.ack_into_message()?.body().id, 1);
    assert!(broker.drain()?.is_caught_up());

    let error = Bridge::builder("no url").start(&broker, JsonCodec).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::PreconditionFailed);
    Ok(())
}
