//! Questions about two patterns.

use leveret::analysis::{Pattern, PatternAnswer};

use super::messages::matcher;

pub fn check(left: &str, right: &str, keys: &[&str]) {
    let (in_left, in_right) = (matcher(left), matcher(right));
    let (left, right) = (Pattern::new(left).unwrap(), Pattern::new(right).unwrap());
    for key in keys {
        assert_eq!(left.matches(key), in_left(key), "{left:?} on {key:?}");
    }
    assert!(in_left(&left.example()), "{left:?} does not match its example");

    let check = |question, answer: PatternAnswer, example_means, shows: fn(bool, bool) -> bool| {
        let shows = |key: &str| shows(in_left(key), in_right(key));
        let question = format!("{left:?} {question} {right:?}: {answer:?}");
        assert_eq!(answer.is_yes() == example_means, answer.example().is_some(), "{question}");
        match answer.example() {
            Some(key) => assert!(shows(key), "{question}"),
            None => assert_eq!(keys.iter().find(|key| shows(key)), None, "{question}"),
        }
    };
    check("overlaps", left.overlaps(&right).unwrap(), true, |left, right| left && right);
    check("includes", left.includes(&right).unwrap(), false, |left, right| !left && right);
    check("equals", left.equivalent(&right).unwrap(), false, |left, right| left != right);
}
