use leveret::analysis::{UnknownReason, Verdict};
use leveret::{Binding, Destination, Exchange, Queue, Topology};

/// Declares the queues that the bindings lead to as well.
pub(crate) fn topology(
    exchanges: impl IntoIterator<Item = Exchange>,
    bindings: impl IntoIterator<Item = Binding>,
) -> Topology {
    let mut topology = Topology::new();
    for exchange in exchanges {
        topology.declare_exchange(exchange).unwrap();
    }
    for binding in bindings {
        if let Destination::Queue(name) = binding.destination() {
            topology.declare_queue(Queue::new(name.as_str())).unwrap();
        }
        topology.bind(binding).unwrap();
    }
    topology
}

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
