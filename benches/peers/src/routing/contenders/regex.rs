//! Every pattern in one lazy DFA. It is timed warm, and any bind would mean building it again.

use anyhow::{Result, ensure};
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson;
use regex_automata::util::{start, syntax};
use regex_automata::{Anchored, MatchKind};

use crate::data::keys::Data;
use crate::routing::Contender;
use crate::routing::queue_set::QueueSet;

pub const NAME: &str = "regex-automata";

const CACHE_BYTES: usize = 512 << 20;
const MAX_BINDINGS: usize = 100_000;

pub struct Regex {
    dfa: DFA,
    cache: Cache,
    queue_of_pattern: Vec<u32>,
    set: QueueSet,
}

impl Regex {
    pub fn new(data: &Data) -> Result<Self> {
        ensure!(
            data.bindings.len() <= MAX_BINDINGS,
            "this harness gives it at most {MAX_BINDINGS}"
        );
        let patterns: Vec<_> =
            data.bindings.iter().map(|binding| translate(&binding.pattern)).collect();
        let dfa = DFA::builder()
            .configure(DFA::config().match_kind(MatchKind::All).cache_capacity(CACHE_BYTES))
            // Matching bytes instead of characters makes the automaton smaller.
            .syntax(syntax::Config::new().unicode(false).utf8(false))
            .thompson(thompson::Config::new().utf8(false))
            .build_many(&patterns)?;
        Ok(Self {
            cache: dfa.create_cache(),
            dfa,
            queue_of_pattern: data.bindings.iter().map(|binding| binding.queue).collect(),
            set: QueueSet::new(data.queues),
        })
    }
}

/// Every word ends in a dot, the key's last one too, so that `#` can stand for no words.
fn translate(pattern: &str) -> String {
    let word = |word| match word {
        "*" => r"[^.]*\.".to_owned(),
        "#" => r"(?:[^.]*\.)*".to_owned(),
        letters => format!(r"{letters}\."),
    };
    pattern.split('.').map(word).collect()
}

impl Contender<&str> for Regex {
    fn route(&mut self, key: &&str) -> Result<impl Iterator<Item = u32>> {
        let Self { dfa, cache, .. } = self;
        let mut state = dfa.start_state(cache, &start::Config::new().anchored(Anchored::Yes))?;
        for byte in key.bytes() {
            state = dfa.next_state(cache, state, byte)?;
        }
        state = dfa.next_eoi_state(cache, state)?;

        let matches = if state.is_match() { dfa.match_len(cache, state) } else { 0 };
        let patterns = (0..matches).map(|index| dfa.match_pattern(cache, state, index));
        Ok(self.set.distinct(patterns.map(|pattern| self.queue_of_pattern[pattern])))
    }
}
