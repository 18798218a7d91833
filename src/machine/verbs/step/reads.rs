//! What a rule reads over links. That depends only on positions and uniform values, so it is listed
//! apart from the rule.

use super::Ready;
use crate::ir::model::Reads;
use crate::ir::{Domain, Expr, Link, Periods, Ports, Span, Step, ToUsize, Topology};
use crate::machine::rules::listing::order_by;
use crate::machine::rules::{BATCH, Kernel, arithmetic};
use crate::machine::state::World;
use crate::machine::state::fault::Outcome;
use fearless_simd::Level;

pub struct ReadsPlan {
    listing: Kernel,
    /// The offer and the place of each `@`.
    sites: Vec<(usize, Span)>,
    may_repeat: bool,
    pub periods: Periods,
    /// Whether each processor can only read from one other, and be read by one.
    pub is_one_to_one: bool,
    /// The listing, for proofs.
    pub form: Expr,
}

#[derive(Clone, Copy, Debug)]
pub struct LinkRead {
    pub reader: u32,
    pub link: u32,
    pub offer: u32,
    pub from: u32,
    pub span: Span,
}

impl ReadsPlan {
    pub fn new(step: &Step, topology: &Topology) -> Self {
        let reads = Reads::of(&step.rule.body, topology);
        let form = Expr::Block(reads.listing.clone(), Expr::Const(0).into());
        Self {
            listing: Kernel::lenient(&reads.listing),
            may_repeat: reads.may_repeat(),
            is_one_to_one: topology.links_follow_axes() && reads.take_one_link(),
            periods: Periods::of(&[&form]),
            form,
            sites: reads.sites,
        }
    }
}

impl Ready<'_> {
    /// What these of its processors are sent. If `ordered`, by reader and link.
    pub fn reads_at(&self, world: &World, nodes: &Domain, ordered: bool) -> Outcome<Vec<LinkRead>> {
        let plan = self.reads_plan(world);
        let ((_, effects), mut reads) =
            (world.fold(&plan.listing, nodes, || (), |_, _| {}), Vec::new());
        world.check(&effects)?;
        let [readers, sites, links] = &effects.rows[..] else { return Ok(reads) };
        let (mut senders, network) = (vec![0; readers.len()], &world.state.network);
        arithmetic::neighbours(
            Level::new(),
            &world.program().topology,
            &mut senders,
            readers,
            links,
        );
        reads.reserve(readers.len());
        let read = |row: usize| {
            let (offer, span) = plan.sites[sites[row].to_usize()];
            let (reader, link, offer) = (readers[row] as u32, links[row] as u32, offer as u32);
            // A link that state chooses is tried also where it leaves the rule's processors.
            let from = u32::try_from(senders[row]).ok().filter(|&it| self.domain().contains(it))?;
            let is_cut = network.is_cut(Link { from: reader, number: link });
            (!is_cut).then_some(LinkRead { reader, link, offer, from, span })
        };
        let is_sorted = ordered || plan.may_repeat;
        match is_sorted.then(|| order_by(readers)).flatten() {
            Some(order) => reads.extend(order.into_iter().filter_map(|row| read(row as usize))),
            None => reads.extend((0..readers.len()).filter_map(read)),
        }
        if is_sorted {
            for reads in reads.chunk_by_mut(|a, b| a.reader == b.reader) {
                reads.sort_by_key(|read| (read.link, read.offer));
            }
            reads.dedup_by_key(|read| (read.reader, read.link, read.offer));
        }
        Ok(reads)
    }

    /// All that it reads, for the ledger. If that may break a limit, the lowest processor comes first.
    pub fn reads(&self, world: &World) -> Outcome<Vec<LinkRead>> {
        let topology = &world.program().topology;
        let may_break = topology.ports != Ports::All || self.plan.most_words > topology.words;
        let mut reads = Vec::new();
        for piece in self.domain().chunks(BATCH.get()) {
            let more = self.reads_at(world, &piece, may_break)?;
            // On a complete graph, a rule that breaks the limit of one port may read everybody.
            let is_doomed = topology.ports != Ports::All && has_two_links(&more);
            reads.extend(more);
            if is_doomed {
                break;
            }
        }
        Ok(reads)
    }

    pub(super) fn reads_plan(&self, world: &World) -> &ReadsPlan {
        self.plan.reads.get_or_init(|| ReadsPlan::new(self.step, &world.program().topology))
    }
}

/// Whether any processor reads from two others. The reads are in order.
pub fn has_two_links(reads: &[LinkRead]) -> bool {
    reads.windows(2).any(|pair| pair[0].reader == pair[1].reader && pair[0].from != pair[1].from)
}
