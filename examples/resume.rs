//! Stops with work unfinished, and picks it up on its next run. Run it three times.
//!
//! `cargo run --features durable,json --example resume -- [FILE]`

use std::path::PathBuf;

use leveret::{Broker, JsonCodec, Message, Queue};
use serde::{Deserialize, Serialize};

const JOBS_IN_A_RUN: usize = 2;

#[derive(Serialize, Deserialize)]
struct Resize {
    photo: u32,
}

fn main() -> leveret::Result<()> {
    let default = || std::env::temp_dir().join("leveret-resume-example");
    let path = std::env::args_os().nth(1).map_or_else(default, PathBuf::from);
    let broker = Broker::<Resize>::open(&path, JsonCodec)?;
    broker.declare_queue(Queue::new("photos"))?;

    match broker.queue_stats("photos")?.ready() {
        0 => {
            let jobs = (1..=5).map(|photo| Message::new("photos", Resize { photo }).persistent());
            broker.publisher("")?.publish_batch(jobs)?;
            println!("queued 5 photos in {}", path.display());
        }
        left => println!("{left} left from the last run"),
    }

    let mut worker = broker.consume("photos")?;
    for job in worker.try_iter().take(JOBS_IN_A_RUN) {
        let note = if job.is_redelivered() { " (it may have been started before)" } else { "" };
        println!("resized photo {}{note}", job.body().photo);
        job.ack()?;
    }

    let Some(job) = worker.try_recv()? else {
        println!("all done");
        return Ok(());
    };
    // Without this, the two acks might not be on disk yet, and those photos would be resized again.
    broker.flush().wait()?;
    println!("stopping in the middle of photo {}", job.body().photo);
    // Like a crash, this runs no destructor.
    std::process::exit(0)
}
