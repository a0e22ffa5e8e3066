#![no_main]

libfuzzer_sys::fuzz_target!(|file: &[u8]| leveret_fuzz::definitions::check(file));
