//! The counts of the `heap` binary, for the binaries that time.

use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::figures::Figures;

pub const EXCHANGES_OPTION: &str = "--exchanges";

pub const BYTES_PER_BINDING: &str = "bytes-per-binding";
pub const BYTES_PER_EXCHANGE: &str = "bytes-per-exchange";
pub const ROUTES: &str = "allocations-per-pass";
pub const CACHED_ROUTES: &str = "allocations-per-pass-cached";
pub const PUBLISH: &str = "allocations-per-publish";
pub const ACKED_PUBLISH: &str = "allocations-per-publish-acked";

/// Runs it through Cargo, because `cargo run` has built only the caller.
pub fn count(arguments: &[String]) -> Result<Figures> {
    let manifest = concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml");
    let output = Command::new(env!("CARGO"))
        .args(["run", "--quiet", "--release", "--bin", "heap"])
        .args(["--manifest-path", manifest, "--"])
        .args(arguments)
        .stderr(Stdio::inherit())
        .output()
        .context("cannot start cargo to count allocations")?;
    ensure!(output.status.success(), "counting allocations failed ({})", output.status);
    String::from_utf8(output.stdout)?.parse()
}
