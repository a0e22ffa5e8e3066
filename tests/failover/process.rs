//! The child processes, and what they report on their standard output.

use std::env;
use std::io::{self, BufRead, BufReader};
use std::process::{self, Child, Command, Stdio};
use std::sync::mpsc::Sender;
use std::thread::{self, JoinHandle};
use std::time::Instant;

const ROLE: &str = "LEVERET_FAILOVER_ROLE";

#[derive(Clone, Copy, Debug)]
pub(crate) enum Role {
    Producer,
    Consumer,
}

impl Role {
    pub(crate) fn of_this_process() -> Option<Self> {
        let name = env::var(ROLE).ok()?;
        [Self::Producer, Self::Consumer].into_iter().find(|role| format!("{role:?}") == name)
    }
}

pub(crate) enum Event {
    Connected,
    /// So many in all.
    Confirmed(usize),
    /// The message with this number.
    Handled(usize),
}

impl Event {
    pub(crate) fn report(self) {
        match self {
            Self::Connected => println!("connected now"),
            Self::Confirmed(total) => println!("confirmed {total}"),
            Self::Handled(number) => println!("handled {number}"),
        }
    }

    /// `None` for a line of the test harness.
    fn parse(line: &str) -> Option<Self> {
        match line.split_once(' ')? {
            ("connected", _) => Some(Self::Connected),
            ("confirmed", total) => Some(Self::Confirmed(total.parse().unwrap())),
            ("handled", number) => Some(Self::Handled(number.parse().unwrap())),
            _ => None,
        }
    }
}

/// Dropping it sends SIGKILL, and waits until all that it had reported is passed on.
pub(crate) struct Process {
    child: Child,
    listener: Option<JoinHandle<()>>,
}

impl Process {
    pub(crate) fn start(role: Role, reports: &Sender<(Instant, Event)>) -> Self {
        let mut child = Command::new(env::current_exe().unwrap())
            .args(["--ignored", "--nocapture", "--quiet"])
            .env(ROLE, format!("{role:?}"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (output, reports) = (BufReader::new(child.stdout.take().unwrap()), reports.clone());
        let listener = thread::spawn(move || {
            for event in output.lines().filter_map(|line| Event::parse(&line.unwrap())) {
                let _ = reports.send((Instant::now(), event));
            }
        });
        Self { child, listener: Some(listener) }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        let _ = self.listener.take().map(JoinHandle::join);
    }
}

/// A child's input closes however its parent ends.
pub(crate) fn end_with_parent() {
    thread::spawn(|| {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        process::exit(1);
    });
}
