//! The command line.

use std::io;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use leveret_peers::figures::Figures;
use leveret_peers::{heap, report, workload};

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
    let mut figures = Figures::default();
    for workload in workload::select(&names)? {
        let outcome = workload.run().context(workload.name)?;
        if csv {
            report::csv(out, &outcome)?;
        } else {
            report::table(out, workload.purpose, &outcome)?;
        }
        figures.add(&outcome);
    }
    if !csv {
        figures.merge(heap::count(&names)?);
        report::headlines(out, &figures)?;
    }
    Ok(())
}

fn print_help() {
    println!("{USAGE}\n\nWorkloads (all of them by default):");
    for workload in workload::ALL {
        println!("  {:<13}{}", workload.name, workload.purpose);
    }
}
