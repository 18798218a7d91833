//! Follows a kernel's blocks for all lanes at once, so that its branches become selects.
//!
//! A lane that would fail, have an effect whose order matters, or go round a loop twice drops out: it is on
//! no path.

use super::inputs::{Column, MOST_DRAWS, Plane, Scalar};
use super::network::Network;
use super::tallies::{Tallies, Tally};
use super::values::{FALSE, HALF, Id, TRUE, Values};
use crate::ir::{Binary, CollectionId, FieldId, Program, Query, Range, Slot, Word};
use crate::machine::rules::Kernel;
use crate::machine::rules::code::{
    Code, Exit, FieldCode, Instruction, NODE, QueueCode, TRAVELLER, Var,
};
use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

/// The lanes that have come one way, and what they have set.
#[derive(Clone)]
pub struct Path {
    pub guard: Id,
    pub vars: BTreeMap<Var, Id>,
    /// By column of the packet.
    pub edits: BTreeMap<usize, Id>,
    pub shares: Shares,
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

/// What lanes must heed as they run on, in no order and before other messages do.
pub struct AfterHop<'a> {
    /// The variables that the running routes write.
    pub written: &'a BTreeSet<FieldId>,
    pub tallies: &'a Tallies,
    /// Whether no route changes the length of a queue but by travelling.
    pub are_counts_steady: bool,
    /// Whether nothing that runs on could tell when a packet is dropped.
    pub may_drop: bool,
    /// How many numbers were drawn to choose the hop.
    pub drawn: Id,
    /// In the order in which any one lane makes them.
    pub observations: Vec<(CollectionId, Share)>,
}

/// What a lane adds to a word of a tally, or to a collection.
#[derive(Clone, Copy)]
pub struct Share {
    pub is_made: Id,
    pub word: Id,
}

/// By variable, and place in it.
pub type Shares = BTreeMap<(FieldId, Id), Share>;

impl Share {
    /// Puts `share` in the entry where the condition holds.
    pub fn overlay(values: &mut Values, holds: Id, share: Self, entry: Entry<(FieldId, Id), Self>) {
        let own = entry.or_insert(Self { is_made: FALSE, ..share });
        own.is_made = values.select(holds, share.is_made, own.is_made);
        own.word = values.select(holds, share.word, own.word);
    }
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
        Path {
            guard,
            vars,
            edits: BTreeMap::new(),
            shares: Shares::new(),
            drawn: FALSE,
            has_dropped: false,
        }
    }

    /// The paths from a block to the kernel's end, or to a travel.
    pub fn follow(&mut self, kernel: &Kernel, first: usize, path: Path) -> Vec<(Exit, Path)> {
        let mut waiting = BTreeMap::from([(first, path)]);
        let mut repeated = BTreeSet::new();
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
                Exit::Repeat(start, _) if repeated.insert(index) => {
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
            let is_own = self.values.not(other.guard);
            for (_, own) in path.shares.iter_mut().filter(|it| !other.shares.contains_key(it.0)) {
                own.is_made = self.values.both(is_own, own.is_made);
            }
            for (word, theirs) in other.shares {
                Share::overlay(self.values, other.guard, theirs, path.shares.entry(word));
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
            Code::Field(FieldCode::Store(field)) => {
                (FALSE, self.store(field, &args, is_on, path).unwrap_or(FALSE))
            }
            _ => self.evaluate(&instruction.code, &args, path).unwrap_or((FALSE, FALSE)),
        };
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
            Code::Unary(op) => values.unary(op, args[0])?,
            Code::Binary(op) if op.is_on_floats() && op.can_fail() => {
                let result = values.binary(op, args[0], args[1])?;
                let zero_if_finite = values.binary(Binary::FloatSub, result, result)?;
                return Some((result, values.is(zero_if_finite, 0)));
            }
            Code::Binary(op) => values.binary(op, args[0], args[1])?,
            Code::Select => values.select(args[0], args[1], args[2]),
            Code::Neighbour | Code::Network(Query::Neighbour) => {
                self.network.neighbour(values, args[0], args[1])
            }
            Code::Network(Query::ShortestLink) => {
                return self.network.shortest_link(values, args[0], args[1]);
            }
            Code::Observe(collection) => {
                let share = Share { is_made: path.guard, word: args[0] };
                self.after_hop.as_mut()?.observations.push((collection, share));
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
            Code::Field(FieldCode::Load(field)) => {
                return self.load(field, [args[0], args[1]], path);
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

    /// A word's place in its variable, and whether it has one.
    fn place(&mut self, field: FieldId, node: Id, index: Id) -> Option<(Id, Id)> {
        let (values, len) =
            (&mut *self.values, self.program.fields[field.index()].len.unwrap_or(1));
        let is_inside = values.is_within(index, Range::below(len));
        let (first, index) =
            (values.with(Binary::Mul, node, len as Word)?, values.known(index, Range::below(len)));
        Some((values.binary(Binary::Add, first, index)?, is_inside))
    }

    fn load(&mut self, field: FieldId, [node, index]: [Id; 2], path: &Path) -> Option<(Id, Id)> {
        let ((place, is_inside), values) = (self.place(field, node, index)?, &mut *self.values);
        let (word, is_sound) = match &self.after_hop {
            None => (values.gather(Plane::Field(field), place), TRUE),
            Some(after) if !after.written.contains(&field) => {
                (values.gather(Plane::Field(field), place), values.scalar(Scalar::ArePlanesSound))
            }
            Some(after) => {
                let tally = *after.tallies.get(&field)?;
                let neutral = values.constant(tally.neutral());
                let share = path.shares.get(&(field, place));
                let word = share.map_or(neutral, |it| values.select(it.is_made, it.word, neutral));
                let is_count = tally == Tally::Count;
                (word, if is_count { values.gather(Plane::HasRoom(field), place) } else { TRUE })
            }
        };
        Some((word, values.both(is_sound, is_inside)))
    }

    /// Returns where it is sound.
    fn store(&mut self, field: FieldId, args: &[Id], is_on: Id, path: &mut Path) -> Option<Id> {
        self.after_hop.as_ref()?.tallies.get(&field)?;
        let ((place, is_inside), values) =
            (self.place(field, args[0], args[1])?, &mut *self.values);
        (values.range(place).lane_bits() <= 32).then_some(())?;
        let share = Share { is_made: TRUE, word: args[2] };
        Share::overlay(values, is_on, share, path.shares.entry((field, place)));
        let fits = values.is_within(args[2], HALF);
        Some(values.both(fits, is_inside))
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
