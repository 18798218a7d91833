//! Evaluating what messages ask for: the links of hops, and priorities.

use super::Router;
use super::plan::Motion;
use super::rank::Rank;
use super::traveller::{Ranked, Site, Traveller};
use crate::ir::Word;
use crate::machine::rules::{Batch, Effects, Offers};
use crate::machine::state::World;
use crate::machine::state::fault::Outcome;

impl Router {
    /// Evaluates every `hop`. A message that is left with no link to ask for tries again in the next step.
    pub fn choose_hops(&mut self, world: &mut World) -> Outcome {
        self.steer(world)?;
        if self.hopping.is_empty() {
            return Ok(());
        }
        let (travellers, routes, asking) = (&mut self.travellers, &self.routes, &mut self.asking);
        let (mut effects, mut staying) = (world.effects(), Vec::new());
        self.hopping.drain(|site, packets| {
            let site = travellers.sites[site].clone();
            let (Motion::Hop(kernel) | Motion::Choose { options: kernel, .. }) = &site.at.motion
            else {
                return;
            };
            Batch::with(|batch| {
                travellers.load(batch, kernel, &site, packets);
                batch.run(kernel, &mut world.env(&routes[site.route].offers, &mut effects));
                let columns: Vec<&[Word]> =
                    (0..site.at.outputs()).map(|index| batch.output(kernel, index)).collect();
                for (lane, &packet) in packets.iter().enumerate() {
                    let asks = match site.at.motion {
                        Motion::Hop(_) => {
                            travellers[packet].aim(columns[0][lane], columns[1][lane])
                        }
                        _ => travellers.note_choices(world, packet, |index| columns[index][lane]),
                    };
                    match asks {
                        Ok(true) => asking.push(packet),
                        Ok(false) => staying.push(packet),
                        Err(cause) => effects.failures.push(travellers.failure(packet, cause)),
                    }
                }
            });
        });
        staying.into_iter().for_each(|packet| self.turn_away_from_all(packet));
        world.settle(&mut effects)
    }

    /// Sees to it that the traveller has a rank once [`Self::rank`] has been called.
    #[inline]
    pub fn need_rank(&mut self, packet: u32) {
        let Traveller { ranked: Ranked::No, site, left, .. } = self.travellers[packet] else {
            return;
        };
        let Site { at, rank_holds, .. } = &self.travellers.sites[site as usize];
        let (constant, is_left) =
            (at.priority.constant.filter(|_| *rank_holds), at.priority.is_left);
        let by_left = || Some(Rank::of([left.into()].into_iter())).filter(|it| it.is_exact());
        let traveller = &mut self.travellers[packet];
        traveller.ranked = if constant.is_some() { Ranked::Throughout } else { Ranked::Here };
        match constant.or_else(|| is_left.then(by_left)?) {
            Some(rank) => traveller.rank = rank,
            None => self.scratch.unranked.push(site, packet),
        }
    }

    pub fn rank(&mut self, world: &World) -> Outcome {
        let (travellers, mut effects) = (&mut self.travellers, Effects::default());
        self.scratch.unranked.drain(|site, packets| {
            let site = travellers.sites[site].clone();
            let (priority, farthest) = (&site.at.priority, Word::from(site.plan.map.diameter));
            let (kernel, slopes) =
                (&priority.kernel, priority.slopes.as_ref().filter(|_| site.rank_holds));
            Batch::with(|batch| {
                travellers.load(batch, kernel, &site, packets);
                batch.set(
                    kernel,
                    priority.left,
                    packets.iter().map(|&packet| travellers[packet].left.into()),
                );
                batch.run(kernel, &mut world.read_only_env(Offers::NONE, &mut effects));
                let columns: Vec<&[Word]> =
                    (0..priority.parts).map(|part| batch.output(kernel, part)).collect();
                for (lane, &packet) in packets.iter().enumerate() {
                    let (parts, traveller) =
                        (columns.iter().map(|column| column[lane]), &mut travellers[packet]);
                    let at = |left: Word, slopes: &[Word]| {
                        let more = left - Word::from(traveller.left);
                        Rank::of(
                            parts
                                .clone()
                                .zip(slopes)
                                .map(|(part, slope)| part.saturating_add(slope * more)),
                        )
                    };
                    if let Some((last, first)) =
                        slopes.map(|slopes| (at(0, slopes), at(farthest, slopes)))
                        && last.is_exact()
                        && first.is_exact()
                    {
                        (traveller.rank, traveller.ranked) = (last, Ranked::Throughout);
                        continue;
                    }
                    traveller.rank = Rank::of(parts.clone());
                    if !traveller.rank.is_exact() {
                        let row = travellers.priorities.row_mut(packet, priority.parts);
                        row.iter_mut()
                            .zip(parts.chain(std::iter::repeat(0)))
                            .for_each(|(word, part)| *word = part);
                    }
                }
            });
        });
        world.check(&effects)
    }
}
