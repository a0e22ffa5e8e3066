//! Each broker is a virtual host of its own.

use leveret::ErrorKind::AccessRefused;
use leveret::{Broker, Message, Queue, Result, Topology};

use crate::support::{ada, cap, max_length, refusal};

#[test]
fn two_brokers_of_one_topology_share_no_policy_or_message() -> Result<()> {
    let mut topology = Topology::new();
    topology.declare_queue(Queue::new("q"))?;
    topology.set_policy(cap("p", 5))?;
    let (one, other) =
        (Broker::with_topology(topology.clone())?, Broker::<()>::with_topology(topology)?);

    assert!(one.clear_policy("p")?);
    one.publish("", Message::new("q", ()))?;
    assert_eq!(max_length(&one.topology(), "q")?, None);
    assert_eq!(max_length(&other.topology(), "q")?, Some(5));
    assert_eq!(other.queue_stats("q")?.ready(), 0);
    Ok(())
}

#[test]
fn permissions_hold_only_their_own_connection() -> Result<()> {
    let broker = Broker::<()>::new();
    let restricted = broker.connect_as(ada("", "", "")?)?;
    broker.declare_queue(Queue::new("q"))?;
    assert_eq!(refusal(restricted.channel().purge_queue("q")), Some(AccessRefused));
    broker.connect()?.channel().purge_queue("q").map(drop)
}
