//! What processors show their neighbours, from the state as it is.

use super::code::Kernel;
use super::env::{Offer, Offers, Shown};
use crate::ir::{Domain, Expr, Place, Word};
use crate::machine::state::World;
use crate::machine::state::fault::{Cause, Failure, Halt, Outcome};
use std::sync::Arc;

/// The offers of a rule or route, and its processors.
type Wanted<'a> = (&'a [(Expr, Kernel)], &'a Domain);

impl Kernel {
    /// What [`World::offers`] takes.
    pub fn for_offers(offers: &[Expr]) -> Vec<(Expr, Self)> {
        offers.iter().map(|offer| (offer.clone(), Self::new(&[], [offer]))).collect()
    }
}

impl World {
    pub fn offers(&mut self, offers: &[(Expr, Kernel)], domain: &Domain) -> Outcome<Offers> {
        Ok(self.offers_apart(&[(offers, domain)])?.swap_remove(0))
    }

    /// For domains that do not overlap. A column spans the machine, so their first offers share
    /// one, and so on.
    pub fn offers_apart(&mut self, wanted: &[Wanted]) -> Outcome<Vec<Offers>> {
        let mut all = vec![Offers::default(); wanted.len()];
        for index in 0..wanted.iter().map(|(offers, _)| offers.len()).max().unwrap_or(0) {
            let (mut column, mut evaluated) = (None, Vec::new());
            for (&(offers, domain), own) in wanted.iter().zip(&mut all) {
                let Some((expr, kernel)) = offers.get(index) else { continue };
                if let Some(values) = self.shown_by_all(expr, domain) {
                    own.0.push(self.offer(domain, values, Vec::new())?);
                    continue;
                }
                let words = Arc::make_mut(column.get_or_insert_with(|| self.idle_column()));
                evaluated.push((own, domain, self.evaluate(kernel, domain, words).failures));
            }
            let Some(column) = column else { continue };
            for (own, domain, failures) in evaluated {
                own.0.push(self.offer(domain, Shown::Words(column.clone()), failures)?);
            }
            self.offer_columns.0.push(column);
        }
        Ok(all)
    }

    /// An offer that needs no evaluating.
    fn shown_by_all(&self, offer: &Expr, domain: &Domain) -> Option<Shown> {
        match offer {
            // Sharing a field makes the rule copy all of it before writing: too much for a region.
            _ if domain.len() <= self.program().topology.size() / 4 => None,
            Expr::Field(Place { field, index: None, .. }) => {
                Some(Shown::Words(self.state.fields[field.index()].clone()))
            }
            Expr::Count(queue) => self.state.packets.counts(*queue).as_bytes().map(Shown::Bytes),
            _ => None,
        }
    }

    fn idle_column(&mut self) -> Arc<Vec<Word>> {
        let (size, columns) = (self.program.topology.size(), &mut self.offer_columns.0);
        let idle = columns.iter().position(|column| Arc::strong_count(column) == 1);
        idle.map_or_else(|| Arc::new(vec![0; size]), |it| columns.swap_remove(it))
    }

    fn offer(&self, domain: &Domain, values: Shown, mut failures: Vec<Failure>) -> Outcome<Offer> {
        if failures.iter().any(|failure| matches!(failure.cause, Cause::Interrupted)) {
            return Err(Halt::Interrupted);
        }
        failures.sort_by_key(|failure| failure.node);
        let size = if failures.is_empty() { 0 } else { self.program().topology.size() };
        let mut failed = vec![false; size];
        failures.iter().for_each(|failure| failed[failure.node as usize] = true);
        Ok(Offer { domain: domain.clone(), values, failures, failed })
    }
}
