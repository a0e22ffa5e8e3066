//! An MQTT trie, which takes `#` only at the end of a pattern.

use anyhow::Result;
use mqtt_topic_engine::topic_matcher::{Len, TopicMatcherNode};
use mqtt_topic_engine::{CacheStrategy, TopicPath, TopicPatternPath};

use super::mqtt_spelling;
use crate::data::keys::Data;
use crate::routing::Contender;
use crate::routing::queue_set::QueueSet;

pub const NAME: &str = "mqtt-topic-engine";

pub struct Mqtt {
    root: TopicMatcherNode<Queues>,
    set: QueueSet,
}

/// The crate implements `Len` only for hash tables, which are slower to walk than a vector.
#[derive(Default)]
struct Queues(Vec<u32>);

impl Len for Queues {
    fn len(&self) -> usize {
        self.0.len()
    }
}

impl Mqtt {
    pub fn new(data: &Data) -> Result<Self> {
        let mut root = TopicMatcherNode::<Queues>::new();
        for binding in &data.bindings {
            let pattern = mqtt_spelling(&binding.pattern);
            let path = TopicPatternPath::new_from_string(pattern, CacheStrategy::NoCache)?;
            let Queues(queues) = root.get_or_create_subscription_table(&path);
            queues.push(binding.queue);
        }
        let set = QueueSet::new(data.queues);
        Ok(Self { root, set })
    }
}

impl Contender<&str> for Mqtt {
    fn route(&mut self, key: &&str) -> Result<impl Iterator<Item = u32>> {
        let tables = self.root.find_by_path(&TopicPath::new(*key)?);
        let queues = tables.into_iter().flat_map(|Queues(queues)| queues);
        Ok(self.set.distinct(queues.copied()))
    }
}
