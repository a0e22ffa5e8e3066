//! What has happened to the messages, and when.

use std::mem;
use std::ops::Range;
use std::time::{Duration, Instant};

use crate::process::Event;

#[derive(Default)]
pub(crate) struct Ledger {
    was_handled: Vec<bool>,
    pub(crate) connections: usize,
    pub(crate) confirmed: usize,
    /// Each message counts once.
    pub(crate) handled: usize,
    pub(crate) duplicates: usize,
    pub(crate) confirms: Timeline,
    pub(crate) deliveries: Timeline,
}

impl Ledger {
    pub(crate) fn new(messages: usize) -> Self {
        Self { was_handled: vec![false; messages], ..Self::default() }
    }

    pub(crate) fn record(&mut self, (time, event): (Instant, Event)) {
        match event {
            Event::Connected => self.connections += 1,
            Event::Confirmed(total) => {
                self.confirmed = total;
                self.confirms.0.push(time);
            }
            Event::Handled(number) => {
                match mem::replace(&mut self.was_handled[number], true) {
                    true => self.duplicates += 1,
                    false => self.handled += 1,
                }
                self.deliveries.0.push(time);
            }
        }
    }
}

#[derive(Default)]
pub(crate) struct Timeline(Vec<Instant>);

impl Timeline {
    /// From the start of `period` to the end of its longest silence. What was in flight at a kill still
    /// arrives, so the first event after one shows nothing.
    pub(crate) fn recovery(&self, period: &Range<Instant>) -> Option<Duration> {
        let silences = self.0.windows(2).filter(|pair| period.contains(&pair[1]));
        silences.max_by_key(|pair| pair[1] - pair[0]).map(|pair| pair[1] - period.start)
    }

    pub(crate) fn first_after(&self, start: Instant) -> Option<Instant> {
        self.0.iter().copied().find(|&time| time > start)
    }
}
