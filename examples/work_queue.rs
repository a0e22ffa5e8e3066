//! Threads that share a work queue. A job that fails is tried again later, and parked in the end.
//!
//! `cargo run --example work_queue`

use std::thread;
use std::time::Duration;

use leveret::{Broker, Consumer, Message, Overflow, Queue, Result, Retry};

struct Email {
    to: &'static str,
}

/// Stands in for a mail server, on which one mailbox is busy at first and one does not exist.
fn send(email: &Email, attempt: u64) -> Result<(), &'static str> {
    match email.to {
        "busy@example.com" if attempt < 3 => Err("mailbox busy"),
        "nobody@example.com" => Err("no such mailbox"),
        _ => Ok(()),
    }
}

/// Handles jobs until the broker closes.
fn work(mut jobs: Consumer<Email>) -> Result<()> {
    for job in jobs.iter() {
        let (email, attempt) = (job.body(), job.rejections() + 1);
        match send(email, attempt) {
            Ok(()) => {
                println!("{}, attempt {attempt}: sent", email.to);
                job.ack()?;
            }
            Err(reason) => {
                println!("{}, attempt {attempt}: {reason}", email.to);
                // The job waits out its delay in the broker, so this thread is free for the next.
                job.reject()?;
            }
        }
    }
    Ok(())
}

fn main() -> Result<()> {
    let broker = Broker::new();

    // `Wait` holds the publisher back when the workers fall behind.
    let queue = Queue::new("mail").max_length(100).overflow(Overflow::Wait);
    let retry = Retry::exponential(queue, Duration::from_millis(20), 3);
    let parking_queue = retry.parking_queue();
    broker.declare_retry(retry)?;

    let mut workers = Vec::new();
    for _ in 0..3 {
        let jobs = broker.consume("mail")?;
        workers.push(thread::spawn(move || work(jobs)));
    }

    let recipients = ["ada@example.com", "busy@example.com", "nobody@example.com"];
    for to in recipients {
        // The default exchange, "", delivers to the queue that the key names.
        broker.publish("", Message::new("mail", Email { to }))?;
    }

    // `drain` would not wait for jobs that are between attempts, so count those that have ended.
    let ended = || -> Result<u64> {
        Ok(broker.queue_stats("mail")?.acked() + broker.queue_stats(&parking_queue)?.ready())
    };
    while ended()? < recipients.len() as u64 {
        thread::sleep(Duration::from_millis(10));
    }

    while let Some(job) = broker.get_and_ack(&parking_queue)? {
        println!("{}: parked after {} attempts", job.body().to, job.rejections());
    }

    broker.close();
    workers.into_iter().try_for_each(|worker| worker.join().expect("a worker panicked"))
}
