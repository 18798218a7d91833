//! Checks, figures, prints and outputs.

use super::arithmetic::{float, from_float, from_wide};
use super::control::aside;
use super::rule::Scope;
use super::world::World;
use super::{Failure, Results};
use meshlang::ir::{
    Listing, Measure, Op, OpKind, Output, Piece, Reduction, Rows, Text, Type, Word,
};

impl<'p> World<'p> {
    pub fn observe(&mut self, op: &'p Op) -> Result<(), Failure> {
        match &op.kind {
            OpKind::Reduce { into, reduction, domain, value } => {
                let values = self.everywhere(value, domain)?.into_iter();
                let reduced = match reduction {
                    Reduction::Total => from_wide(values.map(i128::from).sum()),
                    Reduction::FloatTotal => {
                        from_float(values.map(float).fold(0.0, |sum, value| sum + value))
                    }
                    Reduction::Highest => Ok(values.max().unwrap_or(0)),
                    Reduction::Lowest => Ok(values.min().unwrap_or(0)),
                };
                self.registers[into.index()] = reduced.map_err(|reason| self.failure(reason))?;
            }
            OpKind::Measure(into, measure) => {
                self.registers[into.index()] = self.figure(measure) as Word
            }
            OpKind::Sorted(into, sorted) => {
                let (mut items, mut original) =
                    (self.list(&sorted.items)?, self.list(&sorted.original)?);
                let ascend = items.is_sorted_by_key(|row| row[..sorted.keys].to_vec());
                items.sort();
                original.sort();
                self.registers[into.index()] = (ascend && items == original).into();
            }
            OpKind::Check { domain, condition, .. } => {
                let failed = match domain {
                    None => (self.uniform(condition)? == 0).then_some(None),
                    Some(domain) => {
                        let mut verdicts = domain.nodes().zip(self.everywhere(condition, domain)?);
                        verdicts.find(|&(_, holds)| holds == 0).map(|(node, _)| Some(node))
                    }
                };
                if let Some(node) = failed {
                    self.results.failed_checks.entry(op.span).or_insert(node);
                }
            }
            OpKind::Figure { name, value, .. } => {
                let value = self.uniform(value)?;
                self.results.figures.insert(name.clone(), value);
            }
            OpKind::Print { text, grid } => {
                let grid = grid.as_ref().map(|(listing, _)| self.table(listing)).transpose()?;
                let text = self.text(text)?;
                self.results.prints.push((text, grid));
            }
            _ => panic!("not an observer"),
        }
        Ok(())
    }

    fn figure(&self, measure: &Measure) -> u64 {
        let figures = &self.figures;
        let phases = |name| figures.phases.iter().filter(move |phase| &phase.name == name);
        match measure {
            Measure::Steps => figures.steps,
            Measure::Hops => figures.hops,
            Measure::MaxQueue => figures.max_queue,
            Measure::MaxWords => figures.max_words,
            Measure::MaxMemory => figures.max_memory,
            Measure::Work => figures.work,
            Measure::Barriers => figures.barriers,
            Measure::RandomDraws => figures.random_draws,
            Measure::Multicasts => figures.multicasts,
            Measure::Decodes => figures.decodes,
            Measure::RomReads => figures.rom_reads,
            Measure::PhaseSteps(name) => phases(name).map(|phase| phase.steps).sum(),
            Measure::PhaseMaxQueue(name) => phases(name).map(|phase| phase.max_queue).sum(),
        }
    }

    fn text(&mut self, text: &'p Text) -> Result<String, Failure> {
        let mut show = |piece: &'p Piece| {
            Ok(match piece {
                Piece::Literal(text) => text.clone(),
                Piece::Value(value, Type::Int | Type::Node) => self.uniform(value)?.to_string(),
                Piece::Value(value, Type::Float) => format!("{:?}", float(self.uniform(value)?)),
                Piece::Value(value, Type::Bool) => (self.uniform(value)? != 0).to_string(),
                Piece::Value(value, Type::Link) => {
                    self.program.topology.link_name(self.uniform(value)?)
                }
            })
        };
        text.iter().map(&mut show).collect()
    }

    fn list(&mut self, listing: &'p Listing) -> Result<Vec<Vec<Word>>, Failure> {
        let mut rows = self.run_rule(&listing.rule, &Scope::default())?;
        rows.sort_by_key(|&(index, _)| index);
        Ok(rows.into_iter().map(|(_, row)| row).collect())
    }

    fn table(&mut self, listing: &'p Listing) -> Result<Rows, Failure> {
        let rows = self.list(listing)?;
        let column = |k: usize| rows.iter().map(|row| row[k]).collect();
        Ok(Rows { columns: (0..listing.width).map(column).collect(), sources: None })
    }

    pub fn final_results(&self) -> Results {
        let evaluate = |output: &'p Output| {
            aside(self.clone(), &output.prepare).ok()?.table(&output.rows).ok()
        };
        Results {
            outputs: self.program.outputs.iter().map(evaluate).collect(),
            ..self.results.clone()
        }
    }
}
