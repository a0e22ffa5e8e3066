//! A test that runs itself again in a child process, which plays the part that crashes.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const STORE: &str = "LEVERET_CHILD_STORE";

/// The child's reports come on its standard error, along with any panic.
pub(super) fn command(store: &Path) -> Command {
    let test = std::thread::current().name().expect("a test names its thread").to_owned();
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", &test, "--nocapture"]).env(STORE, store);
    // Any core dump goes away with the store.
    command.current_dir(store.parent().unwrap());
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
    command
}

/// The store to work on, if this is the child.
pub(super) fn store() -> Option<PathBuf> {
    std::env::var_os(STORE).map(PathBuf::from)
}

/// One short write, which a kill cannot cut in two. A child ends if its parent has.
pub(super) fn report(line: impl std::fmt::Display) {
    if std::io::stderr().write_all(format!("{line}\n").as_bytes()).is_err() {
        std::process::exit(1);
    }
}
