//! One hash lookup of the whole key: a yardstick, not a lower bound.

use ahash::AHashMap;
use anyhow::Result;

use crate::data::keys::Data;
use crate::routing::Contender;

pub const NAME: &str = "floor";

pub struct Floor(AHashMap<Box<str>, u32>);

impl Floor {
    pub fn new(data: &Data) -> Self {
        let keys = data.universe.iter().map(|key| key.as_str().into());
        Self(keys.zip(0..).collect())
    }
}

impl Contender<&str> for Floor {
    fn route(&mut self, key: &&str) -> Result<impl Iterator<Item = u32>> {
        Ok(self.0.get(*key).copied().into_iter())
    }
}
