//! Ctrl-C. A process has one handler, so it serves whichever run was named last.

use super::Exit;
use crate::machine::Control;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, Once, PoisonError, Weak};

static RUNNING: Mutex<Weak<Control>> = Mutex::new(Weak::new());

/// Ctrl-C ends the process with status 130, unless a run is there to be interrupted.
pub fn exit_on_ctrl_c() {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        // Without a handler Ctrl-C still ends the process, only less politely.
        let _ = ctrlc::set_handler(|| {
            let running = RUNNING.lock().unwrap_or_else(PoisonError::into_inner).upgrade();
            if running.is_none_or(|control| control.interrupt.swap(true, Ordering::Relaxed)) {
                std::process::exit(Exit::Interrupted as i32);
            }
        });
    });
}

/// Ctrl-C sets this interrupt flag. If it is set already, Ctrl-C ends the process.
pub fn interrupt_on_ctrl_c(control: &Arc<Control>) {
    *RUNNING.lock().unwrap_or_else(PoisonError::into_inner) = Arc::downgrade(control);
    exit_on_ctrl_c();
}
