//! What comes back after a restart, and what a store refuses.
