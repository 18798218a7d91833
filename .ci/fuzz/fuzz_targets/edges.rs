#![no_main]

use meshlang::data::Contents;

// Without an extension, the contents choose the reader.
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let contents = Contents::of_file("edges".as_ref(), bytes.into());
    if let Ok(graph) = contents.and_then(|contents| contents.graph()) {
        let vertices = 0..graph.vertices.len() as i64;
        assert!(graph.from.iter().chain(&graph.to).all(|id| vertices.contains(id)));
    }
});
