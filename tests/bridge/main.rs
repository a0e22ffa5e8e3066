//! The bridge, against real RabbitMQ nodes.

mod links;
mod nodes;
