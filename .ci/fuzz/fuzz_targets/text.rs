#![no_main]

use meshlang::data::Format;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| meshlang_fuzz::read_table(Format::Text, bytes));
