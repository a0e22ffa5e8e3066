//! What the chart shows.

use leveret_peers::bus::contenders::leveret::ACKED_NAME;
use leveret_peers::bus::contenders::{kanal, tokio};
use leveret_peers::figures::{Figures, median};
use leveret_peers::routing::contenders::{basic, leveret, mqtt, quamina, quill, regex, zenoh};

const WORKLOADS: &[(&str, &str)] = &[
    ("T1", "10,000 topic bindings, hot keys"),
    ("T2", "10,000 topic bindings, no key repeats"),
    ("T4", "1,000,000 topic bindings"),
    ("T5", "20 topic bindings"),
    ("T3", "# at the front and in the middle"),
    ("T6", "up to 17 #, keys of 120 words"),
    ("H1-1k", "1,000 headers bindings"),
    ("B4", "routed, queued and consumed"),
    ("B1", "one queue"),
    ("B3", "fanout to eight queues"),
];

/// Everyone but the hash lookup, with the label for each.
const CONTENDERS: &[(&str, &str)] = &[
    (leveret::NAME, "leveret"),
    (leveret::CACHED_NAME, "leveret, cached"),
    (ACKED_NAME, "leveret, acked"),
    (mqtt::NAME, mqtt::NAME),
    (basic::NAME, basic::NAME),
    (quill::NAME, quill::NAME),
    (zenoh::NAME, zenoh::NAME),
    (regex::NAME, "regex-automata, warm"),
    (quamina::NAME, quamina::NAME),
    (tokio::NAME, "tokio mpsc"),
    (tokio::B1_NAME, "tokio mpsc, unrouted"),
    (kanal::NAME, kanal::NAME),
];

pub struct Panel {
    pub workload: &'static str,
    pub title: &'static str,
    /// The fastest first. There is at least one.
    pub bars: Vec<Bar>,
}

pub struct Bar {
    pub label: &'static str,
    pub is_leveret: bool,
    pub nanoseconds: f64,
}

/// A panel for each of the main workloads that was run.
pub fn of(runs: &[Figures]) -> Vec<Panel> {
    let panel = |&(workload, title)| {
        let bar = |&(name, label): &(&str, _)| {
            let nanoseconds = median(runs, |run| run.get(workload, name)).filter(|&it| it > 0.0)?;
            Some(Bar { label, is_leveret: name.starts_with(leveret::NAME), nanoseconds })
        };
        let mut bars: Vec<_> = CONTENDERS.iter().filter_map(bar).collect();
        bars.sort_by(|a, b| a.nanoseconds.total_cmp(&b.nanoseconds));
        (!bars.is_empty()).then_some(Panel { workload, title, bars })
    };
    WORKLOADS.iter().filter_map(panel).collect()
}
