//! Follows a kernel's blocks for all lanes at once, so that its branches become selects.
//!
//! A lane that would fail, have an effect or go round a loop twice drops out: it is on no path.

use super::inputs::{Column, Plane, Scalar};
use super::values::{FALSE, Id, TRUE, Value, Values};
use crate::ir::{Binary, FieldId, Program, Range, Slot, Word};
use crate::machine::fast::tiles::links::LinkTable;
use crate::machine::rules::Kernel;
use crate::machine::rules::code::{
    Code, Exit, FieldCode, Instruction, NODE, QueueCode, TRAVELLER, Var,
};
use std::collections::{BTreeMap, BTreeSet};

/// The lanes that have come one way, and what they have set.
#[derive(Clone)]
pub struct Path {
    pub guard: Id,
    pub vars: BTreeMap<Var, Id>,
    /// By column of the packet.
    pub edits: BTreeMap<usize, Id>,
}

pub struct Follower<'a, 'b> {
    pub values: &'a mut Values<'b>,
    pub program: &'a Program,
    pub links: &'a LinkTable,
    pub route: usize,
    pub now: Id,
    /// After a hop: the fields that other messages may change as they run on.
    pub unsteady: Option<&'a BTreeSet<FieldId>>,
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
        Path { guard, vars, edits: BTreeMap::new() }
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
        let (result, is_sound) = self.evaluate(&instruction.code, &args, path).unwrap_or_default();
        if let Code::Queue(QueueCode::Edit(column)) = instruction.code
            && is_sound != FALSE
        {
            path.edits.insert(column, self.values.select(is_on, args[1], result));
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
            Code::Const(word) => values.constant(word)?,
            Code::Register(register) => values.scalar(Scalar::Register(register))?,
            Code::Now => self.now,
            Code::HasOffers => TRUE,
            Code::Get(var) => path.var(var),
            Code::Put(var) => path.vars.insert(var, args[0]).unwrap_or(FALSE),
            Code::Unary(op) => values.unary(op, args[0])?,
            Code::Binary(op) => values.binary(op, args[0], args[1])?,
            Code::Select => values.select(args[0], args[1], args[2]),
            Code::Neighbour => self.neighbour(args[0], args[1])?,
            Code::Queue(QueueCode::Part(slot)) if is_own() => self.part(&path.edits, slot)?,
            Code::Queue(QueueCode::Edit(column)) if is_own() => {
                self.part(&path.edits, Slot::Column(column))?
            }
            Code::Queue(QueueCode::Count(queue)) if self.unsteady.is_none() => {
                values.gather(Plane::Count(queue), args[0])?
            }
            Code::RequireNode => {
                let nodes = Range::below(self.program.topology.size());
                return Some((args[0], values.is_within(args[0], nodes)));
            }
            Code::Offer(offer) => {
                let word = values.gather(Plane::Offer { route: self.route, offer }, args[0])?;
                return Some((word, values.test(Binary::Le, FALSE, args[0])));
            }
            Code::Table(table) => {
                let indices = Range::below(self.program.tables[table.index()].len());
                let word = values.gather(Plane::Table(table), args[0])?;
                return Some((word, values.is_within(args[0], indices)));
            }
            Code::Field(FieldCode::Load(field)) => return self.load(field, args[0], args[1]),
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

    fn load(&mut self, field: FieldId, node: Id, index: Id) -> Option<(Id, Id)> {
        let values = &mut *self.values;
        let is_steady = match self.unsteady {
            Some(unsteady) if unsteady.contains(&field) => return None,
            Some(_) => values.scalar(Scalar::ArePlanesSound)?,
            None => TRUE,
        };
        let len = self.program.fields[field.index()].len.unwrap_or(1);
        let first = values.with(Binary::Mul, node, len as Word)?;
        let place = values.binary(Binary::Add, first, index)?;
        let is_inside = values.is_within(index, Range::below(len));
        Some((values.gather(Plane::Field(field), place)?, values.both(is_steady, is_inside)))
    }

    /// The far end of a link, or −1.
    pub fn neighbour(&mut self, node: Id, link: Id) -> Option<Id> {
        // A choice between links that have been looked up costs less than another look.
        if let Some((&Value::Select(condition, a, b), _)) = self.values.all.get_index(link)
            && self.looked_up(node, link, 4)
            && !self.looked_up(node, link, 0)
        {
            let (a, b) = (self.neighbour(node, a)?, self.neighbour(node, b)?);
            return Some(self.values.select(condition, a, b));
        }
        let is_link = self.values.is_within(link, Range::below(self.links.width));
        let far = self.across(node, link)?;
        let absent = self.values.constant(-1)?;
        let far = self.values.binary(Binary::Max, far, absent)?;
        Some(self.values.select(is_link, far, absent))
    }

    /// For a link that is below the table's width; negative if it is absent.
    pub fn across(&mut self, node: Id, link: Id) -> Option<Id> {
        let row = self.values.gather(Plane::LinkRows, node)?;
        let place = self.values.binary(Binary::Add, row, link)?;
        let offset = self.values.gather(Plane::LinkOffsets, place)?;
        self.values.known(Binary::Add, node, offset, self.links.far_ends())
    }

    fn looked_up(&self, node: Id, link: Id, depth: usize) -> bool {
        let all = &self.values.all;
        let row = all.get_index_of(&Value::Gather(Plane::LinkRows, node));
        row.is_some_and(|row| all.contains_key(&Value::Binary(Binary::Add, row, link)))
            || matches!(all.get_index(link), Some((&Value::Select(_, a, b), _))
                if depth > 0 && [a, b].iter().all(|&side| self.looked_up(node, side, depth - 1)))
    }
}
