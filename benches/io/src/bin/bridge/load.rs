//! The work that every client is given.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

pub const MESSAGES: usize = 20_000;
pub const BODY_BYTES: usize = 256;

/// Both the window of confirms and the prefetch.
pub const IN_FLIGHT: u16 = 256;

/// How long to wait before a run counts as stuck.
pub const PATIENCE: Duration = Duration::from_secs(30);

pub fn body(number: usize) -> Vec<u8> {
    number.to_le_bytes().repeat(BODY_BYTES / size_of::<usize>())
}

pub fn ensure_is_body(number: usize, received: &[u8]) -> Result<()> {
    ensure!(received == body(number), "message {number} is missing, changed or out of order");
    Ok(())
}

pub fn rate_since(start: Instant) -> f64 {
    MESSAGES as f64 / start.elapsed().as_secs_f64()
}
