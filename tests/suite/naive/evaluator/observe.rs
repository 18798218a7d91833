//! Checks, figures, prints and outputs.

use super::arithmetic::{float, from_float, from_wide};
use super::control::aside;
use super::rule::Scope;
use super::world::World;
use super::{Failure, Results};
use meshlang::ir::{
    AccessLogs, CollectionId, Listing, Measure, Op, OpKind, Output, Piece, Reduction, Rows,
    Summary, Text, Type, Word,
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
            OpKind::MaxLinkLoad(into) => {
                self.registers[into.index()] = self.link_loads.values().copied().max().unwrap_or(0)
            }
            OpKind::Summarise(into, collection, summary) => {
                self.registers[into.index()] = self.summarise(*collection, summary)?
            }
            OpKind::Sorted(into, sorted) => {
                let (mut items, mut original) =
                    (self.list(&sorted.items)?, self.list(&sorted.original)?);
                let ascend = items.is_sorted_by_key(|row| row[..sorted.keys].to_vec());
                items.sort();
                original.sort();
                self.registers[into.index()] = (ascend && items == original).into();
            }
            OpKind::FirstClash(into, logs) => {
                let mut accesses = Vec::new();
                for (log, entries) in logs.entries.iter().enumerate() {
                    for (at, entry) in self.fields[entries.index()].iter().enumerate() {
                        let word = logs.words.get(log).map(|words| self.fields[words.index()][at]);
                        accesses.push((entry ^ AccessLogs::MARK, word));
                    }
                }
                accesses.retain(|&(cell, _)| cell >= 0);
                accesses.sort();
                let clashes = accesses.windows(2).filter(|pair| {
                    pair[0].0 == pair[1].0 && (pair[0].1.is_none() || pair[0].1 != pair[1].1)
                });
                self.registers[into.index()] =
                    clashes.map(|pair| pair[0].0).fold(logs.cells as Word, Word::min);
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
            OpKind::Figure { name, present, value, .. } => {
                let is_present = self.uniform(present)? != 0;
                let value = is_present.then(|| self.uniform(value)).transpose()?;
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

    fn summarise(&mut self, id: CollectionId, summary: &'p Summary) -> Result<Word, Failure> {
        let mut values = self.collections[id.index()].clone();
        let count = values.len();
        if count == 0 {
            return Ok(0);
        }
        let are_floats = self.program.collections[id.index()].ty == Type::Float;
        let int_sum: i128 = values.iter().map(|&value| i128::from(value)).sum();
        let mut float_sum = int_sum as f64;
        if are_floats {
            float_sum = values.iter().fold(0.0, |sum, &value| sum + float(value));
            values.sort_by(|&a, &b| float(a).total_cmp(&float(b)));
        } else {
            values.sort();
        }
        let result = match summary {
            Summary::Count => Ok(count as Word),
            Summary::Sum if are_floats => from_float(float_sum),
            Summary::Sum => from_wide(int_sum),
            Summary::Mean => from_float(float_sum / count as f64),
            Summary::Least => Ok(values[0]),
            Summary::Greatest => Ok(values[count - 1]),
            Summary::Percentile(fraction) => {
                let fraction = float(self.uniform(fraction)?);
                let rank = (1..=count).find(|&rank| rank as f64 / count as f64 >= fraction);
                Ok(values[rank.unwrap() - 1])
            }
        };
        result.map_err(|reason| self.failure(reason))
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
            Measure::FlitHops => figures.flit_hops,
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
