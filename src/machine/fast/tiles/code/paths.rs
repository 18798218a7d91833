//! Follows a kernel's blocks for all lanes at once, so that its branches become selects.
//!
//! A lane that would fail, make or move a packet, or go round a loop too often drops out: it is on no path.

use super::inputs::{Column, MOST_DRAWS, Plane, Scalar};
use super::network::Network;
use super::tallies::Tallies;
use super::values::{FALSE, Id, TRUE, Values};
use super::{Effect, Target};
use crate::ir::{Binary, FieldId, Program, Query, Range, Slot, Word};
use crate::machine::base::thresholds::Threshold;
use crate::machine::rules::Kernel;
use crate::machine::rules::code::{Code, Exit, Instruction, NODE, QueueCode, TRAVELLER, Var};
use std::collections::{BTreeMap, BTreeSet};

/// Enough for a loop over a processor's links, or over the bits of its number.
const MOST_REPEATS: Threshold = Threshold::new(33, 4);
/// Longer code would be no faster than the interpreter.
const MOST_VALUES: usize = 2048;

/// The lanes that have come one way, and what they have set.
#[derive(Clone)]
pub struct Path {
    pub guard: Id,
    pub vars: BTreeMap<Var, Id>,
    /// By column of the packet.
    pub edits: BTreeMap<usize, Id>,
    /// How many random numbers.
    pub drawn: Id,
    /// Whether the lanes have dropped their packets, which ends a path.
    pub has_dropped: bool,
}

pub struct Follower<'a, 'b> {
    pub values: &'a mut Values<'b>,
    pub program: &'a Program,
    pub network: Network<'a>,
    pub route: usize,
    pub now: Id,
    pub after_hop: Option<AfterHop<'a>>,
}

/// What lanes must heed as they run on, before other messages do.
pub struct AfterHop<'a> {
    /// The variables that the running routes write.
    pub written: &'a BTreeSet<FieldId>,
    pub tallies: Tallies,
    /// Those that a `wait` reads. Only the interpreter wakes its packet.
    pub awaited: BTreeSet<FieldId>,
    /// Whether no route changes the length of a queue but by travelling.
    pub are_counts_steady: bool,
    /// Whether nothing that runs on could tell when a packet is dropped.
    pub may_drop: bool,
    /// How many numbers were drawn to choose the hop.
    pub drawn: Id,
    /// In the order in which any one lane makes them.
    pub effects: Vec<Effect<Id, Id>>,
    /// The lanes that use a variable that is written, and is no tally.
    pub touches: Id,
}

impl Path {
    pub fn var(&self, var: Var) -> Id {
        self.vars.get(&var).copied().unwrap_or(FALSE)
    }
}

impl Follower<'_, '_> {
    /// The lanes of `guard` at `here`, with these locals.
    pub fn start(&mut self, guard: Id, here: Id, locals: impl Iterator<Item = (Var, Id)>) -> Path {
        let packet = self.values.column(Column::Packet).unwrap_or(FALSE);
        let vars = locals.chain([(NODE, here), (TRAVELLER, packet)]).collect();
        Path { guard, vars, edits: BTreeMap::new(), drawn: FALSE, has_dropped: false }
    }

    /// The paths from a block to the kernel's end, or to a travel.
    pub fn follow(&mut self, kernel: &Kernel, first: usize, path: Path) -> Vec<(Exit, Path)> {
        let mut waiting = BTreeMap::from([(first, path)]);
        let mut repeats = vec![0; kernel.blocks.len()];
        let mut ends = Vec::new();
        while let Some((index, mut path)) = waiting.pop_first() {
            let block = &kernel.blocks[index];
            let mut temps = vec![FALSE; kernel.temps];
            for instruction in &block.code {
                temps[instruction.result as usize] = self.execute(instruction, &temps, &mut path);
            }
            match block.exit {
                _ if path.guard == FALSE => {}
                Exit::Jump(next) | Exit::Enter { start: next, .. } => {
                    self.join(&mut waiting, next, path)
                }
                Exit::Repeat(start, _) if self.may_repeat(repeats[index]) => {
                    repeats[index] += 1;
                    self.join(&mut waiting, start, path)
                }
                Exit::Branch { condition, then, otherwise } => {
                    let holds = temps[condition as usize];
                    for (next, holds) in [(then, holds), (otherwise, self.values.not(holds))] {
                        let guard = self.values.both(path.guard, holds);
                        self.join(&mut waiting, next, Path { guard, ..path.clone() });
                    }
                }
                Exit::End | Exit::Travel(_) => ends.push((block.exit, path)),
                Exit::Repeat(..) | Exit::Copy { .. } => {}
            }
        }
        ends
    }

    /// All lanes pay for every round. That is worth it while they choose, since one that drops out
    /// there stops them all.
    fn may_repeat(&self, repeats: usize) -> bool {
        let is_short = repeats < MOST_REPEATS.get() && self.values.all.len() < MOST_VALUES;
        repeats == 0 || self.after_hop.is_none() && is_short
    }

    fn join(&mut self, waiting: &mut BTreeMap<usize, Path>, block: usize, mut path: Path) {
        if path.guard == FALSE {
            return;
        }
        if let Some(other) = waiting.remove(&block) {
            for (var, theirs) in other.vars {
                let own = path.vars.get(&var).copied().unwrap_or(theirs);
                path.vars.insert(var, self.values.select(other.guard, theirs, own));
            }
            let edited: BTreeSet<usize> =
                path.edits.keys().chain(other.edits.keys()).copied().collect();
            for column in edited {
                let [theirs, own] = [&other.edits, &path.edits]
                    .map(|edits| self.part(edits, Slot::Column(column)).unwrap_or(FALSE));
                path.edits.insert(column, self.values.select(other.guard, theirs, own));
            }
            path.drawn = self.values.select(other.guard, other.drawn, path.drawn);
            path.guard = self.values.either(other.guard, path.guard);
        }
        waiting.insert(block, path);
    }

    fn execute(&mut self, instruction: &Instruction, temps: &[Id], path: &mut Path) -> Id {
        if path.guard == FALSE {
            return FALSE;
        }
        let args: Vec<Id> = instruction.args.iter().map(|&temp| temps[temp as usize]).collect();
        let is_on = instruction.guard.map_or(TRUE, |guard| temps[guard as usize]);
        let (result, is_sound) = match instruction.code {
            Code::Field(code) => {
                let runs = self.values.both(path.guard, is_on);
                self.access(code, &args, runs)
            }
            _ => self.evaluate(&instruction.code, &args, path),
        }
        .unwrap_or((FALSE, FALSE));
        match instruction.code {
            _ if is_sound == FALSE => {}
            Code::Queue(QueueCode::Edit(column)) => {
                path.edits.insert(column, self.values.select(is_on, args[1], result));
            }
            Code::Random => path.drawn = self.values.sure(Binary::Add, path.drawn, is_on),
            _ => {}
        }
        let is_off = self.values.not(is_on);
        let goes_on = self.values.either(is_off, is_sound);
        path.guard = self.values.both(path.guard, goes_on);
        result
    }

    /// The result, and where it is sound.
    fn evaluate(&mut self, code: &Code, args: &[Id], path: &mut Path) -> Option<(Id, Id)> {
        let values = &mut *self.values;
        let is_own = || args[0] == path.var(TRAVELLER);
        let result = match *code {
            Code::Const(word) => values.constant(word),
            Code::Register(register) => values.scalar(Scalar::Register(register)),
            Code::Now => self.now,
            Code::HasOffers => values.scalar(Scalar::HasOffers(self.route)),
            Code::Get(var) => path.var(var),
            Code::Put(var) => path.vars.insert(var, args[0]).unwrap_or(FALSE),
            Code::Unary(op) => return Some(values.unary(op, args[0])),
            Code::Binary(op) => return values.where_safe(op, args[0], args[1]),
            Code::Select => values.select(args[0], args[1], args[2]),
            Code::Neighbour => self.network.neighbour(values, args[0], args[1]),
            Code::Network(Query::ShortestLink) => {
                return self.network.shortest_link(values, args[0], args[1]);
            }
            Code::Network(query) => self.network.ask(values, query, args[0], args[1]),
            Code::Observe(collection) => {
                let (is_made, on) = (path.guard, Target::Collection(collection));
                self.after_hop.as_mut()?.effects.push(Effect { on, is_made, word: args[0] });
                FALSE
            }
            Code::Queue(QueueCode::Drop) if is_own() && self.after_hop.as_ref()?.may_drop => {
                path.has_dropped = true;
                FALSE
            }
            Code::Random => return self.draw(args[1], path.drawn),
            Code::Queue(QueueCode::Part(slot)) if is_own() => self.part(&path.edits, slot)?,
            Code::Queue(QueueCode::Edit(column)) if is_own() => {
                self.part(&path.edits, Slot::Column(column))?
            }
            Code::Queue(QueueCode::Count(queue))
                if self.after_hop.as_ref().is_none_or(|it| it.are_counts_steady) =>
            {
                values.gather(Plane::Count(queue), args[0])
            }
            Code::RequireLink => return Some((args[0], values.sure(Binary::Le, FALSE, args[0]))),
            Code::RequireNode => {
                let nodes = self.network.nodes();
                return Some((values.known(args[0], nodes), values.is_within(args[0], nodes)));
            }
            Code::Offer(offer) => {
                let word = values.gather(Plane::Offer { route: self.route, offer }, args[0]);
                let is_there = values.sure(Binary::Le, FALSE, args[0]);
                let has_offers = values.scalar(Scalar::HasOffers(self.route));
                return Some((word, values.both(is_there, has_offers)));
            }
            Code::Table(table) => {
                let indices = Range::below(self.program.tables[table.index()].len());
                let word = values.gather(Plane::Table(table), args[0]);
                return Some((word, values.is_within(args[0], indices)));
            }
            _ => return None,
        };
        Some((result, TRUE))
    }

    fn part(&mut self, edits: &BTreeMap<usize, Id>, slot: Slot) -> Option<Id> {
        match slot {
            Slot::Column(column) if edits.contains_key(&column) => Some(edits[&column]),
            _ => self.values.column(Column::Part(slot)),
        }
    }

    /// A lane's count of draws, once it has made this many on its path.
    pub fn draws_after(&mut self, drawn: Id) -> Option<Id> {
        let before = self.values.column(Column::Draws)?;
        let earlier = self.after_hop.as_ref().map_or(FALSE, |it| it.drawn);
        let in_this_step = self.values.sure(Binary::Add, earlier, drawn);
        Some(self.values.sure(Binary::Add, before, in_this_step))
    }

    fn draw(&mut self, bound: Id, drawn: Id) -> Option<(Id, Id)> {
        let (count, values) = (self.draws_after(drawn)?, &mut *self.values);
        let serial = values.column(Column::Serial)?;
        let fits = values.sure_with(Binary::Lt, count, MOST_DRAWS as Word / 2);
        let has_room = values.sure(Binary::Lt, FALSE, bound);
        Some((values.draw(serial, count, bound), values.both(fits, has_room)))
    }
}
