//! Permissions as a file gives them.

use leveret::definitions::Definitions;
use leveret::definitions::ProblemKind::InvalidObject;
use leveret::{ErrorKind, Operation};
use serde_json::{Value as Json, json};

use crate::support::*;

fn may_publish(definitions: &Definitions, user: &str, exchange: &str, key: &str) -> bool {
    let topology = definitions.vhost("/").unwrap();
    let permissions = definitions.permissions(user, "/").unwrap();
    permissions.check(topology, Operation::publish(exchange, key)).is_ok()
}

/// `guest` may write anywhere, but has one entry on `amq.topic` for each of these patterns.
fn with_topic_patterns(patterns: &[&str]) -> Definitions {
    let entry =
        |write| json!({"user": "guest", "exchange": "amq.topic", "write": write, "read": ""});
    load(json!({
        "permissions": [{"user": "guest", "configure": "", "write": ".*", "read": ""}],
        "topic_permissions": Json::from_iter(patterns.iter().map(entry)),
    }))
}

#[test]
fn a_user_is_held_to_resource_and_topic_patterns() {
    let definitions = load_text(CLUSTER);
    assert!(may_publish(&definitions, "ada", "post", "ada.letter"));
    assert!(!may_publish(&definitions, "ada", "post", "bob.letter"));
    assert!(!may_publish(&definitions, "ada", "amq.direct", ""));
}

#[test]
fn a_known_user_without_an_entry_may_do_nothing_and_an_unknown_name_is_an_error() {
    let definitions = load(json!({
        "users": [{"name": "listed"}],
        "vhosts": [{"name": "/"}, {"name": "other"}],
        "permissions": [{"user": "guest", "vhost": "other", "configure": "", "write": ".*", "read": ""}],
    }));
    assert!(!may_publish(&definitions, "listed", "amq.topic", "a"));
    assert!(!may_publish(&definitions, "guest", "amq.topic", "a"));
    for (user, vhost) in [("lsited", "/"), ("listed", "ohter")] {
        assert_eq!(definitions.permissions(user, vhost).unwrap_err().kind(), ErrorKind::NotFound);
    }
}

#[test]
fn an_invalid_topic_pattern_allows_no_key() {
    let definitions = with_topic_patterns(&["("]);
    assert_eq!(problems(&definitions), [(InvalidObject, "topic_permissions[0].write")]);
    assert!(!may_publish(&definitions, "guest", "amq.topic", "a"));
}

#[test]
fn an_invalid_topic_pattern_leaves_a_valid_one_in_force_in_either_order() {
    for patterns in [["(", "^a"], ["^a", "("]] {
        let definitions = with_topic_patterns(&patterns);
        let allowed = ["a", "b"].map(|key| may_publish(&definitions, "guest", "amq.topic", key));
        assert_eq!(allowed, [true, false]);
    }
}
