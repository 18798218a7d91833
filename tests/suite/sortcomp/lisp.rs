//! The LISP machine against values worked out beside each expression.

use super::{config, read_rows};
use crate::support::Folder;
use proptest::prelude::*;

/// Atom k of these is −(k + 1).
const ATOMS: [&str; 15] = [
    "NIL", "T", "QUOTE", "ATOM", "EQ", "CAR", "CDR", "CONS", "COND", "LAMBDA", "A", "B", "F", "X",
    "Y",
];

#[derive(Clone, Debug, PartialEq)]
enum Value {
    Atom(&'static str),
    Pair(Box<[Value; 2]>),
}

const NIL: Value = Value::Atom("NIL");

fn cons(car: Value, cdr: Value) -> Value {
    Value::Pair(Box::new([car, cdr]))
}

fn truth(holds: bool) -> Value {
    if holds { Value::Atom("T") } else { NIL }
}

fn parse(text: &str) -> Value {
    fn list<'a>(tokens: &mut impl Iterator<Item = &'a str>) -> Value {
        match tokens.next() {
            None | Some(")") => NIL,
            Some("(") => cons(list(tokens), list(tokens)),
            Some(name) => {
                cons(Value::Atom(ATOMS.iter().find(|atom| **atom == name).unwrap()), list(tokens))
            }
        }
    }
    let Value::Pair(whole) =
        list(&mut text.replace('(', " ( ").replace(')', " ) ").split_whitespace())
    else {
        panic!("no expression")
    };
    whole[0].clone()
}

fn store(value: &Value, cells: &mut Vec<String>) -> i64 {
    match value {
        Value::Atom(name) => -1 - ATOMS.iter().position(|atom| atom == name).unwrap() as i64,
        Value::Pair(pair) => {
            let cell = format!("{} {}", store(&pair[0], cells), store(&pair[1], cells));
            cells.push(cell);
            cells.len() as i64 - 1
        }
    }
}

fn load(word: i64, cells: &[Vec<i64>]) -> Value {
    match usize::try_from(word) {
        Ok(cell) => cons(load(cells[cell][0], cells), load(cells[cell][1], cells)),
        Err(_) => Value::Atom(ATOMS[(-1 - word) as usize]),
    }
}

const RUN: &str = "lisp --input cells=cells.txt --input roots=roots.txt";

fn folder_with(expressions: &[&str]) -> Folder {
    let (folder, mut cells) = (Folder::new(), vec!["-1 -1".to_string()]);
    folder.write_lines("roots.txt", expressions.iter().map(|text| store(&parse(text), &mut cells)));
    folder.write_lines("cells.txt", cells);
    folder
}

fn evaluate(expressions: &[&str], sorter: &str) -> Vec<Value> {
    let folder = folder_with(expressions);
    folder.report(&format!(
        "{RUN} -p sorter={sorter} --output results=results.txt --output heap_cells=heap.csv"
    ));
    let heap = read_rows(&folder, "heap.csv");
    folder.numbers("results.txt").into_iter().map(|word| load(word, &heap)).collect()
}

/// An expression in which X is A, and its value.
fn expression() -> impl Strategy<Value = (String, Value)> {
    let leaves =
        vec![("X", "A"), ("NIL", "NIL"), ("(QUOTE B)", "B"), ("(QUOTE (A (B)))", "(A (B))")];
    let leaf =
        prop::sample::select(leaves).prop_map(|(text, value)| (text.to_string(), parse(value)));
    leaf.prop_recursive(2, 6, 2, |inner| {
        (0..7, inner.clone(), inner).prop_map(|(form, (a, first), (b, second))| {
            match (form, &first) {
                (0, Value::Pair(pair)) => (format!("(CAR {a})"), pair[0].clone()),
                (1, Value::Pair(pair)) => (format!("(CDR {a})"), pair[1].clone()),
                (2, _) => (format!("(ATOM {a})"), truth(matches!(first, Value::Atom(_)))),
                (3, Value::Atom(_)) => (format!("(EQ {a} {b})"), truth(first == second)),
                (4, _) => (
                    format!("(COND ({a} X) (T {b}))"),
                    if first == NIL { second } else { parse("A") },
                ),
                (5, _) => {
                    (format!("(CONS ((LAMBDA (Y X) X) {a} {b}) X)"), cons(second, parse("A")))
                }
                _ => (format!("(CONS {a} {b})"), cons(first, second)),
            }
        })
    })
}

#[test]
fn functions_recur() {
    let append = "((LAMBDA (F) (F (QUOTE (A B)) (QUOTE (T))))
        (LAMBDA (X Y) (COND ((ATOM X) Y) (T (CONS (CAR X) (F (CDR X) Y))))))";
    assert_eq!(evaluate(&[append], "bitonic"), [parse("(A B T)")]);
}

#[test]
fn the_heap_may_be_on_a_mesh() {
    assert_eq!(evaluate(&["(CDR (CONS T (QUOTE (A))))"], "shearsort"), [parse("(A)")]);
}

#[test]
fn equal_pairs_become_one_cell() {
    // The pair and its list of arguments, whose tail (B) is already in the expression.
    let pair = "(CONS (QUOTE A) (QUOTE B))";
    assert_eq!(folder_with(&[pair, pair, pair]).report(RUN)["figures"]["cells_made"], 2);
}

#[test]
fn wrong_expressions_are_errors() {
    for (expression, cause) in
        [("X", "not bound"), ("(CAR T)", "a list is needed"), ("(T T)", "not a function")]
    {
        folder_with(&[expression]).mesh(&format!("run {RUN}")).exits(1).says(cause);
    }
}

proptest! {
    #![proptest_config(config(3))]

    #[test]
    fn expressions_have_their_values(cases in prop::collection::vec(expression(), 3)) {
        let (texts, values): (Vec<_>, Vec<_>) =
            cases.into_iter().map(|(text, value)| (format!("((LAMBDA (X) {text}) (QUOTE A))"), value)).unzip();
        prop_assert_eq!(evaluate(&texts.iter().map(String::as_str).collect::<Vec<_>>(), "bitonic"), values);
    }
}
