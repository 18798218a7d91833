#![no_main]

use meshlang::session::Script;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let compiled = Script::from_text("fuzzed", text).and_then(|script| script.compile(&[], &[]));
    if let Err(error) = compiled {
        error.to_string();
    }
});
