//! Reading a file or standard input.

use std::ffi::OsString;
use std::fmt::{self, Display};
use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;

use leveret::definitions::Definitions;

use crate::outcome::{Failure, Result};

/// A path on the command line, where `-` is standard input.
#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Input {
    Stdin,
    File(PathBuf),
}

impl Input {
    /// Stops one byte past the limit, so that an endless stream is refused too.
    pub(crate) fn bytes(&self) -> Result<Vec<u8>> {
        let stream: Box<dyn Read> = match self {
            Self::Stdin => Box::new(io::stdin()),
            Self::File(path) => Box::new(File::open(path).map_err(|cause| self.blame(cause))?),
        };
        let mut bytes = Vec::new();
        let mut stream = stream.take(Definitions::MAX_BYTES as u64 + 1);
        stream.read_to_end(&mut bytes).map_err(|cause| self.blame(cause))?;
        if bytes.len() > Definitions::MAX_BYTES {
            let limit = Definitions::MAX_BYTES >> 20;
            return Err(self.blame(format!("the file is over the limit of {limit} MiB")));
        }
        Ok(bytes)
    }

    /// JSON text in UTF-8 or UTF-16, without its byte-order mark.
    pub(crate) fn text(&self) -> Result<String> {
        decode(&self.bytes()?).ok_or_else(|| self.blame("the file is not UTF-8 or UTF-16"))
    }

    /// Standard input can be read only once.
    pub(crate) fn check_apart_from(&self, other: &Self) -> Result<()> {
        match (self, other) {
            (Self::Stdin, Self::Stdin) => Err(Failure::new("only one file can be standard input")),
            _ => Ok(()),
        }
    }

    pub(crate) fn blame(&self, cause: impl Display) -> Failure {
        Failure::at(self, cause)
    }
}

impl From<OsString> for Input {
    fn from(argument: OsString) -> Self {
        if argument == "-" { Self::Stdin } else { Self::File(argument.into()) }
    }
}

impl Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stdin => f.write_str("standard input"),
            Self::File(path) => path.display().fmt(f),
        }
    }
}

/// JSON starts with an ASCII character, so a zero in the first two bytes means UTF-16.
fn decode(bytes: &[u8]) -> Option<String> {
    match bytes {
        [0xFF, 0xFE, rest @ ..] | rest @ [1..=0xFF, 0, ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] | rest @ [0, 1..=0xFF, ..] => utf16(rest, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => str::from_utf8(rest).ok().map(String::from),
    }
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Option<String> {
    let (pairs, []) = bytes.as_chunks() else { return None };
    char::decode_utf16(pairs.iter().copied().map(unit)).map(Result::ok).collect()
}
