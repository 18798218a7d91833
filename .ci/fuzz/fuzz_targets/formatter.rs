#![no_main]

use meshlang::source::FileId;
use meshlang::tools::format::format;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if meshlang::syntax::parse(FileId(0), text).is_ok() {
        let once = format(FileId(0), text).expect("what parses can be formatted");
        assert_eq!(format(FileId(0), &once).expect("what was formatted parses"), once);
    }
});
