//! The cluster that `scripts/rabbitmq with-cluster` has started.

use std::env;
use std::process::Command;

pub(crate) fn urls() -> Vec<String> {
    let urls = env::var("AMQP_URLS").expect("run scripts/failover, which sets AMQP_URLS");
    urls.split_whitespace().map(String::from).collect()
}

/// The port of the node that leads this queue, which every node must have a copy of.
pub(crate) fn leader_of(queue: &str) -> u16 {
    let urls = urls();
    let port = first_number(urls[0].rsplit(':').next().unwrap());
    let table = script("ctl", port, &["-q", "list_queues", "name", "leader", "members"]);
    let row = table.lines().find_map(|row| row.strip_prefix(queue)).expect(&table);
    let (leader, members) = row.trim().split_once('\t').expect(row);
    assert_eq!(members.matches('@').count(), urls.len(), "{table}");
    first_number(leader)
}

pub(crate) fn kill(port: u16) {
    script("kill", port, &[]);
}

fn first_number(text: &str) -> u16 {
    text.split(|it: char| !it.is_ascii_digit()).find_map(|it| it.parse().ok()).expect(text)
}

fn script(verb: &str, port: u16, arguments: &[&str]) -> String {
    let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/rabbitmq"));
    let output = command.args([verb, &port.to_string()]).args(arguments).output().unwrap();
    assert!(output.status.success(), "{command:?}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}
