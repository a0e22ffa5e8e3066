//! The queues, and the bindings that come and go.

use std::thread;
use std::time::Duration;

use leveret::{Binding, Client, Overflow, Queue, Result};

use crate::fail;
use crate::ledger::Id;

pub(crate) const EXCHANGE: &str = "amq.topic";

/// With the bindings below, a message reaches between no queue and three.
pub(crate) const KEYS: [&str; 5] = ["job.small", "job.large", "log.info", "log.error", "stray"];

/// Short enough that publishers often have to wait.
const QUEUE_LENGTH: u64 = 512;

const LASTING: [Place; 3] = [Place::Jobs, Place::Logs, Place::Alerts];

/// Where a copy of a message can end.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Place {
    Jobs,
    Logs,
    /// A queue whose bindings keep changing.
    Alerts,
    /// A queue that is deleted, with what it holds, whenever its consumer leaves.
    Guest,
    /// The message was unroutable.
    Nowhere,
}

impl Place {
    pub(crate) const ALL: [Self; 5] =
        [Self::Jobs, Self::Logs, Self::Alerts, Self::Guest, Self::Nowhere];

    pub(crate) fn of(queue: Option<&str>) -> Self {
        let Some(queue) = queue else { return Self::Nowhere };
        let place = Self::ALL.into_iter().find(|place| place.name() == queue);
        place.unwrap_or_else(|| fail(format!("a discard from the unknown queue {queue:?}")))
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Jobs => "jobs",
            Self::Logs => "logs",
            Self::Alerts => "alerts",
            Self::Guest => "guest",
            Self::Nowhere => "nowhere",
        }
    }

    fn queue(self) -> Queue {
        Queue::new(self.name()).max_length(QUEUE_LENGTH).overflow(Overflow::Wait)
    }

    fn binding(self, pattern: &str) -> Binding {
        Binding::new(EXCHANGE, self.name()).key(pattern)
    }
}

pub(crate) fn declare(client: &Client<Id>) -> Result<()> {
    for place in LASTING {
        client.declare_queue(place.queue())?;
    }
    client.bind(Place::Jobs.binding("job.*"))?;
    client.bind(Place::Logs.binding("log.#"))?;
    Ok(())
}

pub(crate) fn declare_guest(client: &Client<Id>) -> Result<()> {
    client.declare_queue(Place::Guest.queue().auto_delete())?;
    client.bind(Place::Guest.binding("*.error"))?;
    Ok(())
}

/// Checks that the queues hold publishers back, which is what keeps memory flat.
pub(crate) fn check_lengths(client: &Client<Id>) -> Result<()> {
    for place in LASTING {
        // A requeue never waits, so it can take a queue a little over its limit.
        let ready = client.check_queue(place.name())?.ready();
        if ready > 2 * QUEUE_LENGTH {
            fail(format!("no back-pressure: {ready} messages are ready in {place:?}"));
        }
    }
    Ok(())
}

/// Changes the bindings of the alerts queue until the broker closes.
pub(crate) fn keep_rebinding(client: &Client<Id>) -> Result<()> {
    loop {
        for pattern in ["*.error", "job.large", "stray", "#"] {
            let binding = Place::Alerts.binding(pattern);
            client.bind(binding.clone())?;
            thread::sleep(Duration::from_millis(1));
            client.unbind(&binding)?;
        }
    }
}
