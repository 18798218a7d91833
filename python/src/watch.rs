//! Doing work on other threads, while the caller's stays free for Ctrl-C and for showing progress.

use crate::{Refused, exception};
use meshlang::{Error, Monitor};
use pyo3::intern;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use std::cell::Cell;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

const TICK: Duration = Duration::from_millis(100);
/// Work that ends sooner shows no progress.
const PATIENCE: Duration = Duration::from_millis(500);
const MAX_THREADS: usize = 1024;

thread_local! {
    /// Each of Python's threads has workers of its own, so that none waits for another's run.
    static WORKERS: Cell<Option<Workers>> = const { Cell::new(None) };
}

struct Workers {
    /// It is missing only while this is dropped.
    pool: Option<ThreadPool>,
    /// As they were asked for.
    threads: Option<usize>,
    process: u32,
}

impl Workers {
    fn take(threads: Option<usize>) -> PyResult<Self> {
        let process = std::process::id();
        let fits = |it: &Self| (it.threads, it.process) == (threads, process);
        if let Some(workers) = WORKERS.take().filter(fits) {
            return Ok(workers);
        }
        if threads.is_some_and(|threads| !(1..=MAX_THREADS).contains(&threads)) {
            return Err(Refused::new_err(format!("threads= must be from 1 to {MAX_THREADS}")));
        }
        let pool = ThreadPoolBuilder::new().num_threads(threads.unwrap_or(0));
        // With twice the need, the library never has to switch stacks.
        let pool = pool.stack_size(2 * meshlang::STACK_BYTES).build().map_err(|error| {
            Refused::new_err(format!("cannot start the threads: {error}; ask for fewer"))
        })?;
        Ok(Self { pool: Some(pool), threads, process })
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        // A forked process has the pool, but not the threads that hold its locks.
        if self.process != std::process::id() {
            std::mem::forget(self.pool.take());
        }
    }
}

/// Does `work`, which `monitor` follows, without the interpreter's lock. `watch` is a Python `Watch`.
pub fn watched<T: Send>(
    watch: &Bound<PyAny>,
    monitor: &Monitor,
    work: impl FnOnce() -> Result<T, Error> + Send,
) -> PyResult<T> {
    let py = watch.py();
    let workers = Workers::take(watch.getattr(intern!(py, "threads"))?.extract()?)?;
    let pool = workers.pool.as_ref().expect("it has not been dropped");
    let (handle, start) = (watch.as_unbound(), Instant::now());
    let tick = |py: Python| {
        py.check_signals()?;
        pass_on_notes(handle.bind(py), monitor)?;
        if start.elapsed() >= PATIENCE {
            handle.call_method1(py, "show", (monitor.progress(),))?;
        }
        Ok(())
    };
    monitor.reset();
    let result = py.detach(|| {
        pool.in_place_scope(|scope| {
            let (sender, receiver) = mpsc::sync_channel(1);
            scope.spawn(move |_| _ = sender.send(meshlang::guarded(work).flatten()));
            loop {
                match receiver.recv_timeout(TICK) {
                    Ok(result) => return result.map_err(exception),
                    Err(RecvTimeoutError::Timeout) => {
                        Python::attach(tick).inspect_err(|_: &PyErr| monitor.interrupt())?
                    }
                    Err(RecvTimeoutError::Disconnected) => unreachable!("the work is guarded"),
                }
            }
        })
    });
    WORKERS.set(Some(workers));
    pass_on_notes(watch, monitor)?;
    result
}

fn pass_on_notes(watch: &Bound<PyAny>, monitor: &Monitor) -> PyResult<()> {
    monitor.take_notes().iter().try_for_each(|note| watch.call_method1("say", (note,)).map(drop))
}
