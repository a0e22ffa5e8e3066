//! A channel as AMQP presents it, with numbers for deliveries and names for consumers.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Deref;

use leveret::{Batch, Channel, Client, Consumer, ConsumerOptions, Delivery, ErrorKind, Result};
use serde_json::Value as Json;

use crate::message;
use crate::step::Step;

pub(crate) struct TaggedChannel {
    // First, so that closing is what ends the consumers and requeues the deliveries. Dropping those
    // one by one would redeliver in between.
    channel: Channel<String>,
    connection: u64,
    prefetch: u32,
    consumers: BTreeMap<String, Subscription>,
    tags: Tags,
}

struct Subscription {
    consumer: Consumer<String>,
    no_ack: bool,
}

/// What consumers were told during one step, by their names.
#[derive(Default)]
pub(crate) struct Pushed {
    pub(crate) delivered: BTreeMap<String, Vec<Json>>,
    pub(crate) cancelled: BTreeSet<String>,
}

impl TaggedChannel {
    pub(crate) fn new(channel: Channel<String>, connection: u64) -> Self {
        Self { channel, connection, prefetch: 0, consumers: BTreeMap::new(), tags: Tags::default() }
    }

    pub(crate) fn connection(&self) -> u64 {
        self.connection
    }

    pub(crate) fn set_prefetch(&mut self, count: u32) {
        self.prefetch = count;
    }

    pub(crate) fn consume(&mut self, step: &Step) -> Result<()> {
        let no_ack = step.flag("no_ack");
        let mut options =
            ConsumerOptions::new().prefetch(self.prefetch).apply_arguments(&step.table("args"))?;
        if no_ack {
            options = options.auto_ack();
        }
        if step.flag("exclusive") {
            options = options.exclusive();
        }
        let consumer = self.channel.consume_with(step.text("queue"), options)?;
        self.consumers.insert(step.text("consumer").into(), Subscription { consumer, no_ack });
        Ok(())
    }

    pub(crate) fn cancel(&mut self, consumer: &str) {
        self.consumers.remove(consumer);
    }

    pub(crate) fn fetch(&mut self, step: &Step) -> Result<Option<Json>> {
        let (queue, no_ack) = (step.text("queue"), step.flag("no_ack"));
        let delivery =
            if no_ack { self.channel.get_and_ack(queue) } else { self.channel.get(queue) }?;
        Ok(delivery.map(|delivery| self.tags.issue(delivery, no_ack)))
    }

    /// Receives once from each consumer. Returns whether any had a message.
    pub(crate) fn receive(&mut self, pushed: &mut Pushed) -> bool {
        let mut received = false;
        for (name, Subscription { consumer, no_ack }) in &mut self.consumers {
            match consumer.try_recv() {
                Ok(None) => {}
                Ok(Some(delivery)) => {
                    let message = self.tags.issue(delivery, *no_ack);
                    pushed.delivered.entry(name.clone()).or_default().push(message);
                    received = true;
                }
                Err(error) => {
                    assert_eq!(error.kind(), ErrorKind::QueueDeleted, "consumer {name}: {error}");
                    pushed.cancelled.insert(name.clone());
                }
            }
        }
        self.consumers.retain(|name, _| !pushed.cancelled.contains(name));
        received
    }

    pub(crate) fn settle(&mut self, step: &Step) -> Result<()> {
        let tag = step.number("tag");
        let (is_ack, requeue) = (step.op() == "ack", step.flag("requeue"));
        match (step.flag("multiple"), is_ack, requeue) {
            (false, true, _) => self.tags.redeem(tag).ack(),
            (false, false, false) => self.tags.redeem(tag).reject(),
            (false, false, true) => self.tags.redeem(tag).requeue(),
            (true, true, _) => self.tags.redeem_up_to(tag).ack(),
            (true, false, false) => self.tags.redeem_up_to(tag).reject(),
            (true, false, true) => self.tags.redeem_up_to(tag).requeue(),
        }
    }
}

impl Deref for TaggedChannel {
    type Target = Client<String>;

    fn deref(&self) -> &Client<String> {
        &self.channel
    }
}

#[derive(Default)]
struct Tags {
    issued: u64,
    outstanding: BTreeMap<u64, Delivery<String>>,
}

impl Tags {
    /// Gives a delivery the next tag, and returns it as the recording would show it.
    fn issue(&mut self, delivery: Delivery<String>, no_ack: bool) -> Json {
        self.issued += 1;
        let shown = message::as_recorded(&delivery, self.issued);
        if !no_ack {
            self.outstanding.insert(self.issued, delivery);
        }
        shown
    }

    fn redeem(&mut self, tag: u64) -> Delivery<String> {
        self.outstanding.remove(&tag).unwrap_or_else(|| panic!("no delivery has the tag {tag}"))
    }

    /// The tag 0 stands for all.
    fn redeem_up_to(&mut self, tag: u64) -> Batch<String> {
        let last = if tag == 0 { self.issued } else { tag };
        self.outstanding.extract_if(..=last, |_, _| true).map(|(_, delivery)| delivery).collect()
    }
}
