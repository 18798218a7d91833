//! The flits in a machine's buffers, by packet and by buffer.

use super::display::{MAX_LISTED, at_most};
use crate::data::counted;
use crate::ir::Topology;
use crate::machine::{HeldFlits, Machine};
use crate::session::readable;
use crate::source::Diagnostic;

/// Every packet that has a flit in a buffer.
pub fn all(machine: &Machine) -> Result<String, Diagnostic> {
    if machine.program().topology.buffers.is_none() {
        return Err(Diagnostic::new("this machine has no buffers").hint(
            "declare them, as in `machine mesh(n, n, buffer: 4)`; `:show` draws the queues",
        ));
    }
    let held = by_packet(machine);
    let worms: Vec<_> = held.chunk_by(|a, b| a.packet == b.packet).collect();
    let mut text = format!("{} in the buffers\n", counted(worms.len(), "packet"));
    for worm in worms.iter().take(MAX_LISTED) {
        text += &format!(
            "packet {}, of {}\n",
            worm[0].packet,
            counted(worm[0].length as usize, "flit")
        );
        text += &places(machine, worm);
    }
    if worms.len() > MAX_LISTED {
        text += &format!("(only the first {MAX_LISTED}; `:packet` shows any)\n");
    }
    Ok(text)
}

/// Where one packet's flits lie; empty if it is outside the buffers.
pub fn of_packet(machine: &Machine, serial: u64) -> String {
    let mut held = by_packet(machine);
    held.retain(|it| u64::from(it.packet) == serial);
    if held.is_empty() {
        String::new()
    } else {
        format!("in the buffers:\n{}", places(machine, &held))
    }
}

/// A line for each of a processor's buffers that holds a flit.
pub fn at_node(machine: &Machine, node: u32) -> String {
    let mut held = machine.held_flits();
    held.retain(|it| it.node == node);
    let mut text = String::new();
    for stays in held.chunk_by(|a, b| a.inlet == b.inlet) {
        let worms = stays.iter().map(|it| format!("packet {} ({})", it.packet, flits(it)));
        let name = buffer(&machine.program().topology, &stays[0]);
        text += &format!("  {name}: {}\n", at_most(MAX_LISTED, worms).join(", "));
    }
    text
}

/// Each from its head to its tail.
fn by_packet(machine: &Machine) -> Vec<HeldFlits> {
    let mut held = machine.held_flits();
    held.sort_by_key(|it| (it.packet, it.flits.start));
    held
}

fn places(machine: &Machine, worm: &[HeldFlits]) -> String {
    let topology = &machine.program().topology;
    let line = |it: &HeldFlits| vec![flits(it), topology.describe(it.node), buffer(topology, it)];
    readable::aligned(&worm.iter().take(MAX_LISTED).map(line).collect::<Vec<_>>())
}

fn flits(held: &HeldFlits) -> String {
    match held.flits.len() {
        1 => format!("flit {}", held.flits.start),
        _ => format!("flits {}-{}", held.flits.start, held.flits.end - 1),
    }
}

fn buffer(topology: &Topology, held: &HeldFlits) -> String {
    let Some(inlet) = held.inlet else { return "source buffer".into() };
    let link = topology.link_name(inlet.link.into());
    format!("channel {}, {link} from {}", inlet.channel, inlet.from)
}
