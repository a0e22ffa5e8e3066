use leveret::{Binding, Exchange, Queue, Topology};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestError, TestRunner};

pub(crate) fn runner(seed: u64) -> TestRunner {
    TestRunner::new(Config {
        rng_seed: RngSeed::Fixed(seed),
        failure_persistence: None,
        ..Config::default()
    })
}

pub(crate) fn sample<S: Strategy>(strategy: S, count: usize) -> Vec<S::Value> {
    let mut runner = runner(0);
    (0..count).map(|_| strategy.new_tree(&mut runner).unwrap().current()).collect()
}

/// What a test that fails on `is_bad` values shrinks to, under each of several seeds.
pub(crate) fn minimal<S: Strategy>(
    strategy: S,
    is_bad: impl Fn(&S::Value) -> bool,
) -> Vec<S::Value> {
    let test = |value| if is_bad(&value) { Err(TestCaseError::fail("bad")) } else { Ok(()) };
    let shrink = |seed| match runner(seed).run(&strategy, test) {
        Err(TestError::Fail(_, value)) => value,
        other => panic!("seed {seed} found no failure: {other:?}"),
    };
    (0..8).map(shrink).collect()
}

/// `orders` leads to a headers exchange by a binding, and to a direct one as its alternate.
pub(crate) fn shop() -> Topology {
    let mut topology = Topology::new();
    topology.declare_exchange(Exchange::topic("orders").alternate("rest")).unwrap();
    topology.declare_exchange(Exchange::headers("documents")).unwrap();
    topology.declare_exchange(Exchange::direct("rest")).unwrap();
    for queue in ["audit", "billing", "invoices", "strays"] {
        topology.declare_queue(Queue::new(queue)).unwrap();
    }
    for binding in [
        Binding::new("orders", "audit").key("order.#"),
        Binding::new("orders", "billing").key("order.paid.*"),
        Binding::to_exchange("orders", "documents").key("document.*"),
        Binding::new("documents", "invoices").argument("format", "pdf").argument("version", 2),
        Binding::new("rest", "strays").key("lost.*"),
    ] {
        topology.bind(binding).unwrap();
    }
    topology
}
