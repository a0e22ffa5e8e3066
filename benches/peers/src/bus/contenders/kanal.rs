//! kanal's bounded channel.

use anyhow::{Result, ensure};

use super::channels;
use crate::bus::{Body, Bus, CAPACITY, Receiver, Sender};

pub const NAME: &str = "kanal";

pub fn bus(queues: usize) -> Bus<impl Sender, impl Receiver> {
    channels::bus(queues, || kanal::bounded::<Body>(CAPACITY))
}

impl Sender for kanal::Sender<Body> {
    fn send(&mut self, _key: &str, body: Body) -> Result<()> {
        Ok(kanal::Sender::send(self, body)?)
    }

    fn try_send(&mut self, _key: &str, body: Body) -> Result<()> {
        ensure!(kanal::Sender::try_send(self, body)?, "the channel is full");
        Ok(())
    }
}

impl Receiver for kanal::Receiver<Body> {
    fn recv(&mut self) -> Result<u64> {
        Ok(kanal::Receiver::recv(self)?[0])
    }

    fn try_recv(&mut self) -> Result<Option<u64>> {
        Ok(kanal::Receiver::try_recv(self)?.map(|body| body[0]))
    }
}
