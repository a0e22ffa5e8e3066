//! An inbound link at work.

use std::fmt;
use std::sync::Arc;

use futures_util::future::LocalBoxFuture;
use futures_util::stream::{FuturesUnordered, StreamExt};
use lapin::Channel;
use lapin::message::Delivery;
use lapin::options::BasicRejectOptions;
use tokio::time::interval;

use super::Inbound;
use crate::bridge::board::Board;
use crate::bridge::failure::{connection_lost, explain, explain_delivery};
use crate::bridge::link::{Context, GLANCE, Link, Phase};
use crate::bridge::remote::Purpose;
use crate::bridge::wire::{decode, short_string};
use crate::{Broker, DiscardReason, Error, ErrorKind, Publisher, Receipt, Result, Settlement};

pub(in crate::bridge) struct Receiver<T: Send + Sync + 'static> {
    link: Inbound,
    purpose: Purpose,
    broker: Broker<T>,
    entrance: Publisher<T>,
    /// How many messages it has put in the local queue.
    fed: u64,
    /// One for each unsettled message. Those of a lost channel stay, so that they are counted.
    unsettled: FuturesUnordered<LocalBoxFuture<'static, ()>>,
    /// After a message that lapin cannot parse, the prefetch is 1 until the redeliveries have passed.
    /// Otherwise all those around it would come again with it, and use up their delivery limit too.
    is_wary: bool,
}

impl<T: Send + Sync + 'static> Receiver<T> {
    pub(in crate::bridge) fn new(
        link: &Inbound,
        position: usize,
        broker: &Broker<T>,
        outboxes: &[String],
    ) -> Result<Self> {
        link.declare_local_queue(broker, outboxes)?;
        let entrance = link.entrance(broker)?;
        Ok(Self {
            link: link.clone(),
            purpose: Purpose::Consuming(position),
            broker: broker.clone(),
            entrance,
            fed: 0,
            unsettled: FuturesUnordered::new(),
            is_wary: false,
        })
    }

    /// Fails if the local queue is gone.
    fn accept(
        &mut self,
        delivery: &Delivery,
        channel: &Channel,
        context: &Context<T>,
    ) -> Result<()> {
        context.board.count(|status| status.received += 1);
        let published = decode(delivery, &*context.codec).and_then(|message| {
            let (message, receipt) = message.mandatory().with_receipt();
            Ok(self.entrance.try_publish(message).map(|_| receipt)?)
        });
        let (channel, tag, board) =
            (channel.clone(), delivery.delivery_tag, Arc::clone(&context.board));
        match published {
            Ok(receipt) => {
                self.fed += 1;
                self.unsettled.push(Box::pin(settle(receipt, channel, tag, board)));
            }
            Err(error) if is_about_the_message(&error) => {
                board.count(|status| status.undecodable += 1);
                board.report(
                    error.about(format_args!("{self}: {:?}", delivery.routing_key.as_str())),
                );
                self.unsettled
                    .push(Box::pin(async move { _ = reject(&channel, tag, false).await }));
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }

    async fn consume(&self, channel: &Channel) -> Result<lapin::Consumer> {
        let queue = short_string(&self.link.remote)?;
        let prefetch = if self.is_wary { 1 } else { self.link.prefetch };
        channel.basic_qos(prefetch, <_>::default()).await.map_err(explain)?;
        channel
            .basic_consume(queue, "".into(), <_>::default(), <_>::default())
            .await
            .map_err(explain)
    }

    /// A prefetch applies only to new consumers. The old one is sent nothing meanwhile, as it has a
    /// message unsettled, and it goes last, so that an auto-delete queue stays.
    async fn restore_prefetch(
        &mut self,
        channel: &Channel,
        consumer: &mut lapin::Consumer,
    ) -> Result<()> {
        self.is_wary = false;
        let old = std::mem::replace(consumer, self.consume(channel).await?);
        channel.basic_cancel(old.tag(), <_>::default()).await.map_err(explain)
    }

    async fn receive(
        &mut self,
        channel: &Channel,
        mut consumer: lapin::Consumer,
        context: &Context<T>,
    ) -> Result<()> {
        let (mut glance, mut is_cancelled) = (interval(GLANCE), false);
        loop {
            tokio::select! {
                biased;
                _ = glance.tick() => if !is_cancelled && context.has_reached(Phase::SettlingInbound) {
                    is_cancelled = true;
                    channel.basic_cancel(consumer.tag(), <_>::default()).await.map_err(explain)?;
                },
                Some(()) = self.unsettled.next() => {}
                delivery = consumer.next() => match delivery {
                    Some(Ok(delivery)) => {
                        self.accept(&delivery, channel, context)?;
                        if self.is_wary && !delivery.redelivered && !is_cancelled {
                            self.restore_prefetch(channel, &mut consumer).await?;
                        }
                    }
                    Some(Err(error)) => {
                        let error = explain_delivery(error);
                        self.is_wary |= error.kind() == ErrorKind::Malformed;
                        return Err(error);
                    }
                    None if is_cancelled => return Ok(()),
                    None if channel.status().connected() => {
                        return Err(Error::new(ErrorKind::QueueDeleted, "RabbitMQ cancelled the consumer"));
                    }
                    None => return Err(connection_lost()),
                },
            }
        }
    }

    /// Waits for the local consumers, for as long as there are any or they hold something.
    async fn finish(&mut self, context: &Context<T>) {
        let is_attended = || {
            let stats = context.broker.queue_stats(&self.link.local);
            stats.is_ok_and(|stats| stats.consumers() > 0 || stats.unacked() > 0)
        };
        loop {
            let was_attended = is_attended();
            match tokio::time::timeout(GLANCE, self.unsettled.next()).await {
                Ok(None) => return,
                Err(_) if !was_attended => return,
                _ => {}
            }
        }
    }
}

impl<T: Send + Sync + 'static> Link<T> for Receiver<T> {
    type Session = (Channel, lapin::Consumer);

    async fn open(&mut self, context: &Context<T>) -> Result<Self::Session> {
        // RabbitMQ will send the messages of a lost channel again. Without this wait, each lost
        // connection could add another prefetch to the local queue.
        while self.unsettled.len() > usize::from(self.link.prefetch) {
            self.unsettled.next().await;
        }
        // A local queue that was deleted has lost its binding, and taking messages only to return them
        // would use up their delivery limit.
        self.entrance = self.link.entrance(&context.broker)?;
        let channel = context.remote.channel(self.purpose).await?;
        let consumer = self.consume(&channel).await?;
        Ok((channel, consumer))
    }

    async fn run(
        &mut self,
        (channel, consumer): Self::Session,
        context: &Context<T>,
    ) -> Result<()> {
        let outcome = self.receive(&channel, consumer, context).await;
        if outcome.is_ok() {
            self.finish(context).await;
        }
        // This returns whatever is unsettled to the remote queue.
        let _ = channel.close(200, "OK".into()).await;
        outcome
    }

    fn dispensable<'a>(&self, context: &'a Context<T>) -> impl Future<Output = ()> + use<'a, T> {
        context.reach(Phase::SettlingInbound)
    }
}

/// Passes a message's local fate on. If that fails, its channel is gone and RabbitMQ has requeued it.
async fn settle(mut receipt: Receipt, channel: Channel, tag: u64, board: Arc<Board>) {
    match receipt.wait_async().await {
        Ok(fate) if fate.acked() > 0 => {
            if channel.basic_ack(tag, <_>::default()).await.is_ok() {
                board.count(|status| status.acked += 1);
            }
        }
        Ok(fate) if was_given_up(&fate) => {
            if reject(&channel, tag, false).await.is_ok() {
                board.count(|status| status.rejected += 1);
            }
        }
        Ok(_purged_or_deleted) => _ = reject(&channel, tag, true).await,
        // The broker has closed, so the channel is about to.
        Err(_) => {}
    }
}

async fn reject(channel: &Channel, tag: u64, requeue: bool) -> lapin::Result<()> {
    channel.basic_reject(tag, BasicRejectOptions { requeue }).await
}

fn was_given_up(fate: &Settlement) -> bool {
    use DiscardReason::{DeliveryLimit, Expired, Rejected};
    fate.dead_lettered() > 0
        || fate
            .discards()
            .iter()
            .any(|(reason, _)| matches!(reason, Rejected | Expired | DeliveryLimit))
}

fn is_about_the_message(error: &Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::Codec | ErrorKind::LimitExceeded | ErrorKind::PreconditionFailed
    )
}

/// RabbitMQ takes back all that is unsettled, so the copies that wait here would be handled twice. They
/// stay only if they may be mixed with someone else's messages.
impl<T: Send + Sync + 'static> Drop for Receiver<T> {
    fn drop(&mut self) {
        let stats = self.broker.queue_stats(&self.link.local);
        if stats.is_ok_and(|stats| stats.ready() > 0 && stats.published() == self.fed) {
            let _ = self.broker.purge_queue(&self.link.local);
        }
    }
}

impl<T: Send + Sync + 'static> fmt::Display for Receiver<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "link from remote queue {:?}", self.link.remote)
    }
}
