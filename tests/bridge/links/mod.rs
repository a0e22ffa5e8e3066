//! Links to the node at `AMQP_URL`.
