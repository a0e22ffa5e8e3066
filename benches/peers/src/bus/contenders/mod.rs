//! One adapter for each contender.

mod channels;
pub mod kanal;
pub mod leveret;
pub mod tokio;
