//! Calls that AMQP does not have are held to the permissions of their parts.

use std::time::Duration;

use leveret::ErrorKind::AccessRefused;
use leveret::{
    Array, Broker, Headers, Message, Operation, Permissions, Queue, Result, Retry, Topology, Value,
};

use crate::support::{ada, refusal};

const ALL: &str = ".*";

#[test]
fn subscribing_needs_what_declaring_binding_and_consuming_do() -> Result<()> {
    let (private, both) = (r"^amq\.gen-", r"^amq\.(gen-|topic$)");
    let broker = Broker::<()>::new();
    for user in [
        ada("", private, both)?,
        ada(private, "", both)?,
        ada(private, private, private)?,
        ada(private, private, r"^amq\.topic$")?,
        ada(private, private, both)?.topic("amq.topic", ALL, "^other$")?,
    ] {
        let connection = broker.connect_as(user)?;
        assert_eq!(refusal(connection.channel().subscribe("amq.topic", "k")), Some(AccessRefused));
        assert_eq!(broker.topology(), Topology::new());
    }
    let connection = broker.connect_as(ada(private, private, both)?)?;
    connection.channel().subscribe("amq.topic", "k").map(drop)
}

#[test]
fn a_retry_is_declared_whole_or_not_at_all() -> Result<()> {
    let retry = || Retry::new(Queue::new("jobs"), [Duration::from_secs(1)]);
    let mut whole = Topology::new();
    whole.declare_retry(retry())?;
    let exchanges = whole.exchanges().filter(|it| !it.is_built_in()).map(|it| it.name());

    let broker = Broker::<()>::new();
    for part in exchanges.chain(whole.queues().map(|(_, queue)| queue.name())) {
        let connection = broker.connect_as(ada(&format!("^(?!{part}$)"), ALL, ALL)?)?;
        assert_eq!(
            refusal(connection.channel().declare_retry(retry())),
            Some(AccessRefused),
            "{part}"
        );
    }
    for user in [ada(ALL, "", ALL)?, ada(ALL, ALL, "")?] {
        let connection = broker.connect_as(user)?;
        assert_eq!(refusal(connection.channel().declare_retry(retry())), Some(AccessRefused));
    }
    assert_eq!(broker.topology(), Topology::new());

    broker.connect_as(ada(ALL, ALL, ALL)?)?.channel().declare_retry(retry())?;
    assert_eq!(broker.topology(), whole);
    Ok(())
}

#[test]
fn a_publisher_is_checked_for_every_key() -> Result<()> {
    let broker = Broker::new();
    let mut subscriber = broker.subscribe("amq.topic", "#")?;
    let connection = broker.connect_as(ada("", ALL, "")?.topic("amq.topic", "^mine$", "")?)?;
    let channel = connection.channel();
    let mut publisher = channel.publisher("amq.topic")?;
    publisher.publish(Message::new("mine", ()))?;
    assert!(subscriber.try_recv()?.is_some());

    let copy = Headers::new().with("BCC", Array::new([Value::from("yours")])?);
    for message in [Message::new("yours", ()), Message::new("mine", ()).with_headers(copy)] {
        assert_eq!(refusal(publisher.try_publish(message)), Some(AccessRefused));
    }
    assert!(subscriber.try_recv()?.is_none());
    Ok(())
}

#[test]
fn a_user_name_is_never_a_pattern() -> Result<()> {
    for name in [".*", "a|b", "(", "{vhost}", "zoë"] {
        let user =
            Permissions::new(name, "b").write(ALL)?.topic("amq.topic", "^{username}$", "")?;
        let publish = |key| user.check(&Topology::new(), Operation::publish("amq.topic", key));
        publish(name)?;
        assert_eq!(refusal(publish("b")), Some(AccessRefused));
    }
    Ok(())
}

#[test]
fn asking_for_a_route_needs_what_publishing_does() -> Result<()> {
    let broker = Broker::<()>::new();
    let connection = broker.connect_as(ada("", ALL, "")?.topic("amq.topic", "^mine$", "")?)?;
    let channel = connection.channel();
    assert_eq!(refusal(channel.route("amq.topic", "theirs")), Some(AccessRefused));
    for header in ["CC", "BCC"] {
        let route = |copy| {
            channel.route_with_headers("amq.topic", "mine", &Headers::from([(header, [copy])]))
        };
        assert_eq!((refusal(route("mine")), refusal(route("theirs"))), (None, Some(AccessRefused)));
    }
    Ok(())
}
