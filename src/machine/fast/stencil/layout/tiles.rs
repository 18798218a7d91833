//! A plane cut into tiles, the unit of work.
//!
//! Tiles at the edge of the grid may be partly padding, and their processors lack some links. Tiles
//! that are alike in this have one *shape*, and each shape gets code of its own, so that the inside
//! of the grid pays nothing for its edges.

use super::geometry::Geometry;
use crate::ir::Topology;
use crate::machine::vectors::lane::{Lane, TILE_ROWS};
use indexmap::IndexSet;
use std::ops::Range;

#[derive(Clone, Copy, Debug)]
pub struct Tile {
    /// Its first lane in a plane.
    pub start: u32,
    /// Its index among all tiles in row-major order.
    pub number: u32,
    pub shape: u32,
}

/// Some of a tile's processors. For each row: its bands, and its lanes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Mask([(u64, Range<usize>); TILE_ROWS]);

/// The default is a tile from the inside of the grid.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Shape {
    /// Its processors, unless it has no padding.
    pub processors: Option<Mask>,
    /// The links that some of them lack, each with those that have it.
    pub lacking: Vec<(usize, Mask)>,
}

impl Shape {
    /// Those that have the link, unless all do.
    pub fn having(&self, link: usize) -> Option<&Mask> {
        self.lacking.iter().find(|lacking| lacking.0 == link).map(|(_, mask)| mask)
    }
}

impl Mask {
    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|(_, lanes)| lanes.is_empty())
    }

    /// Sets its lanes in a tile of zeros to true.
    pub fn draw<T: Lane>(&self, tile: &mut [T]) {
        for (row, (bands, lanes)) in tile.chunks_mut(T::PER_ROW).zip(&self.0) {
            row[lanes.clone()].fill(T::wrap(if T::IS_BITS { *bands as i64 } else { 1 }));
        }
    }
}

/// Every tile, stack by stack, and the shapes that they name. Only the presence of the `tested` links matters.
pub fn cut(geometry: &Geometry, topology: &Topology, tested: &[usize]) -> (Vec<Tile>, Vec<Shape>) {
    // Along each axis only the first and last few tiles differ, so a shape is worked out only once
    // for each combination of such kinds.
    let ways: &[isize] = if tested.is_empty() { &[0] } else { &[0, -1, 1] };
    let (mut tiles, mut corners) = (vec![(geometry.origin, 0)], vec![Vec::new()]);
    for (axis, (&side, &stride)) in geometry.tile.iter().zip(&geometry.strides).enumerate() {
        let (mut signatures, mut firsts) = (IndexSet::new(), Vec::new());
        let kind = |at: usize| {
            let ends = [at, at + side - 1, (at + side).min(geometry.dims[axis]) - 1];
            let inside = |at| ways.iter().map(move |&way| geometry.inside(axis, at, way));
            let probes = (at..at + side.min(TILE_ROWS)).chain(ends);
            let (kind, is_new) =
                signatures.insert_full(probes.flat_map(inside).collect::<Vec<_>>());
            firsts.extend(is_new.then_some(at));
            (at * stride, kind)
        };
        let along: Vec<_> = (0..geometry.dims[axis]).step_by(side).map(kind).collect();
        let kinds = firsts.len();
        let refine = |(start, outer): (usize, usize)| {
            along.iter().map(move |&(offset, kind)| (start + offset, outer * kinds + kind))
        };
        tiles = tiles.into_iter().flat_map(refine).collect();
        let extend = |outer: Vec<usize>| firsts.iter().map(move |&at| [&outer[..], &[at]].concat());
        corners = corners.into_iter().flat_map(extend).collect();
    }
    let mut shapes = IndexSet::new();
    let number =
        |corner: &Vec<usize>| shapes.insert_full(shape(geometry, topology, tested, corner));
    let by_kind: Vec<_> = corners.iter().map(number).collect();
    let tile = |(number, (start, kind)): (u32, (usize, usize))| Tile {
        start: start as u32,
        number,
        shape: by_kind[kind].0 as u32,
    };
    let mut tiles: Vec<Tile> = (0..).zip(tiles).map(tile).collect();
    if geometry.stack() > 1 {
        let stacks = (tiles.len() / geometry.stack()) as u32;
        tiles.sort_by_key(|tile| tile.number % stacks);
    }
    (tiles, shapes.into_iter().collect())
}

fn shape(geometry: &Geometry, topology: &Topology, tested: &[usize], corner: &[usize]) -> Shape {
    let (last, width) = (corner.len() - 1, geometry.width);
    let mask = |moves: &[(usize, isize)]| {
        let way = |axis: usize| moves.iter().find(|it| it.0 == axis).map_or(0, |it| it.1);
        Mask(std::array::from_fn(|row| {
            let at = |axis: usize| corner[axis] + if axis + 1 == last { row } else { 0 };
            let bands = (0..last)
                .fold(!0, |bands, axis| bands & geometry.inside(axis, at(axis), way(axis)));
            let first = corner[last] + if last == 0 { row * width } else { 0 };
            let columns =
                usize::from(way(last) < 0)..geometry.columns() - usize::from(way(last) > 0);
            let [start, end] = [columns.start, columns.end].map(|it| it.saturating_sub(first));
            let lanes = start..end.min(width);
            if bands == 0 || lanes.is_empty() { (0, 0..0) } else { (bands, lanes) }
        }))
    };
    let processors = mask(&[]);
    let having = tested.iter().map(|&link| (link, mask(&topology.moves(link).collect::<Vec<_>>())));
    let lacking = having.filter(|(_, mask)| *mask != processors).collect();
    let is_whole = processors.0.iter().all(|row| *row == (!0, 0..width));
    Shape { processors: (!is_whole).then_some(processors), lacking }
}
