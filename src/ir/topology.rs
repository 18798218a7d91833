//! The machine's shape: its processors, its links and what one step allows.

use super::Word;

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
    /// The highest-numbered writer wins, which exposes a program that counts on priority.
    Arbitrary,
    /// The lowest-numbered writer wins.
    Priority,
}

/// Row and column offsets of links 4 to 7.
const DIAGONALS: [[isize; 2]; 4] = [[1, 1], [-1, -1], [1, -1], [-1, 1]];

impl Default for Topology {
    /// A single processor.
    fn default() -> Self {
        let kind = Kind::Grid { wrap: false, diagonals: false };
        Self { kind, dims: vec![1], ports: Ports::All, words: 8, queue: None }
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
            Kind::Pram { .. } => 0,
        }
    }

    /// How many packets a directed link carries in one step.
    pub fn capacity(&self) -> usize {
        match self.kind {
            Kind::Butterfly { dilation } => dilation,
            _ => 1,
        }
    }

    /// The axes along which a grid's link moves, each with its offset of 1 or −1.
    pub fn moves(&self, link: usize) -> impl Iterator<Item = (usize, isize)> + use<> {
        let moves = match link.checked_sub(2 * self.dims.len()) {
            None => [Some((link / 2, 1 - 2 * (link % 2) as isize)), None],
            Some(diagonal) => [0, 1].map(|axis| Some((axis, DIAGONALS[diagonal][axis]))),
        };
        moves.into_iter().flatten()
    }

    /// Where `link` leads from `node`, if it is there.
    pub fn neighbour(&self, node: u32, link: Word) -> Option<u32> {
        let link = usize::try_from(link).ok().filter(|&link| link < self.links())?;
        match self.kind {
            Kind::Grid { wrap, .. } => self.moves(link).try_fold(node, |node, (axis, offset)| {
                let (side, from) = (self.dims[axis] as isize, self.coordinate(node, axis) as isize);
                let to = match from + offset {
                    to if (0..side).contains(&to) => to,
                    to if wrap => to - offset * side,
                    _ => return None,
                };
                Some((node as isize + (to - from) * self.stride(axis) as isize) as u32)
            }),
            Kind::Hypercube => Some(node ^ (1 << link)),
            Kind::Butterfly { .. } => {
                let levels = self.dims[1] as u32;
                let (row, level) = (node / levels, node % levels);
                Some((row ^ ((link as u32) << level)) * levels + (level + 1) % levels)
            }
            Kind::Complete => (link != node as usize).then_some(link as u32),
            Kind::Pram { .. } => None,
        }
    }

    /// The link that leads back to `node` from the far end of its `link`.
    pub fn back(&self, node: u32, link: Word) -> Word {
        match self.kind {
            Kind::Grid { .. } => link ^ 1,
            Kind::Hypercube => link,
            Kind::Complete => node.into(),
            Kind::Butterfly { .. } | Kind::Pram { .. } => NO_LINK,
        }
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
            (Kind::Complete | Kind::Pram { .. }, _) => format!("to({k})"),
        }
    }

    /// A processor as messages name it: `processor 11 (1, 3)`.
    pub fn describe(&self, node: u32) -> String {
        if self.dims.len() < 2 || self.kind == Kind::Hypercube {
            return format!("processor {node}");
        }
        let place = (0..self.dims.len()).map(|axis| self.coordinate(node, axis).to_string());
        format!("processor {node} ({})", place.collect::<Vec<_>>().join(", "))
    }
}
