//! Instructions on a processor's own words: its fields, its counters and its count of draws.

use super::arithmetic::{self, Side};
use super::code::FieldCode;
use super::column::{LANES, Shape};
use super::env::Env;
use super::frame::Frame;
use crate::ir::{Binary, FieldId, Role, ToUsize, Word};
use crate::machine::base::random;
use crate::machine::state::event::Event;
use crate::machine::state::fault::Cause;
use smallvec::SmallVec;

impl<'a> Frame<'a> {
    /// Most fields are no arrays, so their index of 0 is not written out for each instruction.
    fn indices(&self) -> &'a [Word] {
        static ZEROS: [Word; LANES] = [0; LANES];
        match self.operands.get(1).uniform() {
            Some(0) => &ZEROS[..self.lanes],
            _ => self.operands.slice(1),
        }
    }

    #[inline(never)]
    pub(super) fn field(&mut self, code: FieldCode, env: &mut Env) {
        match code {
            FieldCode::Load(field) => {
                self.load(field, env);
                if env.effects.noting_words {
                    self.note_load(field, env)
                }
            }
            FieldCode::Store(field) => self.store(field, env),
            FieldCode::Tick(field, modulus) => {
                let tick = |old: Word, by: Word| {
                    let sum = Binary::Add.apply(old, by);
                    modulus
                        .map_or(sum, |modulus| Binary::Rem.apply(sum?, modulus))
                        .map_err(Cause::Arithmetic)
                };
                let event = |node, index, _, value| Some(Event::Tick { node, field, index, value });
                self.update(field, env, tick, event);
            }
        }
    }

    fn load(&mut self, field: FieldId, env: &Env) {
        let (words, first) = env.reach.field(field);
        let (nodes, indices) = (self.operands.slice(0), self.indices());
        // A guarded lane may stand at no processor at all.
        let word = |at: usize| words.get(at).copied().unwrap_or(0);
        let offset = |node: Word| node.to_usize().wrapping_sub(first);
        match env.program.fields[field.index()].len {
            None if self.operands.get(0).shape == Shape::Ramp && !words.is_empty() => {
                self.out
                    .varying(self.lanes)
                    .copy_from_slice(&words[offset(nodes[0])..][..self.lanes]);
            }
            None => self
                .out
                .varying(self.lanes)
                .iter_mut()
                .zip(nodes)
                .for_each(|(out, &node)| *out = word(offset(node))),
            Some(len) if arithmetic::all_below(self.level, indices, len) => {
                for ((out, &node), index) in
                    self.out.varying(self.lanes).iter_mut().zip(nodes).zip(indices)
                {
                    *out = word(offset(node).wrapping_mul(len).wrapping_add(index.to_usize()));
                }
            }
            Some(len) => self.try_each(|lane| match indices[lane] {
                index if index.to_usize() < len => {
                    Ok(word(offset(nodes[lane]) * len + index.to_usize()))
                }
                index => Err(Cause::ArrayIndex(field, index)),
            }),
        }
    }

    fn note_load(&self, field: FieldId, env: &mut Env) {
        let (operands, len) = (self.operands, env.program.fields[field.index()].len.unwrap_or(1));
        let reads = (0..self.lanes).filter_map(|lane| {
            let index = operands.get(1).at(lane).to_usize();
            let packet = operands.traveller(lane).filter(|_| index < len)?;
            Some((packet, field, operands.node(lane) as usize * len + index))
        });
        env.effects.word_reads.extend(reads);
    }

    fn store(&mut self, field: FieldId, env: &mut Env) {
        let len = env.program.fields[field.index()].len;
        let (nodes, indices) = (self.operands.slice(0), self.indices());
        let is_watched = env.effects.watched.contains(&field);
        if env.effects.tracing_fields
            || (is_watched && self.guard.is_some())
            || len.is_some_and(|len| !arithmetic::all_below(self.level, indices, len))
        {
            let event = |node, index, old, value| {
                (old != value).then_some(Event::Set { node, field, index, value })
            };
            return self.update(field, env, |_, value| Ok(value), event);
        }
        let (words, first) = env.reach.words_mut(Some(field), 0);
        let mut values = self.operands.slice(2);
        if is_watched {
            let len = len.unwrap_or(1);
            let places = nodes
                .iter()
                .zip(indices)
                .map(|(node, index)| node.to_usize() * len + index.to_usize());
            env.effects.overwritten.extend(places.map(|at| (field, at, words[at - first * len])));
        }
        if len.is_some() || self.operands.get(0).shape != Shape::Ramp {
            for (lane, ((node, index), &value)) in nodes.iter().zip(indices).zip(values).enumerate()
            {
                if self.is_on(lane) {
                    words[(node.to_usize() - first) * len.unwrap_or(1) + index.to_usize()] = value;
                }
            }
            return;
        }
        let words = &mut words[nodes[0].to_usize() - first..][..self.lanes];
        if let Some(guard) = self.guard {
            arithmetic::select(
                self.level,
                self.out.varying(self.lanes),
                &*guard.words,
                Side::Lanes(values),
                Side::Lanes(words),
            );
            values = &self.out.words[..self.lanes];
        }
        words.copy_from_slice(values);
    }

    /// Replaces one word per lane by `change` of its old value and the third argument.
    #[inline]
    fn update(
        &mut self,
        field: FieldId,
        env: &mut Env,
        change: impl Fn(Word, Word) -> Result<Word, Cause>,
        event: impl Fn(u32, usize, Word, Word) -> Option<Event>,
    ) {
        let (declared, operands) = (&env.program.fields[field.index()], self.operands);
        let (len, traced) =
            (declared.len.unwrap_or(1), env.effects.tracing_fields && declared.role == Role::State);
        let (nodes, indices, values) = (operands.slice(0), self.indices(), operands.slice(2));
        let (words, first) = env.reach.words_mut(Some(field), 0);
        let (mut events, is_watched) = (Vec::new(), env.effects.watched.contains(&field));
        let overwritten = &mut env.effects.overwritten;
        self.try_each(|lane| {
            let (node, index) = (nodes[lane].to_usize(), indices[lane].to_usize());
            if index >= len {
                return Err(Cause::ArrayIndex(field, indices[lane]));
            }
            let word = &mut words[(node - first) * len + index];
            let value = change(*word, values[lane])?;
            if traced {
                events.extend(event(node as u32, index, *word, value).map(|event| (lane, event)));
            }
            if is_watched {
                overwritten.push((field, node * len + index, *word));
            }
            *word = value;
            Ok(value)
        });
        let packets = &env.reach.state().packets;
        env.effects
            .events
            .extend(events.into_iter().map(|(lane, event)| (operands.rank(lane, packets), event)));
    }

    #[inline(never)]
    pub(super) fn draw(&mut self, env: &mut Env) {
        let (operands, seed, lanes) = (self.operands, env.settings.seed, self.lanes);
        let (mut drawers, mut counts) = <(SmallVec<[Word; 64]>, SmallVec<[Word; 64]>)>::default();
        let mut stream = env.stream;
        if operands.traveller(0).is_some() {
            let packets = env.reach.packets_mut();
            stream = random::PACKETS;
            for packet in (0..lanes).filter_map(|lane| operands.traveller(lane)) {
                drawers.push(packets.serial_of(packet).into());
                counts.push(packets.draws(packet).into());
                *packets.draws_mut(packet) += 1;
            }
        } else {
            let (draws, first) = env.reach.words_mut(None, env.program.topology.size());
            drawers.extend_from_slice(operands.slice(0));
            counts.extend(drawers.iter().map(|node| {
                let drawn = &mut draws[node.to_usize() - first];
                std::mem::replace(drawn, *drawn + 1)
            }));
        }
        let bounds = operands.slice(1);
        env.effects.random_draws += lanes as u64;
        random::draw_all(seed, stream, self.out.varying(lanes), [&drawers, &counts, bounds]);
        if arithmetic::bounds(bounds).0 < 1 {
            let empty = bounds.iter().enumerate().filter(|(_, bound)| **bound < 1);
            self.guilty.extend(empty.map(|(lane, &bound)| (lane, Cause::RandomBound(bound))));
        }
    }
}
