#![no_main]

use leveret_fuzz::topology::{Op, check};

libfuzzer_sys::fuzz_target!(|ops: Vec<Op>| check(&ops));
