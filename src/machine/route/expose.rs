//! Making the packet store tell the truth when other code is about to look.

use super::Router;
use super::ride::Mode;
use crate::ir::{Domain, Uses};
use crate::machine::world::World;

impl Router {
    /// Code with these uses is about to run on `domain`: makes what it can touch exact.
    pub fn expose(&mut self, world: &mut World, domain: &Domain, uses: &Uses) {
        if !self.is_routing() {
            return;
        }
        self.depart(world);
        // An exchange that runs behind the clock changes loads without reporting them.
        if uses.rearranges_packets && world.stepping && self.mode == Mode::Belts {
            domain.runs().iter().for_each(|run| self.census.doubt(run));
        }
        let (sees, upsets) = (self.changing.is_seen_by(uses), self.changing.is_upset_by(uses));
        // A rider has been ranked, if at all, without a look at the processors that it passes.
        if !(sees || upsets) || self.clear_of(world, domain) {
            return;
        }
        if upsets {
            self.changing.upset();
        }
        if sees {
            self.is_watched |= world.stepping;
            self.materialise(world);
        }
    }

    /// Makes all state exact. The figures always are.
    pub fn materialise(&mut self, world: &mut World) {
        if std::mem::take(&mut self.has_loose) {
            self.land_riders(world);
            world.state.packets_mut().list_all_again(self.messages());
        }
    }
}
