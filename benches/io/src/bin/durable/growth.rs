//! Whether the space of acked messages is used again.

use anyhow::Result;
use leveret_io::{Table, Target, grouped};

use crate::store::{self, WIDE_WINDOW};

const CYCLES: usize = 3;
const BACKLOG: usize = 200_000;

pub fn report() -> Result<()> {
    println!(
        "\nThe file's bytes, filling with {} messages and draining\n",
        grouped(BACKLOG as f64)
    );
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("store");
    let broker = store::open(&path)?;
    let size = || path.metadata().map(|file| file.len() as f64);

    let mut table = Table::new(["Cycle", "Full", "Drained"]);
    let mut peaks = [0.0; CYCLES];
    for (cycle, peak) in (1..).zip(&mut peaks) {
        store::fill(&broker, BACKLOG, WIDE_WINDOW)?;
        let full = size()?;
        store::drain(&broker, BACKLOG)?;
        let drained = size()?;
        table.row([f64::from(cycle), full, drained].map(grouped));
        *peak = full.max(drained);
    }
    println!("{table}");
    let [first, later @ ..] = peaks;
    let ratio = later.into_iter().fold(0.0, f64::max) / first;
    println!("{}", Target::AtMost(1.0).judge("Largest later size over the first cycle's", ratio));
    Ok(())
}
