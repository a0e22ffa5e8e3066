//! The list of workloads.

use anyhow::{Context, Result};

use crate::data::{headers, keys};
use crate::routing;
use crate::timing::Outcome;

pub struct Workload {
    pub name: &'static str,
    pub purpose: &'static str,
    pub job: Job,
}

/// What a workload does, and how its data is made.
pub enum Job {
    RouteKeys(fn() -> Result<keys::Data>),
    RouteHeaders(fn() -> Result<headers::Data>),
}

#[rustfmt::skip]
pub const ALL: &[Workload] = &[
    Workload::keys("T1", "10,000 topic bindings, hot keys", || keys::T1.generate()),
    Workload::keys("T1u", "T1 with no hot keys", || keys::T1U.generate()),
    Workload::keys("T2", "T1 with keys that never repeat", || keys::T2.generate()),
    Workload::keys("T3", "# at the front and in the middle", || keys::T3.generate()),
    Workload::keys("T5", "20 topic bindings", || keys::T5.generate()),
    Workload::keys("T6", "up to 17 # against keys of 120 words", keys::t6),
    Workload::keys("T6k3", "up to 4 # against keys of 120 words", keys::t6k3),
    Workload::keys("T7", "long keys, stars anywhere", || keys::T7.generate()),
    Workload::keys("D1", "10,000 direct bindings", || keys::D1.generate()),
    Workload::headers("H1-1k", "1,000 headers bindings", || headers::H1_1K.generate()),
    Workload::headers("H1-10k", "10,000 headers bindings", || headers::H1_10K.generate()),
    // Last, so that no other workload is built in the gigabytes of free fragments that it leaves.
    Workload::keys("T4", "1,000,000 topic bindings", || keys::T4.generate()),
];

/// The workloads with these names, or all of them if there are no names.
pub fn select(names: &[String]) -> Result<Vec<&'static Workload>> {
    if names.is_empty() {
        return Ok(ALL.iter().collect());
    }
    names.iter().map(|name| find(name)).collect()
}

fn find(name: &str) -> Result<&'static Workload> {
    ALL.iter().find(|workload| workload.name == name).with_context(|| {
        let known: Vec<_> = ALL.iter().map(|workload| workload.name).collect();
        format!("unknown workload `{name}`; choose from {}", known.join(" "))
    })
}

impl Workload {
    const fn keys(
        name: &'static str,
        purpose: &'static str,
        data: fn() -> Result<keys::Data>,
    ) -> Self {
        let job = Job::RouteKeys(data);
        Self { name, purpose, job }
    }

    const fn headers(
        name: &'static str,
        purpose: &'static str,
        data: fn() -> Result<headers::Data>,
    ) -> Self {
        let job = Job::RouteHeaders(data);
        Self { name, purpose, job }
    }

    /// Generates the data, checks every contender against it and times those that are right.
    pub fn run(&self) -> Result<Outcome> {
        let timings = match self.job {
            Job::RouteKeys(generate) => routing::race_keys(self.name, &generate()?)?,
            Job::RouteHeaders(generate) => routing::race_headers(self.name, &generate()?)?,
        };
        Ok(Outcome { workload: self.name, timings })
    }
}
