//! Admission to a race: only a contender that gives the right answers is timed.

use std::hint::black_box;
use std::panic::{self, AssertUnwindSafe};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};

use super::Contender;
use crate::data::Answer;
use crate::timing::Entrant;

/// How long a peer is checked for. It is timed only on messages that were checked.
const CHECK_BUDGET: Duration = Duration::from_secs(3);
/// How long a warm pass of a peer may take before it is cut to a prefix of the stream.
const PASS_BUDGET: Duration = Duration::from_millis(200);

/// The contenders admitted to one workload.
pub struct Field<'a> {
    workload: &'a str,
    answers: &'a [Answer],
    entrants: Vec<Entrant<'a>>,
}

impl<'a> Field<'a> {
    pub fn new(workload: &'a str, answers: &'a [Answer]) -> Self {
        Self { workload, answers, entrants: Vec::new() }
    }

    /// Enters a contender that must be right on the whole stream, or the run fails.
    pub fn require<M>(
        &mut self,
        name: &'static str,
        stream: &'a [M],
        mut contender: impl Contender<M> + 'a,
    ) -> Result<()> {
        // A cache answers a key differently once it has seen and stored it.
        for _ in 0..3 {
            self.check(&mut contender, stream, Duration::MAX).context(name)?;
        }
        self.enter(name, stream, contender);
        Ok(())
    }

    /// Enters a peer, unless it cannot express the bindings, is wrong or panics.
    pub fn invite<M, C: Contender<M> + 'a>(
        &mut self,
        name: &'static str,
        stream: &'a [M],
        build: impl FnOnce() -> Result<C>,
    ) {
        let audition = || {
            let mut peer = build().context("cannot take the bindings")?;
            let checked = self.check(&mut peer, stream, CHECK_BUDGET)?;
            let prefix =
                prefix_within(PASS_BUDGET, checked, |_, message| consume(&mut peer, message))?;
            Ok((peer, prefix))
        };
        match catch_silently(audition) {
            Ok((peer, prefix)) => self.enter(name, prefix, peer),
            Err(reason) => eprintln!("{}: {name} is not timed: {reason:#}", self.workload),
        }
    }

    /// Enters something that gives the scale but does not route, and so cannot be checked.
    pub fn add_yardstick<M>(
        &mut self,
        name: &'static str,
        stream: &'a [M],
        yardstick: impl Contender<M> + 'a,
    ) {
        self.enter(name, stream, yardstick);
    }

    pub fn into_entrants(self) -> Vec<Entrant<'a>> {
        self.entrants
    }

    fn enter<M>(
        &mut self,
        name: &'static str,
        stream: &'a [M],
        mut contender: impl Contender<M> + 'a,
    ) {
        self.entrants.push(Entrant {
            name,
            operations: stream.len(),
            pass: Box::new(move || pass(&mut contender, stream)),
        });
    }

    /// Compares results with the reference until `budget` is spent, and returns what was checked.
    fn check<M>(
        &self,
        contender: &mut impl Contender<M>,
        stream: &'a [M],
        budget: Duration,
    ) -> Result<&'a [M]> {
        prefix_within(budget, stream, |index, message| {
            compare(index, contender.route(message)?, &self.answers[index])
        })
    }
}

/// Turns a panic into an error of one line, with no report or backtrace from the panic hook.
fn catch_silently<R>(work: impl FnOnce() -> Result<R>) -> Result<R> {
    let hook = panic::take_hook();
    panic::set_hook(Box::new(|_| {}));
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    panic::set_hook(hook);
    outcome.unwrap_or_else(|payload| {
        let owned = payload.downcast_ref::<String>().map(String::as_str);
        let message = owned.or(payload.downcast_ref::<&str>().copied());
        Err(anyhow!("it panicked: {}", message.and_then(|it| it.lines().next()).unwrap_or("?")))
    })
}

/// Compares every result of the stream with the reference.
pub fn verify<M>(
    contender: &mut impl Contender<M>,
    stream: &[M],
    answers: &[Answer],
) -> Result<()> {
    let mut messages = stream.iter().enumerate();
    messages
        .try_for_each(|(index, message)| compare(index, contender.route(message)?, &answers[index]))
}

fn compare(index: usize, found: impl Iterator<Item = u32>, expected: &[u32]) -> Result<()> {
    // Sorted but not deduplicated, so that a queue reached twice fails.
    let mut found: Answer = found.collect();
    found.sort_unstable();
    ensure!(
        found == expected,
        "wrong result for message {index}: expected {}, found {}",
        abridge(expected),
        abridge(&found),
    );
    Ok(())
}

/// Routes every message of the stream.
pub fn pass<M>(contender: &mut impl Contender<M>, stream: &[M]) -> Result<()> {
    stream.iter().try_for_each(|message| consume(contender, message))
}

/// Routes one message and reads the whole result, so that none of the work can be optimized away.
fn consume<M>(contender: &mut impl Contender<M>, message: &M) -> Result<()> {
    black_box(contender.route(message)?.fold(0, u32::wrapping_add));
    Ok(())
}

/// Visits messages until `budget` is spent, and returns those visited.
fn prefix_within<M>(
    budget: Duration,
    stream: &[M],
    mut visit: impl FnMut(usize, &M) -> Result<()>,
) -> Result<&[M]> {
    let start = Instant::now();
    for (index, message) in stream.iter().enumerate() {
        visit(index, message)?;
        // Stopping only after a pair keeps the two kinds of key in T6 equally represented.
        if index % 2 == 1 && start.elapsed() > budget {
            return Ok(&stream[..=index]);
        }
    }
    Ok(stream)
}

fn abridge(queues: &[u32]) -> String {
    match queues.len() {
        ..=8 => format!("queues {queues:?}"),
        count => format!("{count} queues"),
    }
}
