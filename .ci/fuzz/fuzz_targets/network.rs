#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| drop(meshlang::network::parse("file", bytes)));
