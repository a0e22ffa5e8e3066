//! Refusals, ties and extreme values.

use leveret::ErrorKind::PreconditionFailed;
use leveret::{
    ApplyTo, Binding, Broker, Exchange, Message, Policy, Queue, Result, Router, Topology,
};

use crate::support::{cap, max_length, refusal};

#[test]
fn a_refused_policy_leaves_the_one_of_its_name_in_force() -> Result<()> {
    let broker = Broker::new();
    broker.declare_queue(Queue::new("q"))?;
    broker.set_policy(cap("p", 1))?;
    broker.publish("", Message::new("q", ()))?;
    let before = broker.topology();
    for policy in [
        Policy::new("p", ""),
        Policy::new("p", "(").set("max-length", 0),
        cap("p", -1),
        cap("p", 0).set("x-expires", 1),
        cap("p", 0).set("message-ttl", "1"),
        cap("p", 0).set("overflow", "sideways"),
        cap("p", 0).set("max-length-bytes", 1),
    ] {
        assert_eq!(
            refusal(broker.set_policy(policy.clone())),
            Some(PreconditionFailed),
            "{policy:?}"
        );
        assert!(broker.topology().policies().eq(before.policies()));
        assert_eq!(broker.queue_stats("q")?.ready(), 1);
    }
    Ok(())
}

#[test]
fn a_tie_goes_to_the_last_name_whichever_came_first() -> Result<()> {
    for policies in [[cap("a", 1), cap("b", 2)], [cap("b", 2), cap("a", 1)]] {
        let mut topology = Topology::new();
        topology.declare_queue(Queue::new("q"))?;
        policies.into_iter().try_for_each(|policy| topology.set_policy(policy))?;
        assert_eq!(max_length(&topology, "q")?, Some(2));
        assert!(topology.clear_policy("b"));
        assert_eq!(max_length(&topology, "q")?, Some(1));
    }
    Ok(())
}

#[test]
fn a_byte_limit_needs_a_size_function() -> Result<()> {
    let policy = Policy::new("p", "^q$").set("max-length-bytes", 3);
    let unsized_broker = Broker::<String>::new();
    assert_eq!(refusal(unsized_broker.set_policy(policy.clone())), Some(PreconditionFailed));
    unsized_broker.set_policy(policy.clone().apply_to(ApplyTo::Exchanges))?;

    let mut topology = Topology::new();
    topology.set_policy(policy)?;
    assert_eq!(
        refusal(Broker::<String>::with_topology(topology.clone())),
        Some(PreconditionFailed)
    );
    Broker::builder().topology(topology).body_size(String::len).build().map(drop)
}

#[test]
fn a_new_byte_limit_counts_what_is_already_queued() -> Result<()> {
    let broker = Broker::builder().body_size(|body: &&str| body.len()).build()?;
    broker.declare_queue(Queue::new("q"))?;
    for body in ["ab", "cd", "e"] {
        broker.publish("", Message::new("q", body))?;
    }
    broker.set_policy(Policy::new("p", "").set("max-length-bytes", 3))?;
    assert_eq!(broker.queue_stats("q")?.ready(), 2);
    Ok(())
}

#[test]
fn extreme_values_leave_a_queue_working() -> Result<()> {
    let broker = Broker::new();
    broker.declare_queue(Queue::new("q").quorum())?;
    for policy in [
        cap("p", i64::MAX).set("message-ttl", i64::MAX).set("expires", i64::MAX),
        cap("p", 1).set("delivery-limit", i64::MIN),
        cap("p", 1).set("dead-letter-routing-key", "without.an.exchange"),
    ] {
        broker.set_policy(policy)?;
        broker.publish("", Message::new("q", ()))?;
        broker.get("q")?.expect("it was published").requeue()?;
        assert!(broker.get_and_ack("q")?.is_some());
    }
    Ok(())
}

#[test]
fn a_cached_route_follows_a_replaced_policy() -> Result<()> {
    let mut topology = Topology::new();
    topology.declare_exchange(Exchange::topic("front"))?;
    topology.declare_queue(Queue::new("q"))?;
    topology.bind(Binding::new("amq.fanout", "q"))?;
    let mut router = Router::with_cache(16);
    for (pattern, queues) in [("^front$", 1), ("^other$", 0), ("^f", 1)] {
        topology.set_policy(Policy::new("p", pattern).set("alternate-exchange", "amq.fanout"))?;
        for _ in 0..3 {
            assert_eq!(router.route(&topology, "front", "k")?.len(), queues);
        }
    }
    Ok(())
}
