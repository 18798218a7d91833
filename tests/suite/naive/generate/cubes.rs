//! Loops over the dimensions of a hypercube, on any ports.

use super::Author;
use super::expressions::Vocabulary;

pub fn cubes(author: &mut Author) {
    let options = author.pick(&["", "", "", ", words: 1"]);
    let machine = author.hypercube(options);
    for name in ["a", "b"] {
        let values = author.first_values();
        author.line(format!("input var {name}: int = {values}"));
    }
    author.line("output a");
    author.line(
        "fn listed(t) { let (k, by) = [(0, 1), (1, 4), (0, 2), (2, 3)][t & 3]; if t > 3 { by = 5 }",
    );
    author.line("  (dim(k), bit(id, k) == bit(id, by)) }");
    let part = author.sometimes_smaller(&machine);
    let d = part.sides.len();
    let loops = author.pick(&[
        ["for s in 0..2".into(), format!("for k in 0..{}", d.max(4))],
        [format!("for s in 0..{}", d + 2), "for k in reverse(0..s + 1)".into()],
        ["for s in 0..5".into(), format!("for k in s - 1..{d}")],
        ["for s in 60..66".into(), "for k in 0..2".into()],
    ]);
    let (is_alone, repeat) = (!author.one_in(6), |author: &mut Author| {
        author.blocks(&part.views, |author| {
            author.blocks(&loops, |author| (0..author.between(1, 2)).for_each(|_| verb(author)))
        })
    });
    if is_alone {
        return repeat(author);
    }
    author.block("together", repeat);
    let work = author.pick(&["own += t", "own += own@dim(t % 2) ?? 1"]);
    author.line(format!("and {{ var own = id; for t in 0..9 {{ step {{ {work} }} }} }}"));
}

fn verb(author: &mut Author) {
    let words =
        ["a", "b", "bit(id, k & 7)", "(id >> s)", "(id & 1 << (k & 15))", "(a >> (b & 31))", "k"];
    let link = author.pick(&[
        "dim(k)",
        "dim(k)",
        "dim(k)",
        "dim(0)",
        "dim((k + 1) % 3)",
        "dim(id / 4 % 2)",
        "dim([1, 0, 2, 0, 3, 1][(k + s) % 6])",
    ]);
    let read = |value: &str| format!("({value}@{link} ?? 1)");
    let mut words = Vocabulary::of(&words);
    words.ints.extend(["a", "a", "b", "(a ^ id)", "(b << (k & 3))"].map(read));
    words.ints.push(format!("(neighbour({link}) ?? -2)"));
    let exchange = "exchange(a, link: dim(k), low: bit(id, k & 7) == bit(id, max(k, s & 7) + 1)";
    let verbs = [
        "step { a = $i }".into(),
        "step { a = $i & 63; b = $i % $k }".into(),
        format!("step {{ if bit(id, k & 7) == 1 {{ a = max(a, {}) }} }}", read("b")),
        "step { if $b { a = $i } else { b = $i & 255 } }".into(),
        "step { a = sum(a@l & 3 for l in links) }".into(),
        "step { a = (a@dim(id % 2) ?? 0) + 1 }".into(),
        "exchange(a, link: listed(k)[0], low: listed(k)[1], meet: (lo, hi) => { hi += 1 })".into(),
        "each { b = (b << (a & 3)) % 1000 }".into(),
        format!("{exchange}, by: v => v % 5, meet: (lo, hi) => {{ hi += lo & 1 }})"),
        format!("if true {{ let traded = {exchange}); each {{ b += int(traded) }} }}"),
    ];
    author.write(&verbs.each_ref().map(String::as_str), &words, 2);
}
