//! Cutting a view's parts further.

use super::{Axis, Cut, Misfit, Scalar, Selection, View};
use crate::ir::{Domain, Kind, ToUsize};
use std::ops::Range;
use std::rc::Rc;

impl View {
    pub fn select(self: &Rc<Self>, selection: &Selection) -> Result<Self, Misfit> {
        if matches!(self.machine.kind, Kind::Butterfly { .. }) {
            return misfit(
                "a butterfly has no views",
                "pick processors with `if row == …` in a rule",
            );
        }
        if self.machine.kind == Kind::Graph {
            return misfit("a graph has no views", "pick processors with `if id == …` in a rule");
        }
        let count = self.axes.len() as i64;
        let (mut view, wrap) = match selection {
            Selection::Line { from_last, wrap } if count > *from_last as i64 => {
                (self.keeping(&[count - 1 - *from_last as i64])?, *wrap)
            }
            Selection::Line { .. } => {
                return misfit("this part is a line, and has no columns", "leave out the `within`");
            }
            Selection::Axes { axes, wrap } => (self.keeping(axes)?, *wrap),
            Selection::Blocks { sides, wrap } => (self.blocks(sides)?, *wrap),
            Selection::Region { ranges, wrap } => (self.region(ranges)?, *wrap),
            Selection::Subcubes(bits) => (self.subcubes(*bits)?, false),
            Selection::Snake => (self.snake(), false),
        };
        for axis in &mut view.axes {
            axis.wrap = axis.wrap && wrap && axis.side == self.machine.dims[axis.line];
        }
        if wrap && !view.axes.iter().any(|axis| axis.wrap) {
            return misfit(
                "only a whole axis of a torus can wrap",
                "leave out `wrap: true`, or give it to every enclosing view as well",
            );
        }
        if view.axes.len() == 1 && self.axes.len() > 1 {
            view.plane = Some(self.clone());
        }
        Ok(view)
    }

    fn keeping(&self, axes: &[i64]) -> Result<Self, Misfit> {
        let count = self.axes.len();
        for (i, &axis) in axes.iter().enumerate() {
            if !(0..count as i64).contains(&axis) {
                return misfit(
                    format!("there is no axis {axis}"),
                    format!("the axes are 0..{count}"),
                );
            }
            if axes[..i].contains(&axis) {
                return misfit(format!("axis {axis} is named twice"), "name each axis once");
            }
        }
        if axes.is_empty() {
            return misfit("a view needs an axis", "name one, as in `axes(0)`");
        }
        Ok(Self {
            axes: axes.iter().map(|&k| self.axes[k.to_usize()].clone()).collect(),
            ..self.clone()
        })
    }

    fn subcubes(&self, bits: i64) -> Result<Self, Misfit> {
        let count = self.axes.len();
        if self.machine.kind != Kind::Hypercube || self.is_path() {
            return misfit("only a hypercube has subcubes", "use `blocks(…)`");
        }
        match usize::try_from(bits).ok().and_then(|bits| count.checked_sub(bits)) {
            Some(first) => Ok(Self { axes: self.axes[first..].to_vec(), ..self.clone() }),
            None => misfit(
                format!("a cube of {count} dimensions has no subcubes of {bits}"),
                format!("give a number in 0..={count}"),
            ),
        }
    }

    fn one_per_axis(&self, given: usize, what: &str) -> Result<(), Misfit> {
        match self.axes.len() {
            count if count == given => Ok(()),
            1 => misfit(format!("this part has 1 axis, not {given}"), format!("give one {what}")),
            count => misfit(
                format!("this part has {count} axes, not {given}"),
                format!("give one {what} for each axis"),
            ),
        }
    }

    fn blocks(&self, sides: &[i64]) -> Result<Self, Misfit> {
        self.one_per_axis(sides.len(), "side")?;
        let mut view = self.clone();
        for (axis, &side) in view.axes.iter_mut().zip(sides) {
            if side < 1 || axis.side as i64 % side != 0 {
                return misfit(
                    format!(
                        "a block side of {side} does not divide the part's side of {}",
                        axis.side
                    ),
                    "choose a divisor, or cut out a `region` first",
                );
            }
            if axis.side != side.to_usize() {
                axis.side = side.to_usize();
                axis.cuts.push(Cut::Repeat(axis.side));
            }
        }
        Ok(view)
    }

    fn region(&self, ranges: &[Range<i64>]) -> Result<Self, Misfit> {
        self.one_per_axis(ranges.len(), "range")?;
        let mut view = self.clone();
        if ranges.iter().any(Range::is_empty) {
            return Ok(Self { domain: Domain::first(0), ..view });
        }
        for (axis, range) in view.axes.iter_mut().zip(ranges) {
            if range.start < 0 || range.end > axis.side as i64 {
                return misfit(
                    format!("the range {range:?} reaches outside the part"),
                    format!("this axis is 0..{}", axis.side),
                );
            }
            let (start, end) = (range.start.to_usize(), range.end.to_usize());
            if self.path.is_none() {
                // Every active run is a whole number of parts.
                let parts =
                    view.active[axis.line].iter().flat_map(|run| run.clone().step_by(axis.side));
                view.active[axis.line] = parts.map(|first| first + start..first + end).collect();
            }
            axis.side = end - start;
            axis.cuts.extend((start > 0).then_some(Cut::Skip(start)));
        }
        view.domain = match self.path {
            None => view.active_domain(),
            Some(_) => {
                let place = |node: u32| self.coordinate(0, Scalar::int(node.into())).word();
                let inside = |&node: &u32| place(node).is_some_and(|at| ranges[0].contains(&at));
                Domain::from_nodes(self.domain.nodes().filter(inside))
            }
        };
        Ok(view)
    }

    fn active_domain(&self) -> Domain {
        let mut runs: Vec<Range<usize>> = std::iter::once(0..1).collect();
        for (active, &side) in self.active.iter().zip(&self.machine.dims) {
            runs = if active.iter().map(Range::len).sum::<usize>() == side {
                runs.into_iter().map(|run| run.start * side..run.end * side).collect()
            } else {
                let along =
                    |at: usize| active.iter().map(move |r| at * side + r.start..at * side + r.end);
                runs.into_iter().flatten().flat_map(along).collect()
            };
        }
        Domain::from_runs(runs.into_iter().map(|run| run.start as u32..run.end as u32))
    }

    fn snake(self: &Rc<Self>) -> Self {
        if self.axes.len() == 1 {
            return (**self).clone();
        }
        let axis = Axis { line: 0, side: self.size(), cuts: Vec::new(), wrap: false };
        Self { path: Some(self.clone()), axes: vec![axis], ..(**self).clone() }
    }
}

fn misfit<T>(message: impl Into<String>, hint: impl Into<String>) -> Result<T, Misfit> {
    Err((message.into(), hint.into()))
}
