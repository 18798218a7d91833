//! Observers: checks, figures, prints and listings. They see everything and change nothing.

use super::Engine;
use super::clashes::first_clash;
use crate::ir::{Arithmetic, Column, Domain, Measure, Op, OpKind, Piece};
use crate::ir::{Reduction, Rows, Span, Text, Type, Uses, Word};
use crate::machine::fast::Need;
use crate::machine::rules::arithmetic::{bounds, exact_sum};
use crate::machine::rules::{Batch, Kernel};
use crate::machine::state::World;
use crate::machine::state::fault::{Cause, Outcome, show};
use indexmap::IndexMap;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Observations {
    /// The latest value of each figure, unless that was absent.
    pub figures: IndexMap<String, Option<(Word, Type)>>,
    /// One for each `check` and message, however often it ran; it fails if it ever did.
    pub checks: Vec<Check>,
    pub prints: Vec<Print>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Check {
    pub message: String,
    pub ok: bool,
    pub span: Span,
    /// The steps complete when it first failed, or else when it first ran.
    pub step: u64,
    /// The first processor where it does not hold, if it depends on the processor.
    pub node: Option<u32>,
    /// For a check such as `steps <= E`, the figure and the value of E.
    pub bound: Option<(Measure, f64)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Print {
    pub step: u64,
    pub text: String,
    /// A row for each processor.
    pub grid: Option<(Rows, Vec<Column>)>,
}

impl Engine {
    /// Makes exact what an observer is about to read. Packets stay under way unless it looks at them.
    pub fn show_to(&mut self, observer: &Op) {
        let uses = self.executable.observers.get(&observer.id, || Uses::of_observer(observer));
        let Some(uses) = Option::as_ref(&uses).filter(|uses| uses.queues_walked.is_empty()) else {
            return self.ask_back(Need::Everything);
        };
        self.ask_back(Need::AllButTraffic);
        if !uses.queues_read.is_empty() {
            let domain = &Domain::first(self.executable.program.topology.size());
            self.ask_back(Need::Code { domain, uses });
        }
    }

    pub fn observe(&mut self, op: &Op) -> Outcome {
        let world = &self.stepper.world;
        let kernel = |value| self.executable.kernels.get(&op.id, || Kernel::new(&[], [value]));
        let (register, value) = match &op.kind {
            OpKind::Reduce { into, reduction, domain, value } => {
                (into, world.reduce(op.span, *reduction, domain, &kernel(value))?)
            }
            OpKind::Measure(into, measure) => {
                (into, world.tally.figures(world.state.now).measure(measure) as Word)
            }
            OpKind::MaxLinkLoad(into) => {
                let Some(loads) = &world.state.link_loads else {
                    let hint = "on a large machine they are counted only if the program asks before \
                        its first step: put this in a file, and `:load` that";
                    return Err(world.fault(op.span, None, "link loads were not counted", hint));
                };
                (into, loads.highest() as Word)
            }
            OpKind::Summarise(into, collection, summary) => {
                (into, self.summarise(op.span, *collection, summary)?)
            }
            OpKind::Sorted(into, sorted) => (into, world.is_sorted(sorted)?.into()),
            OpKind::FirstClash(into, logs) => (into, first_clash(&world.state, logs) as Word),
            OpKind::Check { domain, condition, message, bound } => {
                let (ok, node) = match domain {
                    None => (self.uniform(condition)? != 0, None),
                    Some(domain) => {
                        let node = world.first_where(&kernel(condition), domain, false)?;
                        (node.is_none(), node)
                    }
                };
                let bound = match bound {
                    Some((measure, limit, ty)) => {
                        let limit = self.uniform(limit)?;
                        Some((
                            measure.clone(),
                            if *ty == Type::Float {
                                f64::from_bits(limit as u64)
                            } else {
                                limit as f64
                            },
                        ))
                    }
                    None => None,
                };
                let (message, step) = (self.text(message)?, world.state.now);
                self.observations.record(Check { message, ok, span: op.span, step, node, bound });
                return Ok(());
            }
            OpKind::Figure { name, present, value, ty } => {
                let value = match self.uniform(present)? {
                    0 => None,
                    _ => Some((self.uniform(value)?, *ty)),
                };
                self.observations.figures.insert(name.clone(), value);
                return Ok(());
            }
            OpKind::Print { text, grid } => {
                let grid = grid
                    .as_ref()
                    .map(|(listing, columns)| Ok((world.list(listing)?, columns.clone())))
                    .transpose()?;
                let print = Print { step: world.state.now, text: self.text(text)?, grid };
                self.observations.prints.push(print);
                return Ok(());
            }
            _ => unreachable!("the controller runs the other ops"),
        };
        self.world_mut().state.registers[register.index()] = value;
        Ok(())
    }

    pub(super) fn text(&self, text: &Text) -> Outcome<String> {
        let piece = |piece: &Piece| match piece {
            Piece::Literal(text) => Ok(text.clone()),
            Piece::Value(value, ty) => {
                Ok(show(&self.executable.program, self.uniform(value)?, *ty))
            }
        };
        text.iter().map(piece).collect()
    }
}

impl Observations {
    fn record(&mut self, check: Check) {
        // A check in a loop was most likely the last to run.
        let same =
            |earlier: &&mut Check| earlier.span == check.span && earlier.message == check.message;
        match self.checks.iter_mut().rev().take(256).find(same) {
            Some(earlier) if earlier.ok && !check.ok => *earlier = check,
            Some(_) => {}
            None => self.checks.push(check),
        }
    }
}

impl World {
    /// The lowest processor of `domain` where the kernel's output is as wanted.
    pub fn first_where(
        &self,
        kernel: &Kernel,
        domain: &Domain,
        wanted: bool,
    ) -> Outcome<Option<u32>> {
        let found = self.try_fold(
            kernel,
            domain,
            || None,
            |found, batch| {
                let position = || {
                    batch.output(kernel, 0).iter().position(|&holds| holds == Word::from(wanted))
                };
                *found = found.or_else(|| position().map(|lane| batch.nodes()[lane] as u32));
            },
        )?;
        Ok(found.into_iter().flatten().next())
    }

    fn reduce(
        &self,
        span: Span,
        reduction: Reduction,
        domain: &Domain,
        kernel: &Kernel,
    ) -> Outcome<Word> {
        let fail = |error| self.controller_fault(span, &Cause::Arithmetic(error));
        let parts = |part: fn(&[Word]) -> i128| {
            let visit =
                |parts: &mut Vec<_>, batch: &Batch| parts.push(part(batch.output(kernel, 0)));
            self.try_fold(kernel, domain, Vec::new, visit).map(|parts| parts.into_iter().flatten())
        };
        match reduction {
            Reduction::Highest => {
                Ok(parts(|words| bounds(words).1.into())?.max().unwrap_or(0) as Word)
            }
            Reduction::Lowest => {
                Ok(parts(|words| bounds(words).0.into())?.min().unwrap_or(0) as Word)
            }
            Reduction::Total => {
                parts(exact_sum)?.sum::<i128>().try_into().map_err(|_| fail(Arithmetic::Overflow))
            }
            Reduction::FloatTotal => {
                let parts = self.try_fold(kernel, domain, Vec::new, |words, batch| {
                    words.extend_from_slice(batch.output(kernel, 0))
                })?;
                let total = parts
                    .iter()
                    .flatten()
                    .fold(0.0, |sum, &word| sum + f64::from_bits(word as u64));
                if total.is_finite() {
                    Ok(total.to_bits() as Word)
                } else {
                    Err(fail(Arithmetic::NotFinite))
                }
            }
        }
    }
}
