//! Getting a routed message into its queues.
//!
//! A message enters all its queues or none, though only one is ever locked: it first reserves room
//! in each `Wait` queue, and gives all of it back if one has none. It then waits for that queue
//! alone, and holds nothing in the others, so a handler that publishes to one of them is never stuck
//! behind a publish that waits for that very handler.

use std::task::{Poll, Waker};

use super::{Attempt, HELD};
use crate::broker::cell::{QueueCell, State};
use crate::broker::host::Host;
use crate::broker::publish::Parcel;
use crate::broker::sync::Arc;
use crate::broker::work::Work;
use crate::error::{Error, ErrorKind, Result};
use crate::queue::{Admission, Effects, Entered, Ticket};
use crate::topology::Routes;

impl<T> Attempt<'_, T> {
    /// The common case needs no reservation: it checks and enters under one lock.
    pub(super) fn enter_one(
        &mut self,
        cell: &Arc<QueueCell<T>>,
        waker: Option<&Waker>,
        work: &mut Work<T>,
    ) -> Poll<Result<Result<()>>> {
        let arrival = self.arrival;
        let progress =
            cell.apply_timed(arrival.expiration.is_some(), work, |state, now, effects| {
                if cell.waits {
                    std::task::ready!(self.poll_room(cell, state, waker, effects))?;
                }
                let parcel = self.take_marked();
                let entered = state.enqueue(parcel, arrival, Admission::Forced, now, effects);
                Poll::Ready(Ok(self.note(entered, cell, effects)))
            });
        if progress.is_pending() {
            self.blocked_by(cell, waker, work);
        }
        progress
    }

    pub(super) fn reserve_all(
        &mut self,
        host: &Host<T>,
        routes: &Routes,
        waker: Option<&Waker>,
        work: &mut Work<T>,
    ) -> Poll<Result<()>> {
        let size = self.arrival.size;
        let waiting_queues = || routes.iter().map(|id| host.cell(id)).filter(|cell| cell.waits);
        for (reserved, cell) in waiting_queues().enumerate() {
            if cell.quietly(|queue| queue.reserve(size)).is_some() {
                continue;
            }
            let room = cell.apply(work, |state, _, effects| {
                self.poll_room(cell, state, waker, effects).map_ok(|()| state.reserve(size))
            });
            if matches!(room, Poll::Ready(Ok(()))) {
                continue;
            }
            for earlier in waiting_queues().take(reserved) {
                earlier.apply(work, |state, _, effects| state.release(size, effects));
            }
            if room.is_pending() {
                self.blocked_by(cell, waker, work);
                // Waiting would be in vain if a later queue could never take it.
                waiting_queues()
                    .try_for_each(|it| it.read(|state| check_could_fit(it, state, size)))?;
            }
            return room;
        }
        Poll::Ready(Ok(()))
    }

    pub(super) fn enter_all(
        &mut self,
        host: &Host<T>,
        routes: &Routes,
        work: &mut Work<T>,
    ) -> Result<()> {
        let (parcel, arrival) = (self.take_marked(), self.arrival);
        #[cfg(feature = "durable")]
        let (parcel, _turn) = self.store(parcel, host, routes);
        work.feed_taps(host, &parcel.message);
        let mut outcome = Ok(());
        for cell in routes.iter().map(|id| host.cell(id)) {
            if cell.quietly(|queue| queue.enqueue(arrival, cell.waits, || parcel.clone())).is_some()
            {
                self.taken += 1;
                continue;
            }
            let admission = if cell.waits { Admission::Reserved } else { Admission::Forced };
            let entered =
                cell.apply_timed(arrival.expiration.is_some(), work, |state, now, effects| {
                    let entered = state.enqueue(parcel.clone(), arrival, admission, now, effects);
                    self.note(entered, cell, effects)
                });
            outcome = outcome.and(entered);
        }
        let key = parcel.message.key();
        if routes.is_empty() && self.mandatory {
            let text = format!("{key:?} published to {:?} reaches no queue", self.exchange);
            outcome = Err(Error::new(ErrorKind::Unroutable, text));
        }
        // A consumer may have finished already, and this may be the last handle on the body.
        self.parcel = Some(parcel);
        outcome
    }

    /// Ready if the message fits now. Otherwise it stands in line, if it has a waker.
    #[inline]
    fn poll_room(
        &mut self,
        cell: &QueueCell<T>,
        state: &mut State<T>,
        waker: Option<&Waker>,
        effects: &mut Effects<Parcel<T>>,
    ) -> Poll<Result<()>> {
        if state.has_room_for(self.arrival.size, self.ticket) {
            return Poll::Ready(Ok(()));
        }
        check_could_fit(cell, state, self.arrival.size)?;
        if let Some(waker) = waker {
            if self.ticket == Ticket::LAST {
                self.ticket = Ticket(self.client.shared.next_id());
            }
            state.wait_for_room(self.ticket, self.arrival.size, waker, effects);
        }
        Poll::Pending
    }

    #[cold]
    fn blocked_by(&mut self, cell: &Arc<QueueCell<T>>, waker: Option<&Waker>, work: &mut Work<T>) {
        self.obstacle = Some(Arc::clone(cell));
        if waker.is_some() && !self.line.as_ref().is_some_and(|line| Arc::ptr_eq(line, cell)) {
            self.leave_line(work);
            self.line = Some(Arc::clone(cell));
            self.client.shared.blocked.lock().insert(self.ticket, Arc::clone(cell));
        }
    }

    #[inline(always)]
    pub(super) fn leave_line(&mut self, work: &mut Work<T>) {
        if let Some(cell) = self.line.take() {
            self.client.shared.blocked.lock().remove(&self.ticket);
            cell.apply(work, |state, _, effects| state.stop_waiting_for_room(self.ticket, effects));
        }
    }

    #[inline(always)]
    fn take_marked(&mut self) -> Parcel<T> {
        let mut parcel = self.parcel.take().expect(HELD);
        parcel.message.mark_published(self.exchange.into());
        self.was_marked = true;
        parcel
    }

    /// Counts a queue that took the message, or keeps the message of one that did not.
    #[inline]
    fn note(
        &mut self,
        entered: Entered,
        cell: &QueueCell<T>,
        effects: &Effects<Parcel<T>>,
    ) -> Result<()> {
        if entered == Entered::Taken {
            self.taken += 1;
            return Ok(());
        }
        self.parcel = effects.departed.last().map(|refused| refused.payload.clone());
        Err(Error::new(ErrorKind::Overflow, format!("queue {:?} is full", cell.name)))
    }
}

fn check_could_fit<T>(cell: &QueueCell<T>, state: &State<T>, size: u64) -> Result<()> {
    if state.could_ever_fit(size) {
        return Ok(());
    }
    let text = format!("the message is over the limit of queue {:?} by itself", cell.name);
    Err(Error::new(ErrorKind::Overflow, text))
}
