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
                    .zip(&first.words)
                    .for_each(|(out, node)| *out = counts.at(node.to_usize()).into())
            }
            QueueCode::First(queue) => {
                packets.first_of_all(queue, self.out.varying(lanes), &first.words)
            }
            QueueCode::Next => {
                let lanes = self.out.varying(lanes).iter_mut().zip(&first.words);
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
            QueueCode::Edit(_) | QueueCode::Push(_) | QueueCode::Move(_) | QueueCode::Drop => {
                self.change(code, env)
            }
        }
    }

    fn part<T: Copy + Into<Word>>(&mut self, column: &[T]) {
        let packets = self.operands.get(0);
        match packets.uniform() {
            Some(packet) => {
                self.out.set_uniform(column.get(packet.to_usize()).map_or(0, |&it| it.into()))
            }
            None => {
                arithmetic::gather(self.level, self.out.varying(self.lanes), column, &packets.words)
            }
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

    fn change(&mut self, code: QueueCode, env: &mut Env) {
        let (operands, program, tracing) = (self.operands, env.program, env.effects.tracing);
        let (packets, events) = (env.reach.packets_mut(), &mut env.effects.events);
        self.try_each(|lane| {
            let mut packet = operands.get(0).at(lane) as u32;
            let node = operands.node(lane);
            let event = match code {
                QueueCode::Edit(column) => {
                    let value = operands.get(1).at(lane);
                    let old =
                        std::mem::replace(&mut packets.columns[column][packet as usize], value);
                    let queue = (old != value).then(|| packets.queue(packet)).flatten();
                    queue.map(|queue| Event::Edit {
                        packet,
                        node: packets.node(packet),
                        queue,
                        column,
                        value,
                    })
                }
                QueueCode::Push(queue) => {
                    let like = u32::try_from(operands.get(1).at(lane)).ok();
                    packet = packets.make(queue, node, like).ok_or(Cause::TooManyPackets)?;
                    for (column, value) in
                        packets.columns.iter_mut().zip(operands.row(lane).skip(2))
                    {
                        column[packet as usize] = value;
                    }
                    packets.note_newcomer(packet, queue);
                    tracing.then(|| Event::placing(program, packets, packet))
                }
                QueueCode::Move(queue) => {
                    movable(packets, packet, operands.traveller(lane))?;
                    packets.detach(packet);
                    packets.attach(packet, queue, node);
                    packets.note_newcomer(packet, queue);
                    tracing.then_some(Event::Move { packet, node, queue })
                }
                _ => {
                    movable(packets, packet, operands.traveller(lane))?;
                    packets.drop(packet);
                    tracing.then_some(Event::Drop { packet, node })
                }
            };
            if let Some(event) = event {
                events.push((operands.rank(lane, packets), event));
            }
            Ok(packet.into())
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
