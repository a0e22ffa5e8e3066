//! The two applications.

use std::thread;
use std::time::Duration;

use leveret::bridge::{Bridge, BridgeBuilder, Inbound, Outbound};
use leveret::{Binding, Broker, Exchange, Message, Queue, RawCodec, Topology};

use crate::process::{Event, end_with_parent};
use crate::{MESSAGES, QUEUE, nodes};

const EXCHANGE: &str = "numbers";

pub(crate) fn produce() {
    let broker = Broker::new();
    broker.declare_exchange(Exchange::fanout(EXCHANGE)).unwrap();
    let bridge = connect(&broker, |builder| builder.outbound(Outbound::new(EXCHANGE, "")));
    thread::spawn(move || {
        for number in 0..MESSAGES {
            broker.publish(EXCHANGE, Message::new("", number.to_string()).persistent()).unwrap();
        }
    });
    let mut reported = 0;
    while reported < MESSAGES {
        thread::sleep(Duration::from_millis(5));
        let confirmed = bridge.status().sent() as usize;
        if confirmed > reported {
            Event::Confirmed(confirmed).report();
            reported = confirmed;
        }
    }
}

pub(crate) fn consume() {
    let broker = Broker::new();
    let _bridge = connect(&broker, |builder| builder.inbound(Inbound::new(QUEUE)));
    let mut consumer = broker.consume(QUEUE).unwrap();
    loop {
        let delivery = consumer.recv().unwrap();
        Event::Handled(delivery.body().parse().unwrap()).report();
        delivery.ack().unwrap();
    }
}

/// Both start on the first node, which therefore leads the queue: its death is the worst there is.
fn connect(broker: &Broker<String>, link: fn(BridgeBuilder) -> BridgeBuilder) -> Bridge {
    end_with_parent();
    let mut topology = Topology::new();
    topology.declare_exchange(Exchange::fanout(EXCHANGE)).unwrap();
    topology.declare_queue(Queue::new(QUEUE).quorum()).unwrap();
    topology.bind(Binding::new(EXCHANGE, QUEUE)).unwrap();

    let urls = nodes::urls();
    let builder = urls[1..].iter().fold(Bridge::builder(&urls[0]), BridgeBuilder::node);
    let bridge = link(builder.declare(topology)).start(broker, RawCodec).unwrap();
    Event::Connected.report();
    bridge
}
