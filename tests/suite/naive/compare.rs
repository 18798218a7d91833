//! Runs one program on the evaluator, and on the machine in every way that must not matter.

use super::evaluator::{self, Results, Run, State};
use meshlang::ir::{CollectionId, FieldId, MemoryId, QueueId, Role, Rows, Storage};
use meshlang::machine::{
    Event, Executable, Fault, Machine, Settings, Sink, Stop, shrink_thresholds,
};
use meshlang::session::{Compiled, Error, Script};
use rayon::{ThreadPool, ThreadPoolBuilder};
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fmt::Debug;
use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

/// Far more than any generated program means to take.
const MAX_STEPS: u64 = 20_000;

/// How a run ended, on which all agree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ending {
    Finished,
    Failed(&'static str),
}

#[derive(Clone, Copy, Debug)]
struct Way {
    fast_paths: bool,
    traced: bool,
    paused: bool,
    threads: usize,
    /// Every threshold is this many times its least, or else has its real value.
    shrunken: Option<usize>,
}

const WAYS: [Way; 8] = [
    Way { fast_paths: false, traced: true, paused: false, threads: 1, shrunken: None },
    Way { fast_paths: false, traced: false, paused: true, threads: 2, shrunken: Some(1) },
    Way { fast_paths: true, traced: false, paused: false, threads: 2, shrunken: None },
    Way { fast_paths: true, traced: false, paused: false, threads: 1, shrunken: Some(1) },
    Way { fast_paths: true, traced: false, paused: false, threads: 3, shrunken: Some(2) },
    Way { fast_paths: true, traced: false, paused: true, threads: 2, shrunken: Some(7) },
    Way { fast_paths: true, traced: false, paused: true, threads: 1, shrunken: None },
    Way { fast_paths: true, traced: true, paused: true, threads: 3, shrunken: Some(3) },
];

thread_local! {
    /// By way. Each test has its own, so that none waits for another.
    static POOLS: [ThreadPool; WAYS.len()] = WAYS.map(|way| {
        let shrink = move |_| way.shrunken.and_then(NonZeroUsize::new).map_or((), shrink_thresholds);
        ThreadPoolBuilder::new().num_threads(way.threads).start_handler(shrink).build().unwrap()
    });

    /// The executors that have run anything for this test.
    pub static EXECUTORS: RefCell<BTreeSet<&'static str>> = RefCell::default();
}

pub fn generated(source: &str, pauses: &[u64]) -> Result<Ending, String> {
    let compiled = match Script::from_text("generated", source)
        .and_then(|script| script.compile(&[], &[]))
    {
        Ok(compiled) => compiled,
        Err(error)
            if ["overflow", "by zero", "shift", "finite"]
                .iter()
                .any(|it| error.message().contains(it)) =>
        {
            return Ok(Ending::Failed("a constant has no value"));
        }
        Err(error) if breaks_the_model(&error) => return Ok(Ending::Failed("it breaks the model")),
        Err(error) => return Err(format!("the checker refuses it: {}", error.message())),
    };
    let inputs = compiled.inputs(None, 0).map_err(|error| error.message().to_string())?;
    compare(&compiled, &inputs, 0, MAX_STEPS, pauses)
}

/// Whether the checker has caught a generator that tries to cheat.
pub fn breaks_the_model(error: &Error) -> bool {
    let refusals = [
        "depends on what `@` reads",
        "no processor can know",
        "with all ports",
        "cannot depend on state",
    ];
    refusals.iter().any(|it| error.message().contains(it))
}

/// `pauses` must ascend.
pub fn compare(
    compiled: &Compiled,
    inputs: &[Option<Rows>],
    seed: u64,
    max_steps: u64,
    pauses: &[u64],
) -> Result<Ending, String> {
    let expected = evaluator::evaluate(compiled.program(), inputs, seed, max_steps, pauses);
    let mut first_fault = None;
    // Runs share what they compile, but that depends on the thresholds.
    let fresh = || Arc::new(Executable::new(compiled.program().clone()));
    for (number, way) in WAYS.into_iter().enumerate() {
        let executable =
            if way.shrunken.is_some() { fresh() } else { compiled.executable().clone() };
        let settings = Settings {
            seed,
            fast_paths: way.fast_paths,
            profile: true,
            max_steps: Some(max_steps),
            ..Settings::default()
        };
        let mut machine = Machine::new(executable, inputs.to_vec(), settings);
        let pauses = if way.paused { pauses } else { &[] };
        let follow = || follow(&mut machine, way.traced, pauses, &expected);
        let run = || POOLS.with(|pools| pools[number].install(follow));
        let context = |problem| format!("{way:?}, pauses {pauses:?}: {problem}");
        let fault = catch_unwind(AssertUnwindSafe(run))
            .unwrap_or_else(|_| Err("the machine panics".into()))
            .map_err(context)?;
        let ways = machine.profile().values().flat_map(|cost| &cost.ways);
        EXECUTORS.with_borrow_mut(|ran| ran.extend(ways.map(|way| way.executor)));
        same("the plain machine's error", &*first_fault.get_or_insert(fault.clone()), &fault)
            .map_err(context)?;
    }
    Ok(expected.ending.map_or_else(|failure| Ending::Failed(failure.reason), |_| Ending::Finished))
}

/// Holds each event against the expected one as it comes.
struct Listener<'a> {
    expected: &'a Run,
    heard: usize,
    verdict: Result<(), String>,
}

impl Listener<'_> {
    /// How much of a step that fails is traced is the machine's choice.
    fn counts(&self, t: u64) -> bool {
        self.expected.ending.as_ref().err().is_none_or(|failure| t < failure.step)
    }

    fn next(&self) -> Option<(u64, &Event)> {
        self.expected
            .events
            .get(self.heard)
            .map(|(t, event)| (*t, event))
            .filter(|&(t, _)| self.counts(t))
    }
}

impl Sink for Listener<'_> {
    fn event(&mut self, t: u64, event: &Event) {
        if self.verdict.is_ok() && self.counts(t) {
            self.verdict = same("an event", &self.next(), &Some((t, event)));
            self.heard += 1;
        }
    }

    fn hears_words(&self) -> bool {
        true
    }
}

/// Runs the machine, and returns its fault if that is as expected.
fn follow(
    machine: &mut Machine,
    traced: bool,
    pauses: &[u64],
    expected: &Run,
) -> Result<Option<Fault>, String> {
    let mut listener = Listener { expected, heard: 0, verdict: Ok(()) };
    let mut stop = Ok(Stop::Paused);
    for (pause, &until) in pauses.iter().chain(&[u64::MAX]).enumerate() {
        stop = machine.advance(until, traced.then_some(&mut listener as &mut dyn Sink));
        listener.verdict.clone()?;
        if stop != Ok(Stop::Paused) {
            break;
        }
        let wanted = expected.states.get(pause).ok_or_else(|| {
            format!("at step {until} the evaluator has ended with {:?}", expected.ending)
        })?;
        same_state(wanted, machine)?;
        if pause % 2 == 1 {
            *machine = machine.clone();
        }
    }
    match (&expected.ending, &stop) {
        (Ok(wanted), Ok(_)) => {
            same_state(expected.states.last().unwrap(), machine)?;
            same("the results", wanted, &results(machine))?;
        }
        (Err(failure), Err(fault))
            if fault.step == failure.step
                && (failure.node.is_none() || fault.node == failure.node) => {}
        // The evaluator proves nothing: it runs into the limit.
        (Err(failure), Err(fault))
            if failure.reason == "too many steps"
                && fault.diagnostic.message.contains("can never end") =>
        {
            return Ok(stop.err());
        }
        (wanted, found) => {
            return Err(format!(
                "the ending\n  expected {:?}\n  found    {found:?}",
                wanted.as_ref().map(drop)
            ));
        }
    }
    same("the event after the last", &listener.next().filter(|_| traced), &None)?;
    Ok(stop.err())
}

fn same<T: PartialEq + Debug>(what: &str, expected: &T, found: &T) -> Result<(), String> {
    if expected == found {
        return Ok(());
    }
    let [expected, found] = [expected, found].map(|value| format!("{value:?}"));
    let agreed = expected.chars().zip(found.chars()).take_while(|(a, b)| a == b).count();
    let [expected, found] = [expected, found]
        .map(|text| text.chars().skip(agreed.saturating_sub(200)).take(500).collect::<String>());
    Err(format!("{what}\n  expected {expected}\n  found    {found}"))
}

fn same_state(expected: &State, machine: &Machine) -> Result<(), String> {
    let program = machine.program();
    let shown = |roles: Vec<Role>| {
        (0..).zip(roles).filter(|&(_, role)| role == Role::State).map(|(number, _)| number)
    };
    let fields = shown(program.fields.iter().map(|it| it.role).collect()).map(FieldId);
    let memories = shown(program.memories.iter().map(|it| it.role).collect()).map(MemoryId);
    let queues = shown(program.queues.iter().map(|it| it.role).collect()).map(QueueId);
    let packets = |queue| {
        let nodes = (0..program.topology.size() as u32)
            .filter(|_| machine.is_declared(Storage::Queue(queue)));
        nodes
            .flat_map(|node| {
                machine.packets(queue, node).into_iter().map(move |packet| (node, packet))
            })
            .collect()
    };
    let when = |problem| format!("after step {}, {problem}", machine.now());
    same(
        "the variables",
        &expected.fields,
        &fields.map(|field| machine.field(field).to_vec()).collect(),
    )
    .map_err(when)?;
    same(
        "the memory",
        &expected.memories,
        &memories.map(|memory| machine.memory(memory).to_vec()).collect(),
    )
    .map_err(when)?;
    let collections = (0..program.collections.len() as u32).map(CollectionId);
    let observed = collections.map(|id| machine.collection(id).to_vec()).collect();
    same("the observed values", &expected.collections, &observed).map_err(when)?;
    same("the packets", &expected.packets, &queues.map(packets).collect()).map_err(when)?;
    same("the figures", &expected.figures, &machine.figures()).map_err(when)
}

fn results(machine: &Machine) -> Results {
    let seen = machine.observations();
    let mut failed: Vec<_> = seen.checks.iter().filter(|check| !check.ok).collect();
    failed.sort_by_key(|check| check.step);
    Results {
        figures: seen
            .figures
            .iter()
            .map(|(name, value)| (name.clone(), value.map(|it| it.0)))
            .collect(),
        failed_checks: failed.iter().rev().map(|check| (check.span, check.node)).collect(),
        prints: seen
            .prints
            .iter()
            .map(|print| (print.text.clone(), print.grid.clone().map(|grid| grid.0)))
            .collect(),
        outputs: machine
            .program()
            .outputs
            .iter()
            .map(|output| machine.output(output).ok())
            .collect(),
    }
}
