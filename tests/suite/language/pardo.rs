//! `pardo` on few processors against virtual processors that are simulated one by one.

use crate::support::{column, run_source, seeded};
use proptest::collection::vec;
use proptest::prelude::*;
use std::collections::BTreeMap;

const CELLS: i64 = 11;
const MEMORIES: [&str; 2] = ["a", "b"];

/// Its values lie in `0..CELLS`, so any of them is an index.
#[derive(Clone, Debug, PartialEq)]
enum Term {
    Own,
    Affine(i64, i64),
    Read(usize, Box<Term>),
}

#[derive(Clone, Debug)]
enum Line {
    Write(usize, Term, Term),
    IfEven(Term, Vec<Line>, Vec<Line>),
}

fn terms() -> impl Strategy<Value = Term> {
    let leaf =
        prop_oneof![Just(Term::Own), (0..4i64, 0..CELLS).prop_map(|(k, c)| Term::Affine(k, c))];
    leaf.prop_recursive(2, 3, 1, |inner| {
        (0..2usize, inner).prop_map(|(memory, at)| Term::Read(memory, at.into()))
    })
}

fn lines() -> impl Strategy<Value = Vec<Line>> {
    let write = (0..2usize, terms(), terms())
        .prop_map(|(memory, at, value)| Line::Write(memory, at, value));
    let line = write.prop_recursive(2, 4, 2, |inner| {
        (terms(), vec(inner.clone(), 1..3), vec(inner, 0..2))
            .prop_map(|(test, then, otherwise)| Line::IfEven(test, then, otherwise))
    });
    vec(line, 1..4)
}

fn written(term: &Term) -> String {
    match term {
        Term::Own => "i".into(),
        Term::Affine(k, c) => format!("(i * {} + {c}) % {CELLS}", k + CELLS),
        Term::Read(memory, at) => format!("{}[{}]", MEMORIES[*memory], written(at)),
    }
}

fn block(lines: &[Line]) -> String {
    let line = |line: &Line| match line {
        Line::Write(memory, at, value) => {
            format!("{}[{}] = {}", MEMORIES[*memory], written(at), written(value))
        }
        Line::IfEven(test, then, otherwise) => {
            format!("if {} % 2 == 0 {} else {}", written(test), block(then), block(otherwise))
        }
    };
    format!("{{\n{}\n}}", lines.iter().map(line).collect::<Vec<_>>().join("\n"))
}

/// For each turn, memory and cell: the values that are read or written, in order of processor.
type Turns = BTreeMap<(usize, usize, i64), Vec<i64>>;

/// Walks every path of the body, so that it knows each access's turn, but acts only on its own.
#[derive(Clone, Default)]
struct Walk {
    number: i64,
    is_idle: bool,
    reads: usize,
    writes: usize,
    in_hand: Vec<Term>,
}

struct Model {
    memory: [Vec<i64>; 2],
    reads: Turns,
    writes: Turns,
}

impl Model {
    fn value(&mut self, term: &Term, walk: &mut Walk) -> i64 {
        match term {
            Term::Own => walk.number,
            Term::Affine(k, c) => (walk.number * k + c) % CELLS,
            Term::Read(memory, at) => {
                let cell = self.value(at, walk);
                let value = self.memory[*memory][cell as usize];
                if !walk.in_hand.contains(term) {
                    if !walk.is_idle {
                        self.reads.entry((walk.reads, *memory, cell)).or_default().push(value);
                    }
                    walk.in_hand.push(term.clone());
                    walk.reads += 1;
                }
                value
            }
        }
    }

    fn run(&mut self, lines: &[Line], walk: &mut Walk) {
        for line in lines {
            match line {
                Line::Write(memory, at, value) => {
                    let value = self.value(value, walk);
                    let cell = self.value(at, walk);
                    if !walk.is_idle {
                        self.writes.entry((walk.writes, *memory, cell)).or_default().push(value);
                    }
                    walk.writes += 1;
                }
                Line::IfEven(test, then, otherwise) => {
                    let is_even = self.value(test, walk) % 2 == 0;
                    let before = walk.clone();
                    for (lines, is_taken) in [(then, is_even), (otherwise, !is_even)] {
                        let mut branch =
                            Walk { is_idle: before.is_idle || !is_taken, ..before.clone() };
                        self.run(lines, &mut branch);
                        walk.reads = walk.reads.max(branch.reads);
                        walk.writes = walk.writes.max(branch.writes);
                    }
                }
            }
        }
    }

    fn is_legal(&self, access: &str) -> bool {
        let is_exclusive = |turns: &Turns| turns.values().all(|values| values.len() == 1);
        match access {
            "erew" => is_exclusive(&self.reads) && is_exclusive(&self.writes),
            "crew" => is_exclusive(&self.writes),
            "common" => self.writes.values().all(|values| values.iter().all(|it| *it == values[0])),
            _ => true,
        }
    }
}

fn memories() -> impl Strategy<Value = Vec<i64>> {
    prop_oneof![3 => Just((0..CELLS).collect::<Vec<_>>()).prop_shuffle(), 1 => vec(0..CELLS, CELLS as usize)]
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn few_processors_do_what_many_would(
        body in lines(),
        memory in [memories(), memories()],
        (from, to) in (0..3i64, 3..=CELLS),
        processors in prop_oneof![1..4i64, 4..14i64],
        access in prop::sample::select(&["erew", "crew", "common", "arbitrary", "priority"][..]),
    ) {
        let source = format!(
            "machine pram({processors}, access: {access})
            shared a[{CELLS}]: int = {:?}\nshared b[{CELLS}]: int = {:?}\noutput a\noutput b
            pardo i in {from}..{to} {}", memory[0], memory[1], block(&body));
        let ran = run_source(&source, &[]).map_err(|error| error.to_string());
        prop_assume!(!ran.as_ref().is_err_and(|error| error.contains("as it was before")));

        let mut model = Model { memory, reads: Turns::new(), writes: Turns::new() };
        let mut turns = 0;
        for number in from..to {
            let mut walk = Walk { number, ..Walk::default() };
            model.run(&body, &mut walk);
            turns = (walk.reads + walk.writes) as u64;
        }
        if !model.is_legal(access) {
            let error = ran.err().unwrap_or_default();
            prop_assert!(["both read", "both write", "different values"].iter().any(|it| error.contains(it)), "{source}\n{error}");
            return Ok(());
        }
        let machine = ran.map_err(|error| TestCaseError::fail(format!("{source}\n{error}")))?;
        let mut allowed = model.memory.map(|cells| cells.into_iter().map(|it| vec![it]).collect::<Vec<_>>());
        for (&(_, memory, cell), values) in &model.writes {
            let winners = if access == "arbitrary" { values.len() } else { 1 };
            allowed[memory][cell as usize] = values[..winners].to_vec();
        }
        for (name, allowed) in MEMORIES.iter().zip(allowed) {
            let found = column(&machine, name);
            prop_assert!(found.iter().zip(&allowed).all(|(it, allowed)| allowed.contains(it)), "{source}\n{found:?}");
        }
        let accesses: usize = model.reads.values().chain(model.writes.values()).map(Vec::len).sum();
        let rounds = ((to - from) as u64).div_ceil(processors as u64);
        prop_assert_eq!((machine.figures().steps, machine.figures().work), (turns * rounds, accesses as u64), "{}", source);
    }
}

#[test]
fn a_conflict_across_rounds_names_the_cell_and_the_virtual_processors() {
    for (access, body, says) in [
        ("erew", "d[i] = d[if i == 8 { 3 } else { i }]", "i = 3 and i = 8 both read `d[3]`"),
        ("crew", "d[if i == 8 { 3 } else { i }] = 1", "i = 3 and i = 8 both write `d[3]`"),
        ("common", "d[i / 2 * 2 % 8] = i / 8", "write different values to `d[0]`"),
    ] {
        let source = format!(
            "machine pram(2, access: {access})\nshared d[9]: int\npardo i in 0..9 {{ {body} }}"
        );
        let error = run_source(&source, &[]).err().unwrap().to_string();
        assert!(error.contains(says), "{error}");
    }
}

#[test]
fn a_write_to_any_cell_outside_the_memory_fails() {
    for cell in ["-1", "9", "-9223372036854775807 - 1", "9223372036854775807"] {
        let source = format!(
            "machine pram(2)\nshared d[9]: int\npardo i in 0..9 {{ d[if i == 5 {{ {cell} }} else {{ i }}] = 1 }}"
        );
        let error = run_source(&source, &[]).err().unwrap().to_string();
        assert!(error.contains("is outside `d`"), "{error}");
    }
}
