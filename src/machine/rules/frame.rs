//! One instruction, over the lanes that run it.

use super::arithmetic::{self, Side};
use super::code::{Code, List, Temp};
use super::column::{Column, LANES, Shape};
use super::env::{Env, Observed, Shown};
use crate::ir::{CollectionId, Piece, Span, ToUsize, Word};
use crate::machine::state::event::Event;
use crate::machine::state::fault::{Cause, show};
use crate::machine::state::packets::Packets;
use fearless_simd::Level;

/// One instruction's view of the batch. Its lanes are positions in `active`.
pub struct Frame<'a> {
    pub level: Level,
    pub lanes: usize,
    pub span: Span,
    pub out: &'a mut Column,
    pub guard: Option<&'a Column>,
    pub guilty: &'a mut Vec<(usize, Cause)>,
    pub lists: Lists<'a>,
    pub operands: &'a Operands<'a>,
}

pub struct Operands<'a> {
    pub temps: &'a [Column],
    pub args: &'a [Temp],
    pub active: &'a [u16],
    pub nodes: &'a Column,
    pub travellers: Option<&'a Column>,
}

pub struct Lists<'a> {
    pub lists: &'a mut [Vec<Word>],
    pub active: &'a [u16],
}

impl<'a> Operands<'a> {
    #[inline]
    pub fn get(&self, arg: usize) -> &'a Column {
        &self.temps[self.args[arg] as usize]
    }

    #[inline]
    pub fn slice(&self, arg: usize) -> &'a [Word] {
        &self.get(arg).words[..self.active.len()]
    }

    /// One lane's arguments.
    pub fn row(&self, lane: usize) -> impl Iterator<Item = Word> {
        (0..self.args.len()).map(move |arg| self.get(arg).at(lane))
    }

    pub fn node(&self, lane: usize) -> u32 {
        self.nodes.at(self.active[lane] as usize) as u32
    }

    pub fn traveller(&self, lane: usize) -> Option<u32> {
        self.travellers.map(|travellers| travellers.at(self.active[lane] as usize) as u32)
    }

    /// What orders the lane's events among those of other lanes.
    pub fn rank(&self, lane: usize, packets: &Packets) -> u32 {
        self.traveller(lane)
            .map_or_else(|| self.node(lane), |packet| packets.serial[packet as usize])
    }
}

impl Lists<'_> {
    #[inline]
    pub fn get(&mut self, list: List, lane: usize) -> &mut Vec<Word> {
        &mut self.lists[list as usize * LANES + self.active[lane] as usize]
    }
}

impl Frame<'_> {
    #[inline]
    pub fn is_on(&self, lane: usize) -> bool {
        self.guard.is_none_or(|guard| guard.at(lane) != 0)
    }

    /// Gives each lane its result, or fails it if the guard lets it.
    #[inline]
    pub fn try_each(&mut self, mut result: impl FnMut(usize) -> Result<Word, Cause>) {
        self.out.shape = Shape::Varying;
        for lane in 0..self.lanes {
            self.out.words[lane] = match self.is_on(lane).then(|| result(lane)) {
                Some(Ok(word)) => word,
                Some(Err(cause)) => {
                    self.guilty.push((lane, cause));
                    0
                }
                None => 0,
            };
        }
    }

    pub fn execute(&mut self, code: &Code, env: &mut Env) {
        let (level, lanes, operands) = (self.level, self.lanes, self.operands);
        let (arg, slice) = (|index| operands.get(index), |index| operands.slice(index));
        let side = |index| arg(index).uniform().map_or(Side::Lanes(slice(index)), Side::Uniform);
        let program = env.program;
        match code {
            Code::Unary(op) => {
                if arithmetic::unary(level, *op, self.out.varying(lanes), slice(0)) {
                    self.try_each(|lane| op.apply(arg(0).at(lane)).map_err(Cause::Arithmetic));
                }
            }
            Code::Binary(op) => {
                if arithmetic::binary(level, *op, self.out.varying(lanes), side(0), side(1)) {
                    self.try_each(|lane| {
                        op.apply(arg(0).at(lane), arg(1).at(lane)).map_err(Cause::Arithmetic)
                    });
                }
            }
            Code::Select => match arg(0).uniform() {
                Some(holds) => self.out.copy_from(arg(if holds != 0 { 1 } else { 2 }), lanes),
                None => {
                    arithmetic::select(level, self.out.varying(lanes), slice(0), side(1), side(2))
                }
            },
            Code::Neighbour => self.neighbours(env),
            Code::Network(query) => self.ask_network(*query, env),
            Code::Cut => self.cut(env),
            Code::Table(table) => {
                let table = &program.tables[table.index()];
                self.try_each(|lane| {
                    let index = arg(0).at(lane);
                    table
                        .get(index.to_usize())
                        .copied()
                        .ok_or(Cause::TableIndex { len: table.len(), index })
                });
            }
            Code::RequireNode => {
                let size = program.topology.size();
                if arg(0).uniform().is_none() && arithmetic::all_below(level, slice(0), size) {
                    return self.out.copy_from(arg(0), lanes);
                }
                self.try_each(|lane| match arg(0).at(lane) {
                    node if node.to_usize() < size => Ok(node),
                    node => Err(Cause::NotANode(node)),
                });
            }
            Code::RequireLink
                if arg(0).uniform().is_none()
                    && !arithmetic::any_negative(level, slice(0), None) => {}
            Code::RequireLink => self.try_each(|lane| match arg(0).at(lane) {
                -1 => Err(Cause::AbsentLink(arg(1).at(lane))),
                node => Ok(node),
            }),
            Code::Fail(_)
                if self
                    .guard
                    .is_some_and(|guard| arithmetic::sum(level, &guard.words[..lanes]) == 0) => {}
            Code::Fail(stated) => self.try_each(|lane| {
                let mut values = operands.row(lane);
                let pieces = stated.0.iter().map(|piece| match piece {
                    Piece::Literal(text) => text.clone(),
                    Piece::Value(_, ty) => show(program, values.next().unwrap_or(0), *ty),
                });
                Err(Cause::Stated { message: pieces.collect(), hint: stated.1.clone() })
            }),
            Code::Offer(offer) => self.read_offer(*offer, env),
            Code::Random => self.draw(env),
            Code::Destination(table) => {
                self.look_up(&env.reach.state().destinations[table.index()])
            }
            Code::LinkLoad => {
                let loads = env.reach.state().link_loads.as_ref();
                self.out.fill_with(lanes, |lane| {
                    loads.map_or(0, |it| it.of(arg(0).at(lane) as u32, arg(1).at(lane))) as Word
                })
            }
            Code::Observe(collection) => self.observe(*collection, env),
            Code::Observed(collection) => {
                self.look_up(&env.reach.state().collections[collection.index()])
            }
            Code::Field(code) => self.field(*code, env),
            Code::Queue(code) => self.queue(*code, env),
            Code::Shared(code) => self.shared(*code, env),
            Code::Append(list) => {
                (0..lanes).for_each(|lane| self.lists.get(*list, lane).extend(operands.row(lane)))
            }
            Code::Listed(list) => self.out.fill_with(lanes, |lane| {
                self.lists.get(*list, lane).get(arg(0).at(lane).to_usize()).copied().unwrap_or(-1)
            }),
            Code::Emit => {
                // A task has about this many batches.
                env.effects
                    .rows
                    .resize_with(operands.args.len(), || Vec::with_capacity(16 * lanes));
                for (index, column) in env.effects.rows.iter_mut().enumerate() {
                    column.extend_from_slice(slice(index));
                }
            }
            Code::Const(_)
            | Code::Register(_)
            | Code::Now
            | Code::HasOffers
            | Code::Get(_)
            | Code::Put(_) => {}
        }
    }

    /// Only a lane that its guard has turned off can be out of range.
    fn look_up(&mut self, words: &[Word]) {
        let positions = self.operands.get(0);
        let word = |lane| words.get(positions.at(lane).to_usize()).copied().unwrap_or(0);
        self.out.fill_with(self.lanes, word);
    }

    fn observe(&mut self, collection: CollectionId, env: &mut Env) {
        for lane in 0..self.lanes {
            let rank = self.operands.rank(lane, &env.reach.state().packets);
            let value = self.operands.slice(0)[lane];
            env.effects.observed.push(Observed { rank, collection, value });
            if env.effects.tracing {
                let node = self.operands.node(lane);
                env.effects.events.push((rank, Event::Observe { node, collection, value }));
            }
        }
    }

    #[inline(never)]
    fn read_offer(&mut self, index: usize, env: &Env) {
        let (from, link) = (self.operands.get(0), self.operands.get(1));
        let Some(offer) = env.offers.0.get(index) else {
            let message = "a neighbour's value is absent in a route's first step".to_string();
            return self.try_each(|_| {
                Err(Cause::Stated {
                    message: message.clone(),
                    hint: "give `@` a default with `??`".into(),
                })
            });
        };
        let (values, lanes) = (&offer.values, self.lanes);
        if offer.failed.is_empty() && from.uniform().is_none() {
            let (from, out) = (&from.words[..lanes], self.out.varying(lanes));
            match values {
                Shown::Words(words) => arithmetic::gather(self.level, out, words, from),
                Shown::Bytes(bytes) => arithmetic::gather(self.level, out, bytes, from),
            }
            let guard = self.guard.filter(|guard| guard.uniform().is_none());
            if !arithmetic::any_negative(self.level, from, guard.map(|guard| &guard.words[..])) {
                return;
            }
        }
        self.try_each(|lane| {
            let from =
                u32::try_from(from.at(lane)).map_err(|_| Cause::AbsentLink(link.at(lane)))?;
            if offer.failed.get(from as usize) == Some(&true) {
                let failure =
                    &offer.failures[offer.failures.partition_point(|failure| failure.node < from)];
                return Err(Cause::Neighbour(Box::new(failure.clone())));
            }
            Ok(values.at(from))
        });
    }
}
