//! Routing through each type of exchange, and binding and unbinding, at several sizes.
//!
//! These catch a change in leveret's own speed. `benches/peers` compares it with other crates.

use std::hint::black_box;
use std::time::{Duration, Instant};

use criterion::{Bencher, BenchmarkId, Criterion, Throughput};
use leveret::{Binding, Exchange, MatchMode, Queue, Router, Topology};

const EXCHANGE: &str = "events";
const SIZES: [usize; 3] = [100, 10_000, 100_000];
/// How many different messages are routed, or bindings changed, before the first comes again.
const BATCH: usize = 1000;

fn main() {
    let mut criterion = Criterion::default()
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(1))
        .configure_from_args();
    route_keys(&mut criterion, "direct", &DIRECT, Router::new);
    route_keys(&mut criterion, "topic", &TOPIC, Router::new);
    route_keys(&mut criterion, "topic-cached", &TOPIC, || Router::with_cache(16_384));
    route_fanout(&mut criterion);
    route_headers(&mut criterion);
    for scenario in [DIRECT, FANOUT, TOPIC, HEADERS] {
        change_bindings(&mut criterion, &scenario);
    }
    criterion.final_summary();
}

/// An exchange, and a rule that gives it any number of bindings, each to a queue of its own.
struct Scenario {
    name: &'static str,
    exchange: fn() -> Exchange,
    /// Completes binding `n` so that it matches message `n`.
    complete: fn(Binding, usize) -> Binding,
}

const DIRECT: Scenario = Scenario {
    name: "direct",
    exchange: || Exchange::direct(EXCHANGE),
    complete: |binding, n| binding.key(key(n)),
};

const FANOUT: Scenario = Scenario {
    name: "fanout",
    exchange: || Exchange::fanout(EXCHANGE),
    complete: |binding, _| binding,
};

const TOPIC: Scenario = Scenario {
    name: "topic",
    exchange: || Exchange::topic(EXCHANGE),
    complete: |binding, n| {
        let [region, service, tenant, event] = attributes(n).map(|(_, value)| value);
        binding.key(match n % 7 {
            0 => format!("*.{service}.{tenant}.{event}"),
            1 => format!("{region}.*.{tenant}.*"),
            2 => format!("{region}.{service}.{tenant}.#"),
            3 => format!("#.{tenant}.{event}"),
            _ => key(n),
        })
    },
};

const HEADERS: Scenario = Scenario {
    name: "headers",
    exchange: || Exchange::headers(EXCHANGE),
    complete: |binding, n| {
        let [region, _, tenant, event] = attributes(n);
        let (mode, conditions) = match n % 5 {
            0 => (MatchMode::Any, vec![tenant, ("device", format!("device{n}"))]),
            _ => (MatchMode::All, vec![region, tenant, event]),
        };
        let add = |binding: Binding, (name, value)| binding.argument(name, value);
        conditions.into_iter().fold(binding.match_mode(mode), add)
    },
};

impl Scenario {
    fn binding(&self, n: usize) -> Binding {
        (self.complete)(Binding::new(EXCHANGE, queue_name(n)), n)
    }

    /// A topology with `size` bindings, and spare queues for a batch more.
    fn topology(&self, size: usize) -> Topology {
        let mut topology = Topology::new();
        topology.declare_exchange((self.exchange)()).unwrap();
        for n in 0..size + BATCH {
            topology.declare_queue(Queue::new(queue_name(n))).unwrap();
        }
        for n in 0..size {
            topology.bind(self.binding(n)).unwrap();
        }
        topology
    }
}

fn queue_name(n: usize) -> String {
    format!("queue{n}")
}

/// The headers of message `n`. Four messages share a tenant, whatever the size of the topology,
/// so the number of results stays the same as the bindings grow.
fn attributes(n: usize) -> [(&'static str, String); 4] {
    [("region", n % 8), ("service", n % 61), ("tenant", n / 4), ("event", n % 13)]
        .map(|(name, value)| (name, format!("{name}{value}")))
}

/// The routing key of message `n`.
fn key(n: usize) -> String {
    attributes(n).map(|(_, value)| value).join(".")
}

/// A batch of message numbers, scattered over `size` bindings by a prime stride.
fn scattered(size: usize) -> impl Iterator<Item = usize> {
    (0..BATCH).map(move |step| step * 7919 % size)
}

/// Times `route`, which returns a number of queues, on each message in turn.
fn cycle<M>(bencher: &mut Bencher, messages: &[M], mut route: impl FnMut(&M) -> usize) {
    let all_routed = messages.iter().all(|message| route(message) > 0);
    assert!(all_routed, "a benchmark of misses would look faster than it is");
    let mut messages = messages.iter().cycle();
    bencher.iter(|| messages.next().map(&mut route));
}

fn route_keys(criterion: &mut Criterion, name: &str, scenario: &Scenario, router: fn() -> Router) {
    let mut group = criterion.benchmark_group(format!("route/{name}"));
    for size in SIZES {
        let (topology, mut router) = (scenario.topology(size), router());
        let keys: Vec<_> = scattered(size).map(key).collect();
        group.bench_function(BenchmarkId::from_parameter(size), |bencher| {
            cycle(bencher, &keys, |key| {
                router.route(&topology, black_box(EXCHANGE), key).unwrap().len()
            });
        });
    }
}

fn route_fanout(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("route/fanout");
    for size in [1, 8, 1000] {
        let (topology, mut router) = (FANOUT.topology(size), Router::new());
        group.throughput(Throughput::Elements(size as u64));
        group.bench_function(BenchmarkId::from_parameter(size), |bencher| {
            cycle(bencher, &[key(0)], |key| {
                router.route(&topology, black_box(EXCHANGE), key).unwrap().len()
            });
        });
    }
}

fn route_headers(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("route/headers");
    for size in SIZES {
        let (topology, mut router) = (HEADERS.topology(size), Router::new());
        let owned: Vec<_> = scattered(size).map(attributes).collect();
        let messages: Vec<_> = owned
            .iter()
            .map(|headers| headers.each_ref().map(|(name, value)| (*name, value.as_str())))
            .collect();
        group.bench_function(BenchmarkId::from_parameter(size), |bencher| {
            cycle(bencher, &messages, |headers| {
                let routes = router.route_with_headers(&topology, black_box(EXCHANGE), "", headers);
                routes.unwrap().len()
            });
        });
    }
}

fn change_bindings(criterion: &mut Criterion, scenario: &Scenario) {
    for size in SIZES {
        let mut topology = scenario.topology(size);
        let extra: Vec<_> = (size..size + BATCH).map(|n| scenario.binding(n)).collect();
        criterion.bench_function(&format!("bind/{}/{size}", scenario.name), |bencher| {
            bencher.iter_custom(|count| churn(&mut topology, &extra, count).binding);
        });
        criterion.bench_function(&format!("unbind/{}/{size}", scenario.name), |bencher| {
            bencher.iter_custom(|count| churn(&mut topology, &extra, count).unbinding);
        });
    }
}

#[derive(Default)]
struct Elapsed {
    binding: Duration,
    unbinding: Duration,
}

/// Binds and unbinds `count` times, a batch at a time, and leaves the topology as it was.
/// Repeating a bind or an unbind on its own would time a call that changes nothing.
fn churn(topology: &mut Topology, extra: &[Binding], count: u64) -> Elapsed {
    let mut elapsed = Elapsed::default();
    let mut remaining = count as usize;
    while remaining > 0 {
        let batch = &extra[..remaining.min(extra.len())];
        remaining -= batch.len();
        let owned = batch.to_vec();

        let start = Instant::now();
        for binding in owned {
            topology.bind(binding).unwrap();
        }
        elapsed.binding += start.elapsed();

        let start = Instant::now();
        for binding in batch {
            topology.unbind(binding).unwrap();
        }
        elapsed.unbinding += start.elapsed();
    }
    elapsed
}
