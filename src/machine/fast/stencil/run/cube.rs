//! Reading over the links of a hypercube.

use crate::machine::base::simd::vectorised;
use crate::machine::vectors::lane::Lane;
use fearless_simd::Level;

/// Fills the tile that begins at processor `first` with the lanes over these links, or with nonsense
/// for one that is absent.
pub fn gather<T: Lane>(out: &mut [T], lanes: &[T], (size, first): (usize, usize), links: &[T]) {
    let (out, links) = (&mut out[..T::PER_TILE], &links[..T::PER_TILE]);
    let bit = |link: T| 1usize.wrapping_shl(link.word() as u32) & (size - 1);
    vectorised!(Level::new(), _simd => {
        if links.iter().fold(false, |differs, &link| differs | (link != links[0])) {
            let nodes = (first..).zip(links).map(|(node, &link)| node ^ bit(link));
            return out.iter_mut().zip(nodes).for_each(|(out, node)| *out = lanes[node]);
        }
        let own = &lanes[first..][..T::PER_TILE];
        match bit(links[0]) {
            1 => swap_runs(out, own, 1),
            2 => swap_runs(out, own, 2),
            4 => swap_runs(out, own, 4),
            8 => swap_runs(out, own, 8),
            16 => swap_runs(out, own, 16),
            run if (1..T::PER_TILE).contains(&run) => swap_runs(out, own, run),
            bit => out.copy_from_slice(&lanes[first ^ bit..][..T::PER_TILE]),
        }
    })
}

/// Short runs need a loop each, in which their length is known.
#[inline(always)]
fn swap_runs<T: Lane>(out: &mut [T], lanes: &[T], run: usize) {
    for (out, lanes) in out.chunks_exact_mut(2 * run).zip(lanes.chunks_exact(2 * run)) {
        out[..run].copy_from_slice(&lanes[run..]);
        out[run..].copy_from_slice(&lanes[..run]);
    }
}
