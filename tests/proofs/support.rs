use leveret::analysis::{UnknownReason, Verdict};
use leveret::{Binding, Exchange, Topology};

pub(crate) use crate::build::topology;

/// Queue `q`, bound to topic exchange `in` with each pattern.
pub(crate) fn bound_with(patterns: &[&str]) -> Topology {
    topology([Exchange::topic("in")], patterns.iter().map(|&it| Binding::new("in", "q").key(it)))
}

pub(crate) fn failing_key(verdict: &Verdict) -> Option<&str> {
    Some(verdict.counterexample()?.example().key())
}

pub(crate) fn reason(verdict: &Verdict) -> Option<&UnknownReason> {
    if let Verdict::Unknown(unknown) = verdict { Some(unknown.reason()) } else { None }
}
