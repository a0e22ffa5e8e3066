//! The numbers of one run, whether just measured or read back from CSV.

use std::collections::BTreeMap;
use std::str::FromStr;

use anyhow::{Error, Result, bail, ensure};

use crate::timing::Outcome;

/// By workload, and by the name of a contender or a count.
#[derive(Default)]
pub struct Figures(BTreeMap<(String, String), f64>);

impl Figures {
    pub fn add(&mut self, outcome: &Outcome) {
        for timing in &outcome.timings {
            self.0.insert((outcome.workload.into(), timing.contender.into()), timing.median);
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    pub fn get(&self, workload: &str, name: &str) -> Option<f64> {
        self.0.get(&(workload.into(), name.into())).copied()
    }

    /// Each workload that has a figure of this name, with that figure.
    pub fn named(&self, name: &str) -> impl Iterator<Item = (&str, f64)> {
        let matching = self.0.iter().filter(move |((_, found), _)| found == name);
        matching.map(|((workload, _), &value)| (workload.as_str(), value))
    }
}

impl FromStr for Figures {
    type Err = Error;

    fn from_str(csv: &str) -> Result<Self> {
        let mut figures = BTreeMap::new();
        for (number, line) in (1..).zip(csv.lines()) {
            let [workload, name, value] = line.split(',').collect::<Vec<_>>()[..] else {
                bail!("line {number} is not `workload,contender,number`");
            };
            let Some(value) = value.parse().ok().filter(|it| (0.0..f64::INFINITY).contains(it))
            else {
                bail!("line {number}: `{value}` is not a time or a count");
            };
            let is_new = figures.insert((workload.into(), name.into()), value).is_none();
            ensure!(is_new, "line {number} repeats {workload},{name}: give each run its own file");
        }
        Ok(Self(figures))
    }
}

/// The median of a figure over the runs that have it.
pub fn median(runs: &[Figures], figure: impl Fn(&Figures) -> Option<f64>) -> Option<f64> {
    let mut values: Vec<_> = runs.iter().filter_map(figure).collect();
    values.sort_by(f64::total_cmp);
    let last = values.len().checked_sub(1)?;
    Some(values[last / 2].midpoint(values[last.div_ceil(2)]))
}
