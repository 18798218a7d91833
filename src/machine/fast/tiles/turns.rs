//! Lanes that use variables which routes write run on in order of serial at each processor.
//!
//! Those that are first where they arrive run at once, then the first of the others, and so on. Once a
//! message there is left to the interpreter, so are all that come after it.

use super::code::SERIAL;
use super::columns::Columns;
use super::lanes::{Lanes, sweep};
use super::reading::Reader;
use super::tile::Tile;
use crate::machine::verbs::Stepper;
use crate::machine::verbs::route::Router;
use std::hint::select_unpredictable;
use std::ops::{Range, RangeFrom};

/// In place of a serial's key.
const CLOSED: u32 = 0;
const FREE: u32 = u32::MAX;

#[derive(Clone, Default)]
pub struct Turns {
    /// By processor: one more than the least serial that waits to run on there. The last is for lanes
    /// that need no turn.
    first: Vec<u32>,
    /// By tile: the lanes that have to wait.
    late: Vec<Columns>,
    waiting: Vec<u32>,
}

impl Lanes {
    pub fn run_on_in_turns(&mut self, stepper: &mut Stepper) {
        let (Stepper { world, router, .. }, count) = (&mut *stepper, self.layout.tiles());
        self.turns.first.resize(world.program().topology.size() + 1, FREE);
        self.turns.late.resize(count, Columns::new(self.code.columns.len()));
        self.tiles.resize(2 * count, Tile::new(self.code.columns.len()));
        router.sleepers.wake(world.state.now, &mut router.arrived);
        let (mut due, mut closed, spares) = (0..count, 0, count..2 * count);
        loop {
            self.turns.mark(&stepper.router, closed.., CLOSED);
            closed = stepper.router.arrived.len();
            let is_anyone_first = self.hold_back(due.clone(), stepper);
            self.run_on(due, stepper, self.are_planes_sound);
            self.call_the_late();
            if !is_anyone_first {
                break;
            }
            due = spares.clone();
        }
        self.run_on(spares, stepper, false);
        self.call_the_late();
        self.turns.mark(&stepper.router, 0.., FREE);
    }

    /// Takes out of these tiles the lanes whose turn it is not, and returns whether it is any lane's.
    fn hold_back(&mut self, due: Range<usize>, Stepper { world, router, .. }: &Stepper) -> bool {
        let Self { code, layout, turns, .. } = self;
        let (Some(turn), tiles) = (&code.turn, &mut self.tiles[due]) else { return false };
        let reader = Reader { world, router, layout, are_planes_sound: self.are_planes_sound };
        let turn = reader.bind(turn, &mut self.uniforms.turn);
        sweep(tiles, |tile, scratch| {
            turn.run(&tile.lanes, &mut tile.requests, &mut scratch.space);
            Some(0)
        });
        tiles.iter().filter(|tile| tile.lanes.len() > 0).for_each(|tile| turns.enter(tile));
        let busy = tiles.iter_mut().enumerate().filter(|(_, tile)| tile.lanes.len() > 0);
        busy.fold(false, |any, (index, tile)| any | turns.take_the_late(index, tile))
    }

    /// The lanes that have run in the spares go back to their tiles, and the late take their places.
    fn call_the_late(&mut self) {
        let (tiles, spares) = self.tiles.split_at_mut(self.layout.tiles());
        for ((tile, spare), late) in tiles.iter_mut().zip(spares).zip(&mut self.turns.late) {
            tile.lanes.extend(&spare.lanes, 0..spare.lanes.len());
            spare.lanes.reshape(0, 0);
            std::mem::swap(&mut spare.lanes, late);
        }
    }
}

impl Turns {
    /// Marks the processors of some of the messages that the interpreter is going to run.
    fn mark(&mut self, router: &Router, arrived: RangeFrom<usize>, mark: u32) {
        for &packet in &router.arrived[arrived] {
            self.first[router.travellers[packet].node as usize] = mark;
        }
    }

    fn enter(&mut self, tile: &Tile) {
        let (nowhere, first) = (self.first.len() - 1, &mut self.first[..]);
        for (&node, &serial) in tile.requests[0].iter().zip(&tile.lanes[SERIAL]) {
            let first = &mut first[nowhere.min(node as u32 as usize)];
            *first = (serial as u32 + 1).min(*first);
        }
    }

    /// Returns whether any lane of the tile is first.
    fn take_the_late(&mut self, index: usize, tile: &mut Tile) -> bool {
        self.waiting.resize(self.waiting.len().max(tile.lanes.len()), 0);
        let (first, waiting) = (&mut self.first[..], &mut self.waiting[..]);
        let (nowhere, mut count, mut any) = (first.len() - 1, 0, false);
        let lanes = tile.requests[0].iter().zip(&tile.lanes[SERIAL]);
        for (lane, (&node, &serial)) in lanes.enumerate().rev() {
            let first = &mut first[nowhere.min(node as u32 as usize)];
            let is_first = *first == serial as u32 + 1;
            *first = select_unpredictable(is_first, FREE, *first);
            waiting[count] = lane as u32;
            count += usize::from(!is_first & (node >= 0));
            any |= is_first & (node >= 0);
        }
        tile.lanes.take(&waiting[..count], &mut self.late[index]);
        any
    }
}
