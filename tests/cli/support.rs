use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value as Json, json};

pub(crate) const ORDERS: &str = "examples/orders.json";
pub(crate) const PROBES: &str = "examples/orders.probes.jsonl";

/// `amq.fanout` leads to the queue `seen` and to a plugin's exchange.
pub(crate) const PLUGIN: &str = r#"{
    "exchanges": [{"name": "shards", "type": "x-consistent-hash"}],
    "queues": [{"name": "seen"}],
    "bindings": [
        {"source": "amq.fanout", "destination": "shards", "destination_type": "exchange"},
        {"source": "amq.fanout", "destination": "seen", "destination_type": "queue"}
    ]
}"#;

#[derive(Debug)]
pub(crate) struct Run {
    pub(crate) status: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Run {
    /// Checks the status and all of standard output.
    #[track_caller]
    pub(crate) fn prints(&self, status: i32, stdout: &str) -> &Self {
        assert_eq!((self.status, self.stdout.as_str()), (status, stdout), "{}", self.stderr);
        self
    }

    /// Checks the status and a part of standard output.
    #[track_caller]
    pub(crate) fn mentions(&self, status: i32, part: &str) -> &Self {
        assert!(self.status == status && self.stdout.contains(part), "{self:#?}");
        self
    }

    #[track_caller]
    pub(crate) fn complains(&self, part: &str) -> &Self {
        assert!(self.stderr.contains(part), "{self:#?}");
        self
    }

    #[track_caller]
    pub(crate) fn fails(&self, part: &str) -> &Self {
        self.prints(2, "").complains(part)
    }

    /// Checks the status, and parses standard output.
    #[track_caller]
    pub(crate) fn answers(&self, status: i32) -> Json {
        assert_eq!(self.status, status, "{self:#?}");
        self.json()
    }

    #[track_caller]
    pub(crate) fn is_quiet(&self) {
        assert_eq!(self.stderr, "");
    }

    pub(crate) fn json(&self) -> Json {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

pub(crate) fn command(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_leveret"));
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

pub(crate) fn leveret(arguments: &[&str]) -> Run {
    piped("", arguments)
}

pub(crate) fn piped(stdin: impl AsRef<[u8]>, arguments: &[&str]) -> Run {
    let mut child = command(arguments).spawn().unwrap();
    // The command may well end before it has read everything.
    _ = child.stdin.take().unwrap().write_all(stdin.as_ref());
    let output = child.wait_with_output().unwrap();
    Run {
        status: output.status.code().unwrap(),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

/// Writes a file, whose name no other test may use, and returns its path.
pub(crate) fn file(name: &str, contents: &str) -> String {
    let path = format!("{}/{name}", env!("CARGO_TARGET_TMPDIR"));
    std::fs::write(&path, contents).unwrap();
    path
}

/// Definitions in which `amq.fanout` leads to one queue in each of these virtual hosts.
pub(crate) fn fanouts(queues: &[(&str, &str)]) -> String {
    let list = |object: fn(&str, &str) -> Json| {
        Vec::from_iter(queues.iter().map(|(vhost, queue)| object(vhost, queue)))
    };
    let definitions = json!({
        "vhosts": list(|vhost, _| json!({"name": vhost})),
        "queues": list(|vhost, queue| json!({"vhost": vhost, "name": queue})),
        "bindings": list(|vhost, queue| json!({
            "vhost": vhost, "source": "amq.fanout", "destination": queue, "destination_type": "queue",
        })),
    });
    definitions.to_string()
}
