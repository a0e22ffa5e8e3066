//! An application thread that uses a broker in memory, and a bridge behind it.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use leveret::bridge::{Bridge, BridgeStatus, Inbound, Outbound};
use leveret::{Broker, Exchange, Message, RawCodec};

use crate::load::{IN_FLIGHT, MESSAGES, PATIENCE, body, ensure_is_body, rate_since};
use crate::queue::RemoteQueue;

const EXCHANGE: &str = "out";

pub fn publish(RemoteQueue { node, name, .. }: &RemoteQueue<'_>) -> Result<f64> {
    let broker = Broker::<Vec<u8>>::new();
    broker.declare_exchange(Exchange::direct(EXCHANGE))?;
    let link = Outbound::new(EXCHANGE, name).to("").window(IN_FLIGHT);
    let bridge = Bridge::builder(&node.url).outbound(link).start(&broker, RawCodec)?;
    let start = Instant::now();
    for number in 0..MESSAGES {
        broker.publish(EXCHANGE, Message::new(name.as_str(), body(number)).persistent())?;
    }
    finish(bridge, BridgeStatus::sent, start)
}

pub fn consume(RemoteQueue { node, name, .. }: &RemoteQueue<'_>) -> Result<f64> {
    let broker = Broker::<Vec<u8>>::new();
    let link = Inbound::new(name).prefetch(IN_FLIGHT);
    let bridge = Bridge::builder(&node.url).inbound(link).start(&broker, RawCodec)?;
    let start = Instant::now();
    let mut consumer = broker.consume(name)?;
    for number in 0..MESSAGES {
        let delivery = consumer.recv_timeout(PATIENCE)?.context("the bridge delivers no more")?;
        ensure_is_body(number, delivery.body())?;
        delivery.ack()?;
    }
    finish(bridge, BridgeStatus::acked, start)
}

/// Stops the clock once `count` covers every message. A shutdown would add its own time.
fn finish(bridge: Bridge, count: fn(&BridgeStatus) -> u64, start: Instant) -> Result<f64> {
    while count(&bridge.status()) < MESSAGES as u64 {
        ensure!(start.elapsed() < PATIENCE, "the bridge is stuck: {bridge:?}");
        sleep(Duration::from_millis(1));
    }
    let rate = rate_since(start);
    let status = bridge.shutdown(PATIENCE);
    let is_exact = count(&status) == MESSAGES as u64 && status.last_error().is_none();
    ensure!(is_exact, "the bridge did not carry each message once: {status:?}");
    Ok(rate)
}
