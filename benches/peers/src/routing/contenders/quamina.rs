//! An automaton over the fields of JSON events.

use anyhow::Result;
use serde_json::{Value, json};

use crate::data::headers::{Data, Header, Message, Mode};
use crate::routing::Contender;
use crate::routing::queue_set::QueueSet;

pub const NAME: &str = "quamina";

pub struct Quamina {
    matcher: quamina::Quamina<u32>,
    set: QueueSet,
}

impl Quamina {
    pub fn new(data: &Data) -> Result<Self> {
        let mut matcher = quamina::Quamina::new();
        for binding in &data.bindings {
            // A pattern requires all its fields, so `any` takes a pattern for each condition.
            let fields_per_pattern = match binding.mode {
                Mode::All => binding.conditions.len(),
                Mode::Any => 1,
            };
            for conditions in binding.conditions.chunks(fields_per_pattern) {
                matcher.add_pattern(binding.queue, &pattern(conditions))?;
            }
        }
        let set = QueueSet::new(data.queues);
        Ok(Self { matcher, set })
    }
}

fn pattern(conditions: &[Header]) -> String {
    let fields = conditions.iter().map(|(name, value)| (*name, json!([value])));
    Value::from_iter(fields).to_string()
}

/// The messages as JSON objects, one a line.
pub fn json_lines(messages: &[Message]) -> String {
    let line = |message: &Message| Value::from_iter(*message).to_string() + "\n";
    messages.iter().map(line).collect()
}

impl Contender<&str> for Quamina {
    fn route(&mut self, event: &&str) -> Result<impl Iterator<Item = u32>> {
        let queues = self.matcher.matches_for_event(event.as_bytes())?;
        Ok(self.set.distinct(queues))
    }
}
