//! A run that can go back: the machine as it is now, and checkpoints to replay from.
//!
//! Checkpoints are laid by the clock on the wall, so the way back from any step is short whatever a
//! step costs. Past a memory budget they are thinned, least near the present.

use crate::machine::{Executable, Fault, Machine, Stop, WhatIf};
use crate::session::{self, Error};
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

const CHECKPOINT_BYTES: usize = 256 << 20;
const MAX_CHECKPOINTS: usize = 128;

/// Replaying this much work still feels instant.
const SPACING: Duration = Duration::from_millis(25);

/// Steps between looks at the clock. Cheap steps may be followed by dear ones, so it stays small.
const MAX_STRIDE: u64 = 256;

#[derive(Clone)]
pub struct Timeline {
    machine: Machine,
    is_finished: bool,
    /// The machine before anything ran.
    origin: Rc<Machine>,
    /// In order of step.
    checkpoints: Vec<Rc<Machine>>,
    /// In order of step. Every replay has them too.
    what_ifs: Vec<WhatIf>,
}

/// Why a run stopped short. The timeline then stands at an earlier, sound step.
pub enum Setback {
    Fault(Fault),
    Interrupted,
    /// A fault in Mesh itself.
    Bug(Error),
}

/// Asked after every step whether to stop there.
pub type Watch<'a> = &'a mut dyn FnMut(&Machine) -> bool;

impl Timeline {
    pub fn new(machine: Machine) -> Self {
        Self {
            origin: Rc::new(machine.clone()),
            machine,
            is_finished: false,
            checkpoints: Vec::new(),
            what_ifs: Vec::new(),
        }
    }

    pub fn machine(&self) -> &Machine {
        &self.machine
    }

    pub fn now(&self) -> u64 {
        self.machine.now()
    }

    pub fn is_finished(&self) -> bool {
        self.is_finished
    }

    /// A machine that has yet to run the whole program.
    pub fn start(&self) -> Machine {
        self.revive(&self.origin)
    }

    /// Goes on with a longer program.
    pub fn extend(&mut self, executable: Arc<Executable>) {
        self.machine.extend(executable);
    }

    /// The same run from the start, on a machine with other inputs.
    pub fn anew(&self, mut machine: Machine) -> Self {
        machine.set_what_ifs(self.what_ifs.clone());
        Self { what_ifs: self.what_ifs.clone(), ..Self::new(machine) }
    }

    pub fn what_ifs(&self) -> usize {
        self.what_ifs.len()
    }

    /// Changes the run from the present step on. The next move runs `what_if` first.
    pub fn add(&mut self, what_if: WhatIf) {
        self.forget_after(what_if.step);
        self.checkpoints.retain(|checkpoint| checkpoint.now() <= what_if.step);
        self.what_ifs.push(what_if);
        self.machine.set_what_ifs(self.what_ifs.clone());
    }

    /// Takes back the what-ifs of later steps, which the machine has not come to, and counts them.
    pub fn forget_after(&mut self, step: u64) -> usize {
        let kept = self.what_ifs.partition_point(|what_if| what_if.step <= step);
        let forgotten = self.what_ifs.split_off(kept);
        if let Some(first) = forgotten.first() {
            self.checkpoints.retain(|checkpoint| checkpoint.now() < first.step);
            self.machine.set_what_ifs(self.what_ifs.clone());
        }
        forgotten.len()
    }

    /// Goes forward or back to `target`, or to the end of the program if that comes first.
    pub fn go_to(&mut self, target: u64) -> Result<(), Setback> {
        let nearest = self.checkpoint_before(target);
        if target < self.now() || nearest.now() > self.now() {
            self.machine = self.revive(&nearest);
        }
        self.run(target, None)
    }

    pub fn run(&mut self, target: u64, mut watch: Option<Watch>) -> Result<(), Setback> {
        let (mut stride, mut unsaved, mut is_shared) = (1, Duration::ZERO, true);
        loop {
            let started = Instant::now();
            let until = target.min(self.now() + stride);
            let stop = session::advance(&mut self.machine, until, None)
                .map_err(|bug| self.retreat(Setback::Bug(bug)))?;
            match stop {
                Ok(Stop::Interrupted) => return Err(self.retreat(Setback::Interrupted)),
                Err(fault) => return Err(self.retreat(Setback::Fault(fault))),
                Ok(stop) => self.is_finished = stop == Stop::Finished,
            }
            // The stride after a checkpoint pays for copying. If that counted, each checkpoint could
            // call for the next.
            let took = (!std::mem::take(&mut is_shared)).then(|| started.elapsed());
            unsaved += took.unwrap_or_default();
            let is_seen = watch.as_mut().is_some_and(|watch| watch(&self.machine));
            let is_done = is_seen || self.is_finished || self.now() >= target;
            if is_done || unsaved >= self.spacing() {
                self.lay_checkpoint();
                (unsaved, is_shared) = (Duration::ZERO, true);
            }
            if is_done {
                return Ok(());
            }
            if let Some(took) = took.filter(|_| watch.is_none()) {
                stride = (if took < self.spacing() { stride * 2 } else { stride / 2 })
                    .clamp(1, MAX_STRIDE);
            }
        }
    }

    /// A halted machine cannot go on, so return to the last step that is known to be sound.
    fn retreat(&mut self, setback: Setback) -> Setback {
        let sound = match &setback {
            Setback::Fault(fault) => fault.step.checked_sub(1),
            Setback::Interrupted => None,
            Setback::Bug(_) => self.now().checked_sub(1),
        };
        self.machine = self.revive(&self.checkpoint_before(sound.unwrap_or(self.now())));
        let checkpoint = self.machine.clone();
        let stop = session::advance(&mut self.machine, sound.unwrap_or(checkpoint.now()), None);
        if !matches!(stop, Ok(Ok(Stop::Paused | Stop::Finished))) {
            self.machine = checkpoint;
        }
        self.is_finished = matches!(stop, Ok(Ok(Stop::Finished)));
        setback
    }

    /// After a checkpoint the machine copies whatever it changes, so a large one takes fewer.
    fn spacing(&self) -> Duration {
        SPACING + Duration::from_nanos(2 * self.machine.bytes() as u64)
    }

    fn checkpoint_before(&self, step: u64) -> Rc<Machine> {
        self.checkpoints.iter().rfind(|it| it.now() <= step).unwrap_or(&self.origin).clone()
    }

    fn revive(&self, checkpoint: &Machine) -> Machine {
        let mut machine = checkpoint.clone();
        machine.extend(self.machine.executable().clone());
        machine.set_what_ifs(self.what_ifs.clone());
        machine
    }

    fn lay_checkpoint(&mut self) {
        let (now, checkpoint) = (self.now(), Rc::new(self.machine.clone()));
        match self.checkpoints.binary_search_by_key(&now, |it| it.now()) {
            Ok(index) => self.checkpoints[index] = checkpoint,
            Err(index) => self.checkpoints.insert(index, checkpoint),
        }
        let capacity = (CHECKPOINT_BYTES / self.machine.bytes().max(1)).clamp(1, MAX_CHECKPOINTS);
        while self.checkpoints.len() > capacity {
            let steps: Vec<_> = self.checkpoints.iter().map(|it| it.now()).collect();
            self.checkpoints.remove(least_missed(&steps, now));
        }
    }
}

/// The checkpoint whose loss leaves the smallest gap for its distance from `now`.
fn least_missed(steps: &[u64], now: u64) -> usize {
    let loss = |index: usize| {
        let before = index.checked_sub(1).map_or(0, |before| steps[before]);
        let after = steps.get(index + 1).unwrap_or(&steps[index]);
        (after - before + 1) as f64 / steps[index].abs_diff(now) as f64
    };
    (0..steps.len()).min_by(|&a, &b| loss(a).total_cmp(&loss(b))).unwrap_or(0)
}
