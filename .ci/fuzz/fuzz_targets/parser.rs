#![no_main]

use meshlang::source::FileId;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Err(diagnostic) = meshlang::syntax::parse(FileId(0), text) {
        meshlang_fuzz::render(&diagnostic, text);
    }
});
