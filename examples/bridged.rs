//! The same handlers in memory or, given a URL, on RabbitMQ.
//!
//! `cargo run --features amqp,json --example bridged -- [amqp://guest:guest@localhost]`

use std::time::Duration;

use leveret::bridge::{Bridge, Inbound, Outbound};
use leveret::{Binding, Broker, Exchange, JsonCodec, Message, Queue, Result, Retry, Topology};
use serde::{Deserialize, Serialize};

const ORDERS: u32 = 3;

#[derive(Serialize, Deserialize)]
struct Order {
    id: u32,
}

fn topology() -> Result<Topology> {
    let mut topology = Topology::new();
    topology.declare_exchange(Exchange::topic("shop"))?;
    let billing = Queue::new("shop.billing").quorum();
    topology.declare_retry(Retry::exponential(billing, Duration::from_millis(100), 2))?;
    topology.bind(Binding::new("shop", "shop.billing").key("order.paid"))?;
    Ok(topology)
}

/// The application, which does not know where its queue is.
fn run(broker: &Broker<Order>) -> Result<()> {
    for id in 1..=ORDERS {
        broker.publish("shop", Message::new("order.paid", Order { id }).persistent())?;
    }
    let (mut billing, mut billed) = (broker.consume("shop.billing")?, 0);
    while billed < ORDERS {
        let order = billing.recv()?;
        let (id, attempt) = (order.body().id, order.rejections() + 1);
        if (id, attempt) == (2, 1) {
            println!("order {id} failed, and will be retried");
            order.reject()?;
        } else {
            println!("order {id} billed at attempt {attempt}");
            order.ack()?;
            billed += 1;
        }
    }
    Ok(())
}

fn main() -> Result<()> {
    let Some(url) = std::env::args().nth(1) else {
        return run(&Broker::with_topology(topology()?)?);
    };
    let broker = Broker::new();
    broker.declare_exchange(Exchange::topic("shop"))?;
    let bridge = Bridge::builder(url)
        .declare(topology()?)
        .outbound(Outbound::new("shop", "#"))
        .inbound(Inbound::new("shop.billing"))
        .start(&broker, JsonCodec)?;
    run(&broker)?;

    let status = bridge.shutdown(Duration::from_secs(5));
    println!("{} sent to RabbitMQ, {} received", status.sent(), status.received());
    Ok(())
}
