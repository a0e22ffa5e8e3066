//! Bad input gives an error that names the cause, and changes nothing.

use std::fmt::Debug;

use leveret::ErrorKind::{
    self, AccessRefused, LimitExceeded, NotFound, PreconditionFailed, ResourceLocked,
};
use leveret::{Array, Binding, Exchange, Headers, Queue, Result, Table, Topology, Value};

use crate::support::{on_headers, on_topic, reached, reached_by, topology};

fn orders() -> Topology {
    topology(
        [Exchange::topic("orders").auto_delete(), Exchange::fanout("hidden").internal()],
        [Binding::new("orders", "billing").key("order.*")],
    )
}

/// Makes a call on [`orders`] that must fail, with each of `causes` in its text.
#[track_caller]
fn refused<T: Debug>(
    kind: ErrorKind,
    causes: &[&str],
    call: impl FnOnce(&mut Topology) -> Result<T>,
) {
    let mut topology = orders();
    let error = call(&mut topology).unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    for cause in causes {
        assert!(error.to_string().contains(cause), "{cause:?} is not in: {error}");
    }
    assert_eq!(topology, orders());
    assert_eq!(reached(&topology, "orders", "order.paid"), ["billing"]);
}

#[track_caller]
fn too_long<T: Debug>(what: &str, call: impl FnOnce(&mut Topology, &str) -> Result<T>) {
    // The limit counts bytes, and these are only 128 characters.
    refused(LimitExceeded, &[what, "256", "255"], |topology| call(topology, &"é".repeat(128)));
}

#[test]
fn an_over_long_name_is_refused() {
    too_long("exchange name", |t, long| t.declare_exchange(Exchange::direct(long)));
    too_long("alternate", |t, long| t.declare_exchange(Exchange::direct("x").alternate(long)));
    too_long("exchange", |t, long| t.exchange(long).cloned());
    too_long("exchange", |t, long| t.delete_exchange(long));
    too_long("exchange", |t, long| t.route(long, ""));
    too_long("queue name", |t, long| t.declare_queue(Queue::new(long)));
    too_long("queue", |t, long| t.queue_id(long));
    too_long("queue", |t, long| t.delete_queue(long));
    too_long("source", |t, long| t.bind(Binding::new(long, "billing")));
    too_long("destination", |t, long| t.bind(Binding::new("orders", long)));
    too_long("argument name", |t, long| t.bind(on_headers("billing").argument(long, 1)));
    too_long("argument name", |t, long| t.declare_queue(Queue::new("q").argument(long, 1)));
    too_long("header name", |t, long| t.route_with_headers("orders", "", &[(long, 1)]));
    too_long("field name", |_, long| Table::new(Headers::from([(long, 1)])));
}

#[test]
fn an_over_long_key_is_refused() {
    too_long("binding key", |t, long| t.bind(on_topic("billing", long)));
    too_long("binding key", |t, long| t.unbind(&on_topic("billing", long)));
    too_long("routing key", |t, long| t.route("orders", long));
    too_long("routing key", |t, long| t.explain("orders", long));
    for header in ["CC", "BCC"] {
        too_long(header, |t, long| {
            t.route_with_headers("orders", "", &Headers::from([(header, [long])]))
        });
    }
}

#[test]
fn names_and_keys_of_255_bytes_work() {
    let longest = "n".repeat(255);
    let binding = Binding::new(&longest, &longest).key(&longest);
    let topology = topology([Exchange::topic(&longest)], [binding]);
    assert_eq!(reached(&topology, &longest, &longest), [&longest]);
}

#[test]
fn an_unknown_name_is_refused_with_the_nearest_known_one() {
    let exchange = [r#"no exchange "ordres""#, r#"did you mean "orders"?"#];
    refused(NotFound, &exchange, |t| t.route("ordres", ""));
    refused(NotFound, &exchange, |t| t.explain("ordres", ""));
    refused(NotFound, &exchange, |t| t.exchange("ordres").cloned());
    refused(NotFound, &exchange, |t| t.bindings_from("ordres").map(Iterator::count));
    refused(NotFound, &exchange, |t| t.bind(Binding::new("ordres", "billing")));
    refused(NotFound, &exchange, |t| t.bind(Binding::to_exchange("hidden", "ordres")));

    let queue = [r#"no queue "biling""#, r#"did you mean "billing"?"#];
    refused(NotFound, &queue, |t| t.queue_id("biling"));
    refused(NotFound, &queue, |t| t.bind(Binding::new("orders", "biling")));
}

#[test]
fn a_stale_handle_never_stands_for_a_newer_queue() -> Result<()> {
    let mut topology = Topology::new();
    let stale = topology.declare_queue(Queue::new("q"))?;
    let routes = topology.route("", "q")?;
    topology.delete_queue("q")?;
    let fresh = topology.declare_queue(Queue::new("q"))?;

    assert_ne!(stale, fresh);
    assert!(!topology.route("", "q")?.contains(stale));
    for error in [
        topology.queue(stale).unwrap_err(),
        topology.queue_settings(stale).unwrap_err(),
        topology.queue_names(&routes).unwrap_err(),
        Topology::new().queue(fresh).unwrap_err(),
    ] {
        assert_eq!(error.kind(), NotFound);
        assert!(error.to_string().contains("stale"), "{error}");
    }
    Ok(())
}

#[test]
fn a_bad_x_match_is_refused() {
    for value in ["ALL".into(), "".into(), Value::I32(7), Value::Void, Value::Bytes(b"all".into())]
    {
        let causes = ["x-match must be", &format!("not {value}")];
        refused(PreconditionFailed, &causes, |t| {
            t.bind(on_headers("billing").argument("k", 1).argument("x-match", value))
        });
    }
}

#[test]
fn a_bad_queue_argument_is_refused() {
    for (name, value, cause) in [
        ("x-message-ttl", Value::I32(-1), "at least 0"),
        ("x-message-ttl", Value::I64(315_360_000_001), "at most 315360000000"),
        ("x-expires", Value::I32(0), "at least 1"),
        ("x-max-length", "10".into(), "a number written as a string"),
        ("x-max-length-bytes", Value::F64(1.0), "must be an integer"),
        ("x-max-priority", Value::I32(256), "at most 255"),
        ("x-overflow", "drop-tail".into(), "drop-head"),
        ("x-dead-letter-exchange", Value::I32(1), "must be a string"),
        ("x-dead-letter-routing-key", "k".into(), "needs x-dead-letter-exchange"),
        ("x-single-active-consumer", "true".into(), "must be a boolean"),
        ("x-queue-type", "lazy".into(), "classic"),
        ("x-delivery-limit", Value::I32(1), "classic queue"),
    ] {
        refused(PreconditionFailed, &[r#"queue "q""#, name, cause], |t| {
            t.declare_queue(Queue::new("q").argument(name, value))
        });
    }
}

#[test]
fn an_alternate_that_is_not_a_string_is_refused() {
    refused(PreconditionFailed, &["alternate-exchange", "must be a string"], |t| {
        t.declare_exchange(Exchange::direct("x").argument("alternate-exchange", 1))
    });
}

#[test]
fn copy_keys_that_are_not_an_array_are_refused() {
    for header in ["CC", "BCC"] {
        refused(PreconditionFailed, &[header, "must be an array"], |t| {
            t.route_with_headers("orders", "", &[(header, "billing")])
        });
    }
}

#[test]
fn values_nest_32_deep_and_no_deeper() {
    let wrappers: [fn(Value) -> Result<Value>; 2] = [
        |inner| Ok(Array::new([inner])?.into()),
        |inner| Ok(Table::new(Headers::from([("k", inner)]))?.into()),
    ];
    for wrap in wrappers {
        let deepest = (0..32).try_fold(Value::I32(1), |inner, _| wrap(inner)).unwrap();
        let topology = topology([], [on_headers("q").argument("k", deepest.clone())]);
        assert_eq!(reached_by(&topology, &Headers::from([("k", deepest.clone())])), ["q"]);

        for outer in wrappers {
            refused(LimitExceeded, &["nested", "32"], |_| outer(deepest.clone()));
        }
    }
}

#[test]
fn a_declaration_that_differs_from_the_existing_one_is_refused() {
    let orders = || Exchange::topic("orders").auto_delete();
    for (exchange, cause) in [
        (Exchange::direct("orders").auto_delete(), "type"),
        (Exchange::topic("orders"), "auto-delete"),
        (orders().transient(), "durable"),
        (orders().internal(), "internal"),
        (orders().alternate("x"), "alternate-exchange"),
    ] {
        refused(PreconditionFailed, &["orders", cause], |t| t.declare_exchange(exchange));
    }
    let billing = || Queue::new("billing");
    for (queue, kind, cause) in [
        (billing().transient(), PreconditionFailed, "durable"),
        (billing().max_length(1), PreconditionFailed, "x-max-length"),
        (billing().exclusive(), ResourceLocked, "exclusive"),
    ] {
        refused(kind, &["billing", cause], |t| t.declare_queue(queue));
    }
}

#[test]
fn reserved_internal_and_used_objects_are_protected() {
    let default = ["default exchange"];
    refused(AccessRefused, &default, |t| t.declare_exchange(Exchange::direct("")));
    refused(AccessRefused, &default, |t| t.delete_exchange(""));
    refused(AccessRefused, &default, |t| t.bind(Binding::new("", "absent")));
    refused(AccessRefused, &default, |t| t.unbind(&Binding::to_exchange("absent", "")));

    let reserved = ["amq.new", "reserved"];
    refused(AccessRefused, &reserved, |t| t.declare_exchange(Exchange::direct("amq.new")));
    refused(AccessRefused, &reserved, |t| t.declare_queue(Queue::new("amq.new")));
    refused(AccessRefused, &reserved, |t| t.delete_exchange("amq.new"));

    refused(AccessRefused, &["hidden", "internal"], |t| t.route("hidden", ""));
    refused(PreconditionFailed, &["orders", "in use"], |t| t.delete_exchange_if_unused("orders"));
}

#[test]
fn the_nearest_name_is_found_among_thousands_of_similar_ones() {
    let mut topology = Topology::new();
    for n in 0..2000 {
        topology.declare_queue(Queue::new(format!("service.orders.queue.{n:04}"))).unwrap();
    }
    let error = topology.queue_id("service.orders.queu.1999").unwrap_err();
    assert!(error.to_string().ends_with(r#"did you mean "service.orders.queue.1999"?"#), "{error}");
}

#[test]
fn a_refusal_says_that_a_delivery_limit_makes_a_quorum_queue() {
    for queue in [Queue::new("q").transient(), Queue::new("q").max_priority(3)] {
        let error = queue.delivery_limit(5).settings().unwrap_err();
        assert!(error.to_string().ends_with("a queue with a delivery limit is one"), "{error}");
    }
}
