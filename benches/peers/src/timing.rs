//! The stopwatch. It knows nothing of what it times.

use std::time::Instant;

use anyhow::{Context, Result};

const ROUNDS: usize = 7;

/// A contender that is built, checked and ready to be timed.
pub struct Entrant<'a> {
    pub name: &'static str,
    /// How many operations one call of `pass` performs.
    pub operations: usize,
    pub pass: Box<dyn FnMut() -> Result<()> + 'a>,
}

/// One contender's nanoseconds per operation.
pub struct Timing {
    pub contender: &'static str,
    pub operations: usize,
    pub min: f64,
    pub median: f64,
}

/// Times the entrants in turns, so that a noisy moment on the machine hits all of them.
pub fn race(mut entrants: Vec<Entrant>) -> Result<Vec<Timing>> {
    let mut samples = vec![[0.0; ROUNDS]; entrants.len()];
    for round in 0..ROUNDS {
        for (entrant, samples) in entrants.iter_mut().zip(&mut samples) {
            samples[round] = entrant.sample().context(entrant.name)?;
        }
    }
    let timings = entrants.iter().zip(samples).map(|(entrant, mut samples)| {
        samples.sort_by(f64::total_cmp);
        Timing {
            contender: entrant.name,
            operations: entrant.operations,
            min: samples[0],
            median: samples[ROUNDS / 2],
        }
    });
    Ok(timings.collect())
}

impl Entrant<'_> {
    fn sample(&mut self) -> Result<f64> {
        // The untimed pass wins back the processor's caches from the previous entrant.
        (self.pass)()?;
        let start = Instant::now();
        (self.pass)()?;
        Ok(start.elapsed().as_secs_f64() * 1e9 / self.operations as f64)
    }
}

/// The timings of one workload.
pub struct Outcome {
    pub workload: &'static str,
    pub timings: Vec<Timing>,
}

impl Outcome {
    /// The median of a contender, if it was timed.
    pub fn median(&self, contender: &str) -> Option<f64> {
        let timing = self.timings.iter().find(|timing| timing.contender == contender)?;
        Some(timing.median)
    }
}
