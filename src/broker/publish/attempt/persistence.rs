//! The store's part in one publish.

use std::time::{Duration, Instant};

use super::{Attempt, HELD, Outcome};
use crate::broker::durable::{Confirmer, Turn};
use crate::broker::host::Host;
use crate::broker::publish::Parcel;
use crate::broker::publish::unconfirmed::Unconfirmed;
use crate::broker::waiting::suspend;
use crate::broker::{Client, Confirm};
use crate::error::{Error, ErrorKind, Result};
use crate::message::Message;
use crate::topology::Routes;

pub(super) struct Persistence {
    /// The caller's own, which takes the place of waiting.
    confirmer: Option<Confirmer>,
    /// For a persistent message on a broker with a store. It is encoded before any lock is taken, and
    /// whatever its routes, since it may be dead-lettered into a durable queue later.
    body: Option<Result<Vec<u8>>>,
    is_stored: bool,
}

#[inline]
pub(super) fn prepare<T>(
    client: &Client<T>,
    message: &Message<T>,
    confirmer: Option<Confirmer>,
) -> Option<Box<Persistence>> {
    let durable = client.shared.durable.as_ref().filter(|_| message.is_persistent());
    (durable.is_some() || confirmer.is_some()).then(|| {
        let body = durable.map(|durable| durable.encode(message));
        Box::new(Persistence { confirmer, body, is_stored: false })
    })
}

impl<'a, T> Attempt<'a, T> {
    /// Whether the message has to be stored. Fails if it could not be.
    #[inline]
    pub(super) fn check_storable(&self, host: &Host<T>, routes: &Routes) -> Result<bool> {
        let body = self.persistence.as_ref().and_then(|it| it.body.as_ref());
        let (Some(body), Some(durable)) = (body, &self.client.shared.durable) else {
            return Ok(false);
        };
        body.as_ref().map_err(Clone::clone)?;
        if reaches_durable_queue(host, routes) {
            durable.journal.check().map(|()| true)
        } else {
            Ok(false)
        }
    }

    #[inline]
    pub(super) fn store(
        &mut self,
        mut parcel: Parcel<T>,
        host: &Host<T>,
        routes: &Routes,
    ) -> (Parcel<T>, Option<Turn<'a>>) {
        let shared = &*self.client.shared;
        let (Some(Persistence { body: Some(Ok(body)), is_stored, .. }), Some(durable)) =
            (self.persistence.as_deref_mut(), &shared.durable)
        else {
            return (parcel, None);
        };
        *is_stored = reaches_durable_queue(host, routes);
        let (targets, now) = (routes.iter().map(|id| host.cell(id)), shared.clock.now());
        let turn = is_stored.then(|| durable.store(&mut parcel.message, body, targets, None, now));
        (parcel, turn)
    }

    pub(super) fn run_once_to_journal(mut self) -> Outcome<T> {
        let has_body = self.persistence.as_ref().is_some_and(|it| it.body.is_some());
        let durable = self.client.shared.durable.as_ref().filter(|_| has_body);
        let entered = match durable.is_some_and(|durable| durable.journal.is_congested()) {
            true => Err(Error::new(ErrorKind::WouldBlock, "the disk has fallen behind")),
            false => self.enter_now(),
        };
        self.unconfirmed(entered).without_waiting()
    }

    pub(super) fn run_to_disk(mut self, timeout: Duration) -> Outcome<T> {
        let started = (timeout != Duration::MAX).then(Instant::now);
        let entered = self.enter_within(timeout);
        let left = started.map_or(timeout, |started| timeout.saturating_sub(started.elapsed()));
        self.unconfirmed(entered).wait_for(left)
    }

    /// Does all of a publish but the wait for the disk.
    pub(in crate::broker::publish) fn enter(mut self) -> Unconfirmed<T> {
        let entered = self.enter_within(Duration::MAX);
        self.unconfirmed(entered)
    }

    pub(in crate::broker::publish) async fn enter_async(mut self) -> Unconfirmed<T> {
        let entered = suspend(|waker| self.poll(waker)).await;
        self.unconfirmed(entered)
    }

    /// A publish that one queue refused is confirmed too: the others have their copies, and the
    /// refused one must not come back.
    pub(super) fn unconfirmed(&mut self, entered: Result<()>) -> Unconfirmed<T> {
        let (confirmer, is_stored) =
            self.persistence.take().map_or((None, false), |it| (it.confirmer, it.is_stored));
        let durable = self.client.shared.durable.as_ref().filter(|_| is_stored);
        let write = match (durable, confirmer) {
            (Some(durable), Some(confirmer)) if entered.is_ok() => {
                durable.journal.confirm(confirmer);
                durable.journal.is_congested().then(|| durable.journal.flush())
            }
            (_, Some(confirmer)) => {
                confirmer.resolve(entered.clone());
                None
            }
            (durable, None) => durable.map(|durable| durable.journal.flush()),
        };
        let keep = |write: Confirm| (write, self.parcel.as_ref().expect(HELD).message.clone());
        let write = write.map(keep);
        Unconfirmed::new(self.conclude(entered), write)
    }
}

fn reaches_durable_queue<T>(host: &Host<T>, routes: &Routes) -> bool {
    routes.iter().any(|id| host.cell(id).durable.is_some())
}
