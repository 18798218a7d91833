//! Information keeps to the model. A generated program runs twice, with another value at one processor,
//! and the two runs may differ only where that value can have got to.
//!
//! These tests look only at states and events, and so also check the analyses that the machine and the
//! naive evaluator share.

use super::compare::breaks_the_model;
use super::generate::{self, Author, CHOICES, Scale};
use super::setting;
use meshlang::ir::{Access, FieldId, MemoryId, Ports, QueueId, Role, Storage, Topology, Word};
use meshlang::machine::{Event, Machine, Settings, Sink, Stop, random};
use meshlang::session::{Error, Script};
use std::collections::{BTreeMap, BTreeSet};

#[test]
fn nothing_moves_faster_than_one_link_a_step() {
    keeps_to_the_model(generate::cheats, 400);
}

#[test]
fn full_buffers_tell_no_faster() {
    keeps_to_the_model(generate::cheats_with_buffers, 150);
}

#[test]
fn one_port_hears_one_neighbour_a_step() {
    keeps_to_the_model(generate::cheats_with_one_port, 400);
}

#[test]
fn a_pram_reads_one_cell_and_writes_one() {
    keeps_to_the_model(generate::cheats_with_memory, 200);
}

fn keeps_to_the_model(write: fn(&mut Author), cases: u32) {
    let mut spread = 0;
    let mut caught = 0;
    let cases = cases * setting("MESH_SOAK", 1);
    for case in 0..cases {
        let choice =
            |k| random::draw(setting("MESH_SOAK_SEED", 0).into(), 0, case, k as u64, 256) as u8;
        let choices: Vec<u8> = (0..CHOICES).map(choice).collect();
        let (source, _) = Author::program(write, Scale::Small, &choices);
        match [start(&source, "0"), start(&source, "1")] {
            [Ok(a), Ok(b)] => {
                let outcome =
                    follow([a, b]).unwrap_or_else(|problem| panic!("{problem}\n\n{source}"));
                spread += u32::from(outcome.has_spread);
                caught += u32::from(outcome.was_stopped);
            }
            [Err(error), _] | [_, Err(error)] => {
                assert!(breaks_the_model(&error), "{error}");
                caught += 1;
            }
        }
    }
    println!("of {cases} programs, {spread} spread their secret and {caught} were stopped");
    assert!(spread > cases / 20 && caught > cases / 20, "too few to test much");
}

fn start(source: &str, secret: &str) -> Result<Machine, Error> {
    let compiled = Script::from_text("generated", source)?
        .compile(&[("secret".into(), secret.into())], &[])?;
    Ok(compiled.machine(compiled.inputs(None, 0)?, Settings::default()))
}

/// Where information can be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Spot {
    Processor(u32),
    Cell(MemoryId, usize),
}

/// Who told whom anything in one step.
#[derive(Default)]
struct Traffic {
    pairs: BTreeSet<(Spot, Spot)>,
}

impl Sink for Traffic {
    fn event(&mut self, _: u64, event: &Event) {
        use Spot::*;
        match *event {
            Event::Hop { from, to, .. }
            | Event::Flit { from, to, .. }
            | Event::Across { from, to, .. } => self.pairs.insert((Processor(from), Processor(to))),
            Event::Swap { a, b, .. } => {
                self.pairs.insert((Processor(a), Processor(b)))
                    | self.pairs.insert((Processor(b), Processor(a)))
            }
            Event::Read { node, memory, cell } => {
                self.pairs.insert((Cell(memory, cell), Processor(node)))
            }
            Event::Write { node, memory, cell, .. } => {
                self.pairs.insert((Processor(node), Cell(memory, cell)))
            }
            _ => false,
        };
    }

    fn hears_words(&self) -> bool {
        true
    }
}

#[derive(Default)]
struct Outcome {
    has_spread: bool,
    was_stopped: bool,
}

fn follow(mut runs: [Machine; 2]) -> Result<Outcome, String> {
    let topology = runs[0].program().topology.clone();
    let mut outcome = Outcome::default();
    // Where the secret may be.
    let mut informed = BTreeSet::new();
    for step in 0.. {
        let mut traffic = [Traffic::default(), Traffic::default()];
        let stops = [0, 1].map(|k| runs[k].advance(step, Some(&mut traffic[k])));
        outcome.was_stopped = stops.iter().any(Result::is_err);
        if outcome.was_stopped || runs.iter().any(|run| run.figures().barriers > 0) {
            break;
        }
        traffic.iter().try_for_each(|traffic| check_ports(&topology, traffic))?;
        let differing = differences(&runs);
        if step == 0 {
            // The input may have taken in the secret where it is, and nowhere else.
            informed = differing.iter().copied().take(1).collect();
        } else {
            check_senders(&topology, &informed, &traffic)?;
            spread(&topology, &mut informed, &traffic);
        }
        if let Some(spot) = differing.difference(&informed).next() {
            return Err(format!(
                "after step {step}, {spot:?} differs, but only {informed:?} can know"
            ));
        }
        outcome.has_spread |= differing.len() > 1;
        if stops.contains(&Ok(Stop::Finished)) {
            break;
        }
    }
    Ok(outcome)
}

/// A processor that does not know the secret sends to the same neighbours, or reads the same cell.
fn check_senders(
    topology: &Topology,
    informed: &BTreeSet<Spot>,
    [a, b]: &[Traffic; 2],
) -> Result<(), String> {
    let chooser = |&(from, to): &(Spot, Spot)| match (from, to) {
        (Spot::Cell(..), reader) => Some(reader),
        // What a PRAM's processor writes may depend on what it has just read.
        _ if topology.access().is_some() => None,
        (sender, _) => Some(sender),
    };
    match a
        .pairs
        .symmetric_difference(&b.pairs)
        .find(|pair| chooser(pair).is_some_and(|it| !informed.contains(&it)))
    {
        Some(pair) => {
            Err(format!("{pair:?} happens in only one run, but only {informed:?} can know"))
        }
        None => Ok(()),
    }
}

fn spread(topology: &Topology, informed: &mut BTreeSet<Spot>, traffic: &[Traffic; 2]) {
    let told = |informed: &BTreeSet<Spot>, of_cells: bool| -> Vec<Spot> {
        let pairs = traffic.iter().flat_map(|it| &it.pairs);
        let pairs = pairs.filter(|(from, _)| {
            informed.contains(from) && matches!(from, Spot::Cell(..)) == of_cells
        });
        pairs.map(|&(_, to)| to).collect()
    };
    if topology.ports == Ports::One || topology.access().is_some() {
        // Reads come before writes.
        informed.extend(told(informed, true));
        return informed.extend(told(informed, false));
    }
    let before = informed.clone();
    for node in 0..topology.size() as u32 {
        for far in (0..topology.links() as Word).filter_map(|link| topology.neighbour(node, link)) {
            let ends = [node, far].map(Spot::Processor);
            if ends.iter().any(|end| before.contains(end)) {
                informed.extend(ends);
            }
        }
    }
}

fn check_ports(topology: &Topology, traffic: &Traffic) -> Result<(), String> {
    let is_limited = |spot: Spot, exclusive: &[Access]| match (spot, topology.access()) {
        (Spot::Cell(..), access) => access.is_some_and(|it| exclusive.contains(&it)),
        (Spot::Processor(_), access) => access.is_some() || topology.ports == Ports::One,
    };
    let mut senders = BTreeSet::new();
    let mut receivers = BTreeSet::new();
    for &(from, to) in &traffic.pairs {
        if !senders.insert(from) && is_limited(from, &[Access::Erew]) {
            return Err(format!("{from:?} tells two others in one step"));
        }
        if !receivers.insert(to) && is_limited(to, &[Access::Erew, Access::Crew]) {
            return Err(format!("{to:?} hears two others in one step"));
        }
    }
    Ok(())
}

fn differences(runs: &[Machine; 2]) -> BTreeSet<Spot> {
    let [a, b] = runs.each_ref().map(contents);
    a.keys().chain(b.keys()).filter(|&spot| a.get(spot) != b.get(spot)).copied().collect()
}

/// All that a program can read. Serials and `id`s number packets across the machine, for observers.
fn contents(machine: &Machine) -> BTreeMap<Spot, Vec<Word>> {
    let program = machine.program();
    let mut contents: BTreeMap<Spot, Vec<Word>> = BTreeMap::new();
    for (number, field) in (0..).zip(&program.fields) {
        let words = machine.field(FieldId(number)).chunks(field.len.unwrap_or(1));
        for (node, words) in (0..).zip(words).filter(|_| field.role == Role::State) {
            contents.entry(Spot::Processor(node)).or_default().extend(words);
        }
    }
    for queue in (0..program.queues.len() as u32).map(QueueId) {
        let is_state = program.queues[queue.index()].role == Role::State;
        for node in (0..program.topology.size() as u32)
            .filter(|_| is_state && machine.is_declared(Storage::Queue(queue)))
        {
            let packets = machine.packets(queue, node);
            let words = contents.entry(Spot::Processor(node)).or_default();
            words.push(packets.len() as Word);
            words.extend(
                packets.into_iter().flat_map(|it| it.values.into_iter().chain([it.src.into()])),
            );
        }
    }
    for (number, memory) in (0..).zip(&program.memories) {
        for (cell, words) in
            machine.memory(MemoryId(number)).chunks(memory.columns.len()).enumerate()
        {
            contents.insert(Spot::Cell(MemoryId(number), cell), words.to_vec());
        }
    }
    contents
}
