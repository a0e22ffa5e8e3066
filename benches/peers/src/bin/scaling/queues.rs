//! Jobs on a `Broker` with many queues, or with one deep queue.

use anyhow::{Context, Result};
use leveret::{Batch, Binding, Broker, Delivery, Exchange, Message, Overflow, Queue};
use leveret_peers::timing::Laps;

use crate::{check_count, names};

const FANOUT: &str = "everyone";
const PUBLISHES: usize = 4;

pub fn fanout(size: usize, laps: &mut Laps) -> Result<()> {
    let (broker, names) = (Broker::new(), names(size));
    let bind = |name| broker.bind(Binding::new(FANOUT, name));
    let publish = || {
        (0..PUBLISHES).try_for_each(|body| {
            check_count(
                "queues",
                broker.publish(FANOUT, Message::new("", body))?.queue_count(),
                size,
            )
        })
    };
    broker.declare_exchange(Exchange::fanout(FANOUT))?;

    laps.each("declare", &names, |name| broker.declare_queue(Queue::new(name)))?;
    laps.each("bind", &names, bind)?;
    laps.time("publish, per queue", PUBLISHES * size, publish)?;
    let held = laps.each("delete a queue", &names, |name| broker.delete_queue(name))?;
    check_count("messages", held.iter().sum::<u64>(), PUBLISHES * size)?;

    for name in &names {
        broker.declare_queue(Queue::new(name).max_length(1024).overflow(Overflow::Wait))?;
        bind(name)?;
    }
    laps.time("publish with back-pressure, per queue", PUBLISHES * size, publish)?;
    laps.time("delete the exchange, per queue", size, || broker.delete_exchange(FANOUT))?;
    check_count("bindings", broker.topology().bindings().count(), 0)
}

pub fn batch(size: usize, laps: &mut Laps) -> Result<()> {
    let (broker, names) = (Broker::new(), names(size));
    let mut batch = Batch::default();
    for name in &names {
        broker.declare_queue(Queue::new(name))?;
        broker.publish("", Message::new(name, ()))?;
        batch.extend(broker.get(name)?);
    }
    check_count("deliveries", batch.len(), size)?;
    laps.time("ack, per delivery", size, || batch.ack())
}

pub fn depth(size: usize, laps: &mut Laps) -> Result<()> {
    let broker = Broker::new();
    broker.declare_queue(Queue::new("deep"))?;
    let (mut publisher, mut consumer) = (broker.publisher("")?, broker.consume("deep")?);
    let mut publish = |body| publisher.publish(Message::new("deep", body)).map(drop);
    let mut receive = |_| consumer.try_recv()?.context("the queue is empty");

    laps.each("publish", 0..size, &mut publish)?;
    let deliveries = laps.each("receive", 0..size, &mut receive)?;
    laps.each("requeue", deliveries, Delivery::requeue)?;
    laps.each("receive again and ack", 0..size, |it| anyhow::Ok(receive(it)?.ack()?))?;
    (0..size).try_for_each(publish)?;
    let purged = laps.time("purge, per message", size, || broker.purge_queue("deep"))?;
    check_count("messages", purged, size)
}
