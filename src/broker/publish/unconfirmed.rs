//! Publishes that are over but for the disk.

use std::collections::VecDeque;
use std::time::Duration;

use super::{Publication, PublishError, Published, Publisher};
use crate::broker::Confirm;
use crate::error::{Error, ErrorKind, Result};
use crate::message::Message;

type Outcome<T> = Result<Published, PublishError<T>>;

pub(super) struct Unconfirmed<T> {
    outcome: Outcome<T>,
    /// With the message, to hand back if it fails.
    write: Option<(Confirm, Message<T>)>,
}

impl<T> Unconfirmed<T> {
    pub(super) fn new(outcome: Outcome<T>, write: Option<(Confirm, Message<T>)>) -> Self {
        Self { outcome, write }
    }

    pub(super) fn without_waiting(self) -> Outcome<T> {
        self.outcome
    }

    pub(super) fn wait_for(mut self, timeout: Duration) -> Outcome<T> {
        let Some((write, _)) = &mut self.write else { return self.outcome };
        let late = || Error::new(ErrorKind::TimedOut, "the message was not on disk in time");
        let written =
            write.wait_timeout(timeout).and_then(|done| done.then_some(()).ok_or_else(late));
        self.conclude(written)
    }

    pub(super) async fn wait_async(mut self) -> Outcome<T> {
        let Some((write, _)) = &mut self.write else { return self.outcome };
        let written = write.wait_async().await;
        self.conclude(written)
    }

    /// A failed write outweighs a refusal, which would claim that the other copies are safe.
    fn conclude(self, written: Result<()>) -> Outcome<T> {
        let (Err(error), Some((_, mut message))) = (written, self.write) else {
            return self.outcome;
        };
        message.unmark_published();
        let queues = self.outcome.map_or_else(|refused| refused.queue_count(), |it| it.queues);
        Err(PublishError::new(error, message, queues))
    }

    /// The message, unless nothing can go wrong with it any more.
    fn into_doubtful_message(self) -> Option<Message<T>> {
        match (self.outcome, self.write) {
            (Err(refused), _) => Some(refused.into_message()),
            (Ok(_), write) => write.map(|(_, mut message)| {
                message.unmark_published();
                message
            }),
        }
    }
}

/// A batch runs ahead of the disk, so that it shares commits.
impl<T> Publisher<T> {
    pub(super) fn publish_batch_to_disk(
        &mut self,
        mut messages: impl Iterator<Item = impl Into<Publication<T>>>,
    ) -> Outcome<T> {
        let mut window = Window::new();
        loop {
            while let Some(message) = window.admit(&mut messages) {
                window.entered.push_back(self.attempt(message).enter());
            }
            let Some(oldest) = window.entered.pop_front() else { return Ok(window.published) };
            window.count(oldest.wait_for(Duration::MAX), &mut messages)?;
        }
    }

    pub(super) async fn publish_batch_to_disk_async(
        &mut self,
        mut messages: impl Iterator<Item = impl Into<Publication<T>>>,
    ) -> Outcome<T> {
        let mut window = Window::new();
        loop {
            while let Some(message) = window.admit(&mut messages) {
                window.entered.push_back(self.attempt(message).enter_async().await);
            }
            let Some(oldest) = window.entered.pop_front() else { return Ok(window.published) };
            window.count(oldest.wait_async().await, &mut messages)?;
        }
    }
}

/// How many messages of a batch may be unconfirmed.
const WINDOW: usize = 4096;

struct Window<T> {
    entered: VecDeque<Unconfirmed<T>>,
    published: Published,
    has_seen_the_end: bool,
}

impl<T> Window<T> {
    fn new() -> Self {
        Self {
            entered: VecDeque::new(),
            published: Published { queues: 0 },
            has_seen_the_end: false,
        }
    }

    /// The next message, if there is room for it and none has failed.
    fn admit(
        &mut self,
        rest: &mut impl Iterator<Item = impl Into<Publication<T>>>,
    ) -> Option<Publication<T>> {
        let has_failed = self.entered.back().is_some_and(|last| last.outcome.is_err());
        if has_failed || self.has_seen_the_end || self.entered.len() == WINDOW {
            return None;
        }
        let next = rest.next().map(Into::into);
        self.has_seen_the_end = next.is_none();
        next
    }

    fn count(
        &mut self,
        outcome: Outcome<T>,
        rest: impl Iterator<Item = impl Into<Publication<T>>>,
    ) -> Result<(), PublishError<T>> {
        let published = outcome.map_err(|error| {
            let doubtful = self.entered.drain(..).filter_map(Unconfirmed::into_doubtful_message);
            error.with_untried(doubtful).with_untried(rest)
        })?;
        self.published.queues += published.queues;
        Ok(())
    }
}
