//! What a broker holds once it has opened its store.

use leveret::Broker;

use super::fact::{Id, Place};

#[derive(Debug, PartialEq)]
pub(super) struct Found {
    pub place: Place,
    pub id: Id,
    pub is_redelivered: bool,
    pub returns: u32,
}

/// Each queue in its order. Every message is checked against its id, and the broker is closed.
pub(super) fn contents(broker: Broker<String>) -> Vec<Found> {
    assert!(broker.recovery().unwrap().undecodable().is_empty());
    let mut found = Vec::new();
    for place in Place::ALL {
        while let Some(delivery) = broker.get_and_ack(place.name()).unwrap() {
            let id = Id::parse(delivery.key()).expect("a key has been invented");
            assert!(*delivery.body() == id.body(), "{id} has the wrong body");
            let deaths = u64::from(Place::AFTER_DEATH.contains(&place));
            assert_eq!(delivery.rejections(), deaths, "{id} in {place:?}");
            let (is_redelivered, returns) = (delivery.is_redelivered(), delivery.delivery_count());
            found.push(Found { place, id, is_redelivered, returns });
        }
    }
    broker.close();
    found
}
