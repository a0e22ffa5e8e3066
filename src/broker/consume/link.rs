//! What a consumer and its deliveries share: the way back to their queue.

use super::Delivery;
use crate::broker::Client;
use crate::broker::cell::{QueueCell, State};
use crate::broker::host::broker_closed;
use crate::broker::publish::Parcel;
use crate::broker::sync::Arc;
use crate::broker::work::Fate;
use crate::error::{Error, ErrorKind, Result};
use crate::queue::{Disposition, Ending, Handout, Hold, Quiet, Tag};
use crate::topology::QueueKind;

pub(super) struct Link<T> {
    pub(super) client: Client<T>,
    pub(super) cell: Arc<QueueCell<T>>,
}

/// A delivery as far as it can be made under the queue's lock.
pub(super) struct Received<T> {
    parcel: Parcel<T>,
    claim: Option<(Arc<Link<T>>, Tag)>,
    redelivered: bool,
    returns: u32,
    shows_count: bool,
    /// The write that must be done before the application sees the message.
    #[cfg(feature = "durable")]
    write_ahead: Option<crate::Confirm>,
}

impl<T> Link<T> {
    pub(super) fn new(client: &Client<T>, cell: &Arc<QueueCell<T>>) -> Arc<Self> {
        if let Some(scope) = &client.scope {
            scope.enrol(cell);
        }
        Arc::new(Self { client: client.duplicate(), cell: Arc::clone(cell) })
    }

    #[inline(always)]
    pub(super) fn accept(
        self: &Arc<Self>,
        handout: Handout<Parcel<T>>,
        state: &State<T>,
    ) -> Received<T> {
        let Handout { hold, redelivered, returns } = handout;
        let (parcel, claim) = match hold {
            Hold::Acked(parcel) => (parcel, None),
            Hold::Unsettled(tag) => {
                let kept = state.unsettled_payload(tag).expect("the tag has just been issued");
                (Parcel::untracked(kept.message.clone()), Some((Arc::clone(self), tag)))
            }
        };
        let shows_count = returns > 0 && state.settings().kind() == QueueKind::Quorum;
        Received {
            #[cfg(feature = "durable")]
            write_ahead: self.cell.durable.as_ref().and_then(|queue| {
                queue.note_delivery(&parcel.message, returns, claim.is_none(), state.settings())
            }),
            parcel,
            claim,
            redelivered,
            returns,
            shows_count,
        }
    }

    #[inline]
    pub(super) fn settle_one(&self, tag: Tag, disposition: Disposition) -> Result<()> {
        let ack = |queue: Quiet<'_, _>| {
            self.client.check_channel_open().ok()?;
            queue.ack(tag).inspect(|parcel: &Parcel<T>| self.cell.note_gone(&parcel.message))
        };
        match (disposition == Disposition::Ack).then(|| self.cell.quietly(ack)).flatten() {
            Some(parcel) => drop(parcel.conclude(Fate::Acked)),
            None => self.settle(&mut [tag], disposition)?,
        }
        Ok(())
    }

    #[inline(never)]
    pub(super) fn settle(&self, tags: &mut [Tag], disposition: Disposition) -> Result<()> {
        self.client.shared.perform(|work| {
            self.cell.apply(work, |state, now, effects| {
                // A closed channel's deliveries are requeued, or about to be, by whoever closed it.
                self.client.check_channel_open()?;
                let all_found = state.settle(tags, disposition, now, effects);
                effects.acked.iter().for_each(|parcel| self.cell.note_gone(&parcel.message));
                if all_found {
                    return Ok(());
                }
                match state.ending() {
                    Some(Ending::Deleted) => Ok(()),
                    Some(Ending::BrokerClosed) => Err(broker_closed()),
                    None => Err(self.about_queue(
                        ErrorKind::TimedOut,
                        "took the delivery back after its ack timeout",
                    )),
                }
            })
        })
    }

    /// Why the queue no longer knows this link's consumer.
    #[cold]
    pub(super) fn why_ended(&self, state: &State<T>) -> Error {
        match (self.client.check_channel_open(), state.ending()) {
            (Err(closed), _) => closed,
            (_, Some(Ending::BrokerClosed)) => broker_closed(),
            _ => self.about_queue(ErrorKind::QueueDeleted, "has been deleted"),
        }
    }

    #[cold]
    fn about_queue(&self, kind: ErrorKind, what: &str) -> Error {
        Error::new(kind, format!("queue {:?} {what}", self.cell.name))
    }
}

impl<T> Received<T> {
    /// Finishes the delivery, now that nothing is locked.
    #[inline(always)]
    pub(super) fn open(self) -> Delivery<T> {
        let Self { parcel, claim, redelivered, returns, shows_count, .. } = self;
        #[cfg(feature = "durable")]
        if let Some(mut write) = self.write_ahead {
            // A store that has failed must not stop the consumers that could make room in it.
            let _ = write.wait();
        }
        let message = parcel.conclude(Fate::Acked);
        let message = if shows_count {
            message.with_header("x-delivery-count", i64::from(returns))
        } else {
            message
        };
        Delivery::new(message, claim, redelivered, returns)
    }
}
