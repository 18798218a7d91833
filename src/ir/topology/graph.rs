//! A network that is given by its edges.
//!
//! Each processor's neighbours lie side by side in one list, so storage grows with the edges alone.

use crate::ir::{NO_LINK, Query, ToUsize, Word};
use std::hint::select_unpredictable;
use std::ops::Range;
use std::sync::Arc;

/// Link k is a processor's *port* k, which leads to its k-th neighbour in order of number. After
/// the most ports that any processor has come the names, each of which stands for a port or for none.
#[derive(Clone, Debug, PartialEq)]
pub struct Graph {
    pub directed: bool,
    pub names: Vec<String>,
    /// Where each processor is drawn, with x to the right and y down; or empty.
    pub places: Vec<[f64; 2]>,
    /// What a file calls each processor; or empty.
    pub vertices: Arc<[Vertex]>,
    outgoing: Adjacency,
    /// Present if the graph is directed.
    incoming: Option<Adjacency>,
    /// By processor, then name.
    named_ports: Vec<Option<u32>>,
    /// By directed link: its first name, or else its port. Empty if there are no names.
    called: Vec<u32>,
    degrees: [usize; 2],
}

/// As a file calls it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Vertex {
    Int(Word),
    Name(Box<str>),
}

#[derive(Clone, Debug, PartialEq)]
struct Adjacency {
    /// By processor: where its neighbours begin. A last entry ends the list.
    first: Vec<u32>,
    far: Vec<u32>,
}

impl Graph {
    /// Both ends of each edge are below `size`. Repeats and loops are dropped.
    pub fn new(size: usize, edges: &[(u32, u32)], directed: bool) -> Self {
        let forward = edges.iter().copied().filter(|(from, to)| from != to);
        let backward = forward.clone().map(|(from, to)| (to, from));
        let incoming = directed.then(|| Adjacency::new(size, backward.clone()));
        let outgoing = match directed {
            true => Adjacency::new(size, forward),
            false => Adjacency::new(size, forward.chain(backward)),
        };
        let degrees = outgoing.first.windows(2).map(|ends| (ends[1] - ends[0]) as usize);
        Self {
            directed,
            names: Vec::new(),
            places: Vec::new(),
            vertices: Arc::default(),
            degrees: [degrees.clone().min().unwrap_or(0), degrees.max().unwrap_or(0)],
            outgoing,
            incoming,
            named_ports: Vec::new(),
            called: Vec::new(),
        }
    }

    /// `far_ends` says, by processor and then by name, where the link of that name leads. Whatever
    /// is not a neighbour is no link.
    pub fn with_names(mut self, names: Vec<String>, far_ends: &[Word]) -> Self {
        let port = |(at, &far): (usize, &Word)| {
            self.port_to((at / names.len()) as u32, u32::try_from(far).ok()?)
        };
        self.named_ports = far_ends.iter().enumerate().map(port).collect();
        self.names = names;
        let called = |node, port| {
            let name = self.ports_by_name(node).iter().position(|&named| named == Some(port));
            name.map_or(port, |name| (self.largest_degree() + name) as u32)
        };
        let ports = |node| (0..self.neighbours(node).len() as u32).map(move |port| (node, port));
        self.called = (0..self.size() as u32)
            .flat_map(ports)
            .map(|(node, port)| called(node, port))
            .collect();
        self
    }

    pub fn size(&self) -> usize {
        self.outgoing.first.len() - 1
    }

    /// By port.
    #[inline]
    pub fn neighbours(&self, node: u32) -> &[u32] {
        self.outgoing.of(node)
    }

    #[inline(always)]
    pub fn neighbour(&self, node: u32, link: Word) -> Option<u32> {
        Some(self.neighbours(node)[self.port(node, link)? as usize])
    }

    /// The processors that have a link to this one.
    pub fn predecessors(&self, node: u32) -> &[u32] {
        self.incoming.as_ref().unwrap_or(&self.outgoing).of(node)
    }

    /// The number of directed links.
    pub fn arcs(&self) -> usize {
        self.outgoing.far.len()
    }

    /// The place of a port among all directed links.
    #[inline]
    pub(super) fn arc(&self, node: u32, port: Word) -> usize {
        self.outgoing.first[node as usize] as usize + port.to_usize()
    }

    pub fn largest_degree(&self) -> usize {
        self.degrees[1]
    }

    pub fn is_regular(&self) -> bool {
        self.degrees[0] == self.degrees[1]
    }

    pub fn port_to(&self, node: u32, far: u32) -> Option<u32> {
        self.neighbours(node).binary_search(&far).ok().map(|port| port as u32)
    }

    /// The port that a link is, or that it stands for at this processor.
    #[inline]
    pub fn port(&self, node: u32, link: Word) -> Option<u32> {
        let link = usize::try_from(link).ok()?;
        match link.checked_sub(self.largest_degree()) {
            None => (link < self.neighbours(node).len()).then_some(link as u32),
            Some(name) => *self.ports_by_name(node).get(name)?,
        }
    }

    /// A port as programs are given it: by its first name, if it has one.
    #[inline]
    pub fn called(&self, node: u32, port: u32) -> Word {
        self.called.get(self.arc(node, port.into())).copied().unwrap_or(port).into()
    }

    /// What a loop over links asks in each round, for many processors. Degrees vary, so the loops
    /// have no branches. Nodes outside the machine give nonsense.
    #[inline(never)]
    pub fn ask_all(&self, query: Query, out: &mut [Word], nodes: &[Word], operands: &[Word]) {
        let (first, last) = (&self.outgoing.first[..], self.size() - 1);
        let lanes = out.iter_mut().zip(nodes).zip(operands).map(|((out, node), &operand)| {
            let node = node.to_usize().min(last);
            let [start, end] = [first[node], first[node + 1]].map(|it| it as usize);
            (out, node, start, end - start, operand)
        });
        let entry = |list: &[u32], at: usize| Word::from(list[at.min(list.len() - 1)]);
        match query {
            Query::Degree => lanes.for_each(|(out, _, _, degree, _)| *out = degree as Word),
            Query::NthLink if self.called.is_empty() => lanes.for_each(|(out, _, _, degree, n)| {
                *out = select_unpredictable(n.to_usize() < degree, n, NO_LINK)
            }),
            Query::Neighbour if self.arcs() == 0 => lanes.for_each(|(out, ..)| *out = -1),
            Query::NthLink | Query::Neighbour => {
                let (by_arc, absent) = match query {
                    Query::NthLink => (&self.called[..], NO_LINK),
                    _ => (&self.outgoing.far[..], -1),
                };
                for (out, _, start, degree, port) in lanes {
                    let found = entry(by_arc, start.wrapping_add(port.to_usize()));
                    *out = select_unpredictable(port.to_usize() < degree, found, absent);
                }
            }
            Query::Port if self.names.is_empty() => lanes.for_each(|(out, .., link)| *out = link),
            Query::Port => lanes.for_each(|(out, node, _, _, link)| {
                let (name, names) =
                    (link.to_usize().wrapping_sub(self.largest_degree()), self.names.len());
                let port = self.named_ports[node * names + name.min(names - 1)];
                *out = select_unpredictable(
                    (name < names) & port.is_some(),
                    port.unwrap_or(0).into(),
                    link,
                )
            }),
            Query::Opposite | Query::ShortestLink => unreachable!("no loop asks these"),
        }
    }

    #[inline]
    fn ports_by_name(&self, node: u32) -> &[Option<u32>] {
        let names = self.names.len();
        self.named_ports.get(node as usize * names..(node as usize + 1) * names).unwrap_or(&[])
    }
}

/// Places are finite.
impl Eq for Graph {}

impl Adjacency {
    fn new(size: usize, arcs: impl Iterator<Item = (u32, u32)> + Clone) -> Self {
        let mut first = vec![0; size + 1];
        for (from, _) in arcs.clone() {
            first[from as usize] += 1;
        }
        for node in 0..size {
            first[node + 1] += first[node];
        }
        // Each entry is now the end of its list, which is filled backwards.
        let mut far = vec![0; first[size] as usize];
        for (from, to) in arcs {
            first[from as usize] -= 1;
            far[first[from as usize] as usize] = to;
        }
        let mut lists = Self { first, far };
        lists.sort_and_drop_repeats();
        lists
    }

    fn sort_and_drop_repeats(&mut self) {
        let size = self.first.len() - 1;
        let mut kept = 0;
        for node in 0..size {
            let list = self.range(node);
            self.far[list.clone()].sort_unstable();
            self.first[node] = kept as u32;
            let mut last = None;
            for at in list {
                let far = self.far[at];
                if last.replace(far) != Some(far) {
                    self.far[kept] = far;
                    kept += 1;
                }
            }
        }
        self.first[size] = kept as u32;
        self.far.truncate(kept);
        self.far.shrink_to_fit();
    }

    #[inline]
    fn range(&self, node: usize) -> Range<usize> {
        self.first[node] as usize..self.first[node + 1] as usize
    }

    /// A lane that is switched off may ask about a processor that does not exist.
    #[inline]
    fn of(&self, node: u32) -> &[u32] {
        if (node as usize) < self.first.len() - 1 {
            &self.far[self.range(node as usize)]
        } else {
            &[]
        }
    }
}

impl std::fmt::Display for Vertex {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Int(number) => number.fmt(f),
            Self::Name(name) => name.fmt(f),
        }
    }
}
