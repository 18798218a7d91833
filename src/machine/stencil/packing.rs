//! Between the machine's words and a plane's lanes.

use super::geometry::Geometry;
use super::lane::Lane;
use super::source::Strided;
use crate::ir::Word;

/// Each of the machine's rows: where it lies in a plane, its first processor, and its band.
fn machine_rows(geometry: &Geometry) -> impl Iterator<Item = (usize, usize, usize)> {
    (0..geometry.rows()).flat_map(move |row| {
        (0..geometry.bands(row)).map(move |band| {
            (geometry.row_start(row), (row + band * geometry.rows()) * geometry.columns(), band)
        })
    })
}

#[inline(always)]
pub fn pack_plane<T: Lane>(
    geometry: &Geometry,
    plane: &mut [T],
    Strided { words, stride }: Strided<&[Word]>,
    bit: usize,
) {
    for (start, node, band) in machine_rows(geometry) {
        let put = |(lane, &word): (&mut T, &Word)| {
            *lane = T::wrap(if T::IS_BITS {
                lane.word() & !(1 << band) | (word >> bit & 1) << band
            } else {
                word
            });
        };
        let (lanes, words) =
            (plane[start..][..geometry.columns()].iter_mut(), words[node * stride..].iter());
        match stride {
            1 => lanes.zip(words).for_each(put),
            _ => lanes.zip(words.step_by(stride)).for_each(put),
        }
    }
}

#[inline(always)]
pub fn unpack_plane<T: Lane>(
    geometry: &Geometry,
    plane: &[T],
    Strided { words, stride }: Strided<&mut [Word]>,
    bit: usize,
) {
    let lower = (1 << bit) - 1;
    for (start, node, band) in machine_rows(geometry) {
        let take = |(lane, word): (&T, &mut Word)| {
            *word = if T::IS_BITS {
                *word & lower | (lane.word() >> band & 1) << bit
            } else {
                lane.word()
            }
        };
        let (lanes, words) =
            (plane[start..][..geometry.columns()].iter(), words[node * stride..].iter_mut());
        if stride == 1 {
            lanes.zip(words).for_each(take)
        } else {
            lanes.zip(words.step_by(stride)).for_each(take)
        }
    }
}
