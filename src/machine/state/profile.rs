//! Where a run's time goes, what ran each statement, and what kept it from a faster way.

use crate::ir::Span;
use indexmap::IndexMap;
use smallvec::SmallVec;
use web_time::Instant;

/// What runs every verb that no fast executor takes.
pub const STEPPING: &str = "stepping";

/// Why an executor does not take a verb.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Refusal {
    pub reason: &'static str,
    /// The code to blame, if it is not the verb as a whole.
    pub span: Option<Span>,
}

pub fn refuse<T>(reason: &'static str) -> Result<T, Refusal> {
    Err(Refusal { reason, span: None })
}

/// What one statement cost.
#[derive(Clone, Debug, Default)]
pub struct Cost {
    pub seconds: f64,
    pub ways: Vec<Way>,
    /// The latest refusal since it last ran.
    refusal: Option<Refusal>,
}

/// How much of a statement one executor ran.
#[derive(Clone, Copy, Debug)]
pub struct Way {
    pub executor: &'static str,
    /// In steps; a rule that takes none counts as one.
    pub steps: u64,
    /// From the next faster executor.
    pub refusal: Option<Refusal>,
}

/// Statements that run as one, each with its weight.
pub type Shares = SmallVec<[(Span, usize); 2]>;

/// All its methods do nothing unless it has been started.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    pub costs: IndexMap<Span, Cost>,
    current: Shares,
    since: Option<Instant>,
}

impl Profile {
    pub fn start(&mut self) {
        self.since = Some(Instant::now());
    }

    pub fn stop(&mut self) {
        self.share(Shares::new);
        self.since = None;
    }

    #[inline]
    pub fn is_on(&self) -> bool {
        self.since.is_some()
    }

    /// From now on, time is charged to this statement. Returns who was charged before.
    #[inline]
    pub fn turn_to(&mut self, span: Span) -> Shares {
        self.share(|| smallvec::smallvec![(span, 1)])
    }

    /// Like [`Self::turn_to`], for several statements.
    #[inline]
    pub fn share(&mut self, shares: impl FnOnce() -> Shares) -> Shares {
        if self.is_on() { self.switch(shares()) } else { Shares::new() }
    }

    fn switch(&mut self, shares: Shares) -> Shares {
        let now = Instant::now();
        let seconds = (now - self.since.replace(now).unwrap_or(now)).as_secs_f64();
        let total: usize = self.current.iter().map(|&(_, weight)| weight).sum();
        for &(span, weight) in &self.current {
            self.costs.entry(span).or_default().seconds += seconds * weight as f64 / total as f64;
        }
        std::mem::replace(&mut self.current, shares)
    }

    #[inline]
    pub fn refused(&mut self, span: Span, refusal: Refusal) {
        if self.is_on() {
            self.costs.entry(span).or_default().refusal = Some(refusal);
        }
    }

    #[inline]
    pub fn ran(&mut self, span: Span, executor: &'static str, steps: u64) {
        if self.is_on() {
            let cost = self.costs.entry(span).or_default();
            let refusal = cost.refusal.take();
            cost.add(Way { executor, steps, refusal });
        }
    }
}

impl Cost {
    pub fn add(&mut self, way: Way) {
        match self.ways.iter_mut().find(|known| known.executor == way.executor) {
            Some(known) => {
                known.steps += way.steps;
                known.refusal = known.refusal.or(way.refusal);
            }
            None => self.ways.push(way),
        }
    }

    /// The executor that ran most of it, if it is a verb.
    pub fn main_way(&self) -> Option<&Way> {
        self.ways.iter().max_by_key(|way| way.steps)
    }
}
