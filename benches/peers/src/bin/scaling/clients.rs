//! Jobs on a `Broker` whose consumers, channels and connections come and go.

use anyhow::{Context, Result};
use leveret::{Broker, Client, Consumer, ConsumerOptions, Delivery, Message, Queue};
use leveret_peers::timing::Laps;

use crate::{check_count, discard, names};

const QUEUE: &str = "jobs";

pub fn competing(size: usize, laps: &mut Laps) -> Result<()> {
    consumers(Queue::new(QUEUE), size, laps)
}

pub fn single_active(size: usize, laps: &mut Laps) -> Result<()> {
    consumers(Queue::new(QUEUE).single_active_consumer(), size, laps)
}

fn consumers(queue: Queue, size: usize, laps: &mut Laps) -> Result<()> {
    let broker = Broker::<()>::new();
    broker.declare_queue(queue)?;
    let add = |_| broker.consume_with(QUEUE, ConsumerOptions::new().prefetch(1));

    let consumers = laps.each("add", 0..size, add)?;
    check_count("consumers", broker.queue_stats(QUEUE)?.consumers(), size)?;
    laps.each("drop, oldest first", consumers, discard)?;
    laps.each("add and drop, afterwards", 0..size, |it| add(it).map(drop))?;
    check_count("consumers", broker.queue_stats(QUEUE)?.consumers(), 0)
}

pub fn channels(size: usize, laps: &mut Laps) -> Result<()> {
    let broker = holding(size)?;
    let connection = broker.connect()?;
    let open = |_| {
        let channel = connection.channel();
        receive(&channel).map(|held| (channel, held))
    };
    let channels = laps.each("open and receive", 0..size, open)?;
    laps.each("close", channels, discard)?;
    laps.each("open, receive and close, afterwards", 0..size, |it| open(it).map(drop))?;
    check_count("ready messages", broker.queue_stats(QUEUE)?.ready(), size)
}

pub fn connections(size: usize, laps: &mut Laps) -> Result<()> {
    let broker = holding(size)?;
    let connections = laps.each("open and receive", 0..size, |_| {
        let connection = broker.connect()?;
        let channel = connection.channel();
        receive(&channel).map(|held| (connection, channel, held))
    })?;
    laps.each("close", connections, discard)?;
    check_count("ready messages", broker.queue_stats(QUEUE)?.ready(), size)
}

pub fn subscriptions(size: usize, laps: &mut Laps) -> Result<()> {
    let (broker, keys) = (Broker::new(), names(size));
    let subscriptions = laps.each("subscribe", &keys, |key| broker.subscribe("amq.topic", key))?;
    laps.each("publish to one", &keys, |key| {
        check_count("queues", broker.publish("amq.topic", Message::new(key, ()))?.queue_count(), 1)
    })?;
    laps.each("drop", subscriptions, discard)?;
    check_count("queues", broker.topology().queues().count(), 0)
}

pub fn exclusive(size: usize, laps: &mut Laps) -> Result<()> {
    let (broker, names) = (Broker::<()>::new(), names(size));
    let declare = |client: &Client<()>, name| client.declare_queue(Queue::new(name).exclusive());

    let connection = broker.connect()?;
    let channel = connection.channel();
    laps.each("declare on one connection", &names, |name| declare(&channel, name))?;
    laps.time("close it, per queue", size, || discard(connection))?;
    let connections = laps.each("connect and declare one", &names, |name| {
        let connection = broker.connect()?;
        declare(&connection.channel(), name).map(|_| connection)
    })?;
    laps.each("close", connections, discard)?;
    check_count("queues", broker.topology().queues().count(), 0)
}

fn holding(messages: usize) -> Result<Broker<usize>> {
    let broker = Broker::new();
    broker.declare_queue(Queue::new(QUEUE))?;
    (0..messages).try_for_each(|body| broker.publish("", Message::new(QUEUE, body)).map(drop))?;
    Ok(broker)
}

fn receive(client: &Client<usize>) -> Result<(Consumer<usize>, Delivery<usize>)> {
    let mut consumer = client.consume(QUEUE)?;
    let delivery = consumer.try_recv()?.context("the queue is empty")?;
    Ok((consumer, delivery))
}
