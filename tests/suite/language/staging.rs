//! A function gives the same value whether the checker, the controller or a processor runs it, and
//! when it makes a graph.

use crate::support::{run_source, seeded};
use proptest::prelude::*;

/// An int in 0..97. `k` is the innermost loop's variable.
fn expression() -> impl Strategy<Value = String> {
    let names = ["x", "y", "a", "b", "k", "0", "1", "5", "xs[1]", "r.0", "big[7]"];
    let leaf = prop::sample::select(names.to_vec()).prop_map(String::from);
    leaf.prop_recursive(3, 12, 3, |inner| {
        let forms = [
            "(A + B) % 97",
            "(A * B - C) % 97",
            "xs[(A) % 3]",
            "big[(A) % 20]",
            "(if A < B { C } else { A })",
            "int(A < 3 or B > 4 and C != 1)",
            "sum(A + k for k in 0..(B) % 4) % 97",
            "sum(k for k in 0..12 if (A) % 3 == k % 3)",
            "(min(A for k in [1, 4] if k < B) ?? 2)",
            "max((A, k) for k in 0..10).1",
            "first_above(A, B)",
            "[A, B][(C) % 2]",
        ];
        (prop::sample::select(forms.to_vec()), [inner.clone(), inner.clone(), inner])
            .prop_map(|(form, [a, b, c])| form.replace('A', &a).replace('B', &b).replace('C', &c))
    })
}

fn statements() -> impl Strategy<Value = String> {
    let forms = [
        "a = A",
        "b = (b + A) % 97",
        "y = A",
        "xs[(A) % 3] = B",
        "big[(A) % 20] = B",
        "r = (r.1, A)",
        "xs = [xs[2], A, xs[0]]",
        "(a, b) = (b, A)",
        "let a = A",
        "if (A) % 3 == 0 { break }",
        "if (A) % 3 == 0 { continue }",
        "if (A) % 5 == 0 { return B }",
    ];
    let simple = (prop::sample::select(forms.to_vec()), expression(), expression())
        .prop_map(|(form, a, b)| form.replace('A', &a).replace('B', &b));
    let sequence = |one: BoxedStrategy<String>| {
        prop::collection::vec(one, 1..4).prop_map(|all| all.join("\n"))
    };
    let one = simple.prop_recursive(3, 10, 3, move |inner| {
        let forms = [
            "if (A) % 2 == 0 {\nP\n} else {\nQ\n}",
            "if A > 1 {\nP\n}",
            "for k in 0..(A) % 4 {\nP\n}",
            "for k in reverse(0..10) {\nP\n}",
            "for k in [2, A] {\nP\n}",
            "let k = 0\nwhile k < (A) % 3 {\nk += 1\nP\n}",
        ];
        (
            prop::sample::select(forms.to_vec()),
            expression(),
            sequence(inner.clone()),
            sequence(inner),
        )
            .prop_map(|(form, a, p, q)| form.replace('A', &a).replace('P', &p).replace('Q', &q))
    });
    sequence(one.boxed())
}

const FUNCTIONS: &str = "
fn first_above(x, y) {
  for i in 0..4 { if i * x > y { return i } }
  9
}
fn f(x, y) { BODY }
const expected = [f(i, 2) for i in 0..5]
";

const ON_A_LINE: &str = "machine mesh(5)
proc g(x, y) { BODY }
var in_rule = f(id, 2)
let in_controller = f(id, 2)
var by_proc = 0
each { by_proc = g(id, 2) }
queue q: int = id
route p in q { p = g(p + 0, 2) }
check (in_rule, in_controller, by_proc, q[0]) == (expected[id], expected[id], expected[id], expected[id])
for i in 0..5 {
  let uniform = (f(i, 2), g(i, 2))
  check uniform == (expected[i], expected[i])
}";

const ON_A_GRAPH: &str = "
machine graph(128, directed: true, links: v => if v < 5 { [5 + f(v, 2) % 123] } else { [] })
check id >= 5 or neighbour(port(0)) == 5 + expected[id] % 123";

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn staging_never_changes_a_value(body in statements()) {
        let body = format!(
            "let (a, b, r, xs, big) = (3, x, (1, 2), [4, 5, 6], [1; 20])
            for k in 0..2 {{\n{body}\n}}
            a + 2 * b + 3 * y + 5 * r.0 + 7 * r.1 + sum(xs) + 11 * sum(big)"
        );
        for program in [ON_A_LINE, ON_A_GRAPH] {
            let source = format!("{FUNCTIONS}{program}").replace("BODY", &body);
            if let Err(error) = run_source(&source, &[]) {
                prop_assert!(false, "{body}\n{error}");
            }
        }
    }
}
