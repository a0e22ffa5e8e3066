//! A disk that falls behind holds publishers up.

use leveret::{ErrorKind, Queue, Result};

use super::disk::Disk;
use super::support::{MOMENT, assert_fails, persistent};

#[test]
fn publishers_that_do_not_wait_cannot_run_far_ahead_of_the_disk() -> Result<()> {
    let disk = Disk::default();
    let broker = disk.open();
    broker.declare_queue(Queue::new("q").max_length(1))?;
    let large = persistent("q", &"x".repeat(1 << 20));

    let stall = disk.stall();
    let refusal = (0..1000).find_map(|_| broker.try_publish("", large.clone()).err());
    assert_fails(refusal.map_or(Ok(()), Err), ErrorKind::WouldBlock, "fallen behind");
    let (pipelined, mut confirm) = persistent("q", "small").with_confirm();
    assert_fails(broker.publish_timeout("", pipelined, MOMENT), ErrorKind::TimedOut, "on disk");

    drop(stall);
    confirm.wait()?;
    assert_eq!(broker.try_publish("", large)?.queue_count(), 1);
    Ok(())
}
