//! Counting the cases that pass, fail and are skipped.

use crate::case::Case;
use crate::step::Verdict;

#[derive(Default)]
pub(crate) struct Tally {
    passed: usize,
    failures: Vec<String>,
    skipped: usize,
}

impl Tally {
    pub(crate) fn of(
        cases: &[Case],
        is_skipped: fn(&Case) -> bool,
        mut replay: impl FnMut(&Case) -> Verdict,
    ) -> Self {
        let mut tally = Self::default();
        for case in cases {
            if is_skipped(case) {
                tally.skipped += 1;
            } else if let Err(failure) = replay(case) {
                tally.failures.push(failure);
            } else {
                tally.passed += 1;
            }
        }
        tally
    }

    /// Prints the failures and the counts, and fails the test if any case failed.
    pub(crate) fn report(self, suite: &str) {
        let Self { passed, failures, skipped } = self;
        for failure in &failures {
            println!("\n{failure}");
        }
        let failed = failures.len();
        // The test runner may have left its own line unfinished.
        println!("\n{suite}: {passed} passed, {failed} failed, {skipped} skipped");
        assert!(failed == 0, "leveret differs from RabbitMQ in {failed} {suite} case(s)");
    }
}
