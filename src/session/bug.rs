//! Faults in Mesh itself. A panic becomes an error of the one run, entry or command that met it.

use super::{Error, Exit};
use crate::machine::{Fault, Machine, Sink, Stop};
use crate::source::Diagnostic;
use std::any::Any;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Mutex, PoisonError};

/// What the message of such an error starts with.
pub const FAULT_IN_MESH: &str = "a fault in Mesh";

/// The latest panic's place in the source. It is not per thread, since a panic on a worker is
/// caught on the thread that waits for it.
static PLACE: Mutex<Option<(String, String)>> = Mutex::new(None);

/// Keeps panics from printing themselves, unless `RUST_BACKTRACE` asks for that. This holds for the
/// whole process, so it is for a command to call, and not for the library.
pub fn silence_panics() {
    let print = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        let place = info.location().map(|it| (message(info.payload()).into(), it.to_string()));
        *PLACE.lock().unwrap_or_else(PoisonError::into_inner) = place;
        if std::env::var_os("RUST_BACKTRACE").is_some_and(|it| it != "0") {
            print(info);
        }
    }));
}

/// Turns a panic into an error. After one, whatever `work` was changing may be half changed, and
/// must be thrown away.
pub fn guarded<T>(work: impl FnOnce() -> T) -> Result<T, Error> {
    panic::catch_unwind(AssertUnwindSafe(work)).map_err(|payload| {
        let message = message(&*payload);
        let place = match &*PLACE.lock().unwrap_or_else(PoisonError::into_inner) {
            Some((latest, place)) if latest == message => format!(" at {place}"),
            _ => String::new(),
        };
        let diagnostic = Diagnostic::new(format!("{FAULT_IN_MESH}: {message}")).hint(format!(
            "your program is not to blame; please report it with this command: version {}{place}",
            env!("CARGO_PKG_VERSION")
        ));
        Error { exit: Exit::Bug, ..diagnostic.into() }
    })
}

/// [`Machine::advance`], guarded.
pub fn advance(
    machine: &mut Machine,
    until: u64,
    sink: Option<&mut dyn Sink>,
) -> Result<Result<Stop, Fault>, Error> {
    guarded(|| {
        let stop = machine.advance(until, sink);
        // No program is known to cause a panic, so in the tests' own build a check can ask for one.
        #[cfg(all(feature = "internals", debug_assertions))]
        assert!(
            machine.observations().checks.iter().all(|it| it.ok || it.message != "panic now"),
            "as the test asked"
        );
        stop
    })
}

fn message(payload: &(dyn Any + Send)) -> &str {
    match payload.downcast_ref::<String>() {
        Some(text) => text,
        None => payload.downcast_ref::<&str>().copied().unwrap_or("it has no message"),
    }
}
