//! What the buffers hold, for those who look at a paused run.

use super::Router;

use std::ops::Range;

/// The flits of one packet that lie in one buffer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HeldFlits {
    /// Its serial.
    pub packet: u32,
    /// The head is flit 0.
    pub flits: Range<u32>,
    /// The flits of the whole packet.
    pub length: u32,
    pub node: u32,
    /// Nothing for the source buffer.
    pub inlet: Option<Inlet>,
}

/// The channel that ends in a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Inlet {
    pub from: u32,
    /// As `from` numbers it.
    pub link: u32,
    pub channel: u32,
}

impl Router {
    /// By processor and inlet, and within a buffer from the front.
    pub fn held_flits(&self) -> Vec<HeldFlits> {
        let mut held = Vec::new();
        for buffer in self.buffers.busy() {
            for stay in buffer.stays().filter(|stay| !stay.flits.is_empty()) {
                held.push(HeldFlits {
                    packet: stay.serial,
                    flits: stay.flits.clone(),
                    length: self.buffers.worms[stay.packet as usize].flits,
                    node: buffer.node,
                    inlet: (buffer.inlet).map(|(link, channel)| Inlet {
                        from: link.from,
                        link: link.number,
                        channel,
                    }),
                });
            }
        }
        held.sort_by_key(|it| (it.node, it.inlet));
        held
    }
}
