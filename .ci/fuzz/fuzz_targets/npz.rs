#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| meshlang_fuzz::read_table("a.npz", bytes));
