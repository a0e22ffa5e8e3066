use std::io::Write;

use crate::support::{ORDERS, command, fanouts, leveret, piped};

#[test]
fn every_help_has_examples() {
    leveret(&["--help"]).mentions(0, "Examples:\n  leveret ");
    for name in ["route", "test", "lint", "diff", "prove", "graph"] {
        leveret(&[name, "-h"]).mentions(0, "Examples:\n  leveret ");
    }
    leveret(&[]).fails("Usage:");
}

#[test]
fn control_characters_are_escaped() {
    let name = "a\x1b[2J\u{9b}\u{202e}\tb";
    let file = fanouts(&[("/", name)]);
    let route = ["route", "-", "amq.fanout", ""];
    piped(&file, &route).prints(0, "a\\u{1b}[2J\\u{9b}\\u{202e}\\tb\n");

    let json = piped(&file, &[&route[..], &["--json"]].concat());
    assert_eq!(json.json()["reached"][0], name);
    for run in [json, piped(&file, &["graph", "-", "--format=dot"]), leveret(&["graph", name])] {
        let printed = run.stdout + &run.stderr;
        assert!(!printed.contains(['\x1b', '\u{9b}', '\u{202e}', '\t']), "{printed:?}");
    }
}

#[test]
fn a_name_cannot_forge_a_line_of_a_report() {
    let name = "a\x1b[2J\nforged";
    let file = fanouts(&[("/", name), (name, name)]);
    let dangling = file.replace("amq.fanout", "absent");
    for run in [
        piped(&dangling, &["lint", "-"]),
        piped(&file, &["diff", ORDERS, "-", "--within", "a"]),
        piped(&file, &["prove", "-", "amq.fanout", "#", "--never", name]),
    ] {
        run.mentions(1, r"a\u{1b}[2J\nforged");
        assert!(!run.stdout.contains('\x1b') && !run.stdout.contains("\nforged"), "{run:#?}");
    }
}

#[test]
fn a_closed_pipe_does_not_change_the_answer() {
    for (key, status) in [("jobs", 0), ("other", 1)] {
        let mut child = command(&["route", "-", "", key]).spawn().unwrap();
        drop((child.stdout.take(), child.stderr.take()));
        child.stdin.take().unwrap().write_all(fanouts(&[("/", "jobs")]).as_bytes()).unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(status));
    }
}

/// `script` lends the command a terminal. Its options differ on other systems.
#[cfg(target_os = "linux")]
#[test]
fn a_terminal_gets_colour_unless_it_declines() {
    use crate::support::PROBES;

    let has_colour = |no_color| {
        let output = std::process::Command::new("script")
            .args(["-qec", &format!(r#""$LEVERET" test {ORDERS} {PROBES}"#), "/dev/null"])
            .env("LEVERET", env!("CARGO_BIN_EXE_leveret"))
            .envs([("SHELL", "/bin/sh"), ("TERM", "xterm"), ("NO_COLOR", no_color)])
            .output()
            .expect("util-linux's script is installed");
        assert!(output.status.success());
        output.stdout.contains(&0x1b)
    };
    assert!(has_colour(""));
    assert!(!has_colour("1"));
}
