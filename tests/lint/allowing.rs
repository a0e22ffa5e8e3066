//! What a report says, and leaving findings out of it.

use leveret::analysis::LintReport;
use leveret::{Binding, ErrorKind};

use crate::support::{bound, from, names};

/// Two warnings of one name, and a hint.
fn report() -> LintReport {
    let other = Binding::new("amq.direct", "other").key("*");
    bound([from("fanout", "#"), from("direct", "#"), other]).lint()
}

#[test]
fn warnings_come_first() {
    assert_eq!(
        names(&report()),
        ["wildcard-on-direct", "wildcard-on-direct", "wildcard-on-fanout"]
    );
}

#[test]
#[should_panic(expected = "remedy: use a topic exchange")]
fn a_warning_fails_the_assertion() {
    report().assert_clean();
}

#[test]
fn allow_leaves_out_one_name_and_a_hint_is_clean() {
    let report = report().allow("wildcard-on-direct").unwrap();
    assert_eq!(names(&report), ["wildcard-on-fanout"]);
    report.assert_clean();
}

#[test]
fn allow_for_takes_either_end_of_a_binding() {
    let left =
        |subject| report().allow_for("wildcard-on-direct", subject).unwrap().findings().len();
    assert_eq!(["amq.direct", "q", "other", "amq.fanout"].map(left), [1, 2, 2, 3]);
}

#[test]
fn a_misspelt_name_is_an_error_that_lists_the_names() {
    for allowed in [report().allow("wildcard"), report().allow_for("wildcard", "q")] {
        let error = allowed.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::NotFound);
        assert!(error.to_string().contains("wildcard-on-direct"), "{error}");
    }
}
