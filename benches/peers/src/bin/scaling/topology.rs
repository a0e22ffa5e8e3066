//! Jobs on a bare `Topology`.

use anyhow::Result;
use leveret::{Binding, Exchange, ExchangeKind, Queue, Topology};
use leveret_peers::churn::{self, Steps};
use leveret_peers::data::{exchanges, keys};
use leveret_peers::routing;
use leveret_peers::routing::contenders::leveret::{EXCHANGE, Leveret, declare, key_topology};
use leveret_peers::timing::Laps;

use crate::{check_count, names};

pub fn bindings(size: usize, laps: &mut Laps) -> Result<()> {
    let data = keys::T4.resized(size, 65_536);
    let steps = Steps { bind: "bind", unbind: "unbind", delete: "delete a queue, per binding" };
    churn::round(&data, &steps, laps)?;

    let (topology, keys) = (key_topology(&data)?, data.stream.lines().collect::<Vec<_>>());
    let mut leveret = Leveret::new(&topology);
    routing::verify(&mut leveret, &keys, &data.answers)?;
    laps.time("route", keys.len(), || routing::pass(&mut leveret, &keys))
}

pub fn exchanges(kind: &ExchangeKind, size: usize, laps: &mut Laps) -> Result<()> {
    let (exchanges, bindings): (Vec<_>, Vec<_>) =
        (0..size).map(|number| exchanges::with_one_binding(kind, number)).unzip();
    let names: Vec<_> = exchanges.iter().map(|exchange| exchange.name().to_owned()).collect();
    let mut topology = Topology::new();
    topology.declare_queue(Queue::new(exchanges::QUEUE))?;

    laps.each("declare", exchanges, |exchange| topology.declare_exchange(exchange))?;
    laps.each("bind", bindings, |binding| topology.bind(binding))?;
    check_count("bindings", topology.bindings().count(), size)?;
    laps.each("delete", &names, |name| topology.delete_exchange(name))?;
    check_count("bindings", topology.bindings().count(), 0)
}

pub fn one_pattern(size: usize, laps: &mut Laps) -> Result<()> {
    let (mut topology, names) = (declare(Exchange::topic(EXCHANGE), size)?, names(size));
    let binding = |name| Binding::new(EXCHANGE, name).key("order.*.paid");

    laps.each("bind", &names, |name| topology.bind(binding(name)))?;
    let routes =
        laps.time("route, per queue", size, || topology.route(EXCHANGE, "order.eu.paid"))?;
    check_count("queues", routes.len(), size)?;
    laps.each("unbind", &names, |name| topology.unbind(&binding(name)))?;
    check_count("bindings", topology.bindings().count(), 0)
}
