//! One adapter for each contender.

pub mod basic;
pub mod floor;
pub mod leveret;
pub mod mqtt;
pub mod quamina;
pub mod quill;
pub mod regex;
pub mod zenoh;

/// Spells a topic pattern with `/`, `+` and `#`.
fn mqtt_spelling(pattern: &str) -> String {
    pattern.replace('.', "/").replace('*', "+")
}
