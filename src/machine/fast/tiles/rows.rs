//! Between a lane's words, and what the router and the packets know of its message.

use super::code::inputs::Column;
use super::code::{Code, MOVED, NODE, PACKET, SEAT};
use crate::ir::{QueueId, Range, Slot, Word};
use crate::machine::base::tasks::warm;
use crate::machine::state::World;
use crate::machine::state::packets::{Packets, Stamp};
use crate::machine::verbs::route::Router;
use crate::machine::verbs::route::plan::Motion;

/// Shows `visit` what each of these messages brings to a column as it becomes a lane, and returns
/// the range. It leaves out those that make no use of the column.
#[inline]
pub fn read(
    (world, router): (&World, &Router),
    sites: &[u32],
    column: Column,
    messages: &[u32],
    mut visit: impl FnMut(usize, Word),
) -> Option<Range> {
    let (packets, travellers) = (&world.state.packets, &router.travellers);
    let mut range = Range { least: Word::MAX, most: Word::MIN };
    macro_rules! each {
        (|$packet:ident| $word:expr) => {
            for (index, &$packet) in messages.iter().enumerate() {
                if let Some(word) = $word.map(Word::from) {
                    range = range.join(Range::of(word));
                    visit(index, word);
                }
            }
        };
    }
    match column {
        Column::Packet => each!(|packet| Some(packet)),
        Column::Serial => each!(|packet| Some(travellers[packet].serial)),
        Column::Node => each!(|packet| Some(travellers[packet].node)),
        Column::Moved | Column::Seat | Column::Drawn => {}
        Column::Draws => each!(|packet| Some(packets.draws(packet))),
        Column::Site => each!(|packet| {
            sites.iter().position(|&site| site == travellers[packet].site).map(|it| it as u32)
        }),
        Column::Target => each!(|packet| {
            let is_toward = matches!(travellers.site(packet).at.motion, Motion::Toward(_));
            is_toward.then_some(travellers[packet].target)
        }),
        Column::Local(local) => each!(|packet| {
            let index = travellers.site(packet).live().iter().position(|&live| live == local);
            index.map(|index| travellers.locals.row(packet)[index])
        }),
        Column::Part(Slot::Column(it)) => each!(|at| Some(packets.columns[it][at as usize])),
        Column::Part(Slot::Id) => each!(|packet| Some(packets.id[packet as usize])),
        Column::Part(Slot::Src) => each!(|packet| Some(packets.src[packet as usize])),
    }
    (range.least <= range.most).then_some(range)
}

/// Fetches what setting these lanes down will touch, all of which is cold by now.
pub fn warm_for<'a>(
    packets: &Packets,
    router: &Router,
    queue: QueueId,
    rows: impl Iterator<Item = &'a [i32]>,
) {
    warm(rows.map(|row| {
        let (packet, node) = (row[PACKET] as u32, row[NODE] as u32);
        let local = router.travellers.locals.first(packet).unwrap_or(0) as u32;
        let list = packets.first(queue, node).unwrap_or(0);
        router.travellers[packet].site ^ local ^ packets.any_of_packet(packet) ^ list
    }));
}

/// Writes a lane's words to its packet and its traveller, and sets the packet down.
#[inline]
pub fn restore(packets: &mut Packets, router: &mut Router, code: &Code, row: &[i32]) -> u32 {
    let (packet, node) = (row[PACKET] as u32, row[NODE] as u32);
    let site = match code.sites[..] {
        [only] => only,
        _ => code.sites[row[code.columns.get_index_of(&Column::Site).unwrap_or(0)] as u32 as usize],
    };
    let travellers = &mut router.travellers;
    (travellers[packet].node, travellers[packet].site) = (node, site);
    let live = travellers.sites[site as usize].live();
    // The others are still as they were read.
    for &place in code.changed.iter().filter(|&&place| place > SEAT) {
        let word = row[place];
        match code.columns[place] {
            Column::Target => travellers.all[packet as usize].target = word as u32,
            Column::Draws => *packets.draws_mut(packet) = word as u32,
            Column::Part(Slot::Column(it)) => packets.columns[it][packet as usize] = word.into(),
            _ => {}
        }
    }
    // A local's place in the row depends on the site.
    for (index, &local) in live.iter().enumerate() {
        let mut columns = code.columns.iter().zip(row).skip(SEAT + 1);
        if let Some((_, &word)) = columns.find(|(column, _)| **column == Column::Local(local)) {
            travellers.locals.row_mut(packet, live.len())[index] = word.into();
        }
    }
    if row[MOVED] != 0 {
        packets.set_down(packet, node, Stamp::crossing(row[MOVED] as u64));
    }
    packet
}
