//! The machine's shape: its processors, its links and what one step allows.
//!
//! Other code asks for the properties below rather than for the [`Kind`], so that a new kind of
//! network needs little outside this folder.

mod graph;
mod links;
mod map;

pub use graph::{Graph, Vertex};
pub use map::{Axis, Course, Link, Map};

use super::{Feature, Features, Word};
use crate::source::printable;
use std::sync::Arc;

/// The link `none`, and any link that the view in force lacks.
pub const NO_LINK: Word = -1;

/// Processors are numbered row-major over `dims`. Links are numbered by [`Kind`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Topology {
    pub kind: Kind,
    pub dims: Vec<usize>,
    pub ports: Ports,
    /// The most words in a packet, in a cell, or over one link in one step.
    pub words: usize,
    /// The most packets at one processor.
    pub queue: Option<usize>,
    pub buffers: Option<Buffers>,
    /// Present exactly for [`Kind::Graph`].
    pub graph: Option<Arc<Graph>>,
    /// Whether the program has a `cut`. Everything here describes the machine before any.
    pub may_fail: bool,
    /// Whether rules follow shortest paths, which processors then know for free.
    pub has_routing_table: bool,
}

/// What each directed link ends in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Buffers {
    pub channels: u32,
    /// How many flits a channel holds.
    pub depth: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Link 2k is `plus(k)` and 2k + 1 is `minus(k)`. Diagonals need two dimensions: 4 southeast,
    /// 5 northwest, 6 southwest, 7 northeast. So `link ^ 1` leads back. A torus has every link
    /// at every processor, even along a side of 1 or 2.
    Grid { wrap: bool, diagonals: bool },
    /// `dims` is d twos. Link k flips bit k.
    Hypercube,
    /// `dims` is [2^d rows, d levels]. Link 0 is `straight` and 1 is `cross`; both lead to the next
    /// level, and `cross` from level l flips the row's bit l. No link leads back.
    Butterfly { dilation: usize },
    /// Link j leads to processor j, from every other. `ports` is `One`.
    Complete,
    /// `dims` is the number of processors, and [`Graph`] numbers the links. If it is directed, no
    /// link leads back.
    Graph,
    /// No links.
    Pram { access: Access },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ports {
    All,
    One,
    Weak,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Erew,
    Crew,
    Common,
    /// The winner is drawn from the seed, so that other seeds refute a program that counts on it.
    Arbitrary,
    /// The lowest-numbered writer wins.
    Priority,
}

impl Default for Topology {
    /// A single processor.
    fn default() -> Self {
        let kind = Kind::Grid { wrap: false, diagonals: false };
        Self {
            kind,
            dims: vec![1],
            ports: Ports::All,
            words: 8,
            queue: None,
            buffers: None,
            graph: None,
            may_fail: false,
            has_routing_table: false,
        }
    }
}

impl Topology {
    pub fn size(&self) -> usize {
        self.dims.iter().product()
    }

    /// The machine as programs name it.
    pub fn name(&self) -> &'static str {
        match self.kind {
            Kind::Grid { wrap: false, .. } => "mesh",
            Kind::Grid { wrap: true, .. } => "torus",
            Kind::Hypercube => "hypercube",
            Kind::Butterfly { .. } => "butterfly",
            Kind::Complete => "complete",
            Kind::Graph => "graph",
            Kind::Pram { .. } => "pram",
        }
    }

    /// The difference in number between neighbours along `axis`.
    pub fn stride(&self, axis: usize) -> usize {
        self.dims[axis + 1..].iter().product()
    }

    pub fn coordinate(&self, node: u32, axis: usize) -> usize {
        node as usize / self.stride(axis) % self.dims[axis]
    }

    /// Links are numbered below this.
    pub fn links(&self) -> usize {
        match self.kind {
            Kind::Grid { diagonals, .. } => 2 * self.dims.len() + 4 * usize::from(diagonals),
            Kind::Hypercube => self.dims.len(),
            Kind::Butterfly { .. } => 2,
            Kind::Complete => self.size(),
            Kind::Graph => self.edges().largest_degree() + self.edges().names.len(),
            Kind::Pram { .. } => 0,
        }
    }

    /// Each link of this processor has a number below this.
    #[inline]
    pub fn links_at(&self, node: u32) -> usize {
        self.graph.as_ref().map_or_else(|| self.links(), |graph| graph.neighbours(node).len())
    }

    #[inline]
    fn edges(&self) -> &Graph {
        self.graph.as_deref().expect("a graph has its edges")
    }

    /// How many packets a directed link carries in one step.
    pub fn capacity(&self) -> usize {
        match self.kind {
            Kind::Butterfly { dilation } => dilation,
            _ => 1,
        }
    }

    /// What an executor must support to run anything on this machine.
    pub fn features(&self) -> Features {
        // No `..`, so that a new option cannot be forgotten here.
        let Self {
            kind,
            dims: _,
            ports,
            words: _,
            queue: _,
            buffers,
            graph: _,
            may_fail,
            has_routing_table: _,
        } = self;
        let mut features = Features::of(&[match kind {
            Kind::Grid { wrap: _, diagonals: _ } => Feature::Grid,
            Kind::Hypercube => Feature::Hypercube,
            Kind::Butterfly { dilation: 1 } => Feature::Butterfly,
            Kind::Butterfly { dilation: _ } => Feature::DilatedButterfly,
            Kind::Complete => Feature::Complete,
            Kind::Graph => Feature::Graph,
            Kind::Pram { access: _ } => Feature::Pram,
        }]);
        match ports {
            Ports::All => {}
            Ports::One => features.insert(Feature::OnePort),
            Ports::Weak => features.insert(Feature::WeakNodes),
        }
        if buffers.is_some() {
            features.insert(Feature::Buffers);
        }
        if *may_fail {
            features.insert(Feature::Cuts);
        }
        features
    }

    /// Whether it is a mesh or a torus.
    pub fn is_grid(&self) -> bool {
        matches!(self.kind, Kind::Grid { .. })
    }

    pub fn wraps(&self) -> bool {
        matches!(self.kind, Kind::Grid { wrap: true, .. })
    }

    pub fn has_diagonals(&self) -> bool {
        matches!(self.kind, Kind::Grid { diagonals: true, .. })
    }

    /// Whether each link changes coordinates in the same way everywhere, and one leads back.
    pub fn links_follow_axes(&self) -> bool {
        matches!(self.kind, Kind::Grid { .. } | Kind::Hypercube)
    }

    /// Whether the machine looks the same from every processor, link for link.
    pub fn has_no_edge(&self) -> bool {
        matches!(self.kind, Kind::Grid { wrap: true, .. } | Kind::Hypercube)
    }

    /// Whether a link's number is that of its far end.
    pub fn links_name_nodes(&self) -> bool {
        self.kind == Kind::Complete
    }

    /// The access rule, if it is a PRAM.
    pub fn access(&self) -> Option<Access> {
        if let Kind::Pram { access } = self.kind { Some(access) } else { None }
    }

    /// The rows and columns in which its last two axes are shown, if they make a picture.
    pub fn plane(&self) -> Option<[usize; 2]> {
        match (self.kind, &self.dims[..]) {
            (Kind::Grid { .. } | Kind::Butterfly { .. }, &[.., rows, columns]) => {
                Some([rows, columns])
            }
            _ => None,
        }
    }

    /// One of a processor's links as programs are given it: on a graph, by its first name.
    #[inline]
    pub fn called(&self, node: u32, link: Word) -> Word {
        self.graph.as_ref().map_or(link, |graph| graph.called(node, link as u32))
    }

    /// A link as programs spell it.
    pub fn link_name(&self, link: Word) -> String {
        const COMPASS: [&str; 8] =
            ["south", "north", "east", "west", "southeast", "northwest", "southwest", "northeast"];
        let Some(k) = usize::try_from(link).ok().filter(|&k| k < self.links()) else {
            return "none".into();
        };
        match (self.kind, self.dims.len()) {
            (Kind::Grid { .. }, 1) => ["next", "prev"][k].into(),
            (Kind::Grid { .. }, 2) => COMPASS[k].into(),
            (Kind::Grid { .. }, _) => format!("{}({})", ["plus", "minus"][k % 2], k / 2),
            (Kind::Hypercube, _) => format!("dim({k})"),
            (Kind::Butterfly { .. }, _) => ["straight", "cross"][k].into(),
            (Kind::Graph, _) => match k.checked_sub(self.edges().largest_degree()) {
                Some(name) => self.edges().names[name].clone(),
                None => format!("port({k})"),
            },
            (Kind::Complete | Kind::Pram { .. }, _) => format!("to({k})"),
        }
    }

    /// What the graph's file calls each processor; empty if that is always just its number.
    pub fn vertices(&self) -> &[Vertex] {
        self.graph.as_ref().map_or(&[], |graph| &graph.vertices)
    }

    /// A processor as messages name it: `processor 11 (1, 3)`.
    pub fn describe(&self, node: u32) -> String {
        if let Some(vertex) = self.vertices().get(node as usize) {
            return format!("processor {node} (vertex {})", printable(&vertex.to_string()));
        }
        if self.dims.len() < 2 || self.kind == Kind::Hypercube {
            return format!("processor {node}");
        }
        let place = (0..self.dims.len()).map(|axis| self.coordinate(node, axis).to_string());
        format!("processor {node} ({})", place.collect::<Vec<_>>().join(", "))
    }
}
