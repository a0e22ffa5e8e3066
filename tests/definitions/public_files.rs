//! Finds the definitions files of public projects, in the folder that `LEVERET_DEFINITIONS` names.

use std::path::PathBuf;
use std::{env, fs};

use leveret::definitions::Definitions;

/// The one file that is not JSON.
pub(crate) const BROKEN: &str = "trailing-comma";

pub(crate) fn folder() -> PathBuf {
    env::var_os("LEVERET_DEFINITIONS").expect("LEVERET_DEFINITIONS must name the folder").into()
}

/// Every file's name without `.json`, sorted.
pub(crate) fn names() -> Vec<String> {
    let files = fs::read_dir(folder()).unwrap().map(|entry| entry.unwrap().file_name());
    let mut names =
        Vec::from_iter(files.filter_map(|file| Some(file.to_str()?.strip_suffix(".json")?.into())));
    names.sort();
    names
}

pub(crate) fn bytes(name: &str) -> Vec<u8> {
    fs::read(folder().join(format!("{name}.json"))).unwrap()
}

/// Every file but the broken one, by name, read with the default options.
pub(crate) fn loadable() -> impl Iterator<Item = (String, Definitions)> {
    names().into_iter().filter(|name| name != BROKEN).map(|name| {
        let read = Definitions::from_json(bytes(&name));
        let definitions = read.unwrap_or_else(|error| panic!("{name}: {error}"));
        (name, definitions)
    })
}
