//! Matching a key: all paths through the trie advance together, one word at a time.
//!
//! A `#` node is entered once and then *floats*: it is tried against every later word. Any other
//! node has one parent, so it is in a frontier at most once. A match therefore costs at most
//! nodes × words, with no backtracking and no recursion.

use super::trie::{ROOT, Trie, filter_bit};
use super::word::Splitter;
use crate::collections::{IdSet, NONE};
use crate::matcher::MatchScratch;

impl Trie {
    /// Leaves the patterns that match `key` in `scratch.found`.
    pub(crate) fn find_matches(&self, key: &str, scratch: &mut MatchScratch) {
        let MatchScratch { found, reached, frontiers: [frontier, next], floating, .. } = scratch;
        let (mut frontier, mut next) = (frontier, next);
        found.clear();
        reached.clear();
        floating.clear();
        frontier.clear();
        frontier.push(ROOT);

        for word in Splitter::new(key) {
            let word = self.vocabulary.find(&self.seed, word);
            next.clear();
            for &node in frontier.iter() {
                self.enter_hashes(node, reached, floating, found);
                self.advance(node, word, next);
            }
            for &node in floating.iter() {
                self.advance(node, word, next);
            }
            if next.is_empty() && floating.is_empty() {
                return;
            }
            (frontier, next) = (next, frontier);
        }

        for &node in frontier.iter() {
            self.enter_hashes(node, reached, floating, found);
            if self.nodes[node].pattern != NONE {
                found.push(self.nodes[node].pattern);
            }
        }
    }

    /// Adds the children of `node` that take `word`, which is `None` if no pattern spells it.
    #[inline(always)]
    fn advance(&self, id: u32, word: Option<u32>, next: &mut Vec<u32>) {
        let node = &self.nodes[id];
        if let Some(word) = word
            && node.filter & filter_bit(word) != 0
            && let Some(child) = self.literal_child(id, word)
        {
            next.push(child);
        }
        if node.star != NONE {
            next.push(node.star);
        }
    }

    /// Enters the run of `#` nodes below `node`. A pattern that ends in one of them matches, since
    /// it takes the rest of the key.
    #[inline(always)]
    fn enter_hashes(
        &self,
        node: u32,
        reached: &mut IdSet,
        floating: &mut Vec<u32>,
        found: &mut Vec<u32>,
    ) {
        let mut id = self.nodes[node].hash;
        while id != NONE && reached.insert(id) {
            let node = &self.nodes[id];
            if node.pattern != NONE {
                found.push(node.pattern);
            }
            if node.filter != 0 || node.star != NONE {
                floating.push(id);
            }
            id = node.hash;
        }
    }
}
