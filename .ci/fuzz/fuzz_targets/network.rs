#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| drop(meshlang::comparators::parse("file", bytes)));
