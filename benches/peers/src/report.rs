//! Everything that is written to standard output.

use std::io::{Result, Write};

use crate::figures::Figures;
use crate::headlines::{self, Headline};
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

/// The headlines whose workloads were run.
pub fn headlines(out: &mut impl Write, figures: &Figures) -> Result<()> {
    writeln!(out, "{:<59}{:>9}   {:<15}goal", "Headlines", "measured", "must")?;
    for headline @ Headline { measure, must, goal, .. } in headlines::ALL {
        let Some(value) = headline.value(figures) else { continue };
        let verdict = if must.is_met_by(value) { "met" } else { "MISSED" };
        let goal = goal.map_or(String::new(), |goal| {
            format!("{goal:<8}{}", if goal.is_met_by(value) { "met" } else { "" })
        });
        let workload = headline.workload();
        let line =
            format!("  {workload:<13}{measure:<44}{value:>9.2}   {must:<7}{verdict:<8}{goal}");
        writeln!(out, "{}", line.trim_end())?;
    }
    Ok(())
}
