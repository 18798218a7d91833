//! The allocator of a process that may be the `mesh` command.

use crate::tools::grade::limits::count_memory;
use mimalloc::MiMalloc;
use std::alloc::{GlobalAlloc, Layout};
use std::io::Write;

/// mimalloc, which asks for huge pages: large runs otherwise spend much of their time in page
/// faults. When memory runs out it ends the process with an explanation, where Rust would abort.
/// It also keeps the memory limit of `mesh grade`.
pub struct Allocator;

const OUT_OF_MEMORY: &str = "  × the run needs more memory than the system gives it
  help: use a smaller machine or fewer packets, and look for a loop that makes packets without end
";

fn granted(block: *mut u8) -> *mut u8 {
    if block.is_null() {
        let _ = std::io::stderr().write_all(OUT_OF_MEMORY.as_bytes());
        std::process::exit(2);
    }
    block
}

// SAFETY: every call goes to mimalloc unchanged, and returns its result or not at all.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count_memory(layout.size() as isize);
        granted(unsafe { MiMalloc.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count_memory(layout.size() as isize);
        granted(unsafe { MiMalloc.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count_memory(size as isize - layout.size() as isize);
        granted(unsafe { MiMalloc.realloc(block, layout, size) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        count_memory(-(layout.size() as isize));
        unsafe { MiMalloc.dealloc(block, layout) }
    }
}
