//! The fast path of a receive: a first delivery from a quiet queue, to a consumer that asks for it.
//!
//! Invariant: it either does all that the general path would have done, or nothing.

use super::Delivery;
use super::link::Link;
use crate::broker::cell::QueueCell;
use crate::broker::sync::Arc;
use crate::broker::work::Fate;
use crate::queue::{ConsumerId, Terms};

/// How a consumer that may take this path settles.
#[derive(Clone, Copy)]
pub(super) enum PlainReceive {
    AutoAck,
    ByHand,
}

impl PlainReceive {
    pub(super) fn of<T>(terms: Terms, _cell: &QueueCell<T>) -> Option<Self> {
        #[cfg(feature = "durable")]
        if _cell.durable.is_some() {
            return None;
        }
        let settling = if terms.auto_ack { Self::AutoAck } else { Self::ByHand };
        terms.prefetch.is_none().then_some(settling)
    }
}

pub(super) enum Plainly<T> {
    Received(Delivery<T>),
    Empty,
    Unable,
}

impl<T> Link<T> {
    #[inline(always)]
    pub(super) fn receive_plainly(
        self: &Arc<Self>,
        id: ConsumerId,
        how: Option<PlainReceive>,
    ) -> Plainly<T> {
        let Some(how) = how else { return Plainly::Unable };
        let mut locked = self.cell.lock();
        let Some(queue) = locked.quiet().filter(|queue| queue.serves_plainly(id)) else {
            return Plainly::Unable;
        };
        match how {
            PlainReceive::AutoAck => {
                let Some(parcel) = queue.take() else { return Plainly::Empty };
                drop(locked);
                Plainly::Received(Delivery::new(parcel.conclude(Fate::Acked), None, false, 0))
            }
            PlainReceive::ByHand => {
                let lent = queue.lend(self.client.channel_id(), |parcel| parcel.message.clone());
                let Some((message, tag)) = lent else { return Plainly::Empty };
                drop(locked);
                Plainly::Received(Delivery::new(message, Some((Arc::clone(self), tag)), false, 0))
            }
        }
    }
}
