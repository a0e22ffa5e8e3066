//! The time, and the alarms that queues set by it.

use std::collections::BTreeMap;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant, SystemTime};

use super::sync::{Arc, AtomicU64, Condvar, Mutex, Ordering, Weak, thread};
use crate::queue::Time;

pub(super) trait Alarm: Send + Sync {
    fn ring(self: Arc<Self>);
}

/// An alarm that has been set. Those of one moment ring in the order that they were set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Setting {
    pub(super) time: Time,
    serial: u64,
}

pub(super) struct Clock {
    source: Source,
    schedule: Mutex<Schedule>,
    rescheduled: Condvar,
}

enum Source {
    /// The wall time at the start, moved on by a monotonic clock.
    System { start: Time, started: Instant },
    /// Nanoseconds since the epoch.
    Manual(AtomicU64),
}

#[derive(Default)]
struct Schedule {
    alarms: BTreeMap<Setting, Weak<dyn Alarm>>,
    issued: u64,
    has_thread: bool,
    is_held: bool,
    stopped: bool,
}

impl Schedule {
    fn pop_due(&mut self, now: Time) -> Option<(Time, Weak<dyn Alarm>)> {
        let first = self.alarms.first_entry().filter(|first| first.key().time.is_due(now))?;
        Some((first.key().time, first.remove()))
    }
}

impl Clock {
    pub(super) fn system() -> Arc<Self> {
        let start = Time::EPOCH.after(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default());
        Self::new(Source::System { start, started: Instant::now() })
    }

    fn new(source: Source) -> Arc<Self> {
        Arc::new(Self { source, schedule: Mutex::default(), rescheduled: Condvar::default() })
    }

    pub(super) fn now(&self) -> Time {
        match &self.source {
            Source::System { start, started } => start.after(started.elapsed()),
            Source::Manual(nanos) => {
                Time::EPOCH.after(Duration::from_nanos(nanos.load(Ordering::SeqCst)))
            }
        }
    }

    pub(super) fn set(self: &Arc<Self>, time: Time, alarm: Weak<dyn Alarm>) -> Setting {
        let mut schedule = self.schedule.lock();
        schedule.issued += 1;
        let setting = Setting { time, serial: schedule.issued };
        schedule.alarms.insert(setting, alarm);
        self.start_thread(&mut schedule);
        if schedule.alarms.keys().next() == Some(&setting) {
            self.rescheduled.notify();
        }
        setting
    }

    /// Keeps the timer thread from starting until [`release`](Self::release).
    #[cfg(feature = "durable")]
    pub(super) fn hold(&self) {
        self.schedule.lock().is_held = true;
    }

    #[cfg(feature = "durable")]
    pub(super) fn release(self: &Arc<Self>) {
        let mut schedule = self.schedule.lock();
        schedule.is_held = false;
        self.start_thread(&mut schedule);
    }

    fn start_thread(self: &Arc<Self>, schedule: &mut Schedule) {
        let is_needed = matches!(self.source, Source::System { .. }) && !schedule.alarms.is_empty();
        if is_needed && !schedule.has_thread && !schedule.is_held {
            // If the system has no thread to give, the next alarm tries again.
            let (clock, builder) = (Arc::clone(self), thread::Builder::new());
            let timer =
                builder.name("leveret-timer".into()).spawn(move || clock.ring_until_stopped());
            schedule.has_thread = timer.is_ok();
        }
    }

    pub(super) fn cancel(&self, setting: Setting) {
        self.schedule.lock().alarms.remove(&setting);
    }

    /// Ends the timer thread, if there is one.
    pub(super) fn stop(&self) {
        self.schedule.lock().stopped = true;
        self.rescheduled.notify();
    }

    fn ring_until_stopped(&self) {
        let mut schedule = self.schedule.lock();
        while !schedule.stopped {
            let now = self.now();
            if let Some((_, alarm)) = schedule.pop_due(now) {
                drop(schedule);
                // An alarm ends by running user code, whose panic must not stop all other timers.
                let _ = catch_unwind(AssertUnwindSafe(|| alarm.upgrade().map(Alarm::ring)));
                schedule = self.schedule.lock();
            } else {
                let sleep = schedule.alarms.keys().next().map(|next| next.time.since(now));
                schedule = self.rescheduled.wait(schedule, sleep);
            }
        }
    }
}

/// A clock that moves only when told to, for tests of TTLs, retries and timeouts that do not sleep.
///
/// It starts at the Unix epoch, and no thread runs for it. Clones are handles on one clock. It does
/// not govern the timeouts of blocking calls, such as `recv_timeout`.
///
/// ```
/// use std::time::Duration;
/// use leveret::{Broker, ManualClock, Message, Queue};
///
/// let clock = ManualClock::new();
/// let broker = Broker::builder().clock(&clock).build()?;
/// broker.declare_queue(Queue::new("quotes").ttl(Duration::from_secs(60)))?;
/// broker.publish("", Message::new("quotes", 9.99))?;
///
/// clock.advance(Duration::from_secs(60));
/// assert_eq!(broker.queue_stats("quotes")?.ready(), 0);
/// # Ok::<(), leveret::Error>(())
/// ```
#[derive(Clone)]
pub struct ManualClock(pub(super) Arc<Clock>);

impl ManualClock {
    /// A clock at the Unix epoch.
    pub fn new() -> Self {
        Self(Clock::new(Source::Manual(AtomicU64::new(0))))
    }

    /// Moves the time on. Timers fire inside this call, in order, each at its own deadline.
    pub fn advance(&self, span: Duration) {
        let end = self.0.now().after(span);
        loop {
            let due = self.0.schedule.lock().pop_due(end);
            match due {
                Some((time, alarm)) => {
                    self.move_to(time);
                    alarm.upgrade().into_iter().for_each(Alarm::ring);
                }
                None if self.0.now() < end => self.move_to(end),
                None => return,
            }
        }
    }

    /// How far the clock has been advanced.
    pub fn elapsed(&self) -> Duration {
        self.0.now().since(Time::EPOCH)
    }

    fn move_to(&self, time: Time) {
        if let Source::Manual(nanos) = &self.0.source {
            nanos.fetch_max(time.since(Time::EPOCH).as_nanos() as u64, Ordering::SeqCst);
        }
    }
}

impl Default for ManualClock {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for ManualClock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ManualClock").field(&self.elapsed()).finish()
    }
}
