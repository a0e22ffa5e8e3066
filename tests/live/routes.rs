//! An exported topology routes in RabbitMQ as it does here.

use leveret::Result;
use leveret::definitions::Definitions;

use crate::generate::Generator;
use crate::vhost::Vhost;

const TOPOLOGIES: u64 = 25;
const PROBES: usize = 80;

#[test]
#[ignore = "needs the RabbitMQ that AMQP_URL names"]
fn generated_topologies_route_alike() -> Result<()> {
    let mut routed = 0;
    for seed in 0..TOPOLOGIES {
        let mut generator = Generator::new(seed);
        let topology = generator.topology()?;
        let probes = Vec::from_iter((0..PROBES).map(|_| generator.probe()));
        for (probe, theirs) in probes.iter().zip(Vhost::import(&topology).reached_by(&probes)) {
            let routes =
                topology.route_with_headers(&probe.exchange, &probe.key, &probe.headers)?;
            assert_eq!(
                topology.queue_names(&routes)?,
                theirs,
                "leveret (left) differs from RabbitMQ with seed {seed} on {probe:?} in\n{}",
                Definitions::from(topology.clone()).export().json()
            );
            routed += usize::from(!theirs.is_empty());
        }
    }
    let all = TOPOLOGIES as usize * PROBES;
    println!("live: {all} probes agree, of which {routed} reached a queue");
    assert!(routed > all / 3, "agreeing on no queue shows little");
    Ok(())
}
