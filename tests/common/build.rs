//! Shorthand that the tests of routing and of proofs share.

use leveret::{Binding, Destination, Exchange, Queue, Topology};

/// A topology with these exchanges and bindings, and every queue that the bindings name.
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
            topology.declare_queue(Queue::new(name)).unwrap();
        }
        topology.bind(binding).unwrap();
    }
    topology
}
