//! Reading and writing the variables of the processor at which a lane stands.

use super::inputs::{Plane, Scalar};
use super::paths::Follower;
use super::tallies::{MOST_BITS, Tally};
use super::values::{FALSE, Id, TRUE};
use super::{Effect, Target};
use crate::ir::{Binary, FieldId, Range, Word};
use crate::machine::rules::code::FieldCode;

impl Follower<'_, '_> {
    /// The result for the lanes that `runs` the instruction, and where it is sound.
    pub(super) fn access(&mut self, code: FieldCode, args: &[Id], runs: Id) -> Option<(Id, Id)> {
        let (FieldCode::Load(field) | FieldCode::Store(field) | FieldCode::Tick(field, _)) = code;
        let (place, is_inside) = self.place(field, args[0], args[1])?;
        let tally = self.tally(field);
        let on = Target::Field(field, place, tally);
        let (result, fits) = match (code, tally) {
            (FieldCode::Load(_), Some(tally)) => (self.values.constant(tally.neutral()), TRUE),
            (FieldCode::Load(_), None) => (self.load(field, place), TRUE),
            (FieldCode::Store(_), _) => (FALSE, self.store(on, args[2], runs)?),
            (FieldCode::Tick(_, modulus), _) => {
                let old = self.load(field, place);
                let sum = self.values.binary(Binary::Add, old, args[2])?;
                let new = modulus.map_or(Some(sum), |it| self.values.with(Binary::Rem, sum, it))?;
                (new, self.store(on, new, runs)?)
            }
        };
        let mut is_sound = self.values.both(is_inside, fits);
        if let Some(after) = &mut self.after_hop {
            let are_planes_sound = self.values.scalar(Scalar::ArePlanesSound);
            is_sound = self.values.both(is_sound, are_planes_sound);
            if after.written.contains(&field) && tally.is_none() {
                after.touches = self.values.either(after.touches, runs);
            }
        }
        Some((result, is_sound))
    }

    fn tally(&mut self, field: FieldId) -> Option<Tally> {
        let tally = *self.after_hop.as_ref()?.tallies.get(&field)?;
        let may_overflow =
            tally == Tally::Count && self.values.range_of(Plane::Field(field)).bits() > MOST_BITS;
        (!may_overflow).then_some(tally)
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

    /// A lane sees its own stores, which are not made until it has run on.
    fn load(&mut self, field: FieldId, place: Id) -> Id {
        let mut word = self.values.gather(Plane::Field(field), place);
        for effect in self.after_hop.iter().flat_map(|it| &it.effects) {
            if let Target::Field(stored, at, _) = effect.on
                && stored == field
            {
                let is_same =
                    if at == place { TRUE } else { self.values.sure(Binary::Eq, at, place) };
                let is_replaced = self.values.both(effect.is_made, is_same);
                word = self.values.select(is_replaced, effect.word, word);
            }
        }
        word
    }

    /// Returns where the word keeps to the range that later lanes count on.
    fn store(&mut self, on: Target<Id>, word: Id, is_made: Id) -> Option<Id> {
        let Target::Field(field, place, tally) = on else { return None };
        let after = self.after_hop.as_mut().filter(|it| !it.awaited.contains(&field))?;
        let values = &mut *self.values;
        (values.range(place).lane_bits() <= 32).then_some(())?;
        let range = if tally.is_some() { Range::ANY } else { values.range_of(Plane::Field(field)) };
        after.effects.push(Effect { on, is_made, word: values.known(word, range) });
        Some(values.is_within(word, range))
    }
}
