//! The command line.

use std::io;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, bail, ensure};
use leveret_peers::{report, workload};

const USAGE: &str = "usage: leveret-peers [--csv] [WORKLOAD...]";

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run() -> Result<()> {
    let mut csv = false;
    let mut names = Vec::new();
    for argument in std::env::args().skip(1) {
        match argument.as_str() {
            "--csv" => csv = true,
            "--help" | "-h" => {
                print_help();
                return Ok(());
            }
            option if option.starts_with('-') => bail!("unknown option `{option}`\n{USAGE}"),
            _ => names.push(argument),
        }
    }

    let out = &mut io::stdout();
    let mut outcomes = Vec::new();
    for workload in workload::select(&names)? {
        let outcome = workload.run().context(workload.name)?;
        if csv {
            report::csv(out, &outcome)?;
        } else {
            report::table(out, workload.purpose, &outcome)?;
        }
        outcomes.push(outcome);
    }
    if !csv {
        report::headlines(out, &outcomes)?;
        report_heap(&names)?;
    }
    Ok(())
}

fn print_help() {
    println!("{USAGE}\n\nWorkloads (all of them by default):");
    for workload in workload::ALL {
        println!("  {:<13}{}", workload.name, workload.purpose);
    }
}

/// Runs the `heap` binary through Cargo, because `cargo run` has built only this one.
fn report_heap(names: &[String]) -> Result<()> {
    let manifest = concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml");
    let status = Command::new(env!("CARGO"))
        .args(["run", "--quiet", "--release", "--bin", "heap"])
        .args(["--manifest-path", manifest, "--"])
        .args(names)
        .status()
        .context("cannot start cargo to count allocations")?;
    ensure!(status.success(), "counting allocations failed ({status})");
    Ok(())
}
