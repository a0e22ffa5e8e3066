//! An MQTT-style trie behind a read-write lock, which takes `#` only at the end of a pattern.

use anyhow::Result;
use quill::{Pattern, Registry, Topic};

use super::mqtt_spelling;
use crate::data::keys::Data;
use crate::routing::Contender;
use crate::routing::queue_set::QueueSet;

pub const NAME: &str = "quill-pubsub";

pub struct Quill {
    registry: Registry<u32>,
    set: QueueSet,
}

impl Quill {
    pub fn new(data: &Data) -> Result<Self> {
        let registry = Registry::new();
        for binding in &data.bindings {
            let pattern = Pattern::parse(&mqtt_spelling(&binding.pattern))?;
            registry.subscribe(pattern, binding.queue);
        }
        let set = QueueSet::new(data.queues);
        Ok(Self { registry, set })
    }
}

impl Contender<&str> for Quill {
    fn route(&mut self, key: &&str) -> Result<impl Iterator<Item = u32>> {
        let queues = self.registry.matching(&Topic::parse(key)?);
        Ok(self.set.distinct(queues))
    }
}
