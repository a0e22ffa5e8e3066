use std::time::Duration;

/// Nanoseconds since the Unix epoch. Sums stop at [`NEVER`](Self::NEVER).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Time(u64);

impl Time {
    pub(crate) const EPOCH: Self = Self(0);
    pub(crate) const NEVER: Self = Self(u64::MAX);

    #[inline]
    pub(crate) fn after(self, span: Duration) -> Self {
        Self(self.0.saturating_add(span.as_nanos().try_into().unwrap_or(u64::MAX)))
    }

    #[inline]
    pub(crate) fn after_or_never(self, span: Option<Duration>) -> Self {
        span.map_or(Self::NEVER, |span| self.after(span))
    }

    pub(crate) fn since(self, earlier: Self) -> Duration {
        Duration::from_nanos(self.0.saturating_sub(earlier.0))
    }

    /// Whether `now` has reached this deadline.
    #[inline]
    pub(crate) fn is_due(self, now: Self) -> bool {
        self <= now && self != Self::NEVER
    }
}
