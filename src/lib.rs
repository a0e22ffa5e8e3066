//! RabbitMQ's routing model as an embeddable library.
