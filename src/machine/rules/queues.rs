//! Instructions on packets and queues.

use super::arithmetic;
use super::code::{List, QueueCode};
use super::env::{Env, Reach, Sent};
use super::frame::Frame;
use crate::ir::{QueueId, Slot, ToUsize, Word};
use crate::machine::base::thresholds::Threshold;
use crate::machine::state::event::Event;
use crate::machine::state::fault::Cause;
use crate::machine::state::packets::Packets;

/// `q[i]` walks this far from either end of a queue before it makes an index of it.
const SHORT_WALK: Threshold = Threshold::new(8, 1);

impl Frame<'_> {
    #[inline(never)]
    pub(super) fn queue(&mut self, code: QueueCode, env: &mut Env) {
        let (packets, lanes, first) =
            (&*env.reach.state().packets, self.lanes, self.operands.get(0));
        let subject = |lane: usize| first.at(lane) as u32;
        // Reads run in guarded lanes too, whose handles may be nonsense.
        let known = |lane: usize| {
            Some(subject(lane)).filter(|&packet| (packet as usize) < packets.handles())
        };
        match code {
            QueueCode::Part(Slot::Column(column)) => {
                self.part(packets.columns.get(column).map_or(&[], Vec::as_slice))
            }
            QueueCode::Part(Slot::Id) => self.part(&packets.id),
            QueueCode::Part(Slot::Src) => self.part(&packets.src),
            QueueCode::Count(queue) => {
                let (counts, lanes) = (packets.counts(queue), self.out.varying(lanes).iter_mut());
                lanes
                    .zip(&*first.words)
                    .for_each(|(out, node)| *out = counts.at(node.to_usize()).into())
            }
            QueueCode::First(queue) => {
                packets.first_of_all(queue, self.out.varying(lanes), &*first.words)
            }
            QueueCode::Next => {
                let lanes = self.out.varying(lanes).iter_mut().zip(&*first.words);
                lanes.for_each(|(out, &packet)| *out = packets.next(packet as u32).into())
            }
            QueueCode::Holds(queue) => {
                self.out.fill_with(lanes, |lane| {
                    (known(lane).and_then(|packet| packets.queue(packet)) == Some(queue)).into()
                });
            }
            QueueCode::Nth(queue, list) => self.nth(queue, list, packets),
            QueueCode::Gather(queue, list) => {
                for lane in 0..lanes {
                    let list = self.lists.get(list, lane);
                    list.clear();
                    list.extend(packets.iter(queue, subject(lane)).map(Word::from));
                }
            }
            QueueCode::Send => {
                let ([handles, links, ends, nodes], span) =
                    ([0, 1, 2, 3].map(|it| self.operands.slice(it)), self.span);
                if handles.iter().any(|&packet| movable(packets, packet as u32, None).is_err()) {
                    self.try_each(|lane| movable(packets, subject(lane), None).map(|()| 0));
                }
                let sends = handles.iter().zip(links).zip(ends).zip(nodes);
                env.effects.sends.extend(sends.map(|(((&packet, &link), &to), &from)| {
                    let [packet, link, from, to] = [packet, link, from, to].map(|it| it as u32);
                    Sent { packet, link, from, to, words: 0, span }
                }));
            }
            QueueCode::Hold => env.effects.held.extend((0..lanes).map(subject)),
            QueueCode::Sort(queue, list, keys) => {
                self.sort(queue, list, keys, env.reach.packets_mut())
            }
            QueueCode::Edit(column) if !env.effects.tracing => {
                let edits = self.operands.slice(0).iter().zip(self.operands.slice(1));
                let Reach::Whole(state) = &mut env.reach else {
                    let edits = edits.map(|(&packet, &word)| (column as u32, packet as u32, word));
                    return env.effects.edits.extend(edits);
                };
                let column = &mut state.packets_mut().columns[column][..];
                edits.for_each(|(packet, &value)| column[packet.to_usize()] = value);
            }
            QueueCode::Edit(column) => self.edit_traced(column, env),
            QueueCode::Push(queue) => self.push(queue, env),
            QueueCode::Move(queue) => self.move_to(queue, env),
            QueueCode::Drop => self.drop(env),
        }
    }

    fn part<T: Copy + Into<Word>>(&mut self, column: &[T]) {
        let packets = self.operands.get(0);
        match packets.uniform() {
            Some(packet) => {
                self.out.set_uniform(column.get(packet.to_usize()).map_or(0, |&it| it.into()))
            }
            None => arithmetic::gather(
                self.level,
                self.out.varying(self.lanes),
                column,
                &*packets.words,
            ),
        }
    }

    fn nth(&mut self, queue: QueueId, list: List, packets: &Packets) {
        let (out, nodes) = (self.out.varying(self.lanes), self.operands.slice(0));
        let counts = packets.counts(queue);
        if self.operands.get(1).uniform() == Some(0)
            && nodes.iter().all(|node| counts.at(node.to_usize()) > 0)
        {
            return packets.first_of_all(queue, out, nodes);
        }
        for lane in 0..self.lanes {
            let (node, index) =
                (self.operands.get(0).at(lane) as u32, self.operands.get(1).at(lane));
            let (count, position) = (packets.count(queue, node), index.to_usize());
            let Some(first) = packets.first(queue, node).filter(|_| position < count) else {
                self.guilty.push((lane, Cause::QueueIndex { queue, count, index }));
                continue;
            };
            self.out.words[lane] = if position < SHORT_WALK.get() {
                (0..position).fold(first, |packet, _| packets.next(packet)).into()
            } else if count - position <= SHORT_WALK.get() {
                (position..count).fold(first, |packet, _| packets.previous(packet)).into()
            } else {
                let (list, stamp) =
                    (self.lists.get(list, lane), [node.into(), packets.version as Word]);
                if !list.starts_with(&stamp) {
                    list.clear();
                    list.extend(stamp.into_iter().chain(packets.iter(queue, node).map(Word::from)));
                }
                list[stamp.len() + position]
            };
        }
    }

    fn sort(&mut self, queue: QueueId, list: List, keys: usize, packets: &mut Packets) {
        let (mut order, mut handles) = (Vec::new(), Vec::new());
        for lane in 0..self.lanes {
            let rows = self.lists.get(list, lane);
            if rows.len() > keys + 1 {
                order.clear();
                order.extend((0..rows.len()).step_by(keys + 1));
                order.sort_by_key(|&row| &rows[row..row + keys]);
                handles.clear();
                handles.extend(order.iter().map(|&row| rows[row + keys] as u32));
                packets.reorder(queue, self.operands.get(0).at(lane) as u32, &handles);
            }
            rows.clear();
        }
    }

    /// Changes a packet in each lane. `change` returns it, and `event` says what has become of it.
    #[inline]
    fn change(
        &mut self,
        env: &mut Env,
        mut change: impl FnMut(&mut Packets, usize) -> Result<u32, Cause>,
        event: impl Fn(&Packets, u32) -> Event,
    ) {
        let (operands, tracing) = (self.operands, env.effects.tracing);
        let (packets, events) = (env.reach.packets_mut(), &mut env.effects.events);
        self.try_each(|lane| {
            let packet = change(packets, lane)?;
            if tracing {
                events.push((operands.rank(lane, packets), event(packets, packet)));
            }
            Ok(packet.into())
        });
    }

    fn edit_traced(&mut self, column: usize, env: &mut Env) {
        let (operands, packets) = (self.operands, env.reach.packets_mut());
        for (lane, (&packet, &value)) in operands.slice(0).iter().zip(operands.slice(1)).enumerate()
        {
            let packet = packet as u32;
            let old = std::mem::replace(&mut packets.columns[column][packet as usize], value);
            if let Some(queue) = packets.queue(packet).filter(|_| old != value) {
                let event =
                    Event::Edit { packet, node: packets.node(packet), queue, column, value };
                env.effects.events.push((operands.rank(lane, packets), event));
            }
        }
    }

    fn push(&mut self, queue: QueueId, env: &mut Env) {
        let (operands, program) = (self.operands, env.program);
        let make = |packets: &mut Packets, lane| {
            let like = u32::try_from(operands.get(1).at(lane)).ok();
            let packet =
                packets.make(queue, operands.node(lane), like).ok_or(Cause::TooManyPackets)?;
            for (column, value) in packets.columns.iter_mut().zip(operands.row(lane).skip(2)) {
                column[packet as usize] = value;
            }
            packets.note_newcomer(packet, queue);
            Ok(packet)
        };
        self.change(env, make, |packets, packet| Event::placing(program, packets, packet));
    }

    fn move_to(&mut self, queue: QueueId, env: &mut Env) {
        let (operands, handles) = (self.operands, self.operands.slice(0));
        let move_one = |packets: &mut Packets, lane: usize| {
            let packet = handles[lane] as u32;
            movable(packets, packet, operands.traveller(lane))?;
            packets.detach(packet);
            packets.attach(packet, queue, operands.node(lane));
            packets.note_newcomer(packet, queue);
            Ok(packet)
        };
        self.change(env, move_one, |packets, packet| Event::Move {
            packet,
            node: packets.node(packet),
            queue,
        });
        if operands.travellers.is_some() {
            env.effects.moved.extend(handles.iter().map(|&packet| packet as u32));
        }
    }

    fn drop(&mut self, env: &mut Env) {
        let (operands, handles) = (self.operands, self.operands.slice(0));
        let drop_one = |packets: &mut Packets, lane: usize| {
            let packet = handles[lane] as u32;
            movable(packets, packet, operands.traveller(lane))?;
            packets.drop(packet);
            Ok(packet)
        };
        self.change(env, drop_one, |packets, packet| Event::Drop {
            packet,
            node: packets.node(packet),
        });
    }
}

#[inline]
fn movable(packets: &Packets, packet: u32, traveller: Option<u32>) -> Result<(), Cause> {
    match packets.queue(packet) {
        None => Err(Cause::Dropped),
        Some(_) if packets.routed[packet as usize] && traveller != Some(packet) => {
            Err(Cause::Routed { serial: packets.serial[packet as usize] })
        }
        Some(_) => Ok(()),
    }
}
