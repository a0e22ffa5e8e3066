//! An outbound link at work.

use std::fmt;

use lapin::Channel;
use lapin::options::{BasicPublishOptions, ExchangeDeclareOptions};
use lapin::types::ShortString;
use tokio::time::{Instant, interval, sleep};

use super::Outbound;
use super::flight::{Answer, Flights};
use crate::bridge::backoff::Backoff;
use crate::bridge::failure::{connection_lost, explain};
use crate::bridge::link::{Context, GLANCE, Link, Phase};
use crate::bridge::remote::Purpose;
use crate::bridge::wire::{encode, short_string};
use crate::{Broker, Consumer, Delivery, Error, ErrorKind, Result};

pub(in crate::bridge) struct Sender<T> {
    link: Outbound,
    exchange: ShortString,
    outbox: Consumer<T>,
    /// As agreed for the connection in use.
    frame_max: u32,
    /// How many messages go one at a time: after a nack, or to find the one that closed the channel.
    suspects: usize,
    /// After a nack, nothing more is sent until then.
    paused_until: Option<Instant>,
    pauses: Backoff,
}

impl<T: Send + Sync + 'static> Sender<T> {
    pub(in crate::bridge) fn new(link: &Outbound, broker: &Broker<T>) -> Result<Self> {
        Ok(Self {
            exchange: short_string(&link.remote)?,
            outbox: link.claim_outbox(broker)?,
            link: link.clone(),
            frame_max: 0,
            suspects: 0,
            paused_until: None,
            pauses: Backoff::default(),
        })
    }

    async fn send(
        &mut self,
        channel: &Channel,
        flights: &mut Flights<T>,
        context: &Context<T>,
    ) -> Result<()> {
        let options = BasicPublishOptions { mandatory: self.link.is_mandatory, immediate: false };
        let mut glance = interval(GLANCE);
        loop {
            let window = if self.suspects > 0 { 1 } else { usize::from(self.link.window) };
            let room = window.saturating_sub(flights.len());
            let may_send = room > 0 && self.paused_until.is_none();
            tokio::select! {
                biased;
                Some(landed) = flights.land() => self.settle(landed?, context)?,
                batch = self.outbox.recv_batch_async(room), if may_send => for delivery in batch? {
                    match encode(&delivery, &*context.codec, self.frame_max) {
                        Ok(frames) => flights.launch(delivery, frames, channel, &self.exchange, options),
                        Err(error) => {
                            self.refuse(delivery, error, context)?;
                            // Its dead letter may come straight back, and other links share the thread.
                            tokio::task::yield_now().await;
                        }
                    }
                },
                now = glance.tick() => {
                    self.paused_until.take_if(|until| *until <= now);
                    if flights.len() == 0 && !channel.status().connected() {
                        return Err(connection_lost());
                    }
                    if is_finished(self.outbox.queue(), context) {
                        return Ok(());
                    }
                }
            }
        }
    }

    fn settle(
        &mut self,
        (delivery, answer): (Delivery<T>, Answer),
        context: &Context<T>,
    ) -> Result<()> {
        self.suspects = self.suspects.saturating_sub(1);
        match answer {
            Answer::Confirmed => {
                self.pauses = Backoff::default();
                context.board.count(|status| status.sent += 1);
                delivery.ack()
            }
            Answer::Nacked => {
                // Each try gives the queues that are not full another copy.
                self.suspects = self.suspects.max(1);
                self.paused_until.get_or_insert_with(|| Instant::now() + self.pauses.next_pause());
                context.board.count(|status| status.retried += 1);
                let text =
                    format!("{self}: RabbitMQ nacked {:?}; a queue may be full", delivery.key());
                context.board.report(Error::new(ErrorKind::Overflow, text));
                delivery.requeue()
            }
            Answer::Returned => {
                let error = Error::new(ErrorKind::Unroutable, "it reaches no remote queue");
                self.refuse(delivery, error, context)
            }
        }
    }

    fn refuse(&self, delivery: Delivery<T>, why: Error, context: &Context<T>) -> Result<()> {
        context.board.report(why.about(format_args!("{self}: {:?}", delivery.key())));
        let outcome = delivery.reject();
        context.board.count(|status| status.refused += 1);
        outcome
    }
}

impl<T: Send + Sync + 'static> Link<T> for Sender<T> {
    type Session = Channel;

    async fn open(&mut self, context: &Context<T>) -> Result<Channel> {
        context.broker.queue_stats(self.outbox.queue())?;
        let connection = context.remote.connection(Purpose::Publishing).await?;
        self.frame_max = connection.configuration().frame_max();
        let channel = connection.create_channel().await.map_err(explain)?;
        if !self.exchange.is_empty() {
            let passive = ExchangeDeclareOptions { passive: true, ..<_>::default() };
            let (name, any_kind) = (self.exchange.clone(), lapin::ExchangeKind::Direct);
            channel
                .exchange_declare(name, any_kind, passive, <_>::default())
                .await
                .map_err(explain)?;
        }
        channel.confirm_select(<_>::default()).await.map_err(explain)?;
        Ok(channel)
    }

    async fn run(&mut self, mut channel: Channel, context: &Context<T>) -> Result<()> {
        loop {
            let mut flights = Flights::new();
            let Err(error) = self.send(&channel, &mut flights, context).await else {
                return Ok(());
            };
            let is_poison = is_about_one_message(&error);
            match is_poison.then(|| flights.take_only()).flatten() {
                Some(delivery) => self.refuse(delivery, error, context)?,
                None => {
                    context.board.count(|status| status.retried += flights.len() as u64);
                    if !is_poison {
                        return Err(error);
                    }
                    self.suspects = flights.len();
                }
            }
            drop(flights);
            channel = self.open(context).await?;
        }
    }

    fn dispensable<'a>(&self, context: &'a Context<T>) -> impl Future<Output = ()> + use<'a, T> {
        let outbox = self.outbox.queue().to_owned();
        async move {
            while !is_finished(&outbox, context) {
                sleep(GLANCE).await;
            }
        }
    }
}

fn is_finished<T: Send + Sync + 'static>(outbox: &str, context: &Context<T>) -> bool {
    context.has_reached(Phase::EmptyingOutboxes)
        && context.broker.queue_stats(outbox).map_or(true, |it| it.ready() + it.unacked() == 0)
}

/// Whether the channel failed for something, such as a size or a `user_id`, that would recur each time
/// one message was sent, and not for the others.
fn is_about_one_message(error: &Error) -> bool {
    match error.kind() {
        ErrorKind::PreconditionFailed => true,
        ErrorKind::AccessRefused => error.to_string().contains("access to topic"),
        _ => false,
    }
}

impl<T> fmt::Display for Sender<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "link to remote exchange {:?}", self.link.remote)
    }
}
