//! Keys at the edges of what can be sent.

use leveret::analysis::{Pattern, UnknownReason};
use leveret::{ErrorKind, Result};

use crate::support::{bound_with, failing_key, reason};

#[test]
fn one_empty_word_is_no_key() -> Result<()> {
    for (left, right, shared) in [
        ("*", "#.", None),
        ("*", ".#", None),
        ("*", "", None),
        ("", "#.", None),
        ("", "#", Some("")),
        (".#", "#.", Some(".")),
    ] {
        let answer = Pattern::new(left)?.overlaps(&Pattern::new(right)?)?;
        assert_eq!(answer.example(), shared, "{left:?} and {right:?}");
    }
    Ok(())
}

#[test]
fn proofs_tell_the_empty_key_from_an_empty_word() -> Result<()> {
    for (bound, subject, missing) in [
        (&["*.#"][..], "#", Some("")),
        (&["", "*.*.#"], "#", Some("x")),
        (&["", "*"], "#.", Some("x.")),
        (&[""], ".#", Some(".x")),
        (&["*.*.#"], "#.", None),
        (&["", "*.#"], "#", None),
    ] {
        let verdict = bound_with(bound).keys("in", subject)?.all_reach("q");
        assert_eq!(failing_key(&verdict), missing, "{subject:?} against {bound:?}");
        assert_eq!(verdict.holds(), missing.is_none());
    }
    Ok(())
}

#[test]
fn a_key_can_have_256_words() -> Result<()> {
    let dots = ".".repeat(255);
    let verdict = bound_with(&[&dots]).keys("in", "#")?.none_reach("q");
    assert_eq!(failing_key(&verdict), Some(&*dots));
    Ok(())
}

#[test]
fn empty_words_fill_a_key_that_would_be_too_long() -> Result<()> {
    let (word, stars) = ("w".repeat(200), ["*"; 56].join("."));
    let verdict = bound_with(&[&stars]).keys("in", &format!("{word}.#"))?.none_reach("q");
    assert_eq!(failing_key(&verdict), Some(&*(word + &".".repeat(55))));
    Ok(())
}

#[test]
fn a_key_that_nobody_could_send_is_no_counterexample() -> Result<()> {
    let (head, tail) = ("a".repeat(200) + ".#", "#.".to_owned() + &"b".repeat(200));
    let verdict = bound_with(&[&tail]).keys("in", &head)?.none_reach("q");
    assert_eq!(reason(&verdict), Some(&UnknownReason::KeyTooLong));

    let error = Pattern::new(&head)?.overlaps(&Pattern::new(&tail)?).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::LimitExceeded);
    Ok(())
}

#[test]
fn a_long_counterexample_does_not_hide_a_short_one() -> Result<()> {
    let (head, tail) = ("a".repeat(200) + ".#", "#.".to_owned() + &"b".repeat(200));
    for bound in [[&tail, "#.c"], ["#.c", &tail]] {
        let verdict = bound_with(&bound).keys("in", &head)?.none_reach("q");
        assert_eq!(failing_key(&verdict), Some(&*head.replace('#', "c")));
    }
    Ok(())
}
