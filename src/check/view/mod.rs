//! Views: how the machine is cut into parts, as arithmetic on processor numbers.
//!
//! Each axis of a part is a stretch of a *line*: an axis of the machine, or a snake's path through
//! an outer view. Nodes and links stay absolute; only coordinates are relative.

mod select;

use super::value::Scalar;
use crate::ir::{Domain, Expr, Kind, Leg, Topology, Type};
use std::ops::Range;
use std::rc::Rc;

/// A view as written, before it is applied to the part in force.
pub enum Selection {
    /// One axis, counted from the last: `rows` is 0 and `columns` 1.
    Line {
        from_last: usize,
        wrap: bool,
    },
    Axes {
        axes: Vec<i64>,
        wrap: bool,
    },
    Blocks {
        sides: Vec<i64>,
        wrap: bool,
    },
    Region {
        ranges: Vec<Range<i64>>,
        wrap: bool,
    },
    Subcubes(i64),
    Snake,
}

/// Why a view does not fit, and a way out.
pub type Misfit = (String, String);

#[derive(Clone)]
pub struct View {
    machine: Rc<Topology>,
    /// The view through whose parts the only line snakes.
    path: Option<Rc<View>>,
    axes: Vec<Axis>,
    /// The nearest outer view with several axes, if this has one: it gives the compass its meaning.
    plane: Option<Rc<View>>,
    /// The coordinates that take part, along each axis of the machine, unless this is a path.
    active: Vec<Vec<Range<usize>>>,
    pub domain: Domain,
}

#[derive(Clone)]
struct Axis {
    line: usize,
    side: usize,
    /// From a place on the line to the coordinate.
    cuts: Vec<Cut>,
    wrap: bool,
}

#[derive(Clone, Copy)]
enum Cut {
    Repeat(usize),
    Skip(usize),
}

impl View {
    pub fn whole(machine: &Topology) -> Self {
        let wrap = machine.wraps();
        let axis = |(line, &side)| Axis { line, side, cuts: Vec::new(), wrap };
        Self {
            machine: Rc::new(machine.clone()),
            path: None,
            axes: machine.dims.iter().enumerate().map(axis).collect(),
            plane: None,
            active: machine.dims.iter().map(|&side| std::iter::once(0..side).collect()).collect(),
            domain: Domain::first(machine.size()),
        }
    }

    pub fn dimensions(&self) -> usize {
        self.axes.len()
    }

    pub fn side(&self, axis: usize) -> usize {
        self.axes[axis].side
    }

    pub fn wraps(&self, axis: usize) -> bool {
        self.axes[axis].wrap
    }

    pub fn size(&self) -> usize {
        self.axes.iter().map(|axis| axis.side).product()
    }

    pub fn is_path(&self) -> bool {
        self.path.is_some()
    }

    /// Whether the one part is all of the machine.
    pub fn is_everything(&self) -> bool {
        self.size() == self.machine.size()
    }

    pub fn has_many_parts(&self) -> bool {
        self.size() < self.domain.len()
    }

    /// A number that tells this processor's part from the others.
    pub fn part(&self) -> Scalar {
        if self.has_many_parts() { self.node_of(Scalar::int(0)) } else { Scalar::int(0) }
    }

    // ---- Places

    fn along(&self, line: usize, node: Scalar) -> Scalar {
        match &self.path {
            Some(outer) => outer.path_index(node),
            None if line == 0 && self.machine.dims[0] > 1 => node / self.machine.stride(0),
            None => node / self.machine.stride(line) % self.machine.dims[line],
        }
    }

    /// The coordinate of a node in its own part.
    fn coordinate(&self, axis: usize, node: Scalar) -> Scalar {
        let axis = &self.axes[axis];
        axis.cuts.iter().fold(self.along(axis.line, node), |place, cut| match *cut {
            Cut::Repeat(side) => place % side,
            Cut::Skip(first) => place - first,
        })
    }

    pub fn pos(&self, axis: usize) -> Scalar {
        self.coordinate(axis, Scalar::here())
    }

    /// Where on its line this processor's part begins.
    fn origin(&self, axis: usize) -> Scalar {
        let skipped = self.axes[axis].cuts.iter().map(|cut| match *cut {
            Cut::Skip(first) => Some(first),
            Cut::Repeat(_) => None,
        });
        match skipped.sum() {
            Some(first) => Scalar::count(first),
            None => self.along(self.axes[axis].line, Scalar::here()) - self.pos(axis),
        }
    }

    /// A node's coordinate, measured from this processor's part even if the node lies outside it.
    pub fn pos_of(&self, axis: usize, node: Scalar) -> Scalar {
        if node.term() == Some(&Expr::Here) {
            return self.pos(axis);
        }
        self.along(self.axes[axis].line, node) - self.origin(axis)
    }

    pub fn id_of(&self, node: Scalar) -> Scalar {
        let consecutive = self.axes.windows(2).all(|pair| pair[0].line + 1 == pair[1].line);
        let uncut = self.path.is_none() && self.axes.iter().all(|axis| axis.cuts.is_empty());
        match (self.axes.first(), self.axes.last()) {
            (Some(first), Some(last)) if consecutive && uncut && self.spans_lines() => {
                let id = node / self.machine.stride(last.line);
                if first.line == 0 { id } else { id % self.size() }
            }
            _ => (0..self.axes.len())
                .fold(Scalar::int(0), |id, k| id * self.side(k) + self.pos_of(k, node.clone())),
        }
    }

    fn spans_lines(&self) -> bool {
        self.axes.iter().all(|axis| axis.side == self.machine.dims[axis.line])
    }

    /// `row` is the axis 1 from the last, and `col` 0. On a line cut from a plane, one of them is 0.
    pub fn compass_axis(&self, from_last: usize) -> Option<usize> {
        match &self.plane {
            Some(plane) if self.path.is_none() && plane.axes.len() == 2 => {
                (plane.axes[1 - from_last].line == self.axes[0].line).then_some(0)
            }
            _ => self.axes.len().checked_sub(from_last + 1),
        }
    }

    /// The node at these coordinates of this processor's part. They must be in range.
    pub fn node_at(&self, coordinates: &[Scalar]) -> Scalar {
        let on_line = |k: usize| self.origin(k) + coordinates[k].clone();
        if let Some(outer) = &self.path {
            return outer.node_on_path(on_line(0));
        }
        let node = (0..self.machine.dims.len()).fold(Scalar::int(0), |node, line| {
            let place = match self.axes.iter().position(|axis| axis.line == line) {
                Some(k) => on_line(k),
                None => self.along(line, Scalar::here()),
            };
            node * self.machine.dims[line] + place
        });
        node.typed(Type::Node)
    }

    pub fn node_of(&self, id: Scalar) -> Scalar {
        let in_order = self.axes.iter().enumerate().all(|(k, axis)| axis.line == k);
        if self.is_everything() && self.path.is_none() && in_order {
            return id.typed(Type::Node);
        }
        let digit = |k| id.clone() / self.stride(k) % self.side(k);
        self.node_at(&(0..self.axes.len()).map(digit).collect::<Vec<_>>())
    }

    fn stride(&self, axis: usize) -> usize {
        self.axes[axis + 1..].iter().map(|axis| axis.side).product()
    }

    /// Whether a node is in this processor's part.
    pub fn contains(&self, node: &Scalar) -> Scalar {
        if self.is_everything() {
            return Scalar::TRUE;
        }
        let beside = match &self.path {
            Some(outer) => outer.contains(node),
            None => (0..self.machine.dims.len())
                .filter(|&line| self.axes.iter().all(|axis| axis.line != line))
                .map(|line| self.along(line, node.clone()).equals(self.along(line, Scalar::here())))
                .fold(Scalar::TRUE, Scalar::and),
        };
        (0..self.axes.len())
            .filter(|&k| self.side(k) < self.line_length(self.axes[k].line))
            .map(|k| self.pos_of(k, node.clone()).is_below(self.side(k)))
            .fold(beside, Scalar::and)
    }

    fn line_length(&self, line: usize) -> usize {
        self.path.as_ref().map_or_else(|| self.machine.dims[line], |outer| outer.size())
    }

    // ---- The path through a part: each axis runs backwards where the path before it is odd.

    fn path_index(&self, node: Scalar) -> Scalar {
        let (mut index, mut parity) = (Scalar::int(0), Scalar::int(0));
        for k in 0..self.axes.len() {
            let coordinate = self.coordinate(k, node.clone());
            let digit = self.mirrored(k, coordinate, parity.clone());
            parity =
                if self.side(k).is_multiple_of(2) { digit.clone() } else { parity + digit.clone() };
            index = index * self.side(k) + digit;
        }
        index
    }

    fn mirrored(&self, axis: usize, place: Scalar, parity: Scalar) -> Scalar {
        if self.side(axis) == 2 {
            return (place + parity) % 2;
        }
        is_odd(parity).select(Scalar::count(self.side(axis) - 1) - place.clone(), place)
    }

    fn node_on_path(&self, index: Scalar) -> Scalar {
        let coordinate = |k: usize| {
            let digit = index.clone() / self.stride(k) % self.side(k);
            self.mirrored(k, digit, self.path_before(k, &index))
        };
        self.node_at(&(0..self.axes.len()).map(coordinate).collect::<Vec<_>>())
    }

    fn path_before(&self, axis: usize, index: &Scalar) -> Scalar {
        if axis == 0 {
            Scalar::int(0)
        } else {
            index.clone() / (self.stride(axis) * self.side(axis))
        }
    }

    fn path_link(&self, forward: bool) -> Scalar {
        let index = self.path_index(Scalar::here());
        (0..self.axes.len()).fold(Scalar::NO_LINK, |outer, k| {
            let digit = index.clone() / self.stride(k) % self.side(k);
            let at_end = digit.equals(Scalar::count(if forward { self.side(k) - 1 } else { 0 }));
            let backwards = is_odd(self.path_before(k, &index));
            at_end.select(outer, backwards.select(self.link(k, !forward), self.link(k, forward)))
        })
    }

    // ---- Links

    /// `plus(axis)` or `minus(axis)`, whether or not it leaves the part.
    pub fn link(&self, axis: usize, forward: bool) -> Scalar {
        let line = self.axes[axis].line;
        let link = match (&self.path, self.machine.kind) {
            (Some(outer), _) => return outer.path_link(forward),
            (_, Kind::Grid { .. }) => return Scalar::link(2 * line + usize::from(!forward)),
            (_, Kind::Hypercube) => self.dim(axis),
            _ if forward => Scalar::here() + 1,
            _ => Scalar::here() - 1,
        };
        self.has_room(axis, forward).select(link.typed(Type::Link), Scalar::NO_LINK)
    }

    /// The hypercube's link along an axis.
    pub fn dim(&self, axis: usize) -> Scalar {
        Scalar::link(self.machine.dims.len() - 1 - self.axes[axis].line)
    }

    fn has_room(&self, axis: usize, forward: bool) -> Scalar {
        match (self.side(axis), forward) {
            (1, _) => Scalar::FALSE,
            (side, true) => self.pos(axis).less(Scalar::count(side - 1)),
            (_, false) => Scalar::int(0).less(self.pos(axis)),
        }
    }

    /// The link that moves by these offsets of row and column, if the compass has a meaning here.
    pub fn compass(&self, offsets: [isize; 2]) -> Option<Scalar> {
        let plane = self.plane.as_deref().unwrap_or(self);
        let (Kind::Grid { .. }, [rows, columns]) = (self.machine.kind, &plane.axes[..]) else {
            return None;
        };
        let mut wanted = vec![(rows.line, offsets[0]), (columns.line, offsets[1])];
        wanted.retain(|&(_, offset)| offset != 0);
        wanted.sort();
        let fits = |&link: &usize| self.machine.moves(link).eq(wanted.iter().copied());
        (0..self.machine.links()).find(fits).map(Scalar::link)
    }

    /// Every link that some processor may have in this view.
    pub fn links(&self) -> Vec<Scalar> {
        let axes = 0..self.axes.len();
        let straight = axes.clone().flat_map(|k| [self.link(k, true), self.link(k, false)]);
        match self.machine.kind {
            _ if self.path.is_some() => straight.collect(),
            Kind::Grid { .. } => {
                let diagonal = 2 * self.machine.dims.len()..self.machine.links();
                straight.chain(diagonal.map(Scalar::link)).collect()
            }
            Kind::Hypercube => axes.rev().map(|k| self.dim(k)).collect(),
            Kind::Complete => {
                (0..self.size()).map(|j| self.node_of(Scalar::count(j)).typed(Type::Link)).collect()
            }
            _ => (0..self.machine.links()).map(Scalar::link).collect(),
        }
    }

    pub fn has_every_link(&self) -> bool {
        let wraps = self.machine.wraps();
        self.is_everything() && !self.is_path() && self.axes.iter().all(|axis| axis.wrap == wraps)
    }

    /// The link, or `none` where it would leave the part. The machine may still lack it.
    pub fn confine(&self, link: Scalar) -> Scalar {
        if self.has_every_link() {
            return link;
        }
        if self.is_path() {
            return self.confine_to_path(link, &[self.link(0, true), self.link(0, false)]);
        }
        if let Some([condition, then, otherwise]) = link.as_choice() {
            return condition.select(self.confine(then), self.confine(otherwise));
        }
        let stays = match (self.machine.kind, link.word()) {
            (Kind::Complete, _) => self.contains(&link),
            (_, Some(number)) => usize::try_from(number).map_or(Scalar::FALSE, |l| self.keeps(l)),
            _ => (0..self.machine.links())
                .map(|l| link.clone().equals(Scalar::link(l)).and(self.keeps(l)))
                .fold(Scalar::FALSE, Scalar::or),
        };
        stays.select(link, Scalar::NO_LINK)
    }

    fn confine_to_path(&self, link: Scalar, ways: &[Scalar; 2]) -> Scalar {
        let whole = self.side(0) == self.line_length(0);
        let room = |forward| if whole { Scalar::TRUE } else { self.has_room(0, forward) };
        let stays = match (ways.iter().position(|way| way.same(&link)), link.as_choice()) {
            (Some(way), _) => room(way == 0),
            (_, Some([condition, then, otherwise])) => {
                let confine = |link| self.confine_to_path(link, ways);
                return condition.select(confine(then), confine(otherwise));
            }
            _ => {
                let goes = |way: usize| link.clone().equals(ways[way].clone()).and(room(way == 0));
                goes(0).or(goes(1))
            }
        };
        stays.select(link, Scalar::NO_LINK)
    }

    /// Whether a link of a grid or hypercube stays in the part.
    fn keeps(&self, link: usize) -> Scalar {
        let find = |line| self.axes.iter().position(|axis| axis.line == line);
        let Kind::Grid { wrap, .. } = self.machine.kind else {
            let axis = self.machine.dims.len().checked_sub(link + 1).and_then(find);
            return Scalar::bool(axis.is_some_and(|k| self.side(k) == 2));
        };
        let stays = self.machine.moves(link).map(|(line, offset)| match find(line) {
            None => Scalar::FALSE,
            Some(k) if self.side(k) == self.machine.dims[line] && self.wraps(k) == wrap => {
                Scalar::TRUE
            }
            Some(k) => self.has_room(k, offset > 0),
        });
        stays.fold(Scalar::TRUE, Scalar::and)
    }

    /// Whether this processor has a link that is already confined.
    pub fn has(&self, link: &Scalar) -> Scalar {
        let everywhere = !self.machine.may_fail
            && matches!(
                self.machine.kind,
                Kind::Grid { wrap: true, .. } | Kind::Hypercube | Kind::Butterfly { .. }
            );
        match (link.word(), link.as_choice()) {
            (Some(..0), _) => Scalar::FALSE,
            (Some(_), _) if everywhere => Scalar::TRUE,
            (_, Some([condition, then, otherwise])) if everywhere => {
                condition.select(self.has(&then), self.has(&otherwise))
            }
            _ => Scalar::new(Type::Bool, Expr::HasLink(link.operand())),
        }
    }

    /// The legs of a `toward` that takes these axes first; on a hypercube they are bits.
    pub fn legs(&self, first: &[usize]) -> Vec<Leg> {
        let lines = self.machine.dims.len();
        let cube = self.machine.kind == Kind::Hypercube;
        if !cube && !self.machine.is_grid() {
            return Vec::new();
        }
        let named = first.iter().map(|&k| if cube { self.axes.len() - 1 - k } else { k });
        let own = named.chain((0..self.axes.len()).rev()).map(|k| &self.axes[k]);
        let all =
            own.map(|axis| (axis.line, axis.wrap)).chain((0..lines).map(|line| (line, false)));
        let mut legs: Vec<Leg> = Vec::new();
        for (line, wrap) in all {
            let axis = if cube { lines - 1 - line } else { line };
            if legs.iter().all(|leg| leg.axis != axis) {
                legs.push(Leg { axis, wrap });
            }
        }
        legs
    }
}

fn is_odd(value: Scalar) -> Scalar {
    (value % 2).equals(Scalar::int(1))
}
