//! The events of the `tracing` feature.

use std::io::{self, Write};
use std::sync::Mutex;

use leveret::Queue;

use crate::support::Bus;

static LOG: Mutex<Vec<u8>> = Mutex::new(Vec::new());

struct Log;

impl Write for Log {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        LOG.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn a_message_can_be_followed_from_its_publish_to_its_discard() {
    // Global, because `tracing` caches a call site's interest from whichever thread is there first.
    let subscriber = tracing_subscriber::fmt().with_max_level(tracing::Level::TRACE);
    subscriber.without_time().with_writer(|| Log).init();

    let bus = Bus::with([Queue::new("log.a").dead_letter_queue("log.b"), Queue::new("log.b")]);
    bus.send("log.a", [1]);
    bus.next("log.a").reject().unwrap();
    bus.purge_queue("log.b").unwrap();

    let log = String::from_utf8(LOG.lock().unwrap().clone()).unwrap();
    let ours = log.lines().filter(|line| line.contains("log.")).map(str::trim);
    assert_eq!(
        Vec::from_iter(ours),
        [
            r#"TRACE leveret: publishing exchange="" key="log.a""#,
            r#"DEBUG leveret: dead-lettered queue="log.a" key="log.a""#,
            r#"WARN leveret: discarded queue="log.b" exchange="" key="log.b" reason=purged"#,
        ]
    );
}
