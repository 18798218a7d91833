//! The machine against a naive evaluator, on generated programs and on all the bundled ones.
//!
//! `MESH_SOAK=50` runs fifty times as many generated programs, and `MESH_SOAK_SEED=7` other ones.
//! One that disagrees is shrunk for `MESH_SHRINK_MS` milliseconds, and printed.

mod compare;
mod evaluator;
mod generate;
mod light_cone;

use crate::programs::first_case;
use compare::{Ending, compare};
use generate::{Author, CHOICES, Scale};
use meshlang::session::{Error, Script, bundled};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestError, TestRunner};
use std::cell::RefCell;
use std::collections::HashMap;

fn setting(name: &str, default: u32) -> u32 {
    std::env::var(name).map_or(default, |value| value.parse().expect("a number"))
}

/// Compares the machine with the evaluator on `cases` programs that `write` writes. They must
/// reach these executors.
fn agree(write: fn(&mut Author), scale: Scale, cases: u32, executors: &[&str]) {
    let mut runner = TestRunner::new(Config {
        cases: cases * setting("MESH_SOAK", 1),
        rng_seed: RngSeed::Fixed(setting("MESH_SOAK_SEED", 0).into()),
        failure_persistence: None,
        max_shrink_iters: u32::MAX - 1,
        max_shrink_time: setting("MESH_SHRINK_MS", 10_000),
        ..Config::default()
    });
    // Most steps of shrinking change a choice that the program does not depend on.
    let verdicts = RefCell::new(HashMap::new());
    let judge = |choices: &[u8]| {
        let (source, pauses) = Author::program(write, scale, choices);
        let known = verdicts.borrow().get(&(source.clone(), pauses.clone())).cloned();
        let verdict = known.unwrap_or_else(|| compare::generated(&source, &pauses));
        verdicts.borrow_mut().insert((source, pauses), verdict.clone());
        verdict
    };
    let outcome = runner.run(&vec(any::<u8>(), CHOICES), |choices| {
        judge(&choices).map(drop).map_err(TestCaseError::fail)
    });
    match outcome {
        Err(TestError::Fail(problem, choices)) => {
            panic!("{problem}\n\n{}", Author::program(write, scale, &choices).0)
        }
        outcome => outcome.unwrap(),
    }

    let mut endings: HashMap<Ending, usize> = HashMap::new();
    verdicts
        .take()
        .into_values()
        .flatten()
        .for_each(|ending| *endings.entry(ending).or_default() += 1);
    println!("{endings:?}");
    let (finished, all) =
        (endings.get(&Ending::Finished).unwrap_or(&0), endings.values().sum::<usize>());
    assert!(3 * finished >= all, "too few programs run to their end to test much");
    let ran = compare::EXECUTORS.take();
    assert!(executors.iter().all(|executor| ran.contains(executor)), "only {ran:?} ran");
}

macro_rules! generated {
    ($($name:ident: $write:ident, $scale:ident, $cases:literal $(, $executor:literal)*;)*) => {$(
        #[test]
        fn $name() {
            agree(generate::$write, Scale::$scale, $cases, &[$($executor),*]);
        }
    )*};
}

generated! {
    rules: rules, Small, 100;
    queues: queues, Small, 100;
    stencils: stencils, Small, 120, "stencil";
    stencils_medium: stencils, Medium, 12, "stencil";
    stencils_wide: stencils, Wide, 12, "stencil";
    stencils_large: stencils, Large, 2;
    cubes: cubes, Small, 120, "stencil";
    cubes_medium: cubes, Medium, 10, "stencil";
    exchanges: exchanges, Small, 150, "deferred exchanges", "stencil";
    exchanges_medium: exchanges, Medium, 6;
    exchanges_large: exchanges, Large, 1;
    routes: routes, Small, 200, "belts";
    routes_medium: routes, Medium, 8;
    rounds: rounds, Small, 200, "tiles";
    rounds_medium: rounds, Medium, 6, "tiles";
    waits: waits, Small, 150;
    plain_routes: plain_routes, Small, 200, "whole route";
    plain_routes_medium: plain_routes, Medium, 5;
    plain_routes_large: plain_routes, Large, 1;
    together: together, Small, 150, "belts", "deferred exchanges";
    together_medium: together, Medium, 4;
    cheats: cheats, Small, 150;
    cheats_with_buffers: cheats_with_buffers, Small, 40;
    observed: observed, Small, 80;
    link_loads: link_loads, Small, 160, "tiles", "whole route", "stencil", "deferred exchanges";
    sequences: sequences, Small, 60;
    graphs: graphs, Small, 100;
    walks: walks, Small, 60, "tiles";
    cuts: cuts, Small, 150;
    choices: choices, Small, 100;
    buffers: buffers, Small, 150;
    ongoing: ongoing, Small, 120, "tiles";
    prams: prams, Small, 80, "stencil";
    prams_large: prams, Large, 1;
}

/// Sizes and shapes that the generators reach too seldom.
#[test]
fn large_special_cases() {
    let route = |d: u32, dest: &str, priority: &str| {
        format!(
            "machine hypercube({d})
            record Packet {{ dest: node }}
            queue q: Packet
            each {{ if id % 3 > 0 {{ push(q, Packet(dest: node_of({dest}))) }} }}
            route p in q {{ toward p.dest priority {priority} }}"
        )
    };
    let sort = |rows: u32, columns: u32| {
        format!(
            "use \"std/line\"
            machine mesh({rows}, {columns})
            var key = random(1000)
            let odd = row % 2 == 1
            repeat 2 {{
              within rows {{ sort_line(key, descending: odd) }}
              within columns {{ sort_line(key) }}
            }}"
        )
    };
    let programs = [
        // Several blocks; queues inside them and between them; one too long for a sorted array.
        route(14, "random(size)", "left"),
        route(13, "id % 64 * 128 + id / 64", "-left"),
        route(13, "if id % 32 == 1 { 5 } else { id }", "p.src % 7"),
        route(11, "0", "left"),
        // One task that is longer than a task usually is.
        "machine mesh(100, 100); var x = id; step { x = (x + 1)@east ?? 0 }".into(),
        // Tiles that do not divide the mesh.
        sort(35, 67),
        // Enough processors for plain passes over them to be shared among threads.
        "use \"std/line\"
        machine mesh(260, 520)
        record Item { key: int, dest: node }
        input queue q: Item = Item(key: 0, dest: node_of(id ^ 1))
        var x = Item(key: random(9), dest: here)
        route p in q { toward p.dest }
        within rows {
          odd_even(x, 1, by: r => (r.key, -r.dest))
          exchange(x, link: pair_link(1), low: leads_pair(1), by: r => r.key,
            meet: (lo, hi) => { hi.key += lo.key })
        }
        repeat 4 { step { if col % 3 == 0 { x.key = (x.key@south ?? row) % 5 } } }"
            .into(),
    ];
    for program in programs {
        assert_eq!(compare::generated(&program, &[]), Ok(Ending::Finished), "{program}");
    }
}

#[test]
fn bundled_programs() {
    let judge = |name: &String| {
        let script = Script::load(name)?;
        let options = first_case(&script);
        let compiled = script.compile(&options.params, &[])?;
        let inputs = compiled.inputs(options.pattern.as_deref(), options.seed)?;
        Ok::<_, Error>(compare(&compiled, &inputs, options.seed, u64::MAX, &[1, 5, 6, 40]))
    };
    let problem = |name: String| match judge(&name) {
        Ok(Ok(Ending::Finished)) => None,
        Ok(Ok(ending)) => Some(format!("{name}: {ending:?}")),
        Ok(Err(problem)) => Some(format!("{name}: {problem}")),
        Err(error) => Some(format!("{name}: {error}")),
    };
    let problems: Vec<_> = bundled::programs().into_iter().filter_map(problem).collect();
    assert!(problems.is_empty(), "{}", problems.join("\n\n"));
}
