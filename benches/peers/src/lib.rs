//! Times leveret against other crates that route messages. `README.md` has the workloads and rules.

pub mod analysis;
pub mod bus;
pub mod churn;
pub mod data;
pub mod figures;
pub mod headlines;
pub mod heap;
pub mod report;
pub mod routing;
pub mod sharing;
pub mod timing;
pub mod workload;
