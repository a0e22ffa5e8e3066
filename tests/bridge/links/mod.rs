//! Links to the node at `AMQP_URL`.

mod declaring;
mod failed_start;
mod inbound;
mod lifetime;
mod mistakes;
mod node;
mod offline;
mod outbound;
mod pika;
mod poison;
mod recovery;
mod round_trip;
mod support;
mod unreadable;
