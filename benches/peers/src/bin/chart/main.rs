//! Turns the CSV of one or more runs into a Markdown table of the headlines, and a chart.

mod panels;
mod svg;

use std::fs;

use anyhow::{Context, Result, bail, ensure};
use leveret_peers::figures::{Figures, median};
use leveret_peers::headlines::{self, Headline, Target};

const USAGE: &str = "usage: chart OUTPUT.svg RUN.csv...";

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [output, inputs @ ..] = &arguments[..] else { bail!(USAGE) };
    // A forgotten output must not make this overwrite the first run.
    ensure!(output.ends_with(".svg") && !inputs.is_empty(), USAGE);
    let read = |path| fs::read_to_string(path)?.parse::<Figures>();
    let runs = inputs.iter().map(|path| read(path).with_context(|| format!("cannot read {path}")));
    let runs = runs.collect::<Result<Vec<_>>>()?;

    let panels = panels::of(&runs);
    ensure!(!panels.is_empty(), "the runs have none of the workloads that the chart shows");
    fs::write(output, svg::Chart(&panels).to_string())
        .with_context(|| format!("cannot write {output}"))?;
    print_headlines(&runs);
    Ok(())
}

/// A ratio is taken within each run, since only there did both its terms see the same machine.
fn print_headlines(runs: &[Figures]) {
    println!("| Workload | Measure | Measured | Must | Goal |\n|---|---|--:|--:|--:|");
    for headline @ Headline { measure, must, goal, .. } in headlines::ALL {
        let Some(value) = median(runs, |run| headline.value(run)) else { continue };
        let verdict = if must.is_met_by(value) { "" } else { " (missed)" };
        let (workload, value) = (headline.workload(), three_digits(value));
        let (must, goal) = (bound(*must), goal.map(bound).unwrap_or_default());
        println!("| {workload} | {measure} | {value}{verdict} | {must} | {goal} |");
    }
}

fn bound(target: Target) -> String {
    match target {
        Target::AtLeast(bound) => format!("≥ {bound}"),
        Target::AtMost(bound) => format!("≤ {bound}"),
    }
}

fn three_digits(value: f64) -> String {
    let decimals = match value {
        ..10.0 => 2,
        10.0..100.0 => 1,
        _ => 0,
    };
    format!("{value:.decimals$}")
}
