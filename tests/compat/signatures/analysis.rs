//! The module `analysis`.

use super::*;

functions! {
    Change {
        fn exchange(it: &Change) -> &str;
        fn destination(it: &Change) -> &Destination;
        fn direction(it: &Change) -> Direction;
        fn cause(it: &Change) -> &ChangeCause;
        fn example(it: &Change) -> &Example;
    }
    Counterexample {
        fn example(it: &Counterexample) -> &Example;
        fn explanation(it: &Counterexample) -> &Explanation;
    }
    Example {
        fn exchange(it: &Example) -> &str;
        fn key(it: &Example) -> &str;
        fn headers(it: &Example) -> &Headers;
    }
    Finding {
        fn name(it: &Finding) -> &'static str;
        fn severity(it: &Finding) -> Severity;
        fn subject(it: &Finding) -> &Subject;
        fn message(it: &Finding) -> &str;
        fn remedy(it: &Finding) -> &str;
    }
    KeySet {
        fn with_headers(it: KeySet<'_>, headers: Headers) -> Result<KeySet<'_>>;
        fn any_headers(it: KeySet<'_>) -> KeySet<'_>;
        fn budget(it: KeySet<'_>, steps: u64) -> KeySet<'_>;
        fn all_reach(it: &KeySet<'_>, queue: &str) -> Verdict;
        fn none_reach(it: &KeySet<'_>, queue: &str) -> Verdict;
        fn none_reach_except(it: &KeySet<'_>, queues: impl IntoIterator<Item = impl AsRef<str>>)
            -> Verdict;
        fn all_routable(it: &KeySet<'_>) -> Verdict;
    }
    LintReport {
        fn findings(it: &LintReport) -> &[Finding];
        fn warnings(it: &LintReport) -> impl Iterator<Item = &Finding>;
        fn is_clean(it: &LintReport) -> bool;
        fn allow(it: LintReport, name: &str) -> Result<LintReport>;
        fn allow_for(it: LintReport, name: &str, subject: &str) -> Result<LintReport>;
        fn assert_clean(it: &LintReport);
    }
    Pattern {
        fn new(text: &str) -> Result<Pattern>;
        fn as_str(it: &Pattern) -> &str;
        fn matches(it: &Pattern, key: &str) -> bool;
        fn example(it: &Pattern) -> String;
        fn overlaps(it: &Pattern, other: &Pattern) -> Result<PatternAnswer>;
        fn includes(it: &Pattern, other: &Pattern) -> Result<PatternAnswer>;
        fn equivalent(it: &Pattern, other: &Pattern) -> Result<PatternAnswer>;
    }
    PatternAnswer {
        fn is_yes(it: &PatternAnswer) -> bool;
        fn example(it: &PatternAnswer) -> Option<&str>;
    }
    RoutingDiff {
        fn is_empty(it: &RoutingDiff<'_>) -> bool;
        fn assert_empty(it: &RoutingDiff<'_>);
        fn changes['r](it: &'r RoutingDiff<'_>) -> &'r [Change];
        fn unknowns['r](it: &'r RoutingDiff<'_>) -> &'r [Unknown];
        fn all_within(it: &RoutingDiff<'_>, pattern: &str) -> Result<Verdict>;
    }
    Severity {
        fn as_str(it: Severity) -> &'static str;
    }
    Unknown {
        fn reason(it: &Unknown) -> &UnknownReason;
    }
    Verdict {
        fn holds(it: &Verdict) -> bool;
        fn counterexample(it: &Verdict) -> Option<&Counterexample>;
        fn assert(it: &Verdict);
    }
}

variants! {
    ChangeCause {
        BindingAdded(Binding), BindingRemoved(Binding), Alternate(String), Internal(String)
    }
    Direction { Lost, Gained }
    Severity { Hint, Warning }
    Subject { Exchange(String), Queue(String), Policy(String), Binding(Binding), Entry(String) }
    UnknownReason {
        Budget, PluginExchange(String), KeyTooLong, NoSuchQueue { name: String, error: String },
        Unconfirmed
    }
    Verdict { Holds, Fails(Counterexample), Unknown(Unknown) }
}

traits! {
    Change: Clone + Debug + PartialEq + Eq + Display,
    ChangeCause: Clone + Debug + PartialEq + Eq + Display,
    Counterexample: Clone + Debug + PartialEq + Eq + Display,
    Direction: Clone + Copy + Debug + PartialEq + Eq + Hash + PartialOrd + Ord,
    Example: Clone + Debug + PartialEq + Eq + Display,
    Finding: Clone + Debug + PartialEq + Eq + Display,
    KeySet<'static>: Clone + Debug,
    LintReport: Clone + Debug + PartialEq + Eq + Display,
    Pattern: Clone + PartialEq + Eq + Hash + FromStr<Err = Error> + Display + Debug,
    PatternAnswer: Clone + Debug + PartialEq + Eq,
    RoutingDiff<'static>: Clone + Display + Debug,
    Severity: Clone + Copy + Debug + PartialEq + Eq + Hash + PartialOrd + Ord + Display,
    Subject: Clone + Debug + PartialEq + Eq + Hash + Display,
    Unknown: Clone + Debug + PartialEq + Eq + Display,
    UnknownReason: Clone + Debug + PartialEq + Eq + Display,
    Verdict: Clone + Debug + PartialEq + Eq + Display,
}
