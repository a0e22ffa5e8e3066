//! tokio's bounded channel. It is called without a runtime, so that no scheduler is timed.

use anyhow::{Context, Result};
use tokio::sync::mpsc::{self, error::TryRecvError};

use super::channels;
use crate::bus::{Body, Bus, CAPACITY, Receiver, Sender};

pub const NAME: &str = "tokio-mpsc";
/// Its name where it runs B1 as a yardstick for another workload.
pub const B1_NAME: &str = "tokio-mpsc-B1";

pub fn bus(queues: usize) -> Bus<impl Sender, impl Receiver> {
    channels::bus(queues, || mpsc::channel::<Body>(CAPACITY))
}

impl Sender for mpsc::Sender<Body> {
    fn send(&mut self, _key: &str, body: Body) -> Result<()> {
        Ok(self.blocking_send(body)?)
    }

    fn try_send(&mut self, _key: &str, body: Body) -> Result<()> {
        Ok(mpsc::Sender::try_send(self, body)?)
    }
}

impl Receiver for mpsc::Receiver<Body> {
    fn recv(&mut self) -> Result<u64> {
        Ok(self.blocking_recv().context("the channel is closed")?[0])
    }

    fn try_recv(&mut self) -> Result<Option<u64>> {
        match mpsc::Receiver::try_recv(self) {
            Err(TryRecvError::Empty) => Ok(None),
            outcome => Ok(Some(outcome?[0])),
        }
    }
}
