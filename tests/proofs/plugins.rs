//! An answer is given only if it is right whatever a plugin's exchange does.

use leveret::analysis::{Direction, UnknownReason};
use leveret::{Binding, Destination, Exchange, ExchangeKind, Result, Topology};

use crate::support::{failing_key, reason, topology};

fn plugin() -> Exchange {
    Exchange::new("hash", ExchangeKind::Plugin("x-consistent-hash".into()))
}

fn blames_the_plugin(reason: Option<&UnknownReason>) -> bool {
    reason == Some(&UnknownReason::PluginExchange("hash".into()))
}

/// Orders go to `audit`, and to `shard` by way of the plugin.
fn sharded(plugin: Exchange, more: impl IntoIterator<Item = Binding>) -> Topology {
    let bindings = [
        Binding::new("in", "audit").key("order.#"),
        Binding::to_exchange("in", "hash").key("order.*"),
        Binding::new("hash", "shard").key("1"),
    ];
    let exchanges = [Exchange::topic("in"), Exchange::topic("inner").internal(), plugin];
    topology(exchanges, bindings.into_iter().chain(more))
}

#[test]
fn a_claim_that_depends_on_a_plugin_is_unknown() -> Result<()> {
    let topology = sharded(plugin(), []);
    let orders = topology.keys("in", "order.*")?;
    for verdict in [
        orders.all_reach("shard"),
        orders.none_reach("shard"),
        orders.none_reach_except(["audit"]),
        topology.keys("hash", "#")?.all_routable(),
    ] {
        assert!(blames_the_plugin(reason(&verdict)), "{verdict}");
    }
    Ok(())
}

#[test]
fn a_claim_that_no_plugin_could_change_is_decided() -> Result<()> {
    let topology = sharded(plugin(), []);
    let orders = topology.keys("in", "order.*")?;
    orders.all_reach("audit").assert();
    orders.all_routable().assert();
    orders.none_reach_except(["audit", "shard"]).assert();
    topology.keys("in", "user.#")?.none_reach("shard").assert();
    assert_eq!(failing_key(&orders.none_reach("audit")), Some("order.x"));
    assert_eq!(failing_key(&topology.keys("in", "order.#")?.all_reach("shard")), Some("order"));
    Ok(())
}

#[test]
fn a_diff_compares_what_a_plugin_is_given() {
    let old = sharded(plugin(), []);
    assert!(old.diff(&old.clone()).is_empty());

    let new = sharded(plugin(), [Binding::to_exchange("in", "hash").key("user")]);
    let diff = old.diff(&new);
    let ([change], []) = (diff.changes(), diff.unknowns()) else { panic!("{diff}") };
    assert_eq!(change.destination(), &Destination::Exchange("hash".into()));
    assert_eq!((change.direction(), change.example().key()), (Direction::Gained, "user"));
}

#[test]
fn a_change_at_or_behind_a_plugin_is_unknown() -> Result<()> {
    let behind =
        |key| [Binding::to_exchange("hash", "inner"), Binding::new("inner", "shard").key(key)];
    let old = sharded(plugin(), behind("a"));
    let reweighted = behind("a").into_iter().chain([Binding::new("hash", "shard").key("2")]);
    for new in [
        sharded(plugin(), reweighted),
        sharded(plugin(), behind("b")),
        sharded(plugin().argument("hash-header", "user"), behind("a")),
        sharded(plugin().alternate("inner"), behind("a")),
        sharded(plugin().internal(), behind("a")),
        sharded(Exchange::fanout("hash"), behind("a")),
    ] {
        for diff in [old.diff(&new), new.diff(&old)] {
            assert!(
                diff.unknowns().iter().any(|it| blames_the_plugin(Some(it.reason()))),
                "{diff}"
            );
            assert!(!diff.all_within("user.#")?.holds(), "{diff}");
        }
    }
    Ok(())
}
