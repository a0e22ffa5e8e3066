//! lapin by itself.
//!
//! Its publishes and acks each wait for the socket, so awaiting one before the next would not pipeline.

use std::time::Instant;

use anyhow::{Result, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use lapin::message::Delivery;
use lapin::options::BasicPublishOptions;
use lapin::{BasicProperties, Channel, Confirmation};

use crate::load::{IN_FLIGHT, MESSAGES, body, ensure_is_body, rate_since};
use crate::queue::RemoteQueue;

const PERSISTENT: u8 = 2;

pub fn publish(RemoteQueue { node, name, .. }: &RemoteQueue<'_>) -> Result<f64> {
    node.runtime.block_on(async {
        let channel = node.connection.create_channel().await?;
        channel.confirm_select(Default::default()).await?;
        let publishes = stream::iter(0..MESSAGES).map(|it| publish_one(&channel, name, it));
        let start = Instant::now();
        publishes.buffered(IN_FLIGHT.into()).try_collect::<()>().await?;
        let rate = rate_since(start);
        channel.close(200, "done".into()).await?;
        Ok(rate)
    })
}

pub fn consume(RemoteQueue { node, name, .. }: &RemoteQueue<'_>) -> Result<f64> {
    node.runtime.block_on(async {
        let channel = node.connection.create_channel().await?;
        channel.basic_qos(IN_FLIGHT, Default::default()).await?;
        let mut consumer = channel
            .basic_consume(name.as_str().into(), "".into(), <_>::default(), <_>::default())
            .await?;
        let acks = consumer.by_ref().take(MESSAGES).enumerate().map(|(n, it)| ack_one(n, it));
        let start = Instant::now();
        let acks = acks.buffer_unordered(IN_FLIGHT.into());
        let acked = acks.try_fold(0, async |count, ()| Ok(count + 1)).await?;
        let rate = rate_since(start);
        ensure!(acked == MESSAGES, "lapin acked {acked} messages of {MESSAGES}");
        channel.basic_cancel(consumer.tag(), Default::default()).await?;
        channel.close(200, "done".into()).await?;
        Ok(rate)
    })
}

async fn publish_one(channel: &Channel, queue: &str, number: usize) -> Result<()> {
    let options = BasicPublishOptions { mandatory: true, immediate: false };
    let properties = BasicProperties::default().with_delivery_mode(PERSISTENT);
    let confirm =
        channel.basic_publish("".into(), queue.into(), options, &body(number), properties).await?;
    ensure!(matches!(confirm.await?, Confirmation::Ack(None)), "RabbitMQ refused message {number}");
    Ok(())
}

async fn ack_one(number: usize, delivery: lapin::Result<Delivery>) -> Result<()> {
    let delivery = delivery?;
    ensure_is_body(number, &delivery.data)?;
    ensure!(delivery.ack(Default::default()).await?, "message {number} could not be acked");
    Ok(())
}
