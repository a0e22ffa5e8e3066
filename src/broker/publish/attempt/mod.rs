//! One publish, from its first try to its outcome.

mod entering;
#[cfg(feature = "durable")]
mod persistence;

use std::task::{Poll, Waker};
use std::time::Duration;

use super::{Parcel, Publication, PublishError, Published, arrival};
use crate::broker::Client;
use crate::broker::cell::QueueCell;
use crate::broker::client::authorize;
use crate::broker::host::Host;
use crate::broker::router::SpareRouter;
use crate::broker::sync::Arc;
use crate::broker::waiting::{block_for, suspend};
use crate::broker::work::Work;
use crate::error::{Error, ErrorKind, Result};
use crate::message::Keys;
use crate::queue::{Arrival, Ticket};
use crate::topology::Router;

type Outcome<T> = Result<Published, PublishError<T>>;

pub(super) struct Attempt<'a, T> {
    client: &'a Client<T>,
    exchange: &'a str,
    /// `None` to borrow the thread's.
    router: Option<&'a mut Router>,
    /// `None` once a queue has taken it, unless it may yet be handed back.
    parcel: Option<Parcel<T>>,
    mandatory: bool,
    arrival: Arrival,
    ticket: Ticket,
    /// The queue in whose line it stands.
    line: Option<Arc<QueueCell<T>>>,
    /// The queue that last had no room.
    obstacle: Option<Arc<QueueCell<T>>>,
    was_marked: bool,
    taken: usize,
    /// `None` for a publish that involves neither the store nor a confirm.
    #[cfg(feature = "durable")]
    persistence: Option<Box<persistence::Persistence>>,
}

const HELD: &str = "the message is held until the publish has succeeded";

impl<'a, T> Attempt<'a, T> {
    #[inline(never)]
    pub(super) fn new(
        client: &'a Client<T>,
        exchange: &'a str,
        router: Option<&'a mut Router>,
        publication: Publication<T>,
    ) -> Self {
        let Publication { parcel, mandatory, .. } = publication;
        let size =
            client.shared.size_of.as_ref().map_or(0, |size_of| size_of(parcel.message.body()));
        Self {
            client,
            exchange,
            router,
            arrival: arrival(&parcel.message, size as u64),
            #[cfg(feature = "durable")]
            persistence: persistence::prepare(client, &parcel.message, publication.confirmer),
            parcel: Some(parcel),
            mandatory,
            ticket: Ticket::LAST,
            line: None,
            obstacle: None,
            was_marked: false,
            taken: 0,
        }
    }

    #[inline(never)]
    pub(super) fn run_once(mut self) -> Outcome<T> {
        #[cfg(feature = "durable")]
        if self.persistence.is_some() {
            return self.run_once_to_journal();
        }
        let entered = self.enter_now();
        self.conclude(entered)
    }

    #[inline(never)]
    pub(super) fn run_for(mut self, timeout: Duration) -> Outcome<T> {
        #[cfg(feature = "durable")]
        if self.persistence.is_some() {
            return self.run_to_disk(timeout);
        }
        let entered = self.enter_within(timeout);
        self.conclude(entered)
    }

    pub(super) async fn run_async(mut self) -> Outcome<T> {
        let entered = suspend(|waker| self.poll(waker)).await;
        #[cfg(feature = "durable")]
        if self.persistence.is_some() {
            return self.unconfirmed(entered).wait_async().await;
        }
        self.conclude(entered)
    }

    #[inline]
    fn enter_now(&mut self) -> Result<()> {
        match self.poll(None) {
            Poll::Ready(entered) => entered,
            Poll::Pending => Err(self.give_up(ErrorKind::WouldBlock, "has no room")),
        }
    }

    #[inline]
    fn enter_within(&mut self, timeout: Duration) -> Result<()> {
        block_for(timeout, |waker| self.poll(waker))
            .unwrap_or_else(|| Err(self.give_up(ErrorKind::TimedOut, "had no room in time")))
    }

    fn poll(&mut self, waker: Option<&Waker>) -> Poll<Result<()>> {
        let client = self.client;
        client.shared.perform(|work| {
            let host = client.shared.host.read();
            let mut spare;
            let mut own = self.router.take();
            let router: &mut Router = match &mut own {
                Some(router) => router,
                None => {
                    spare = SpareRouter::borrow();
                    &mut spare
                }
            };
            let progress = self.route_and_enter(&host, router, waker, work);
            self.router = own;
            if progress.is_ready() {
                self.leave_line(work);
            }
            progress
        })
    }

    #[inline(always)]
    fn conclude(&mut self, entered: Result<()>) -> Outcome<T> {
        match entered {
            Ok(()) => Ok(self.succeed()),
            Err(error) => Err(self.hand_back(error)),
        }
    }

    #[inline(always)]
    fn route_and_enter(
        &mut self,
        host: &Host<T>,
        router: &mut Router,
        waker: Option<&Waker>,
        work: &mut Work<T>,
    ) -> Poll<Result<()>> {
        self.client.check_open(host)?;
        let message = &self.parcel.as_ref().expect(HELD).message;
        authorize!(
            self.client,
            host,
            publish_with_headers(self.exchange, message.key(), message.headers())
        );
        message.check_properties()?;
        let exchange = router.enter(&host.topology, self.exchange)?;
        let keys = Keys::of(message.key(), message.headers())?;
        let routes = router.route_from(&host.topology, exchange, &keys, message.headers())?;

        let is_plain = host.taps.is_empty();
        #[cfg(feature = "durable")]
        let is_plain = !self.check_storable(host, routes)? && is_plain;
        let entered = match routes.iter().next() {
            Some(only) if routes.len() == 1 && is_plain => {
                std::task::ready!(self.enter_one(host.cell(only), waker, work))?
            }
            _ => {
                std::task::ready!(self.reserve_all(host, routes, waker, work))?;
                self.enter_all(host, routes, work)
            }
        };
        host.counters(exchange).count(routes.is_empty());
        Poll::Ready(entered)
    }

    #[inline(always)]
    fn succeed(&mut self) -> Published {
        if let Some(parcel) = self.parcel.take().filter(|_| self.taken == 0) {
            self.client.shared.discard_unroutable(parcel);
        }
        Published { queues: self.taken }
    }

    #[cold]
    fn give_up(&self, kind: ErrorKind, complaint: &str) -> Error {
        let queue = self.obstacle.as_ref().map_or("", |cell| &cell.name);
        Error::new(kind, format!("queue {queue:?} {complaint}"))
    }

    #[cold]
    fn hand_back(&mut self, error: Error) -> PublishError<T> {
        let mut message = self.parcel.take().expect(HELD).message;
        if self.was_marked {
            message.unmark_published();
        }
        PublishError::new(error, message, self.taken)
    }
}

impl<T> Drop for Attempt<'_, T> {
    #[inline]
    fn drop(&mut self) {
        if self.line.is_some() {
            self.client.shared.perform(|work| self.leave_line(work));
        }
    }
}
