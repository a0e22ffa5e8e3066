//! Matching a key against the trie.
//!
//! The `#` nodes cut the trie into regions, in which each step takes exactly one word. The root's
//! region is searched from the first word. A `#` node's region is searched from every position from
//! the earliest at which the node is reached, and from each only once. A match therefore costs at
//! most nodes × words, with no backtracking and no recursion.

use super::shapes::Subsequences;
use super::short_key::ShortKey;
use super::trie::{ROOT, Trie, filter_bit};
use super::word::Packed;
use crate::collections::{IdSet, NONE};
use crate::matcher::MatchScratch;

#[derive(Clone, Debug, Default)]
pub(in crate::matcher) struct TopicScratch {
    buffer: Vec<u8>,
    packed: Vec<Packed>,
    /// The ids of the key's words; [`NONE`] for one that no pattern spells.
    words: Vec<u32>,
    search: Search,
    /// Made when it is first needed, since it is a kilobyte.
    subsequences: Option<Box<Subsequences>>,
}

#[derive(Clone, Debug, Default)]
struct Search {
    /// The `*` children put aside while a literal one is followed.
    forks: Vec<Step>,
    /// The `#` nodes whose regions have yet to be searched.
    regions: Vec<Step>,
    /// The `#` nodes reached from another's region, which can happen at several positions.
    reached: IdSet,
}

/// A node, and how many words lead to it.
#[derive(Clone, Copy, Debug)]
struct Step {
    node: u32,
    taken: usize,
}

impl Trie {
    /// Leaves the patterns that match `key` in `scratch.found`.
    #[inline(always)]
    pub(crate) fn find_matches(&self, key: &str, scratch: &mut MatchScratch) {
        let MatchScratch { found, topic, .. } = scratch;
        found.clear();
        let mut short = ShortKey::EMPTY;
        let is_short = self.shapes.is_some() && short.split(key.as_bytes()).is_some();
        if !(is_short && self.ask_index(&short, topic, found)) {
            self.find_matches_of_any_key(key, topic, found);
        }
    }

    #[inline(never)]
    fn find_matches_of_any_key(&self, key: &str, topic: &mut TopicScratch, found: &mut Vec<u32>) {
        self.vocabulary.pack(&self.seed, key, &mut topic.buffer, &mut topic.packed);
        let short = self.shapes.as_ref().and_then(|_| ShortKey::of_words(&topic.packed));
        if !short.is_some_and(|key| self.ask_index(&key, topic, found)) {
            self.walk(topic, found);
        }
    }

    /// Returns whether the shape index has answered.
    #[inline(always)]
    fn ask_index(&self, key: &ShortKey, topic: &mut TopicScratch, found: &mut Vec<u32>) -> bool {
        let Some(index) = &self.shapes else { return false };
        index.find_matches(key, &self.vocabulary, &self.seed, &mut topic.subsequences, found)
    }

    #[inline(never)]
    fn walk(
        &self,
        TopicScratch { packed, words, search, .. }: &mut TopicScratch,
        found: &mut Vec<u32>,
    ) {
        let id = |&word| self.vocabulary.find_packed(&self.seed, word).unwrap_or(NONE);
        words.clear();
        words.extend(packed.iter().map(id));
        self.search::<false>(Step { node: ROOT, taken: 0 }, words, search, found);
        if !search.regions.is_empty() {
            self.search_hash_regions(words, search, found);
        }
    }

    /// Positions are tried in ascending order, so a `#` further down is first reached at its earliest.
    #[inline(never)]
    fn search_hash_regions(&self, words: &[u32], search: &mut Search, found: &mut Vec<u32>) {
        search.reached.clear();
        while let Some(Step { node, taken: earliest }) = search.regions.pop() {
            // A `#` right below this one takes no word, so it is reached even at the end of the key.
            let below = self.nodes[node].hash;
            if below != NONE && search.reached.insert(below) {
                self.enter_hash(Step { node: below, taken: earliest }, search, found);
            }
            for taken in earliest..words.len() {
                self.search::<true>(Step { node, taken }, words, search, found);
            }
        }
    }

    /// Follows every path of literal and `*` edges from `step`.
    #[inline(always)]
    fn search<const BELOW_HASH: bool>(
        &self,
        mut step: Step,
        words: &[u32],
        search: &mut Search,
        found: &mut Vec<u32>,
    ) {
        let nodes = self.nodes.places();
        loop {
            let node = &nodes[step.node as usize];
            if node.hash != NONE && (!BELOW_HASH || search.reached.insert(node.hash)) {
                self.enter_hash(Step { node: node.hash, ..step }, search, found);
            }
            if let Some(&word) = words.get(step.taken) {
                let down = |node| Step { node, taken: step.taken + 1 };
                if node.filter & filter_bit(word) != 0
                    && let Some(child) = self.literal_child(step.node, word)
                {
                    if node.star != NONE {
                        search.forks.push(down(node.star));
                    }
                    step = down(child);
                    continue;
                }
                if node.star != NONE {
                    step = down(node.star);
                    continue;
                }
            } else if node.pattern != NONE {
                found.push(node.pattern);
            }
            let Some(fork) = search.forks.pop() else { return };
            step = fork;
        }
    }

    /// A pattern that ends in a `#` matches at once, since that takes the rest of the key.
    #[inline(always)]
    fn enter_hash(&self, hash: Step, search: &mut Search, found: &mut Vec<u32>) {
        let node = &self.nodes[hash.node];
        if node.pattern != NONE {
            found.push(node.pattern);
        }
        if node.filter != 0 || node.star & node.hash != NONE {
            search.regions.push(hash);
        }
    }
}
