//! Between which steps packets arrive at each position of a line.
//!
//! On a regular pattern nearly every processor sees traffic from all sides, but not at one time.

use super::Peak;
use super::line::{Lines, Schedule};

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

/// The peak at `node` if it held `parked` packets throughout, and one more in each of the windows.
#[inline]
pub fn peak(node: u32, parked: u32, windows: &[Window]) -> Peak {
    let mut best = u64::from(!1u32);
    for &[step, _] in windows {
        let open = windows.iter().filter(|&&[first, last]| (first <= step) & (step <= last));
        best = best.max((open.count() as u64) << 32 | u64::from(!step));
    }
    Peak { packets: parked + (best >> 32) as u32, step: !best as u32, node }
}
