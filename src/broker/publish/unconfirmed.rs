//! Publishes that are over but for the disk.

use std::time::Duration;
use std::vec;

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
        let queues = self.outcome.map_or_else(|refused| refused.queues(), |it| it.queues);
        Err(PublishError::new(error, message, queues))
    }

    /// The message, unless nothing can go wrong with it any more.
    fn into_unsafe_message(self) -> Option<Message<T>> {
        match (self.outcome, self.write) {
            (Err(refused), _) => Some(refused.into_message()),
            (Ok(_), write) => write.map(|(_, mut message)| {
                message.unmark_published();
                message
            }),
        }
    }
}

/// A batch enters its queues first and waits afterwards, so that it shares commits.
impl<T> Publisher<T> {
    pub(super) fn publish_batch_to_disk(
        &mut self,
        mut messages: impl Iterator<Item = impl Into<Publication<T>>>,
    ) -> Outcome<T> {
        let mut entered: Vec<Unconfirmed<T>> = Vec::new();
        while entered.last().is_none_or(|last| last.outcome.is_ok())
            && let Some(message) = messages.next()
        {
            entered.push(self.attempt(message.into()).enter());
        }
        let (mut entered, mut queues) = (entered.into_iter(), 0);
        while let Some(next) = entered.next() {
            match next.wait_for(Duration::MAX) {
                Ok(published) => queues += published.queues,
                Err(error) => return Err(with_rest(error, entered, messages)),
            }
        }
        Ok(Published { queues })
    }

    pub(super) async fn publish_batch_to_disk_async(
        &mut self,
        mut messages: impl Iterator<Item = impl Into<Publication<T>>>,
    ) -> Outcome<T> {
        let mut entered: Vec<Unconfirmed<T>> = Vec::new();
        while entered.last().is_none_or(|last| last.outcome.is_ok())
            && let Some(message) = messages.next().map(Into::into)
        {
            entered.push(self.attempt(message).enter_async().await);
        }
        let (mut entered, mut queues) = (entered.into_iter(), 0);
        while let Some(next) = entered.next() {
            match next.wait_async().await {
                Ok(published) => queues += published.queues,
                Err(error) => return Err(with_rest(error, entered, messages)),
            }
        }
        Ok(Published { queues })
    }
}

fn with_rest<T>(
    error: PublishError<T>,
    entered: vec::IntoIter<Unconfirmed<T>>,
    untried: impl Iterator<Item = impl Into<Publication<T>>>,
) -> PublishError<T> {
    error.with_untried(entered.filter_map(Unconfirmed::into_unsafe_message)).with_untried(untried)
}
