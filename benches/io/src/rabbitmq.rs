//! The RabbitMQ node that `AMQP_URL` names.

use std::env::{self, VarError};

use anyhow::{Context, Result};
use lapin::{Connection, ConnectionProperties};
use tokio::runtime::Runtime;

/// A connection, and the runtime to use it on. lapin sets `TCP_NODELAY` itself.
pub struct RabbitMq {
    pub connection: Connection,
    pub runtime: Runtime,
    pub url: String,
}

impl RabbitMq {
    /// Connects, or gives `None` if `AMQP_URL` is not set.
    pub fn from_env() -> Result<Option<Self>> {
        let url = match env::var("AMQP_URL") {
            Err(VarError::NotPresent) => return Ok(None),
            url => url.context("AMQP_URL cannot be read")?,
        };
        let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build()?;
        let connection = runtime
            .block_on(Connection::connect(&url, ConnectionProperties::default()))
            .context("cannot connect to the node at AMQP_URL")?;
        Ok(Some(Self { connection, runtime, url }))
    }

    pub fn close(self) -> Result<()> {
        Ok(self.runtime.block_on(self.connection.close(200, "done".into()))?)
    }
}
