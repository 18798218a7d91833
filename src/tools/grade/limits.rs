//! Limits on the time and memory of this whole process, checking included. They are kept by the
//! process itself, so they hold alike on every system, and even if its parent has gone.

use std::sync::atomic::{AtomicBool, AtomicIsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

/// The exit statuses of a process that has passed a limit.
pub const OUT_OF_MEMORY: i32 = 3;
pub const OUT_OF_TIME: i32 = 4;

static IS_COUNTING: AtomicBool = AtomicBool::new(false);
static BYTES_LEFT: AtomicIsize = AtomicIsize::new(0);

/// From now on, the heap may grow by this much.
pub fn limit_memory(mebibytes: u32) {
    BYTES_LEFT.store((mebibytes as isize).saturating_mul(1 << 20), Ordering::Relaxed);
    IS_COUNTING.store(true, Ordering::Relaxed);
}

/// For the allocator to call before the heap grows or shrinks by this many bytes.
#[inline]
pub fn count_memory(bytes: isize) {
    if IS_COUNTING.load(Ordering::Relaxed) && BYTES_LEFT.fetch_sub(bytes, Ordering::Relaxed) < bytes
    {
        // Leaving may allocate too.
        IS_COUNTING.store(false, Ordering::Relaxed);
        std::process::exit(OUT_OF_MEMORY);
    }
}

/// Ends the process when its time is up, unless it is dropped first.
pub struct Alarm(Sender<Duration>);

impl Alarm {
    pub fn after(mut time: Duration) -> Self {
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || {
            loop {
                match receiver.recv_timeout(time) {
                    Ok(anew) => time = anew,
                    Err(RecvTimeoutError::Disconnected) => return,
                    Err(RecvTimeoutError::Timeout) => std::process::exit(OUT_OF_TIME),
                }
            }
        });
        Self(sender)
    }

    pub fn reset(&self, time: Duration) {
        _ = self.0.send(time);
    }
}
