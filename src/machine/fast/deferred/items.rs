//! The items of an exchange, taken out of the state and packed so that their order is that of words.

use super::packed::{Packed, TAG};
use crate::ir::{Domain, Exchange, Expr, FieldId, QueueId, Word};
use crate::machine::base::tasks::{convert, in_pieces};
use crate::machine::rules::{Effects, arithmetic::bounds};
use crate::machine::state::World;
use crate::machine::state::packets::Load;
use crate::machine::verbs::exchange::evaluate::as_words;
use crate::machine::verbs::exchange::{ExchangePlan, Subject};
use std::borrow::Cow;
use std::sync::Arc;

/// By rank, then slot.
#[derive(Clone)]
pub enum Items {
    /// One word that is its own key, less `least`.
    Narrow {
        words: Vec<u32>,
        least: Word,
    },
    Wide {
        words: Vec<u64>,
        least: Word,
    },
    /// The key's order, then the rank that the item started at.
    Records(Vec<u64>),
    /// The key's order, then the packet's place in `roster`, which is in order of serial.
    Packets {
        words: Vec<u64>,
        roster: Vec<u32>,
    },
}

impl Items {
    /// `None` if a step might fail, which stepping then reports.
    pub fn pack(
        world: &World,
        exchange: &Exchange,
        plan: &ExchangePlan,
        subject: &Subject,
    ) -> Option<Self> {
        let (domain, mut effects) = (&exchange.domain, Effects::default());
        let words = match subject {
            Subject::Words(words) => words,
            Subject::Queue { queue, slots } => {
                return Self::pack_packets(world, exchange, plan, *queue, *slots);
            }
        };
        let is_bare = words.len() == 1 && exchange.keys() == [Expr::Local(exchange.lo[0])];
        if is_bare && world.program().fields[words[0].0.index()].len.is_none() {
            return Some(Self::pack_bare(&world.state.fields[words[0].0.index()], domain));
        }
        let columns: Vec<_> = words.iter().map(|&word| gather(world, domain, word)).collect();
        let keys = plan.keys(
            world,
            domain.len(),
            |word, rows| columns[word][rows].iter().copied(),
            |_| 0,
            &mut effects,
        );
        effects
            .failures
            .is_empty()
            .then(|| Self::Records(tag(keys, domain.len(), |rank| rank as u32)))
    }

    fn pack_bare(field: &[Word], domain: &Domain) -> Self {
        fn pack<T: Packed>(field: &[Word], domain: &Domain, least: Word) -> Vec<T> {
            let mut words = vec![T::default(); domain.len()];
            let mut rest = &mut words[..];
            for run in domain.runs() {
                let (own, after) = rest.split_at_mut(run.len());
                convert(own, &field[run.start as usize..run.end as usize], |word| {
                    T::from_bits(word.wrapping_sub(least) as u64)
                });
                rest = after;
            }
            words
        }
        let runs =
            domain.runs().iter().map(|run| bounds(&field[run.start as usize..run.end as usize]));
        let (least, most) = runs.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or_default();
        match most.abs_diff(least) <= u32::MAX.into() {
            true => Self::Narrow { words: pack(field, domain, least), least },
            false => Self::Wide { words: pack(field, domain, least), least },
        }
    }

    fn pack_packets(
        world: &World,
        exchange: &Exchange,
        plan: &ExchangePlan,
        queue: QueueId,
        slots: usize,
    ) -> Option<Self> {
        let (packets, domain, mut effects) =
            (&*world.state.packets, &exchange.domain, Effects::default());
        domain.nodes().all(|node| packets.count(queue, node) <= slots).then_some(())?;
        let handles: Vec<u32> = domain.nodes().flat_map(|node| packets.iter(queue, node)).collect();
        // Mostly free slots would make every step cost far more than the packets do.
        (domain.len().checked_mul(slots)? <= 16 * (domain.len() + handles.len())).then_some(())?;
        handles.iter().all(|&packet| !packets.is_routed(packet)).then_some(())?;
        let keys = plan.keys(
            world,
            handles.len(),
            |_, rows| as_words(&handles[rows]),
            |_| 0,
            &mut effects,
        );
        effects.failures.is_empty().then_some(())?;
        let (mut roster, mut tags) = (Vec::new(), handles);
        // With one slot nothing is ordered by serial, and the handle will do as the tag.
        if slots > 1 && tags.iter().any(|&packet| packets.serial_of(packet) != packet) {
            let mut order: Vec<u64> = tags
                .iter()
                .zip(0..)
                .map(|(&packet, row)| u64::from(packets.serial_of(packet)) << 32 | row)
                .collect();
            order.sort_unstable();
            let rows = order.into_iter().map(|entry| entry as u32 as usize).zip(0..);
            roster = rows.map(|(row, place)| std::mem::replace(&mut tags[row], place)).collect();
        }
        let mut tagged = tag(keys, tags.len(), |row| tags[row]).into_iter();
        let mut words = vec![u64::LAST; domain.len() * slots];
        for (node, held) in domain.nodes().zip(words.chunks_exact_mut(slots)) {
            let held = &mut held[..packets.count(queue, node)];
            held.iter_mut().zip(&mut tagged).for_each(|(slot, word)| *slot = word);
            held.sort_unstable();
        }
        Some(Self::Packets { words, roster })
    }

    /// Puts the items back. Only the queues of `paired` ranks have been put in order.
    pub fn unpack(&self, world: &mut World, domain: &Domain, subject: &Subject, paired: &[bool]) {
        fn unpack<T: Packed>(
            world: &mut World,
            field: FieldId,
            domain: &Domain,
            mut words: &[T],
            least: Word,
        ) {
            let is_whole = domain.len() == world.program().topology.size();
            let field = if is_whole {
                world.state.field_to_overwrite(field)
            } else {
                world.state.field_mut(field)
            };
            for run in domain.runs() {
                convert(&mut field[run.start as usize..run.end as usize], words, |word| {
                    least.wrapping_add(word.bits() as Word)
                });
                words = &words[run.len()..];
            }
        }
        match (self, subject) {
            (Self::Narrow { words, least }, Subject::Words(places)) => {
                unpack(world, places[0].0, domain, words, *least)
            }
            (Self::Wide { words, least }, Subject::Words(places)) => {
                unpack(world, places[0].0, domain, words, *least)
            }
            (Self::Records(words), Subject::Words(places)) => {
                let mut moved = Vec::new();
                for &(field, index) in places.iter() {
                    let old = gather(world, domain, (field, index));
                    if moved.len() != old.len() {
                        moved = vec![0; old.len()];
                    }
                    convert(&mut moved, words, |word| old[(word & TAG) as usize]);
                    let (len, is_whole) = (
                        world.program().fields[field.index()].len,
                        matches!(old, Cow::Borrowed(_)),
                    );
                    if is_whole {
                        let old = world.state.replace_field(field, Arc::new(moved));
                        moved = Arc::into_inner(old).unwrap_or_default();
                    } else {
                        let values = world.state.field_mut(field);
                        let at = |node: u32| node as usize * len.unwrap_or(1) + index;
                        domain
                            .nodes()
                            .zip(&moved)
                            .for_each(|(node, &word)| values[at(node)] = word);
                    }
                }
            }
            (Self::Packets { words, roster }, &Subject::Queue { queue, slots }) => {
                let handle =
                    |word: &u64| roster.get(*word as u32 as usize).copied().unwrap_or(*word as u32);
                let held = domain
                    .nodes()
                    .zip(words.chunks_exact(slots))
                    .zip(paired)
                    .filter(|(_, paired)| **paired);
                let lists = held.map(|((node, words), _)| {
                    (node, words.iter().take_while(|&&word| word != u64::LAST).map(handle))
                });
                let packets = world.state.packets_mut();
                lists.for_each(|(node, handles)| packets.refill(queue, node, handles));
            }
            _ => unreachable!("items are packed from their subject"),
        }
    }
}

/// The load of `node` if `queue` held `count` packets there.
pub fn load_with(world: &World, queue: QueueId, node: u32, count: u32) -> Load {
    let packets = &world.state.packets;
    let (load, words, held) =
        (packets.load(node), packets.weight(queue).words, packets.count(queue, node) as u32);
    Load { packets: load.packets - held + count, words: load.words - held * words + count * words }
}

/// By rank; borrowed if that is the whole field.
fn gather<'a>(
    world: &'a World,
    domain: &Domain,
    (field, index): (FieldId, usize),
) -> Cow<'a, [Word]> {
    let (values, len) = (
        &world.state.fields[field.index()],
        world.program().fields[field.index()].len.unwrap_or(1),
    );
    match values.len() == domain.len() {
        true => Cow::Borrowed(values),
        false => domain.nodes().map(|node| values[node as usize * len + index]).collect(),
    }
}

/// For each row of `keys`: a number below `u32::MAX` that compares as the row does, then its tag.
fn tag(keys: Vec<Vec<Word>>, rows: usize, tag: impl Fn(usize) -> u32 + Sync) -> Vec<u64> {
    let ranges = keys.iter().map(|key| bounds(key));
    let ranges: Vec<_> =
        ranges.map(|(least, most)| (least, most.abs_diff(least).saturating_add(1))).collect();
    let all = ranges.iter().try_fold(1u64, |all, &(_, range)| all.checked_mul(range));
    let fits = all.is_some_and(|all| all < u32::MAX.into());
    let (mut keys, ranges) =
        if fits { (keys, ranges) } else { (vec![numbered(&keys, rows)], vec![(0, 1)]) };
    // The first key's column becomes the result, since fresh memory is slow to touch.
    let mut words = if keys.is_empty() { vec![0; rows] } else { keys.remove(0) };
    let (&(least, _), ranges) = ranges.split_first().unwrap_or((&(0, 1), &[]));
    in_pieces(&mut words, |first, words| {
        words.iter_mut().for_each(|word| *word = word.wrapping_sub(least));
        for (key, &(least, range)) in keys.iter().zip(ranges) {
            for (word, key) in words.iter_mut().zip(&key[first..]) {
                *word = *word * range as Word + key.wrapping_sub(least);
            }
        }
        (first..).zip(words).for_each(|(row, word)| *word = *word << 32 | Word::from(tag(row)));
    });
    words.into_iter().map(|word| word as u64).collect()
}

/// For keys that are too wide to pack: each in turn refines a numbering of the rows.
fn numbered(keys: &[Vec<Word>], rows: usize) -> Vec<Word> {
    let mut order = vec![0; rows];
    for key in keys {
        let mut sorted: Vec<(u32, Word, u32)> =
            (0..rows).map(|row| (order[row] as u32, key[row], row as u32)).collect();
        sorted.sort_unstable_by_key(|&(order, word, _)| (order, word));
        for (number, equal) in (0..).zip(sorted.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1))) {
            equal.iter().for_each(|&(.., row)| order[row as usize] = number);
        }
    }
    order
}
