//! The futures need no particular runtime, and everything can cross threads.

use futures_lite::future::{block_on, zip};
use leveret::{
    Batch, Broker, BrokerBuilder, Channel, Client, Connection, Consumer, ConsumerOptions, Delivery,
    Discard, DrainReport, Error, ManualClock, Message, Publication, PublishError, Published,
    Publisher, QueueStats, Receipt, Retry, Settlement,
};

use crate::support::{Bus, bounded};

/// Awaits each kind of future, through a queue so short that both sides have to wait.
async fn relay() -> leveret::Result<()> {
    let bus = Bus::with([bounded("q", 1)]);
    let (mut publisher, mut consumer) = (bus.publisher("")?, bus.consume("q")?);
    let produce = async {
        publisher
            .publish_batch_async(Vec::from_iter((0..98).map(|n| Message::new("q", n))))
            .await?;
        publisher.publish_async(Message::new("q", 98)).await?;
        let (last, mut receipt) = Message::new("q", 99).with_receipt();
        bus.publish_async("", last).await?;
        assert!(bus.drain_async().await?.is_caught_up());
        receipt.wait_async().await
    };
    let consume = async {
        consumer.recv_batch_async(1).await?.ack()?;
        for n in 1..100 {
            assert_eq!(*consumer.recv_async().await?.ack_into_message()?.body(), n);
        }
        Ok(())
    };
    let (settlement, consumed) = zip(produce, consume).await;
    assert!(settlement?.all_acked());
    consumed
}

/// Spawning also proves that the futures are `Send`.
#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn the_futures_run_under_tokio() {
    tokio::spawn(relay()).await.unwrap().unwrap();
}

#[test]
fn the_same_futures_run_under_futures_lite() {
    block_on(relay()).unwrap();
}

#[tokio::test]
async fn a_receive_that_loses_a_select_loses_no_message() {
    let bus = Bus::holding([]);
    let mut consumer = bus.consume_with("q", ConsumerOptions::new().auto_ack()).unwrap();
    tokio::select! {
        biased;
        _ = consumer.recv_async() => panic!("the queue was empty"),
        // The receive is waiting by now, so it is offered a message and then cancelled.
        () = async { bus.send("q", [1, 2]) } => {}
    }

    for body in [1, 2] {
        let delivery = consumer.try_recv().unwrap().unwrap();
        assert_eq!((*delivery.body(), delivery.is_redelivered()), (body, false));
    }
}

#[test]
fn public_types_are_send_and_sync() {
    fn check<T: Send + Sync>() {}
    fn for_any_body<T: Send + Sync + 'static>() {
        check::<(Broker<T>, BrokerBuilder<T>, Client<T>, Connection<T>, Channel<T>)>();
        check::<(Message<T>, Publication<T>, Publisher<T>, PublishError<T>)>();
        check::<(Consumer<T>, Delivery<T>, Batch<T>, Discard<'_, T>)>();
    }
    for_any_body::<()>();
    check::<(Published, Receipt, Settlement, DrainReport, QueueStats, ManualClock, Retry, Error)>();
}
