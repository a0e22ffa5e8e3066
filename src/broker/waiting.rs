//! The try, blocking, timed and async forms of one operation.
//!
//! An operation that may have to wait is written once, as a poll. Given a waker, a pending poll
//! arranges to be woken; given none, it only tries.

use std::task::{Poll, Wake, Waker};
use std::time::{Duration, Instant};

use super::sync::{Arc, Condvar, Mutex};

/// Polls until ready.
#[inline]
pub(super) fn block<R>(mut poll: impl FnMut(Option<&Waker>) -> Poll<R>) -> R {
    loop {
        if let Some(ready) = block_for(Duration::MAX, &mut poll) {
            return ready;
        }
    }
}

/// Polls until ready, or until `timeout` has passed by the system's clock.
#[inline]
pub(super) fn block_for<R>(
    timeout: Duration,
    mut poll: impl FnMut(Option<&Waker>) -> Poll<R>,
) -> Option<R> {
    match poll(None) {
        Poll::Ready(ready) => Some(ready),
        Poll::Pending if timeout.is_zero() => None,
        Poll::Pending => sleep_between_polls(timeout, &mut poll),
    }
}

/// Polls from a task until ready.
pub(super) async fn suspend<R>(mut poll: impl FnMut(Option<&Waker>) -> Poll<R>) -> R {
    std::future::poll_fn(|context| poll(Some(context.waker()))).await
}

#[inline(never)]
fn sleep_between_polls<R>(
    timeout: Duration,
    poll: &mut dyn FnMut(Option<&Waker>) -> Poll<R>,
) -> Option<R> {
    let deadline =
        (timeout != Duration::MAX).then(|| Instant::now().checked_add(timeout)).flatten();
    let sleeper = Arc::new(Sleeper::default());
    let waker = Waker::from(Arc::clone(&sleeper));
    loop {
        if let Poll::Ready(ready) = poll(Some(&waker)) {
            return Some(ready);
        }
        if !sleeper.sleep(deadline) {
            return None;
        }
    }
}

/// Unlike `thread::park`, it shares no token with the caller's own code.
#[derive(Default)]
struct Sleeper {
    woken: Mutex<bool>,
    signal: Condvar,
}

impl Sleeper {
    /// Returns whether it was woken before the deadline.
    fn sleep(&self, deadline: Option<Instant>) -> bool {
        let mut woken = self.woken.lock();
        loop {
            let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            if left == Some(Duration::ZERO) {
                return false;
            }
            if std::mem::take(&mut *woken) {
                return true;
            }
            woken = self.signal.wait(woken, left);
        }
    }
}

impl Wake for Sleeper {
    fn wake(self: Arc<Self>) {
        *self.woken.lock() = true;
        self.signal.notify();
    }
}
