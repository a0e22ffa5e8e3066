//! Deliberate loops, which must not be taken for mistakes.

use leveret::{Binding, Exchange, Queue, Retry, Topology};

use crate::support::{SECOND, finds_nothing, topology};

#[test]
fn a_retry_loop_of_two_queues_is_quiet() {
    finds_nothing(&topology(
        [Exchange::direct("jobs"), Exchange::direct("retry")],
        [
            Queue::new("work").dead_letter_exchange("retry"),
            Queue::new("wait").ttl(SECOND).dead_letter_exchange("jobs"),
        ],
        [Binding::new("jobs", "work").key("mail"), Binding::new("retry", "wait").key("mail")],
    ));
}

#[test]
fn a_declared_retry_is_quiet() {
    let work = || Queue::new("work");
    for queue in [work(), work().ttl(SECOND), work().max_length(10), work().quorum()] {
        for retries in [0, 1, 3, 1000] {
            let mut topology = Topology::new();
            topology.declare_retry(Retry::new(queue.clone(), vec![SECOND; retries])).unwrap();
            finds_nothing(&topology);
            topology.bind(Binding::new("amq.topic", "work").key("job.#")).unwrap();
            finds_nothing(&topology);
        }
    }
}
