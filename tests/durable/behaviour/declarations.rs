//! Which declarations come back.

use leveret::{Binding, Broker, ErrorKind, Exchange, Policy, Queue, RawCodec, Topology};

use super::samples::every_declaration;
use super::support::{Bus, NOTHING, Place, assert_fails, persistent, ready};

fn open_with(place: &Place, topology: Topology) -> leveret::Result<Broker<String>> {
    Broker::builder().topology(topology).open(&place.path, RawCodec)
}

fn of_queues(queues: impl IntoIterator<Item = Queue>) -> Topology {
    let mut topology = Topology::new();
    queues.into_iter().for_each(|queue| _ = topology.declare_queue(queue).unwrap());
    topology
}

fn declare_one_by_one(bus: &Bus, topology: &Topology) {
    topology.policies().for_each(|it| bus.set_policy(it.clone()).unwrap());
    for exchange in topology.exchanges().filter(|it| !it.is_built_in()) {
        bus.declare_exchange(exchange.clone()).unwrap();
    }
    topology.queues().for_each(|(_, it)| _ = bus.declare_queue(it.clone()).unwrap());
    topology.bindings().for_each(|it| _ = bus.bind(it).unwrap());
}

#[test]
fn every_kind_of_declaration_comes_back_and_can_be_declared_again() {
    let (mut bus, mut named) = (Bus::with([]), every_declaration());
    named.delete_queue("amq.gen-1").unwrap();
    for _ in 0..2 {
        declare_one_by_one(&bus, &named);
        bus.restart();
        assert_eq!(bus.topology(), named);
    }
    bus.publish("topic", persistent("a.b", "matched").with_header("a", 1)).unwrap();
    assert_eq!(bus.ready("ranked"), ["matched"]);
    assert_fails(bus.declare_queue(Queue::new("ranked")), ErrorKind::PreconditionFailed, "ranked");
}

#[test]
fn what_is_transient_or_exclusive_ends_and_takes_its_bindings() {
    let mut bus = Bus::with([Queue::new("q")]);
    let (durable_part, connection) = (bus.topology(), bus.connect().unwrap());
    bus.declare_exchange(Exchange::fanout("brief").transient()).unwrap();
    bus.declare_queue(Queue::new("brief").transient()).unwrap();
    let channel = connection.channel();
    channel.declare_queue(Queue::new("mine").exclusive()).unwrap();
    for binding in [
        Binding::new("brief", "q"),
        Binding::new("amq.fanout", "brief"),
        Binding::new("amq.fanout", "mine"),
        Binding::to_exchange("brief", "amq.fanout"),
        Binding::to_exchange("amq.direct", "brief"),
    ] {
        channel.bind(binding).unwrap();
    }
    assert_eq!(bus.publish("brief", persistent("", "a")).unwrap().queue_count(), 3);
    bus.crash();

    assert_eq!(bus.topology(), durable_part);
    assert_eq!(bus.recovery().unwrap().restored(), 1);
}

#[test]
fn made_up_names_keep_their_messages_and_are_not_given_out_again() {
    let mut bus = Bus::with([]);
    let unnamed = |bus: &Bus| bus.queue_name(bus.declare_queue(Queue::new("")).unwrap()).unwrap();
    let names = Vec::from_iter((0..11).map(|_| unnamed(&bus)));
    names.iter().for_each(|name| bus.send(name, [name]));
    bus.delete_queue(&names[0]).unwrap();
    bus.restart();

    names[1..].iter().for_each(|name| assert_eq!(bus.ready(name), [name.as_str()]));
    let fresh = unnamed(&bus);
    assert!(!names.contains(&fresh), "{fresh}");
    assert_eq!(bus.ready(&fresh), NOTHING);
}

#[test]
fn a_reply_to_a_queue_from_before_a_restart_does_not_reach_a_stranger() {
    let mut bus = Bus::with([Queue::new("requests")]);
    let replies = bus.subscribe("amq.direct", "mine").unwrap();
    bus.publish("", persistent("requests", "a").with_reply_to(replies.queue())).unwrap();
    bus.restart();

    let _stranger = bus.subscribe("amq.direct", "theirs").unwrap();
    let reply = persistent(bus.next("requests").reply_to().unwrap(), "private");
    assert_eq!(bus.publish("", reply).unwrap().queue_count(), 0);
}

#[test]
fn a_policy_is_in_force_as_it_was_last_set_until_it_is_cleared() {
    let mut bus = Bus::with([Queue::new("q")]);
    for limit in [9, 1, 2] {
        bus.set_policy(Policy::new("cap", "q").set("max-length", limit)).unwrap();
    }
    bus.restart();
    bus.send("q", ["a", "b", "c"]);
    assert_eq!(bus.ready("q"), ["b", "c"]);

    assert!(bus.clear_policy("cap").unwrap());
    bus.restart();
    bus.send("q", ["d"]);
    assert_eq!(bus.ready("q"), ["b", "c", "d"]);
}

#[test]
fn a_builders_topology_is_stored_and_may_be_given_again() {
    let place = Place::new();
    for topology in [every_declaration(), every_declaration(), Topology::new()] {
        assert_eq!(open_with(&place, topology).unwrap().topology(), every_declaration());
    }
}

#[test]
fn a_builders_topology_joins_the_stored_one_and_its_policies_win() {
    let capped = |names: &[&str], limit: i32| {
        let mut topology = of_queues(names.iter().copied().map(Queue::new));
        topology.set_policy(Policy::new("cap", "").set("max-length", limit)).unwrap();
        topology
    };
    let place = Place::new();
    let first = open_with(&place, capped(&["old", "both"], 5)).unwrap();
    first.publish("", persistent("both", "a")).unwrap();
    first.close();
    open_with(&place, capped(&["new", "both"], 7)).unwrap().close();

    let broker = place.open().unwrap();
    assert_eq!(broker.topology(), capped(&["old", "both", "new"], 7));
    assert_eq!(ready(&broker, "both"), ["a"]);
    assert_eq!(ready(&broker, "new"), NOTHING);
}

#[test]
fn a_builders_topology_that_conflicts_is_refused_and_stores_nothing() {
    let bus = Bus::with([Queue::new("jobs")]);
    bus.send("jobs", ["a"]);
    let stored = bus.topology();
    bus.close();
    for other in [Queue::new("jobs").max_length(1), Queue::new("jobs").transient()] {
        let outcome = open_with(&bus.place, of_queues([Queue::new("extra"), other]));
        assert_fails(outcome, ErrorKind::PreconditionFailed, "jobs");
    }

    let broker = bus.place.open().unwrap();
    assert_eq!(broker.topology(), stored);
    assert_eq!(ready(&broker, "jobs"), ["a"]);
    assert!(!broker.recovery().unwrap().crashed());
}
