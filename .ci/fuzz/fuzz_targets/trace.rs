#![no_main]

use meshlang::machine::{Event, Sink};
use meshlang::trace::{Reader, State};

/// The reader promises that every event is in range, so replaying one never panics.
struct Replay(State);

impl Sink for Replay {
    fn event(&mut self, _: u64, event: &Event) {
        self.0.apply(event);
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok((recording, reader)) = Reader::open("file", bytes) {
        let _ = reader.replay(&recording, &mut Replay(State::new(&recording.program)));
    }
});
