//! Files from public projects, against what RabbitMQ 4.2.5 made of them.

use std::fs;

use leveret::definitions::{Definitions, ReadOptions};
use leveret::{ErrorKind, Headers, Value};
use serde_json::Value as Json;

use crate::invariants;
use crate::public_files::{BROKEN, bytes, folder, loadable, names};

#[test]
#[ignore = "needs LEVERET_DEFINITIONS"]
fn the_trailing_comma_is_refused_with_its_position() {
    let file = bytes(BROKEN);
    let expected = serde_json::from_slice::<Json>(&file).unwrap_err();
    let (line, column) = (expected.line(), expected.column());

    let error = Definitions::from_json(file).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Malformed);
    let text = format!("invalid JSON: trailing comma at line {line} column {column}");
    assert_eq!(error.to_string(), text);
}

#[test]
#[ignore = "needs LEVERET_DEFINITIONS"]
fn every_recorded_answer_agrees_before_and_after_writing() {
    let mut answers = 0;
    for (name, definitions) in loadable() {
        let read_back = Definitions::from_json(definitions.export().json()).unwrap();
        let probes = fs::read_to_string(folder().join(format!("{name}.probes.jsonl"))).unwrap();
        for line in probes.lines() {
            let probe: Json = serde_json::from_str(line).unwrap();
            for definitions in [&definitions, &read_back] {
                let queues = answer(definitions, &probe).map_err(|error| error.to_string());
                assert_eq!(queues.as_ref(), Ok(&probe["queues"]), "{name}: {line}");
            }
            answers += 1;
        }
    }
    assert_eq!(answers, 917);
}

#[test]
#[ignore = "needs LEVERET_DEFINITIONS"]
fn strict_mode_agrees_with_every_verdict() {
    let readme = fs::read_to_string(folder().join("README.md")).unwrap();
    let strict = ReadOptions::new().strict();
    for name in names() {
        let (file, verdict) = (bytes(&name), verdict(&readme, &name));
        let outcome = Definitions::from_json_with(&file, &strict);
        assert_eq!(outcome.is_ok(), verdict == "yes", "{name}: {verdict}, but {outcome:?}");

        if verdict.starts_with("yes into a named vhost") {
            Definitions::from_json_with(&file, &strict.clone().vhost("named")).unwrap();
        } else if let Some(culprit) = verdict.rsplit(['`', '\'']).nth(1) {
            let definitions = Definitions::from_json(&file).unwrap();
            let mut refusals = definitions.problems().iter().filter(|it| it.is_refused());
            let is_blamed =
                refusals.any(|it| it.message().contains(culprit) || it.vhost() == Some(culprit));
            assert!(is_blamed, "{name}: {verdict}, but {definitions:?}");
        }
    }
}

#[test]
#[ignore = "needs LEVERET_DEFINITIONS"]
fn every_file_reads_back_equal_and_writes_the_same_bytes() {
    for name in names() {
        println!("{name}");
        invariants::check(&bytes(&name));
    }
}

/// A file's cell in the column of the README's table that says whether RabbitMQ accepted it.
fn verdict<'a>(readme: &'a str, name: &str) -> &'a str {
    let row = |first: &str| {
        let line = readme.lines().find(|line| line.starts_with(&format!("| {first} |")));
        line.unwrap_or_else(|| panic!("no row for {first}")).split('|').map(str::trim)
    };
    let column = row("File").position(|title| title.starts_with("Accepted")).unwrap();
    row(&format!("`{name}`")).nth(column).unwrap()
}

fn answer(definitions: &Definitions, probe: &Json) -> leveret::Result<Json> {
    let text = |field| probe[field].as_str().unwrap();
    let headers = probe["headers"].as_object().into_iter().flatten();
    let headers = Headers::from_iter(headers.map(|(name, json)| (name, header(json))));
    let topology = definitions.vhost(text("vhost"))?;
    let routes = topology.route_with_headers(text("exchange"), text("routing_key"), &headers)?;
    Ok(topology.queue_names(&routes)?.into())
}

fn header(json: &Json) -> Value {
    match json {
        Json::String(text) => text.into(),
        Json::Bool(flag) => (*flag).into(),
        number => number.as_i64().map_or_else(|| number.as_f64().unwrap().into(), Value::from),
    }
}
