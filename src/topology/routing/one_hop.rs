//! The fast path of a direct exchange: one lookup, and no walk.
//!
//! Invariant: it answers only if the key's bindings are few and all lead to queues, when the walk
//! would have visited this exchange alone and found the same queues in the same order.

use super::Routes;
use crate::topology::Topology;
use crate::topology::binding_table::Endpoint;

const MOST_TARGETS: usize = 4;

/// Returns whether `routes` now holds the answer.
#[inline(always)]
pub(super) fn one_hop(topology: &Topology, exchange: u32, key: &str, routes: &mut Routes) -> bool {
    let targets = topology.exchanges[exchange].table.exact_targets(key);
    let Some(targets) = targets.filter(|it| (1..=MOST_TARGETS).contains(&it.len())) else {
        return false;
    };
    routes.queues.clear();
    for target in targets {
        let Endpoint::Queue(queue) = target.endpoint else { return false };
        if !routes.contains(queue) {
            routes.queues.push(queue);
        }
    }
    true
}
