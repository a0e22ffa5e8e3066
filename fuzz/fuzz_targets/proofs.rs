#![no_main]

use leveret_fuzz::proofs::{Case, check};

libfuzzer_sys::fuzz_target!(|case: Case| check(&case));
