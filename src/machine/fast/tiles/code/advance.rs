//! What becomes of lanes once they have their seats: they cross, and run on to their next travel.

use super::inputs::Column;
use super::paths::{AfterHop, Path};
use super::tallies::Tally;
use super::values::{FALSE, Id};
use super::{CHANGES_TILE, Compiler, DROPS, Effect, LEAVES_LANES, LEAVES_LIST};
use crate::ir::{Binary, Slot, Word};
use crate::machine::rules::code::Exit;
use crate::machine::verbs::route::plan::Motion;
use crate::machine::verbs::route::traveller::Site;
use indexmap::IndexMap;

/// An [`Id`] begins as `FALSE`.
#[derive(Default)]
pub struct Advance {
    pub happened: Id,
    /// The new words of the columns that change.
    pub changes: IndexMap<Column, Id>,
    pub effects: Vec<Effect<Id, Id>>,
    /// The lanes for which it matters who runs on before them at their processor, or after.
    pub takes_turn: Id,
    /// The lanes that drop their packets.
    drops: Id,
    /// How many numbers a lane draws as it runs on.
    pub drawn: Id,
    /// Whether a lane can get from one `hop` to another.
    pub has_round: bool,
}

impl Compiler<'_, '_> {
    /// `has_drawn` says that lanes may draw as they choose.
    pub(super) fn advance(&mut self, has_drawn: bool) -> Option<Advance> {
        let (values, network) = (&mut *self.follower.values, self.follower.network);
        let (seat, moved) = (values.column(Column::Seat)?, values.column(Column::Moved)?);
        let (has_won, link) = (values.sure(Binary::Le, FALSE, seat), network.link_of(values, seat));
        let far = network.across(values, self.here, link);
        let far = values.select(has_won, far, self.here);
        let step = values.with(Binary::Add, self.follower.now, 1)?;
        (values.range(step).lane_bits() <= 32).then_some(())?;
        let changes = [(Column::Node, far), (Column::Moved, values.select(has_won, step, moved))];
        let mut advance = Advance { changes: changes.into(), ..Advance::default() };

        let routes = || self.router.routes.under_way();
        let stops = routes().flat_map(|route| &route.plan.stops);
        let waits = stops.filter(|stop| matches!(stop.motion, Motion::Wait { .. }));
        self.follower.after_hop = Some(AfterHop {
            written: &self.router.changing.fields,
            tallies: Tally::find(routes().map(|route| &route.plan.route)),
            awaited: waits.flat_map(|stop| &stop.way_uses.fields_read).copied().collect(),
            are_counts_steady: !routes().any(|route| route.plan.uses.rearranges_packets),
            may_drop: !self.router.changing.conduct.looks_at_queues,
            drawn: if has_drawn { values.column(Column::Drawn)? } else { FALSE },
            effects: Vec::new(),
            touches: FALSE,
        });
        self.follower.now = step;
        let mut leaves = FALSE;
        for place in 0..self.sites.len() {
            let (site, is_here) = self.turn_to(place)?;
            let values = &mut *self.follower.values;
            let mut has_arrived = values.both(has_won, is_here);
            if let Motion::Toward(_) = site.at.motion {
                let target = values.column(Column::Target)?;
                let is_there = values.sure(Binary::Eq, far, target);
                has_arrived = values.both(has_arrived, is_there);
            }
            let goes_on = self.run_on(site, has_arrived, (link, far), &mut advance)?;
            let values = &mut *self.follower.values;
            // The interpreter begins again for those that drop out.
            for effect in self.follower.after_hop.as_mut()?.effects.drain(..) {
                let is_made = values.both(effect.is_made, goes_on);
                advance.effects.extend((is_made != FALSE).then_some(Effect { is_made, ..effect }));
            }
            let drops_out = values.not(goes_on);
            let stops = values.both(has_arrived, drops_out);
            leaves = values.either(leaves, stops);
        }
        if has_drawn || advance.drawn != FALSE {
            let draws = self.follower.draws_after(advance.drawn)?;
            advance.changes.extend([(Column::Draws, draws), (Column::Drawn, advance.drawn)]);
        }

        let values = &mut *self.follower.values;
        let touches = self.follower.after_hop.as_ref()?.touches;
        if touches != FALSE {
            // There is no telling what those do that drop out.
            advance.takes_turn = values.either(touches, leaves);
        }
        let stays_in_tile = network.are_in_one_tile(values, [self.here, far]);
        let (changes_tile, is_listed) = (values.not(stays_in_tile), values.is(moved, 0));
        let leaves_list = values.both(has_won, is_listed);
        let events = [
            (changes_tile, CHANGES_TILE),
            (leaves, LEAVES_LANES),
            (leaves_list, LEAVES_LIST),
            (advance.drops, DROPS),
        ];
        for (holds, bit) in events {
            let bit = values.constant(bit.into());
            let bit = values.select(holds, bit, FALSE);
            advance.happened = values.sure(Binary::Or, advance.happened, bit);
        }
        Some(advance)
    }

    /// Adds what the lanes that have ended a travel do next, and returns those that come to another
    /// site or drop their packets. The others stay as they were, for the interpreter.
    fn run_on(
        &mut self,
        site: &Site,
        has_arrived: Id,
        (link, far): (Id, Id),
        advance: &mut Advance,
    ) -> Option<Id> {
        let kernel = &site.plan.itinerary;
        let mut path = self.start(site, kernel, has_arrived, far)?;
        if let Motion::Choose { crossed: Some(index), .. } = site.at.motion {
            path.vars.insert(kernel.locals[&site.live()[index]], link);
        }
        let mut goes_on = FALSE;
        for (exit, path) in self.follower.follow(kernel, kernel.stops[site.stop].block, path) {
            let guard = match exit {
                Exit::Travel(stop) => self.come_to(site, stop, &path, far, advance)?,
                _ if path.has_dropped => {
                    advance.drops = self.follower.values.either(advance.drops, path.guard);
                    path.guard
                }
                _ => FALSE,
            };
            if guard == FALSE {
                continue;
            }
            let values = &mut *self.follower.values;
            advance.drawn = values.select(guard, path.drawn, advance.drawn);
            goes_on = values.either(goes_on, guard);
        }
        Some(goes_on)
    }

    /// Adds what the lanes of a path take to the stop where it ends, and returns those that stay lanes.
    fn come_to(
        &mut self,
        site: &Site,
        stop: usize,
        path: &Path,
        far: Id,
        advance: &mut Advance,
    ) -> Option<Id> {
        let kernel = &site.plan.itinerary;
        let number = self.router.routes[site.route].first_site + stop;
        let next = &self.router.travellers.sites[number];
        let place = self.sites.iter().position(|&site| site as usize == number);
        // The router must hear of a message that enters a loop without an exit.
        let Some(place) = place.filter(|_| site.at.endless || !next.at.endless) else {
            return Some(FALSE);
        };

        let values = &mut *self.follower.values;
        let mut guard = path.guard;
        let mut stores = vec![(Column::Site, values.constant(place as Word))];
        if let Motion::Toward(_) = next.at.motion {
            let target = path.var(kernel.outputs[0]);
            let is_away = values.sure(Binary::Ne, target, far);
            guard = values.both(guard, is_away);
            stores.push((Column::Target, target));
        }
        let locals = next.live().iter();
        stores.extend(locals.map(|it| (Column::Local(*it), path.var(kernel.locals[it]))));
        let edits = path.edits.iter();
        stores.extend(edits.map(|(&it, &value)| (Column::Part(Slot::Column(it)), value)));
        for &(column, value) in &stores {
            let old = values.column(column)?;
            let fits = values.is_within(value, values.range(old));
            guard = values.both(guard, fits);
        }
        for (column, value) in stores {
            let old = values.column(column)?;
            if value != old {
                let so_far = advance.changes.get(&column).copied().unwrap_or(old);
                advance.changes.insert(column, values.select(guard, value, so_far));
            }
        }
        advance.has_round |= site.at.is_hop() && next.at.is_hop();
        Some(guard)
    }
}
