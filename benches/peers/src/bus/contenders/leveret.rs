//! A `Broker` with a `Publisher`, and queues that make it wait as a bounded channel does.

use anyhow::Result;
use leveret::{
    Binding, Broker, Consumer, ConsumerOptions, Delivery, Exchange, Message, Overflow, Publisher,
    Queue,
};

use crate::bus::{Body, Bus, CAPACITY, Receiver, Sender};
use crate::data::bus::{Data, Wiring};
use crate::data::keys;
pub use crate::routing::contenders::leveret::NAME;
use crate::routing::contenders::leveret::{EXCHANGE, queue_name};

pub const ACKED_NAME: &str = "leveret-acked";

#[derive(Clone, Copy)]
pub enum Ack {
    Auto,
    Each,
}

pub fn bus(data: &Data, ack: Ack) -> Result<Bus<impl Sender + use<>, impl Receiver + use<>>> {
    let broker = declare(data)?;
    let receivers = (0..data.queues as u32).map(|queue| Worker::new(&broker, queue, ack));
    Ok(Bus { sender: broker.publisher(EXCHANGE)?, receivers: receivers.collect::<Result<_>>()? })
}

fn declare(data: &Data) -> Result<Broker<Body>> {
    let broker = Broker::new();
    let names = (0..data.queues as u32).map(queue_name);
    for name in names.clone() {
        let queue = Queue::new(name).max_length(CAPACITY as u64).overflow(Overflow::Wait);
        broker.declare_queue(queue)?;
    }
    match &data.wiring {
        Wiring::Fanout => {
            broker.declare_exchange(Exchange::fanout(EXCHANGE))?;
            for name in names {
                broker.bind(Binding::new(EXCHANGE, name))?;
            }
        }
        Wiring::Topic(bindings) => {
            broker.declare_exchange(Exchange::topic(EXCHANGE))?;
            for keys::Binding { pattern, queue } in bindings {
                broker.bind(Binding::new(EXCHANGE, queue_name(*queue)).key(pattern))?;
            }
        }
    }
    Ok(broker)
}

impl Sender for Publisher<Body> {
    fn send(&mut self, key: &str, body: Body) -> Result<()> {
        self.publish(Message::new(key, body))?;
        Ok(())
    }

    fn try_send(&mut self, key: &str, body: Body) -> Result<()> {
        self.try_publish(Message::new(key, body))?;
        Ok(())
    }
}

struct Worker {
    consumer: Consumer<Body>,
    ack: Ack,
}

impl Worker {
    fn new(broker: &Broker<Body>, queue: u32, ack: Ack) -> Result<Self> {
        let options = match ack {
            Ack::Auto => ConsumerOptions::new().auto_ack(),
            Ack::Each => ConsumerOptions::new(),
        };
        Ok(Self { consumer: broker.consume_with(&queue_name(queue), options)?, ack })
    }

    fn handle(&self, delivery: Delivery<Body>) -> Result<u64> {
        let position = delivery.body()[0];
        if let Ack::Each = self.ack {
            delivery.ack()?;
        }
        Ok(position)
    }
}

impl Receiver for Worker {
    fn recv(&mut self) -> Result<u64> {
        let delivery = self.consumer.recv()?;
        self.handle(delivery)
    }

    fn try_recv(&mut self) -> Result<Option<u64>> {
        self.consumer.try_recv()?.map(|delivery| self.handle(delivery)).transpose()
    }
}
