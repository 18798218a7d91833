//! Between lanes' words, and what the router and the packets know of their messages.

use super::code::inputs::Column;
use super::code::{Code, MOVED, NODE, PACKET};
use super::columns::Columns;
use crate::ir::{Range, Slot, Word};
use crate::machine::state::World;
use crate::machine::state::packets::{Packets, Stamp};
use crate::machine::verbs::route::Router;
use crate::machine::verbs::route::plan::Motion;

/// Puts in `words` what each of these messages brings to a column as it becomes a lane, and returns
/// the range of the whole words. It leaves out those that make no use of the column.
pub fn read(
    (world, router): (&World, &Router),
    sites: &[u32],
    column: Column,
    messages: &[u32],
    words: &mut [i32],
) -> Option<Range> {
    let (packets, travellers) = (&world.state.packets, &router.travellers);
    let mut range = Range { least: Word::MAX, most: Word::MIN };
    let shift = if let Column::UpperLocal(_) | Column::UpperPart(_) = column { 32 } else { 0 };
    macro_rules! each {
        (|$packet:ident| $word:expr) => {
            for (half, &$packet) in words.iter_mut().zip(messages) {
                let word = $word.map(Word::from);
                range = word.map_or(range, |word| range.join(Range::of(word)));
                *half = (word.unwrap_or(0) >> shift) as i32;
            }
        };
    }
    match column {
        Column::Packet => each!(|packet| Some(packet)),
        Column::Serial => each!(|packet| Some(travellers[packet].serial)),
        Column::Node => each!(|packet| Some(travellers[packet].node)),
        Column::Queue => each!(|packet| packets.queue(packet).map(|queue| queue.0)),
        Column::Moved | Column::Seat | Column::Drawn => words.fill(0),
        Column::Draws => each!(|packet| Some(packets.draws(packet))),
        Column::Site => each!(|packet| {
            sites.iter().position(|&site| site == travellers[packet].site).map(|it| it as u32)
        }),
        Column::Target => each!(|packet| {
            let is_toward = matches!(travellers.site(packet).at.motion, Motion::Toward(_));
            is_toward.then_some(travellers[packet].target)
        }),
        Column::Local(local) | Column::UpperLocal(local) => each!(|packet| {
            let index = travellers.site(packet).live().iter().position(|&live| live == local);
            index.map(|index| travellers.locals.row(packet)[index])
        }),
        Column::Part(slot) | Column::UpperPart(slot) => match slot {
            Slot::Column(it) => each!(|packet| Some(packets.columns[it][packet as usize])),
            Slot::Id => each!(|packet| Some(packets.id[packet as usize])),
            Slot::Src => each!(|packet| Some(packets.src[packet as usize])),
        },
    }
    (range.least <= range.most).then_some(range)
}

/// Writes the words of some lanes to their packets and travellers, and sets the packets down loose.
///
/// It takes a word at a time, so that the cache misses overlap.
pub fn restore(
    packets: &mut Packets,
    router: &mut Router,
    code: &Code,
    from: &Columns,
    lanes: &[u32],
) {
    let (travellers, site_of) = (&mut router.travellers, code.sites_of(from));
    let (handles, nodes, moved) = (&from[PACKET], &from[NODE], &from[MOVED]);
    let lanes = lanes.iter().map(|&lane| (lane as usize, handles[lane as usize] as u32));
    for (lane, packet) in lanes.clone() {
        (travellers[packet].node, travellers[packet].site) = (nodes[lane] as u32, site_of(lane));
        if moved[lane] != 0 {
            packets.set_down(packet, nodes[lane] as u32, Stamp::crossing(moved[lane] as u64));
        }
    }
    // The others are still as they were read.
    for column in code.changed.iter().map(|&place| code.columns[place]) {
        let Some(halves) = code.halves(column) else { continue };
        let words = lanes.clone().map(|(lane, packet)| (packet, halves.word(from, lane)));
        match column {
            Column::Target => words.for_each(|(it, word)| travellers[it].target = word as u32),
            Column::Draws => words.for_each(|(it, word)| *packets.draws_mut(it) = word as u32),
            Column::Part(Slot::Column(column)) => {
                words.for_each(|(it, word)| packets.columns[column][it as usize] = word)
            }
            _ => {}
        }
    }
    // A local's place in its row depends on the site.
    for &site in &code.sites {
        let live = travellers.sites[site as usize].live();
        for (index, &local) in live.iter().enumerate() {
            let Some(halves) = code.halves(Column::Local(local)) else { continue };
            for (lane, packet) in lanes.clone().filter(|&(lane, _)| site_of(lane) == site) {
                travellers.locals.row_mut(packet, live.len())[index] = halves.word(from, lane);
            }
        }
    }
}
