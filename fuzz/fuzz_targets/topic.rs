#![no_main]

use leveret_fuzz::topic::{Op, check};

libfuzzer_sys::fuzz_target!(|ops: Vec<Op>| check(&ops));
