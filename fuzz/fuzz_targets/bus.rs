#![no_main]

use leveret_fuzz::bus::{Op, check};

libfuzzer_sys::fuzz_target!(|ops: Vec<Op>| check(&ops));
