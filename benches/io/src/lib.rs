//! What the benchmarks of disks and networks have in common.

mod rabbitmq;
mod report;
mod rounds;

pub use rabbitmq::RabbitMq;
pub use report::{Table, Target, grouped};
pub use rounds::{Contender, ROUNDS, Samples, interleave};
