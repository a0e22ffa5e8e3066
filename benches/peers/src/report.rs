//! Everything that is written to standard output.

use std::io::{Result, Write};

use crate::headlines::{self, Target};
use crate::timing::{Outcome, Timing};

pub fn csv(out: &mut impl Write, outcome: &Outcome) -> Result<()> {
    for Timing { contender, median, .. } in &outcome.timings {
        writeln!(out, "{},{contender},{median:.1}", outcome.workload)?;
    }
    Ok(())
}

pub fn table(out: &mut impl Write, purpose: &str, outcome: &Outcome) -> Result<()> {
    writeln!(out, "{}: {purpose}", outcome.workload)?;
    writeln!(
        out,
        "  {:<22}{:>12}{:>12}{:>11}{:>10}",
        "contender", "min ns", "median ns", "/ leveret", "messages"
    )?;
    // Every workload enters leveret first, though not always under that name.
    let baseline = outcome.timings.first().map_or(f64::NAN, |timing| timing.median);
    for Timing { contender, operations, min, median } in &outcome.timings {
        let ratio = median / baseline;
        writeln!(out, "  {contender:<22}{min:>12.1}{median:>12.1}{ratio:>11.3}{operations:>10}")?;
    }
    writeln!(out)
}

/// The headline ratios whose workloads were run.
pub fn headlines(out: &mut impl Write, outcomes: &[Outcome]) -> Result<()> {
    writeln!(out, "Headlines")?;
    for headline in headlines::ALL {
        if let Some(ratio) = headline.ratio(outcomes) {
            figure(out, headline.workload(), headline.measure, ratio, headline.target)?;
        }
    }
    Ok(())
}

/// One line of the headlines.
pub fn figure(
    out: &mut impl Write,
    workload: &str,
    measure: &str,
    value: f64,
    target: Target,
) -> Result<()> {
    let verdict = if target.is_met_by(value) { "met" } else { "MISSED" };
    writeln!(out, "  {workload:<13}{measure:<42}{value:>9.2}   {target:<8}{verdict}")
}
