//! Declaring a topology over AMQP.

use lapin::options::{ExchangeDeclareOptions, QueueDeclareOptions};
use lapin::{Channel, Connection};

use super::cluster::Cluster;
use super::failure::explain;
use super::remote::close;
use super::wire::{field_table, short_string};
use crate::{Binding, Destination, Error, ErrorKind, Exchange, Overflow, Queue, Result, Topology};

/// What [`declare`] leaves out, or declares otherwise.
pub(super) fn inexpressible(topology: &Topology) -> Vec<Error> {
    let mut texts = Vec::new();
    #[cfg(feature = "policies")]
    texts.extend(topology.policies().map(|policy| {
        format!("policy {:?} was left out: set it with rabbitmqctl, or import it", policy.name())
    }));
    for (_, queue) in topology.queues() {
        let name = queue.name();
        if queue.is_private() {
            texts.push(format!("queue {name:?} is private, and was left out with its bindings"));
        } else if queue.waits() {
            texts.push(format!(
                "queue {name:?} cannot make publishers wait, and has reject-publish"
            ));
        }
    }
    texts.into_iter().map(|text| Error::new(ErrorKind::NotImplemented, text)).collect()
}

/// Declares all that RabbitMQ takes, and fails with a list of what it refuses.
pub(super) async fn declare(cluster: &Cluster, topology: &Topology) -> Result<()> {
    let connection = cluster.connect("declaring").await?;
    let channel = connection.create_channel().await.map_err(explain)?;
    let mut session = Session { cluster, connection, channel, refusals: Vec::new() };

    for exchange in topology.exchanges().filter(|exchange| !exchange.is_built_in()) {
        let outcome = declare_exchange(&session.channel, exchange).await;
        session.note(outcome, format!("exchange {:?}", exchange.name())).await?;
    }
    for (_, queue) in topology.queues().filter(|(_, queue)| !queue.is_private()) {
        let outcome = declare_queue(&session.channel, queue).await;
        session.note(outcome, format!("queue {:?}", queue.name())).await?;
    }
    for binding in topology.bindings().filter(|it| !leads_to_private_queue(it, topology)) {
        let outcome = bind(&session.channel, &binding).await;
        session.note(outcome, binding.to_string()).await?;
    }
    close(&session.connection).await;
    match &session.refusals[..] {
        [] => Ok(()),
        all => Err(Error::precondition_failed(format!(
            "declarations were refused: {}",
            all.join("; ")
        ))),
    }
}

struct Session<'a> {
    cluster: &'a Cluster,
    connection: Connection,
    channel: Channel,
    refusals: Vec<String>,
}

impl Session<'_> {
    /// A refusal closes the channel, and some close the connection.
    async fn note(&mut self, outcome: Result<()>, object: String) -> Result<()> {
        match outcome {
            Ok(()) => return Ok(()),
            Err(lost) if lost.kind() == ErrorKind::Unreachable => return Err(lost.about(object)),
            Err(refusal) => self.refusals.push(refusal.about(object).to_string()),
        }
        self.channel = match self.connection.create_channel().await {
            Ok(channel) => channel,
            Err(_) => {
                self.connection = self.cluster.connect("declaring").await?;
                self.connection.create_channel().await.map_err(explain)?
            }
        };
        Ok(())
    }
}

async fn declare_exchange(channel: &Channel, exchange: &Exchange) -> Result<()> {
    let options = ExchangeDeclareOptions {
        durable: exchange.is_durable(),
        auto_delete: exchange.is_auto_delete(),
        internal: exchange.is_internal(),
        ..ExchangeDeclareOptions::default()
    };
    let kind = lapin::ExchangeKind::Custom(exchange.kind().as_str().into());
    let (name, arguments) = (short_string(exchange.name())?, field_table(exchange.arguments())?);
    channel.exchange_declare(name, kind, options, arguments).await.map_err(explain)
}

async fn declare_queue(channel: &Channel, queue: &Queue) -> Result<()> {
    let options = QueueDeclareOptions {
        durable: queue.is_durable(),
        auto_delete: queue.is_auto_delete(),
        ..QueueDeclareOptions::default()
    };
    // A bridge retries what is refused, which is the nearest thing to waiting.
    let refusing = queue.waits().then(|| queue.clone().overflow(Overflow::RejectPublish));
    let arguments = field_table(refusing.as_ref().unwrap_or(queue).arguments())?;
    channel
        .queue_declare(short_string(queue.name())?, options, arguments)
        .await
        .map(drop)
        .map_err(explain)
}

async fn bind(channel: &Channel, binding: &Binding) -> Result<()> {
    let (from, to) = (short_string(binding.source())?, short_string(binding.destination().name())?);
    let (key, arguments) = (short_string(binding.get_key())?, field_table(binding.arguments())?);
    let outcome = match binding.destination() {
        Destination::Queue(_) => channel.queue_bind(to, from, key, <_>::default(), arguments).await,
        Destination::Exchange(_) => {
            channel.exchange_bind(to, from, key, <_>::default(), arguments).await
        }
    };
    outcome.map_err(explain)
}

fn leads_to_private_queue(binding: &Binding, topology: &Topology) -> bool {
    let Destination::Queue(name) = binding.destination() else { return false };
    topology.queue(name).is_ok_and(Queue::is_private)
}
