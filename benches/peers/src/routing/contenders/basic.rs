//! A trie with a map in each node, whose `**` is right only at the end of a pattern.

use anyhow::Result;
use basic_pattern_matcher::PatternMatcher;

use crate::data::keys::Data;
use crate::routing::Contender;
use crate::routing::queue_set::QueueSet;

pub const NAME: &str = "basic_pattern_matcher";

pub struct Basic {
    matcher: PatternMatcher<u32>,
    set: QueueSet,
}

impl Basic {
    pub fn new(data: &Data) -> Self {
        let mut matcher = PatternMatcher::new();
        for binding in &data.bindings {
            matcher.add_pattern(&binding.pattern.replace('#', "**"), binding.queue);
        }
        let set = QueueSet::new(data.queues);
        Self { matcher, set }
    }
}

impl Contender<&str> for Basic {
    fn route(&mut self, key: &&str) -> Result<impl Iterator<Item = u32>> {
        let matches = self.matcher.match_topic(key);
        Ok(self.set.distinct(matches.into_iter().map(|(_, &queue)| queue)))
    }
}
