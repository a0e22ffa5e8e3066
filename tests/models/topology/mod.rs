//! `Topology`, `Router` and `explain` against lists of declarations, searched in full.

mod faults;
mod journey;
mod model;
mod op;
mod pair;

use std::mem;

use leveret::{Headers, Router};

pub use op::Op;
use op::{Change, Publish};
use pair::Pair;

use crate::draw;

/// Panics if the topology and the model disagree at any point.
pub fn check(ops: &[Op]) {
    let (mut pair, mut aside) = (Pair::default(), Pair::default());
    let mut routers = [Router::new(), Router::with_cache(3)];
    let mut last_publish = None;
    for op in ops {
        match op {
            Op::Change(changes) => changes.iter().for_each(|change| pair.change(change)),
            Op::UnbindHeld(positions) => {
                for binding in draw::at(&pair.model.bindings, positions) {
                    pair.change(&Change::Unbind(binding));
                }
            }
            Op::Publish(publish) => last_publish = Some(publish.clone()),
            Op::PublishAlong(position) => {
                let binding = pair.model.bindings.iter().cycle().nth((*position).into());
                last_publish = binding.map(Publish::along);
            }
            Op::LookUp(name) => pair.compare_lookups(name),
            Op::Fork => aside = pair.clone(),
            Op::Switch => mem::swap(&mut pair, &mut aside),
        }
        if matches!(op, Op::Change(_) | Op::UnbindHeld(_)) {
            pair.compare_listings();
        }
        // Repeating a publish shows a cached answer that outlives its topology, or its headers.
        if let Some(publish) = &last_publish {
            if matches!(op, Op::Publish(_) | Op::PublishAlong(_)) {
                pair.compare_explanation(publish);
            }
            let bare = Publish { headers: Headers::new(), ..publish.clone() };
            pair.compare_routes(publish, &mut routers);
            pair.compare_routes(&bare, &mut routers);
        }
    }
    aside.compare_listings();
}
