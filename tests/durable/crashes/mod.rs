//! Kills, power cuts, failed writes and damaged files.
