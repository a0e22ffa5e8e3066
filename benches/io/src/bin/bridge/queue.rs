//! A durable queue on RabbitMQ that lasts for one trial.

use anyhow::{Result, ensure};
use lapin::Channel;
use lapin::options::QueueDeclareOptions;
use lapin::types::{AMQPValue, FieldTable};
use leveret_io::RabbitMq;

pub struct RemoteQueue<'a> {
    pub node: &'a RabbitMq,
    pub name: String,
    channel: Channel,
}

impl<'a> RemoteQueue<'a> {
    /// RabbitMQ will not name a quorum queue, so the process id keeps it apart from anyone else's.
    pub fn declare(node: &'a RabbitMq, kind: &str) -> Result<Self> {
        let name = format!("leveret-bench-{}", std::process::id());
        let mut arguments = FieldTable::default();
        arguments.insert("x-queue-type".into(), AMQPValue::LongString(kind.into()));
        node.runtime.block_on(async {
            let channel = node.connection.create_channel().await?;
            let durable = QueueDeclareOptions::durable();
            channel.queue_declare(name.as_str().into(), durable, arguments).await?;
            Ok(Self { node, name, channel })
        })
    }

    /// RabbitMQ counts only ready messages, so a consumer could be hiding others.
    pub fn ensure_holds(&self, expected: usize) -> Result<()> {
        let passive = QueueDeclareOptions { passive: true, ..Default::default() };
        let look = self.channel.queue_declare(self.name.as_str().into(), passive, <_>::default());
        let queue = self.node.runtime.block_on(look)?;
        ensure!(queue.consumer_count() == 0, "the queue still has a consumer");
        let held = queue.message_count() as usize;
        ensure!(held == expected, "RabbitMQ holds {held} messages, not {expected}");
        Ok(())
    }
}

impl Drop for RemoteQueue<'_> {
    fn drop(&mut self) {
        let deleted = self.node.runtime.block_on(async {
            self.channel.queue_delete(self.name.as_str().into(), Default::default()).await?;
            self.channel.close(200, "done".into()).await
        });
        if let Err(error) = deleted {
            eprintln!("queue {} may be left on the node: {error}", self.name);
        }
    }
}
