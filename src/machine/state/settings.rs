//! How a run is made, apart from its program and input.

use super::fault::Cause;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

/// Under a step limit, a loop may go round this often without taking a step: a few seconds' worth.
pub const MAX_IDLE_ROUNDS: u64 = 5_000_000;

#[derive(Clone, Debug)]
pub struct Settings {
    pub seed: u64,
    /// Off, every step is taken one at a time. Nothing but the speed changes.
    pub fast_paths: bool,
    pub profile: bool,
    /// Keep every input's rows, even those that the program computed.
    pub keep_inputs: bool,
    pub max_steps: Option<u64>,
    pub control: Arc<Control>,
}

/// What other threads can see and do while a machine runs.
#[derive(Debug, Default)]
pub struct Control {
    pub interrupt: AtomicBool,
    pub steps: AtomicU64,
}

impl Control {
    #[inline]
    pub fn is_interrupted(&self) -> bool {
        self.interrupt.load(Ordering::Relaxed)
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            seed: 0,
            fast_paths: true,
            profile: false,
            keep_inputs: false,
            max_steps: None,
            control: Arc::default(),
        }
    }
}

impl Settings {
    #[inline]
    pub fn is_interrupted(&self) -> bool {
        self.control.is_interrupted()
    }

    /// Why a loop that has gone round this often without a step must stop, if it must.
    #[inline]
    pub fn overdue(&self, rounds: u64) -> Option<Cause> {
        if self.is_interrupted() {
            return Some(Cause::Interrupted);
        }
        (rounds >= MAX_IDLE_ROUNDS && self.max_steps.is_some_and(|limit| rounds > limit))
            .then_some(Cause::Endless(rounds))
    }
}
