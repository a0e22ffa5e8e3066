//! Zenoh's tree of key expressions, which takes `**` anywhere.

use anyhow::{Error, Result};
use zenoh_keyexpr::keyexpr_tree::{
    IKeyExprTree, IKeyExprTreeMut, IKeyExprTreeNode, IKeyExprTreeNodeMut, KeBoxTree,
};
use zenoh_keyexpr::{OwnedKeyExpr, keyexpr};

use crate::data::keys::Data;
use crate::routing::Contender;
use crate::routing::queue_set::QueueSet;

pub const NAME: &str = "zenoh-keyexpr";

pub struct Zenoh {
    tree: KeBoxTree<Vec<u32>>,
    set: QueueSet,
}

impl Zenoh {
    pub fn new(data: &Data) -> Result<Self> {
        let mut tree = KeBoxTree::<Vec<u32>>::new();
        for binding in &data.bindings {
            let pattern = binding.pattern.replace('.', "/").replace('#', "**");
            let pattern = OwnedKeyExpr::autocanonize(pattern).map_err(Error::from_boxed)?;
            let node = tree.node_mut_or_create(&pattern);
            let mut queues = node.take_weight().unwrap_or_default();
            queues.push(binding.queue);
            node.insert_weight(queues);
        }
        let set = QueueSet::new(data.queues);
        Ok(Self { tree, set })
    }
}

impl Contender<&str> for Zenoh {
    fn route(&mut self, key: &&str) -> Result<impl Iterator<Item = u32>> {
        let key = keyexpr::new(*key).map_err(Error::from_boxed)?;
        // For a key without wildcards `nodes_including` gives the same nodes, more slowly.
        let nodes = self.tree.intersecting_nodes(key);
        let queues = nodes.filter_map(|node| node.weight()).flatten();
        Ok(self.set.distinct(queues.copied()))
    }
}
