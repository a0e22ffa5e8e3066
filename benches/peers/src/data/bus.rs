//! What is sent on a bus, at what pace, and who must receive it.

use anyhow::Result;

use super::{Answer, keys};

pub struct Data {
    pub wiring: Wiring,
    pub pace: Pace,
    pub queues: usize,
    /// One key a line, as in [`keys::Data`].
    pub stream: String,
    pub answers: Vec<Answer>,
}

/// Which queues a message reaches.
pub enum Wiring {
    Fanout,
    Topic(Vec<keys::Binding>),
}

/// How sending and receiving alternate.
#[derive(Clone, Copy, PartialEq)]
pub enum Pace {
    /// One thread sends a burst, then empties every queue.
    Bursts,
    /// One thread sends while another receives.
    Threads,
    /// As `Threads`, with clones of bodies that were allocated beforehand.
    ThreadsPreallocated,
}

pub fn one_queue(pace: Pace) -> Data {
    fanout(1, 131_072, pace)
}

pub fn eight_queues() -> Data {
    fanout(8, 16_384, Pace::Bursts)
}

pub fn routed() -> Result<Data> {
    let keys::Data { bindings, queues, stream, answers, .. } = keys::T5.generate()?;
    Ok(Data { wiring: Wiring::Topic(bindings), pace: Pace::Bursts, queues, stream, answers })
}

fn fanout(queues: usize, messages: usize, pace: Pace) -> Data {
    let stream = "event\n".repeat(messages);
    let answers = vec![(0..queues as u32).collect(); messages];
    Data { wiring: Wiring::Fanout, pace, queues, stream, answers }
}
