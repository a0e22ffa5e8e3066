//! What must hold for any file at all. The fuzz target checks the same.

use leveret::ErrorKind;
use leveret::definitions::{Definitions, Problem, ProblemKind, ReadOptions};

/// Reading does not panic, strict mode agrees with the problems, and what loads survives writing.
pub fn check(file: &[u8]) {
    let strict = Definitions::from_json_with(file, &ReadOptions::new().strict());
    let Ok(mut definitions) = Definitions::from_json(file) else {
        return assert!(strict.is_err());
    };
    assert_eq!(strict.is_err(), definitions.problems().iter().any(Problem::is_refused));
    assert_round_trip(&definitions);

    definitions.forget_refused();
    assert_round_trip(&definitions);

    let moved = Definitions::from_json_with(file, &ReadOptions::new().vhost("target"));
    assert_round_trip(&moved.unwrap());
}

/// What is written reads back equal, and writes the same bytes again.
pub fn assert_round_trip(definitions: &Definitions) {
    let export = definitions.export();
    match Definitions::from_json(export.json()) {
        Ok(read_back) => {
            assert_eq!(read_back.export().json(), export.json());
            assert_eq!(&read_back, definitions);
        }
        // A single host's metadata lies deeper in a whole-cluster file, perhaps too deep.
        Err(error) => {
            assert_eq!(error.kind(), ErrorKind::LimitExceeded);
            assert!(export.problems().iter().any(|it| it.kind() == ProblemKind::Inexpressible));
        }
    }
}
