//! What becomes of a message that has left its queue without an ack.

use super::cell::QueueCell;
use super::publish::{Parcel, arrival};
use super::router::SpareRouter;
use super::shared::Shared;
use super::work::{Fate, Work};
use crate::dispatch::{self, DeadLetter, DiscardReason, Origin};
use crate::queue::{Admission, Departure};
use crate::topology::QueueSettings;

impl<T> Work<T> {
    /// The caller holds no lock.
    pub(super) fn pass_on(
        &mut self,
        departure: &Departure<Parcel<T>>,
        cell: &QueueCell<T>,
        settings: &QueueSettings,
        broker: &Shared<T>,
    ) -> Fate {
        let message = &departure.payload.message;
        match self.dead_letter(departure, cell, settings, broker) {
            Ok(()) => Fate::DeadLettered,
            Err(DiscardReason::Closed) if cell.is_stored(message) => Fate::Kept,
            Err(reason) => {
                cell.note_gone(message);
                Fate::Discarded(reason)
            }
        }
    }

    fn dead_letter(
        &mut self,
        Departure { payload, size, cause }: &Departure<Parcel<T>>,
        cell: &QueueCell<T>,
        settings: &QueueSettings,
        broker: &Shared<T>,
    ) -> Result<(), DiscardReason> {
        let (reason, exchange) = dispatch::destination(*cause, settings)?;
        let (dead, origin) = (&payload.message, Origin { queue: &cell.name, settings });
        #[cfg(feature = "durable")]
        let transfer = super::durable::Transfer::prepare(broker, cell, dead);

        let (host, now, router) =
            (broker.host.read(), broker.clock.now(), &mut SpareRouter::borrow());
        let DeadLetter { message, exchange, targets } =
            dispatch::forward(dead, reason, exchange, &origin, &host.topology, router, now)?;
        host.counters(exchange).count(targets.as_ref().err() == Some(&DiscardReason::Unroutable));
        self.feed_taps(&host, &message);

        let (targets, arrival) = (targets?, arrival(&message, *size));
        let targets = targets.iter().map(|&queue| host.cell(queue));
        #[cfg(feature = "durable")]
        let (message, _turn) = transfer.store(message, targets.clone(), now);
        for target in targets {
            let parcel = Parcel::untracked(message.clone());
            target.apply(self, |state, now, effects| {
                state.enqueue(parcel, arrival, Admission::Forced, now, effects)
            });
        }
        Ok(())
    }
}
