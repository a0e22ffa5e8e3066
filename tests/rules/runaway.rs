//! A pattern that would backtrack for ever is an error, and never a guess.

use std::time::Duration;

use leveret::ErrorKind::{AccessRefused, LimitExceeded};
use leveret::{Broker, Exchange, Operation, Policy, Queue, Result, Retry, Topology};

use crate::support::{ada, refusal};

const RUNAWAY: &str = r"^(a|a|aa)+\1(?=b)";
const VICTIM: &str = "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaac";

fn policy(pattern: &str) -> Policy {
    Policy::new("p", pattern).set("max-length", 1)
}

#[test]
fn a_policy_that_runs_away_on_a_declared_name_is_refused() -> Result<()> {
    let mut topology = Topology::new();
    topology.declare_queue(Queue::new(VICTIM))?;
    assert_eq!(refusal(topology.set_policy(policy(RUNAWAY))), Some(LimitExceeded));
    assert_eq!(topology.policies().count(), 0);
    Ok(())
}

#[test]
fn a_name_that_a_policy_runs_away_on_is_refused() -> Result<()> {
    let broker = Broker::<()>::new();
    broker.set_policy(policy(RUNAWAY))?;
    let before = broker.topology();
    let retry = Retry::new(Queue::new(VICTIM), [Duration::from_secs(1)]);
    assert_eq!(refusal(broker.declare_queue(Queue::new(VICTIM))), Some(LimitExceeded));
    assert_eq!(refusal(broker.declare_exchange(Exchange::topic(VICTIM))), Some(LimitExceeded));
    assert_eq!(refusal(broker.declare_retry(retry)), Some(LimitExceeded));
    assert_eq!(broker.topology(), before);
    Ok(())
}

#[test]
fn a_permission_that_runs_away_denies() -> Result<()> {
    let user = ada("", ".*", RUNAWAY)?.topic("amq.topic", RUNAWAY, "")?;
    for operation in [Operation::Consume(VICTIM), Operation::publish("amq.topic", VICTIM)] {
        let error = user.check(&Topology::new(), operation).unwrap_err();
        assert_eq!(error.kind(), AccessRefused);
        assert!(error.to_string().contains("too many steps"), "{error}");
    }
    Ok(())
}

#[test]
fn a_huge_pattern_is_refused() {
    let nested = format!("{}a{}", "(".repeat(10_000), ")".repeat(10_000));
    for pattern in ["a".repeat(1 << 20), "((a{1000}){1000}){1000}".into(), nested] {
        assert!(Topology::new().set_policy(policy(&pattern)).is_err());
        assert!(ada(&pattern, "", "").is_err());
    }
}
