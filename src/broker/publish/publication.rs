use super::receipt::{Receipt, Tracker};
use crate::broker::sync::Arc;
use crate::broker::work::Fate;
use crate::message::Message;
use crate::queue::Arrival;

/// A message with options for one publish. Make one with [`Message::mandatory`] or
/// [`Message::with_receipt`]; the publishing methods take a plain [`Message`] too.
#[derive(Debug)]
#[must_use = "a publication does nothing until it is published"]
pub struct Publication<T> {
    pub(super) parcel: Parcel<T>,
    pub(super) mandatory: bool,
    #[cfg(feature = "durable")]
    pub(in crate::broker) confirmer: Option<crate::broker::durable::Confirmer>,
}

impl<T> From<Message<T>> for Publication<T> {
    #[inline]
    fn from(message: Message<T>) -> Self {
        Self {
            parcel: Parcel::untracked(message),
            mandatory: false,
            #[cfg(feature = "durable")]
            confirmer: None,
        }
    }
}

impl<T> Publication<T> {
    /// See [`Message::mandatory`].
    pub fn mandatory(mut self) -> Self {
        self.mandatory = true;
        self
    }

    /// See [`Message::with_receipt`]. An earlier receipt for this publication resolves with no copies.
    pub fn with_receipt(mut self) -> (Self, Receipt) {
        let (tracker, receipt) = Receipt::new();
        self.parcel.tracker = Some(tracker);
        (self, receipt)
    }
}

impl<T> Message<T> {
    /// Makes the publish fail, and hand the message back, if it reaches no queue.
    ///
    /// ```
    /// use leveret::{Broker, ErrorKind, Message};
    ///
    /// let broker = Broker::new();
    /// let refused = broker.publish("amq.topic", Message::new("a.b", 7).mandatory()).unwrap_err();
    /// assert_eq!(refused.kind(), ErrorKind::Unroutable);
    /// assert_eq!(refused.into_message().try_into_body().ok(), Some(7));
    /// ```
    pub fn mandatory(self) -> Publication<T> {
        Publication::from(self).mandatory()
    }

    /// Pairs the message with a [`Receipt`], which resolves when every copy has been acked,
    /// dead-lettered or discarded.
    pub fn with_receipt(self) -> (Publication<T>, Receipt) {
        Publication::from(self).with_receipt()
    }
}

/// One copy of a message, as a queue holds it.
#[derive(Debug)]
pub(in crate::broker) struct Parcel<T> {
    pub(in crate::broker) message: Message<T>,
    tracker: Option<Arc<Tracker>>,
}

impl<T> Parcel<T> {
    #[inline]
    pub(in crate::broker) fn untracked(message: Message<T>) -> Self {
        Self { message, tracker: None }
    }

    /// Tells the receipt, if there is one, how this copy ended. No lock may be held.
    #[inline]
    pub(in crate::broker) fn record(&mut self, fate: Fate) {
        if let Some(tracker) = self.tracker.take() {
            tracker.record(fate);
        }
    }

    #[inline]
    pub(in crate::broker) fn conclude(mut self, fate: Fate) -> Message<T> {
        self.record(fate);
        self.message
    }
}

impl<T> Clone for Parcel<T> {
    #[inline]
    fn clone(&self) -> Self {
        Self { message: self.message.clone(), tracker: self.tracker.clone() }
    }
}

#[inline]
pub(in crate::broker) fn arrival<T>(message: &Message<T>, size: u64) -> Arrival {
    Arrival { size, priority: message.priority().unwrap_or(0), expiration: message.expiration() }
}
