//! Between which steps packets arrive at each position of a line.
//!
//! On a regular pattern nearly every processor sees traffic from all sides, but not at one time.

use super::Peak;
use super::line::{Lines, Schedule};
use crate::machine::base::simd::vectorised;
use fearless_simd::Level;

/// The first and the last step; there are none if the first is later.
pub type Window = [u32; 2];

/// By position, for each direction: no packet arrives outside this.
pub fn of_line(lines: &Lines, schedule: &Schedule) -> Vec<[Window; 2]> {
    let side = lines.axis.side;
    let mut windows = vec![[[u32::MAX, 0]; 2]; side as usize];
    for (movers, minus) in schedule.0.iter().zip([false, true]).filter(|it| !it.0.is_empty()) {
        // By entrance: the first seat of those that start before it, and the last of those that get so far.
        let (mut firsts, mut lasts) =
            (vec![u32::MAX; side as usize + 1], vec![0; side as usize + 1]);
        for mover in movers {
            let (first, last) =
                (&mut firsts[mover.start as usize + 1], &mut lasts[mover.exit as usize]);
            (*first, *last) = (mover.first_seat.min(*first), mover.last_seat.max(*last));
        }
        let (mut first, mut last) = (u32::MAX, 0);
        for (early, late) in firsts.iter_mut().zip(lasts.iter_mut().rev()) {
            (first, last) = (first.min(*early), last.max(*late));
            (*early, *late) = (first, last);
        }
        for (position, window) in (0..).zip(&mut windows) {
            let entrance = lines.entrance(position, minus);
            let (first, last) = (firsts[entrance as usize], lasts[entrance as usize]);
            if first <= last {
                window[usize::from(minus)] = [first + entrance - side, last + entrance - side];
            }
        }
    }
    windows
}

/// One window for each processor of a line.
#[derive(Default)]
pub struct Column {
    firsts: Vec<u32>,
    lasts: Vec<u32>,
}

impl Column {
    pub fn fill(&mut self, windows: impl Iterator<Item = Window> + Clone) {
        self.firsts.clear();
        self.lasts.clear();
        self.firsts.extend(windows.clone().map(|[first, _]| first));
        self.lasts.extend(windows.map(|[_, last]| last));
    }
}

/// The most windows that are open at once, and the first step with that many. The larger is higher.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Overlap(u32);

impl Overlap {
    /// Later steps count as this one, which can only raise a bound.
    const LAST_STEP: u32 = (1 << 28) - 1;

    #[inline(always)]
    fn new(windows: u32, step: u32) -> Self {
        Self(windows << 28 | (Self::LAST_STEP - step.min(Self::LAST_STEP)))
    }

    /// The peak at `node` if it held `parked` packets throughout, and one more in each window.
    pub fn peak(self, node: u32, parked: u32) -> Peak {
        Peak { packets: parked + (self.0 >> 28), step: !self.0 & Self::LAST_STEP, node }
    }
}

/// By position.
pub fn overlaps(columns: &[Column]) -> Vec<Overlap> {
    let len = columns[0].firsts.len();
    let (mut best, mut open) = (vec![Overlap::new(0, 1); len], vec![0; len]);
    vectorised!(Level::new(), _simd => for Column { firsts: steps, .. } in columns {
        open.fill(0);
        for Column { firsts, lasts } in columns {
            for (((open, step), first), last) in open.iter_mut().zip(steps).zip(firsts).zip(lasts) {
                *open += u32::from((first <= step) & (step <= last));
            }
        }
        for ((best, &open), &step) in best.iter_mut().zip(&open).zip(steps) {
            *best = Overlap::new(open, step).max(*best);
        }
    });
    best
}
