//! Replays what a real RabbitMQ did through leveret's public API. `README.md` has the format.
//!
//! The harness translates steps and compares outcomes. It never works out an answer itself.

mod case;
mod declaration;
mod recording;
mod routing;
mod step;
mod tally;
mod value;

use recording::Recording;
use tally::Tally;

#[test]
fn routing_cases_replay() {
    let cases = Recording::chosen().cases("routing");
    let mut replay = routing::Replay::new();
    Tally::of(&cases, routing::SKIPPED_TAGS, |case| replay.case(case)).report("routing");
}

/// A lost file or line would otherwise pass unnoticed.
#[test]
fn the_bundled_routing_cases_are_complete() {
    let cases = Recording::bundled().cases("routing");
    let steps = cases.iter().flat_map(|case| case.steps());
    assert_eq!(steps.filter(|step| step.op() == "publish").count(), 21_928);
}
