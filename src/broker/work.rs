//! What must follow from an operation once its locks are released.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::task::Waker;

use super::cell::QueueCell;
use super::publish::Parcel;
use super::shared::Shared;
use super::stats::Discard;
use super::sync::Arc;
use crate::dispatch::DiscardReason;
use crate::message::Message;
use crate::queue::{Departure, Effects};
use crate::topology::QueueSettings;
use crate::trace::event;

/// How one copy of a message ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fate {
    Acked,
    DeadLettered,
    Discarded(DiscardReason),
    /// The broker closed, and its store holds the copy for the next start.
    Kept,
}

/// A worklist. Dead letters can cause more dead letters, so it is a loop and never a recursion.
pub(super) struct Work<T> {
    pub(super) effects: Effects<Parcel<T>>,
    /// Boxed, so that an operation with none of it pays for a null pointer.
    upheaval: Option<Box<Upheaval<T>>>,
}

struct Upheaval<T> {
    departures: VecDeque<Departures<T>>,
    abandoned: Vec<Arc<QueueCell<T>>>,
    ended: Vec<Ended<T>>,
}

struct Departures<T> {
    cell: Arc<QueueCell<T>>,
    settings: Arc<QueueSettings>,
    messages: Vec<Departure<Parcel<T>>>,
}

/// A copy whose fate has been counted, and has yet to be told to its receipt and the observer.
struct Ended<T> {
    parcel: Parcel<T>,
    fate: Fate,
    queue: Arc<QueueCell<T>>,
}

impl<T> Work<T> {
    #[inline]
    pub(super) fn new() -> Self {
        Self { effects: Effects::default(), upheaval: None }
    }

    /// Files the departures in `effects` as this queue's.
    pub(super) fn note_departures(
        &mut self,
        cell: &Arc<QueueCell<T>>,
        settings: &Arc<QueueSettings>,
    ) {
        let messages = std::mem::take(&mut self.effects.departed);
        let departures =
            Departures { cell: Arc::clone(cell), settings: Arc::clone(settings), messages };
        self.upheaval().departures.push_back(departures);
    }

    pub(super) fn note_abandoned(&mut self, cell: &Arc<QueueCell<T>>) {
        self.upheaval().abandoned.push(Arc::clone(cell));
    }

    /// Carries everything out. User code runs last, so that its panic can lose no other message.
    #[inline(always)]
    pub(super) fn finish(self, broker: &Shared<T>) {
        if self.upheaval.is_none() && self.effects.woken.is_empty() && self.effects.acked.is_empty()
        {
            // Nothing was ever added, so there is nothing to free, and dropping is not free.
            std::mem::forget(self);
        } else {
            self.carry_out(broker);
        }
    }

    #[inline(never)]
    fn carry_out(mut self, broker: &Shared<T>) {
        if self.upheaval.is_some() {
            self.move_messages(broker);
        }
        self.effects.woken.drain(..).for_each(Waker::wake);
        while let Some(parcel) = self.effects.acked.pop() {
            parcel.conclude(Fate::Acked);
        }
        if let Some(upheaval) = self.upheaval.take() {
            announce(upheaval.ended, broker);
        }
    }

    #[inline(never)]
    fn move_messages(&mut self, broker: &Shared<T>) {
        loop {
            if let Some(departures) = self.upheaval().departures.pop_front() {
                self.dispatch(departures, broker);
            } else if let Some(cell) = self.upheaval().abandoned.pop() {
                if cell.read(|state| state.ending().is_none()) {
                    broker.change(self, |host, work| host.delete_if_abandoned(&cell, work));
                }
            } else {
                return;
            }
        }
    }

    fn dispatch(
        &mut self,
        Departures { cell, settings, messages }: Departures<T>,
        broker: &Shared<T>,
    ) {
        let mut ended = Vec::with_capacity(messages.len());
        for departure in messages {
            let fate = self.pass_on(&departure, &cell, &settings, broker);
            ended.push(Ended { parcel: departure.payload, fate, queue: Arc::clone(&cell) });
        }
        cell.record(ended.iter().map(|ended| ended.fate), self);
        self.upheaval().ended.append(&mut ended);
    }

    fn upheaval(&mut self) -> &mut Upheaval<T> {
        self.upheaval.get_or_insert_with(|| {
            Box::new(Upheaval {
                departures: VecDeque::new(),
                abandoned: Vec::new(),
                ended: Vec::new(),
            })
        })
    }
}

#[inline(never)]
fn announce<T>(mut ended: Vec<Ended<T>>, broker: &Shared<T>) {
    // What a tap loses is a second copy, and concerns its own counts alone.
    let is_tap = |queue: &QueueCell<T>| queue.id.is_none();
    for Ended { parcel, fate, queue } in &mut ended {
        if let (Fate::Discarded(reason), false) = (*fate, is_tap(queue)) {
            broker.discards.count(reason);
        }
        parcel.record(*fate);
    }
    for Ended { parcel, fate, queue } in ended {
        if !is_tap(&queue) {
            report(&parcel.message, fate, Some(&queue.name), broker);
        }
        contain_panic(|| drop(parcel));
    }
}

impl<T> Shared<T> {
    /// The caller holds no lock.
    pub(super) fn discard_unroutable(&self, parcel: Parcel<T>) {
        let fate = Fate::Discarded(DiscardReason::Unroutable);
        self.discards.count(DiscardReason::Unroutable);
        report(&parcel.conclude(fate), fate, None, self);
    }
}

fn report<T>(message: &Message<T>, fate: Fate, queue: Option<&str>, broker: &Shared<T>) {
    if fate == Fate::DeadLettered {
        event!(DEBUG, queue, key = message.key(), "dead-lettered");
    }
    let Fate::Discarded(reason) = fate else { return };
    event!(WARN, queue, exchange = message.exchange(), key = message.key(), %reason, "discarded");
    if let Some(observer) = &broker.on_discard {
        contain_panic(|| observer(&Discard { message, reason, queue }));
    }
}

/// The call that sets off a discard may be about another message, and unwinding through it would
/// lose its result, such as a delivery. The panic hook has reported the panic already.
fn contain_panic(user_code: impl FnOnce()) {
    let _ = catch_unwind(AssertUnwindSafe(user_code));
}
