//! Fanout for the peers: a channel for each consumer.

use std::sync::Arc;

use anyhow::{Context, Result};

use crate::bus::{Body, Bus, Sender};

pub struct Fanout<S>(Vec<S>);

pub fn bus<S, R>(queues: usize, channel: impl Fn() -> (S, R)) -> Bus<Fanout<S>, R> {
    let (senders, receivers) = (0..queues).map(|_| channel()).unzip();
    Bus { sender: Fanout(senders), receivers }
}

impl<S> Fanout<S> {
    /// The last channel gets the body itself, so that a lone channel pays for no clone.
    fn share(&mut self, body: Body, send: impl Fn(&mut S, Body) -> Result<()>) -> Result<()> {
        let (last, others) = self.0.split_last_mut().context("there is no channel")?;
        for sender in others {
            send(sender, Arc::clone(&body))?;
        }
        send(last, body)
    }
}

impl<S: Sender> Sender for Fanout<S> {
    fn send(&mut self, key: &str, body: Body) -> Result<()> {
        self.share(body, |sender, body| sender.send(key, body))
    }

    fn try_send(&mut self, key: &str, body: Body) -> Result<()> {
        self.share(body, |sender, body| sender.try_send(key, body))
    }
}
