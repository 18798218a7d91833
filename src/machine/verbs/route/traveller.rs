//! What the router knows about each message, and evaluating expressions for many of them at once.

use super::choices::ChoiceTable;
use super::plan::{Motion, RoutePlan, StopPlan};
use super::rank::{Bid, Rank};
use crate::ir::{Link, LocalId, Map, NO_LINK, Word};
use crate::machine::rules::{BATCH, Batch, Kernel, LANES};
use crate::machine::state::fault::{Cause, Failure};
use rustc_hash::FxHashMap;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, Default)]
pub struct Traveller {
    pub rank: Rank,
    pub serial: u32,
    /// Where it stands, or last stood if a fast executor holds it.
    pub node: u32,
    /// For a `hop`, the far end of its link.
    pub target: u32,
    pub site: u32,
    /// The value of `left` at `node`.
    pub left: u32,
    /// Links are numbered below 2^24, and three bytes keep a traveller within half a cache line.
    link: [u8; 3],
    pub ranked: Ranked,
}

impl Traveller {
    pub fn new(serial: u32, node: u32, site: u32) -> Self {
        Self { serial, node, site, ..Self::default() }
    }

    #[inline]
    pub fn set_link(&mut self, number: u32) {
        let [low, middle, high, _] = number.to_le_bytes();
        self.link = [low, middle, high];
    }

    /// Takes the link of a `hop`, and its far end if it has one. Returns whether that is a link to ask for.
    #[inline]
    pub fn aim(&mut self, link: Word, far: Word) -> Result<bool, Cause> {
        self.set_link(link as u32);
        (self.target, self.left) = (far as u32, 1);
        if far < 0 && link != NO_LINK { Err(Cause::AbsentLink(link)) } else { Ok(far >= 0) }
    }
}

/// What a traveller's `rank` is good for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ranked {
    #[default]
    No,
    Here,
    /// It is the rank with no hops left; the priority's slope gives the others.
    Throughout,
}

/// A stop in the itinerary of a route that has been started.
#[derive(Clone)]
pub struct Site {
    pub route: usize,
    pub plan: Arc<RoutePlan>,
    pub stop: usize,
    pub at: Arc<StopPlan>,
    /// Whether nothing that the running routes do can change the link or, but for `now`, the
    /// condition while a message waits here.
    pub way_holds: bool,
    /// Likewise for the priority.
    pub rank_holds: bool,
    /// Whether a condition would hold, but for variables that the running routes write.
    pub is_watching: bool,
}

/// Travellers are named by the handle of their first packet.
#[derive(Clone, Default)]
pub struct Travellers {
    pub all: Vec<Traveller>,
    pub sites: Vec<Site>,
    /// The live locals of each traveller's stop.
    pub locals: Table,
    /// The priorities whose ranks are not exact.
    pub priorities: Table,
    pub choices: ChoiceTable,
    /// The packets of each bundle but its first.
    pub followers: FxHashMap<u32, Vec<u32>>,
}

/// A row of words for each packet. It grows both ways as it is written.
#[derive(Clone, Debug, Default)]
pub struct Table {
    width: usize,
    words: Vec<Word>,
    /// It makes room for this many at once.
    expected_rows: usize,
}

/// Travellers sorted by site, since a batch runs from one.
#[derive(Clone, Debug, Default)]
pub struct BySite {
    lists: Vec<Vec<u32>>,
    used: Vec<u32>,
}

impl std::ops::Index<u32> for Travellers {
    type Output = Traveller;

    #[inline]
    fn index(&self, packet: u32) -> &Traveller {
        &self.all[packet as usize]
    }
}

impl std::ops::IndexMut<u32> for Travellers {
    #[inline]
    fn index_mut(&mut self, packet: u32) -> &mut Traveller {
        &mut self.all[packet as usize]
    }
}

impl Site {
    /// The locals that a message has here.
    pub fn live(&self) -> &[LocalId] {
        &self.plan.itinerary.stops[self.stop].live
    }
}

impl Travellers {
    pub fn make_room(&mut self, handles: usize) {
        if self.all.len() < handles {
            self.all.resize(handles, Traveller::default());
            self.locals.expected_rows = handles;
        }
    }

    #[inline]
    pub fn site(&self, packet: u32) -> &Site {
        &self.sites[self[packet].site as usize]
    }

    #[inline]
    pub fn link(&self, packet: u32) -> Link {
        let Traveller { node, link: [low, middle, high], .. } = self[packet];
        Link { from: node, number: u32::from_le_bytes([low, middle, high, 0]) }
    }

    pub fn failure(&self, packet: u32, cause: Cause) -> Failure {
        Failure {
            node: self[packet].node,
            packet: Some(packet),
            span: self.site(packet).at.span,
            cause,
        }
    }

    /// What [`Scales`](super::scales::Scales) need of a message.
    #[inline]
    pub fn cargo(&self, packet: u32) -> (&StopPlan, u32) {
        (&self.site(packet).at, self[packet].serial)
    }

    /// How many packets the message has.
    pub fn size(&self, packet: u32) -> u32 {
        1 + self.followers.get(&packet).map_or(0, Vec::len) as u32
    }

    #[inline]
    pub fn far_end(&self, packet: u32, map: &Map) -> u32 {
        match self.site(packet).at.motion {
            Motion::Toward(_) => map.across(self.link(packet)),
            _ => self[packet].target,
        }
    }

    #[inline]
    pub fn bid(&self, packet: u32) -> Bid {
        let Traveller { mut rank, serial, left, ranked, .. } = self[packet];
        if ranked == Ranked::Throughout {
            rank = rank.with_left(self.site(packet).at.priority.slope, left);
        }
        Bid { rank, serial, packet }
    }

    /// Whether its link and rank will hold for as long as it waits.
    #[inline]
    pub fn may_queue(&self, packet: u32) -> bool {
        let site = self.site(packet);
        site.way_holds && site.rank_holds && self[packet].ranked != Ranked::No
    }

    /// Notes that a traveller is now at `node`, and returns whether its travel is over.
    #[inline]
    pub fn reach(&mut self, packet: u32, node: u32, map: &Map) -> bool {
        let traveller = &mut self.all[packet as usize];
        traveller.node = node;
        if let Motion::Toward(legs) = &self.sites[traveller.site as usize].at.motion
            && node != traveller.target
        {
            let course = map.course(legs, node, traveller.target);
            traveller.set_link(course.link);
            traveller.left = course.left;
            if traveller.ranked == Ranked::Here {
                traveller.ranked = Ranked::No;
            }
            return false;
        }
        true
    }

    /// Like [`Self::reach`], after one hop.
    #[inline(always)]
    pub(super) fn advance(&mut self, packet: u32, node: u32, map: &Map) -> bool {
        let traveller = &mut self[packet];
        // On a grid, `left` says how far the way runs straight.
        if traveller.left > 1 && map.topology.is_grid() {
            traveller.ranked =
                if traveller.ranked == Ranked::Here { Ranked::No } else { traveller.ranked };
            (traveller.node, traveller.left) = (node, traveller.left - 1);
            return false;
        }
        self.reach(packet, node, map)
    }

    /// Begins a batch with travellers of one site, as that site's kernels expect them.
    pub fn load(&self, batch: &mut Batch, kernel: &Kernel, site: &Site, packets: &[u32]) {
        debug_assert!(packets.len() <= LANES);
        batch.begin(kernel, packets.iter().map(|&packet| self[packet].node));
        batch.set(kernel, site.plan.route.packet, packets.iter().map(|&packet| packet.into()));
        for (index, &local) in site.live().iter().enumerate() {
            batch.set(kernel, local, packets.iter().map(|&packet| self.locals.row(packet)[index]));
        }
    }
}

impl Table {
    #[inline]
    pub fn row(&self, packet: u32) -> &[Word] {
        &self.words[packet as usize * self.width..][..self.width]
    }

    /// The row has at least `width` words.
    #[inline]
    pub fn row_mut(&mut self, packet: u32, width: usize) -> &mut [Word] {
        if width > self.width {
            self.widen(width);
        }
        let end = (packet as usize + 1) * self.width;
        if end > self.words.len() {
            self.words.resize(end, 0);
        }
        &mut self.words[end - self.width..end]
    }

    #[cold]
    fn widen(&mut self, width: usize) {
        let rows = self.words.chunks(self.width.max(1));
        let padding = std::iter::repeat_n(0, width - self.width);
        let mut words = Vec::with_capacity(self.expected_rows * width);
        words.extend(rows.flat_map(|row| row.iter().copied().chain(padding.clone())));
        (self.words, self.width) = (words, width);
    }
}

impl BySite {
    #[inline]
    pub fn push(&mut self, site: u32, packet: u32) {
        if self.lists.len() <= site as usize {
            self.lists.resize_with(site as usize + 1, Vec::new);
        }
        let list = &mut self.lists[site as usize];
        if list.is_empty() {
            self.used.push(site);
        }
        list.push(packet);
    }

    pub fn len(&self) -> usize {
        self.used.iter().map(|&site| self.lists[site as usize].len()).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.used.is_empty()
    }

    pub fn retain(&mut self, keep: impl Fn(u32) -> bool) {
        self.lists.iter_mut().for_each(|list| list.retain(|&packet| keep(packet)));
        self.used.retain(|&site| !self.lists[site as usize].is_empty());
    }

    pub fn packets(&self) -> impl Iterator<Item = u32> + '_ {
        self.used.iter().flat_map(|&site| &self.lists[site as usize]).copied()
    }

    /// Hands over everything, a batch at a time.
    pub fn drain(&mut self, mut visit: impl FnMut(usize, &[u32])) {
        self.drain_whole(|site, all| all.chunks(BATCH.get()).for_each(|batch| visit(site, batch)));
    }

    /// The same, a site at a time.
    pub fn drain_whole(&mut self, mut visit: impl FnMut(usize, &[u32])) {
        for site in self.used.drain(..) {
            let list = &mut self.lists[site as usize];
            visit(site as usize, list);
            list.clear();
        }
    }
}
