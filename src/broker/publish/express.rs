//! The fast path of a publish: a few queues, each of which is quiet and has room.
//!
//! Invariant: it either does all that the general path would have done, or nothing. So it reports no
//! error, and leaves every doubt to that path.
//!
//! This is the one place where several queues are locked at once, which saves reserving room in each.
//! It cannot deadlock, because it waits only for a queue whose index is above all that it holds.

use arrayvec::ArrayVec;

use super::{Parcel, Publication, Published, arrival};
use crate::broker::Client;
use crate::broker::cell::{QueueCell, Vacancy};
use crate::broker::host::Host;
use crate::broker::shared::Shared;
use crate::message::{ExchangeName, Keys, Message};
use crate::queue::Arrival;
use crate::topology::{QueueId, Router, Routes};
use crate::trace::event;

const MOST_QUEUES: usize = 16;

/// Whether nothing about the client or the publication itself rules this path out. Every publish asks.
#[inline(always)]
pub(super) fn is_eligible<T>(
    client: &Client<T>,
    _exchange: &str,
    publication: &Publication<T>,
) -> bool {
    let message = &publication.parcel.message;
    event!(TRACE, exchange = _exchange, key = message.key(), "publishing");
    #[cfg(feature = "durable")]
    if publication.confirmer.is_some()
        || (client.shared.durable.is_some() && message.is_persistent())
    {
        return false;
    }
    message.expiration().is_none()
        && client.shared.size_of.is_none()
        && client.scope.as_ref().is_none_or(|scope| scope.is_unrestricted())
}

/// For an eligible publication. Hands it back if it has done nothing.
#[inline(never)]
pub(super) fn try_express<T>(
    client: &Client<T>,
    exchange: &ExchangeName,
    router: &mut Router,
    publication: Publication<T>,
) -> Result<Published, Publication<T>> {
    let broker = &*client.shared;
    let host = broker.host.read();
    // A channel that closes then takes this lock, so nothing of its own enters a queue afterwards.
    if client.check_channel_open().is_err() {
        return Err(publication);
    }
    let Some((start, routes)) = route(&host, exchange, router, &publication.parcel.message) else {
        return Err(publication);
    };
    let entered = enter(routes, |id| Some(host.cell(id)), || true, exchange, publication)?;
    host.counters(start).count(routes.is_empty());
    drop(host);
    Ok(entered.conclude(broker))
}

pub(super) enum Entered<T> {
    Queues(usize),
    Nowhere(Parcel<T>),
}

impl<T> Entered<T> {
    /// No lock may be held.
    #[inline(always)]
    pub(super) fn conclude(self, broker: &Shared<T>) -> Published {
        match self {
            Self::Queues(queues) => Published { queues },
            Self::Nowhere(parcel) => {
                broker.discard_unroutable(parcel);
                Published { queues: 0 }
            }
        }
    }
}

/// Puts the message in all its queues, if the routes are still valid once those are locked.
#[inline(always)]
pub(super) fn enter<'c, T: 'c>(
    routes: &Routes,
    cell: impl Fn(QueueId) -> Option<&'c QueueCell<T>>,
    are_valid: impl Fn() -> bool,
    exchange: &ExchangeName,
    publication: Publication<T>,
) -> Result<Entered<T>, Publication<T>> {
    let arrival = arrival(&publication.parcel.message, 0);
    match *routes.as_slice() {
        [] if publication.mandatory || !are_valid() => return Err(publication),
        [] => return Ok(Entered::Nowhere(marked(publication, exchange))),
        [only] => match cell(only).and_then(|cell| cell.vacancy(arrival, true)) {
            Some(vacancy) if are_valid() => vacancy.fill(marked(publication, exchange), arrival),
            _ => return Err(publication),
        },
        ref several => {
            let mut vacancies = ArrayVec::new();
            if lock_all(several, cell, arrival, &mut vacancies).is_none() || !are_valid() {
                return Err(publication);
            }
            fill_all(&mut vacancies, marked(publication, exchange), arrival);
        }
    }
    Ok(Entered::Queues(routes.len()))
}

#[inline(always)]
fn marked<T>(Publication { mut parcel, .. }: Publication<T>, exchange: &ExchangeName) -> Parcel<T> {
    parcel.message.mark_published(exchange.clone());
    parcel
}

#[inline(always)]
fn route<'r, T>(
    host: &Host<T>,
    exchange: &str,
    router: &'r mut Router,
    message: &Message<T>,
) -> Option<(u32, &'r Routes)> {
    if host.closed || !host.taps.is_empty() {
        return None;
    }
    let (topology, key) = (&host.topology, message.key());
    let start = router.enter(topology, exchange).ok()?;
    message.check_properties().ok()?;
    let keys = Keys::of(key, message.headers()).ok()?;
    Some((start, router.route_from(topology, start, &keys, message.headers()).ok()?))
}

#[inline(always)]
fn lock_all<'c, T>(
    queues: &[QueueId],
    cell: impl Fn(QueueId) -> Option<&'c QueueCell<T>>,
    arrival: Arrival,
    vacancies: &mut ArrayVec<Vacancy<'c, T>, MOST_QUEUES>,
) -> Option<()> {
    let mut above_all_held = 0;
    for &id in Some(queues).filter(|all| all.len() <= MOST_QUEUES)? {
        vacancies.push(cell(id)?.vacancy(arrival, id.index() >= above_all_held)?);
        above_all_held = above_all_held.max(id.index() + 1);
    }
    Some(())
}

/// The last queue takes the parcel itself, so that no handle on the body is dropped under a lock.
#[inline(always)]
fn fill_all<T>(
    vacancies: &mut ArrayVec<Vacancy<'_, T>, MOST_QUEUES>,
    parcel: Parcel<T>,
    arrival: Arrival,
) {
    while let Some(vacancy) = vacancies.pop() {
        if vacancies.is_empty() {
            return vacancy.fill(parcel, arrival);
        }
        vacancy.fill(parcel.clone(), arrival);
    }
}
