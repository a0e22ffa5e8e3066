/// A `tracing` event, or no code at all without that feature. Subscribers are user code, so no lock
/// may be held.
macro_rules! event {
    ($level:ident, $($fields:tt)*) => {
        #[cfg(feature = "tracing")]
        tracing::event!(target: "leveret", tracing::Level::$level, $($fields)*);
    };
}

pub(crate) use event;
