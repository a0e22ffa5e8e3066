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
use crate::broker::cell::Vacancy;
use crate::broker::host::Host;
use crate::message::{ExchangeName, Keys, Message, NoHeaders};
use crate::queue::Arrival;
use crate::topology::{Router, Routes};
use crate::trace::event;

const MOST_QUEUES: usize = 16;

/// Hands the publication back if it has done nothing.
#[inline(always)]
pub(super) fn try_express<T>(
    client: &Client<T>,
    exchange: &ExchangeName,
    router: &mut Router,
    publication: Publication<T>,
) -> Result<Published, Publication<T>> {
    event!(TRACE, exchange = &**exchange, key = publication.parcel.message.key(), "publishing");
    if !is_eligible(client, &publication) {
        return Err(publication);
    }
    let host = client.shared.host.read();
    let Some((start, routes)) = route(&host, exchange, router, &publication.parcel.message) else {
        return Err(publication);
    };
    let arrival = arrival(&publication.parcel.message, 0);
    match *routes.as_slice() {
        [] if publication.mandatory => return Err(publication),
        [] => {
            host.counters(start).count(true);
            drop(host);
            client.shared.discard_unroutable(marked(publication, exchange));
            return Ok(Published { queues: 0 });
        }
        [only] => match host.cell(only).vacancy(arrival, true) {
            Some(vacancy) => vacancy.fill(marked(publication, exchange), arrival),
            None => return Err(publication),
        },
        _ => {
            let mut vacancies = ArrayVec::new();
            if lock_all(&host, routes, arrival, &mut vacancies).is_none() {
                return Err(publication);
            }
            fill_all(&mut vacancies, marked(publication, exchange), arrival);
        }
    }
    host.counters(start).count(false);
    Ok(Published { queues: routes.len() })
}

#[inline(always)]
fn marked<T>(Publication { mut parcel, .. }: Publication<T>, exchange: &ExchangeName) -> Parcel<T> {
    parcel.message.mark_published(exchange.clone());
    parcel
}

#[inline(always)]
fn is_eligible<T>(client: &Client<T>, publication: &Publication<T>) -> bool {
    #[cfg(feature = "durable")]
    if publication.confirmer.is_some()
        || (client.shared.durable.is_some() && publication.parcel.message.is_persistent())
    {
        return false;
    }
    publication.parcel.message.expiration().is_none()
        && client.shared.size_of.is_none()
        && client.scope.as_ref().is_none_or(|scope| scope.is_unrestricted())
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
    let routes = if message.is_bare() {
        router.route_from(topology, start, &Keys::of(key, &NoHeaders).ok()?, &NoHeaders)
    } else {
        message.check_properties().ok()?;
        let headers = message.headers();
        router.route_from(topology, start, &Keys::of(key, headers).ok()?, headers)
    };
    Some((start, routes.ok()?))
}

#[inline(always)]
fn lock_all<'h, T>(
    host: &'h Host<T>,
    routes: &Routes,
    arrival: Arrival,
    vacancies: &mut ArrayVec<Vacancy<'h, T>, MOST_QUEUES>,
) -> Option<()> {
    let mut above_all_held = 0;
    for &id in Some(routes.as_slice()).filter(|all| all.len() <= MOST_QUEUES)? {
        vacancies.push(host.cell(id).vacancy(arrival, id.index() >= above_all_held)?);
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
