//! Times durable queues: confirms, reopening, and the reuse of space. `docs/durability.md` has the method.
//!
//! Files go in `TMPDIR`, where `scripts/rabbitmq` keeps its node's too.

mod confirms;
mod growth;
mod reopening;
mod store;

use std::path::Path;

use anyhow::{Result, bail};
use leveret_io::ROUNDS;

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    match &arguments[..] {
        [] => report(),
        [job, path] if job == reopening::OPEN => reopening::time_open(Path::new(path)),
        [job, path] if job == reopening::SCAN => reopening::time_scan(Path::new(path)),
        _ => bail!("usage: [AMQP_URL=URL] [TMPDIR=FOLDER] durable"),
    }
}

fn report() -> Result<()> {
    let folder = std::env::temp_dir();
    println!("Files are in {}, which should be on a disk.", folder.display());
    println!("Timings are medians of {ROUNDS} rounds (lowest to highest).");
    confirms::report()?;
    reopening::report()?;
    growth::report()
}
