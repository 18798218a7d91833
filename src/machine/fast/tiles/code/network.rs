//! Where links lead and where their seats are, as values. On grids and hypercubes this is arithmetic,
//! which costs a fraction of looking it up.

use super::inputs::Plane;
use super::values::{FALSE, Id, TRUE, Values};
use crate::ir::{Binary, Leg, NO_LINK, Query, Range, Topology, Word};
use crate::machine::fast::tiles::layout::{Cut, Layout};

#[derive(Clone, Copy)]
pub struct Network<'a> {
    pub topology: &'a Topology,
    pub layout: &'a Layout,
}

impl Network<'_> {
    pub fn nodes(self) -> Range {
        Range::below(self.topology.size())
    }

    /// The far end of a link, or −1.
    pub fn neighbour(self, values: &mut Values, node: Id, link: Id) -> Id {
        let (node, links) = (values.known(node, self.nodes()), Range::below(self.topology.links()));
        let (mut is_there, absent) = (values.is_within(link, links), values.constant(-1));
        if self.layout.is_tabled() {
            let link = values.known(link, links);
            let entry = self.look_up(values, node, link);
            return values.select(is_there, entry, absent);
        }
        let far = self.across(values, node, link);
        if self.topology.is_grid() && !self.topology.wraps() {
            let is_inside = self.by_link(values, link, |values, link| {
                self.moves(link).fold(TRUE, |so_far, (cut, way)| {
                    let is_at_edge = is_at_edge(values, node, cut, way);
                    let is_inside = values.not(is_at_edge);
                    values.both(so_far, is_inside)
                })
            });
            is_there = values.both(is_there, is_inside);
        }
        values.select(is_there, far, absent)
    }

    /// The far end of a link that is there.
    pub fn across(self, values: &mut Values, node: Id, link: Id) -> Id {
        let number = values.known(link, Range::below(self.topology.links()));
        let far = if self.topology.is_grid() {
            let offset = self.by_link(values, link, |values, link| self.offset(values, node, link));
            values.sure(Binary::Add, node, offset)
        } else if self.topology.links_follow_axes() {
            let bit = values.sure(Binary::Shl, TRUE, number);
            values.sure(Binary::Xor, node, bit)
        } else {
            self.look_up(values, node, number)
        };
        values.known(far, self.nodes())
    }

    fn look_up(self, values: &mut Values, node: Id, link: Id) -> Id {
        let first = values.sure_with(Binary::Shl, node, self.layout.link_bits);
        let place = values.sure(Binary::Add, first, link);
        values.gather(Plane::FarEnds, place)
    }

    /// What `each` gives for the link, if it is one.
    fn by_link(self, values: &mut Values, link: Id, each: impl Fn(&mut Values, usize) -> Id) -> Id {
        let Range { least, most } = values.range(link);
        let links = (0..self.topology.links()).filter(|&it| (least..=most).contains(&(it as Word)));
        let picked = links.fold(None, |lower, number| {
            let (own, is_lower) =
                (each(values, number), values.sure_with(Binary::Lt, link, number as Word));
            Some(lower.map_or(own, |lower| values.select(is_lower, lower, own)))
        });
        picked.unwrap_or(FALSE)
    }

    /// On a grid: the axes along which a link moves, each with 1 or −1.
    fn moves(self, link: usize) -> impl Iterator<Item = (Cut, Word)> {
        self.topology.moves(link).map(move |(axis, way)| (self.layout.cuts[axis], way as Word))
    }

    /// On a grid: what a link adds to a processor's number.
    fn offset(self, values: &mut Values, node: Id, link: usize) -> Id {
        self.moves(link).fold(FALSE, |so_far, (cut, way)| {
            let ahead = way * Word::from(cut.stride);
            let [ahead, round] =
                [1, 1 - Word::from(cut.side)].map(|it| values.constant(it * ahead));
            let goes_round =
                if self.topology.wraps() { is_at_edge(values, node, cut, way) } else { FALSE };
            let offset = values.select(goes_round, round, ahead);
            values.sure(Binary::Add, so_far, offset)
        })
    }

    /// But for a graph: the link of a `toward` and its `left`, as
    /// [`Map::course`](crate::ir::Map::course) has them.
    pub fn course(self, values: &mut Values, legs: &[Leg], ends: [Id; 2]) -> Option<(Id, Id)> {
        if self.topology.is_grid() {
            return self.course_on_grid(values, legs, ends);
        } else if !self.topology.links_follow_axes() {
            return Some(self.course_on_butterfly(values, ends));
        }
        let wrong = values.sure(Binary::Xor, ends[0], ends[1]);
        Some(legs.iter().rfold((FALSE, FALSE), |(later, left), leg| {
            let (bit, link) = (
                values.sure_with(Binary::Shr, wrong, leg.axis as Word),
                values.constant(leg.axis as Word),
            );
            let is_wrong = values.sure_with(Binary::And, bit, 1);
            (values.select(is_wrong, link, later), values.sure(Binary::Add, left, is_wrong))
        }))
    }

    fn course_on_grid(self, values: &mut Values, legs: &[Leg], ends: [Id; 2]) -> Option<(Id, Id)> {
        let mut course = None;
        for leg in legs.iter().rev() {
            let cut = self.layout.cuts[leg.axis];
            let [from, to] = ends.map(|node| position(values, node, cut));
            let (ahead, back) =
                (values.sure(Binary::Sub, to, from), values.sure(Binary::Sub, from, to));
            let left = values.sure(Binary::Max, ahead, back);
            let mut left = values.known(left, Range::below(cut.side as usize));
            let mut minus = values.sure(Binary::Lt, to, from);
            if leg.wrap {
                let side = values.constant(cut.side.into());
                let round = values.sure(Binary::Sub, side, left);
                let straight = values.sure(Binary::Add, left, minus);
                let goes_round = values.sure(Binary::Lt, round, straight);
                left = values.select(goes_round, round, left);
                minus = values.sure(Binary::Xor, minus, goes_round);
            }
            let link = values.sure_with(Binary::Add, minus, 2 * leg.axis as Word);
            let is_done = values.sure(Binary::Eq, from, to);
            let (later_link, later_left) = course.unwrap_or((link, left));
            course = Some((
                values.select(is_done, later_link, link),
                values.select(is_done, later_left, left),
            ));
        }
        course
    }

    fn course_on_butterfly(self, values: &mut Values, ends: [Id; 2]) -> (Id, Id) {
        let levels = self.topology.dims[1] as Word;
        let rows = ends.map(|node| values.sure_with(Binary::Div, node, levels));
        let [from, to] = ends.map(|node| values.sure_with(Binary::Rem, node, levels));
        let wrong = values.sure(Binary::Xor, rows[0], rows[1]);
        let [below_from, below_to] = [from, to].map(|level| {
            let bit = values.sure(Binary::Shl, TRUE, level);
            values.sure_with(Binary::Sub, bit, 1)
        });
        // The direct way mends the bits between the levels or, if it wraps, all the others.
        let between = values.sure(Binary::Xor, below_from, below_to);
        let inside = values.sure(Binary::And, wrong, between);
        let outside = values.sure(Binary::Xor, wrong, inside);
        let wraps = values.sure(Binary::Lt, to, from);
        let missed = values.select(wraps, inside, outside);
        let misses = values.sure_with(Binary::Ne, missed, 0);
        let rounds = values.sure(Binary::Add, wraps, misses);
        let round_hops = values.sure_with(Binary::Mul, rounds, levels);
        let ahead = values.sure(Binary::Sub, to, from);
        let left = values.sure(Binary::Add, ahead, round_hops);
        let shifted = values.sure(Binary::Shr, wrong, from);
        (
            values.sure_with(Binary::And, shifted, 1),
            values.known(left, Range::below(2 * self.topology.dims[1])),
        )
    }

    /// On a graph: a query whose operand is a link, or its place among the links.
    pub fn ask(self, values: &mut Values, query: Query, node: Id, operand: Id) -> Id {
        let operands = self.layout.operands(query);
        let (node, tabled) = (values.known(node, self.nodes()), Range::below(operands));
        let first = values.sure_with(Binary::Mul, node, operands as Word);
        let column = values.known(operand, tabled);
        let place = values.sure(Binary::Add, first, column);
        let entry = values.gather(Plane::Answers(query), place);
        let otherwise = if query == Query::Port { operand } else { values.constant(NO_LINK) };
        let is_tabled = values.is_within(operand, tabled);
        values.select(is_tabled, entry, otherwise)
    }

    /// Where arithmetic tells: the first link that leads nearer `target`, and whether that is a processor.
    pub fn shortest_link(self, values: &mut Values, node: Id, target: Id) -> Option<(Id, Id)> {
        let Self { topology, layout } = self;
        (!layout.is_tabled() && !topology.has_diagonals()).then_some(())?;
        let legs = (0..topology.dims.len()).map(|axis| Leg { axis, wrap: topology.wraps() });
        let ends = [node, target].map(|it| values.known(it, self.nodes()));
        let (link, _) = self.course(values, &Vec::from_iter(legs), ends)?;
        let (is_there, none) = (values.sure(Binary::Eq, node, target), values.constant(NO_LINK));
        Some((values.select(is_there, none, link), values.is_within(target, self.nodes())))
    }

    /// The seat, in its tile, of a link that is there.
    pub fn seat(self, values: &mut Values, node: Id, link: Id) -> Id {
        let (mut first, mut shift) = (FALSE, self.layout.link_bits);
        for &cut in self.layout.cuts.iter().rev() {
            let position = position(values, node, cut);
            let inside = values.sure_with(Binary::Rem, position, 1 << cut.bits);
            let part = values.sure_with(Binary::Shl, inside, shift);
            (first, shift) = (values.sure(Binary::Add, first, part), shift + cut.bits);
        }
        let link = values.known(link, Range::below(self.topology.links()));
        values.sure(Binary::Add, first, link)
    }

    pub fn link_of(self, values: &mut Values, seat: Id) -> Id {
        let link = values.sure_with(Binary::Rem, seat, 1 << self.layout.link_bits);
        values.known(link, Range::below(self.topology.links()))
    }

    pub fn are_in_one_tile(self, values: &mut Values, nodes: [Id; 2]) -> Id {
        self.layout.cuts.iter().fold(TRUE, |so_far, &cut| {
            let [from, to] = nodes.map(|node| position(values, node, cut));
            let apart = values.sure(Binary::Xor, from, to);
            let is_near = values.sure_with(Binary::Lt, apart, 1 << cut.bits);
            values.both(so_far, is_near)
        })
    }
}

fn position(values: &mut Values, node: Id, cut: Cut) -> Id {
    let lines = values.sure_with(Binary::Div, node, cut.stride);
    values.sure_with(Binary::Rem, lines, cut.side)
}

fn is_at_edge(values: &mut Values, node: Id, cut: Cut, way: Word) -> Id {
    let position = position(values, node, cut);
    values.is(position, if way < 0 { 0 } else { Word::from(cut.side) - 1 })
}
