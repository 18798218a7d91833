//! Loops of steps on grids.

use super::expressions::Vocabulary;
use super::machines::{Kind, Part};
use super::{Author, Scale};

pub fn stencils(author: &mut Author) {
    let options = author.pick(&[", words: 32", ", words: 32", ", words: 32", "", ", words: 2"]);
    let machine = if author.one_in(10) { author.hypercube(options) } else { author.grid(options) };
    for name in ["a", "b"] {
        let values = author.first_values();
        author.line(format!("input var {name}: int = {values}"));
    }
    author.line("var f = float(b % 7) / 3.0");
    author.line("var on = a % 2 == 1");
    author.line("var way: link = none");
    author.line("var v: [int; 3] = [a & 3, 1, b]");
    author.line("const ranks = [0, 0, 1, 1, 3, 0, 2]");
    author.line("counter turn[2] mod 3; counter ticks");
    author.line("output a");
    if author.one_in(6) {
        author.line("each { if random(5) == 0 { cut port(random(4)) } }");
    }
    let again = author.pick::<&[&str]>(&[&[], &[], &[], &["repeat 2"]]);
    author.blocks(again, |author| {
        let part = author.any_view(&machine);
        let loops =
            |author: &mut Author| author.blocks(&part.views, |author| repeat(author, &part));
        if author.one_in(4) {
            author.block("together", loops);
            author.block("and", |author| other_branch(author, &machine));
        } else {
            author.sometimes_a_phase(loops);
        }
        if author.one_in(4) {
            author.write(
                &[
                    "each { if id == size / 3 { a = $w } }",
                    "each { b = a % $k }",
                    "check a >= b, \"a is ahead\"",
                ],
                &Vocabulary::default(),
                0,
            );
        }
    });
    author.line("figure most = highest(a)");
}

/// Mostly it keeps to variables of its own.
fn other_branch(author: &mut Author, machine: &Part) {
    author.line("var own = id % 7");
    let part = author.any_view(machine);
    let link = author.pick(&part.links());
    let work = author.pick(&[
        format!("step {{ own = (own + (own@{link} ?? t)) % 50; observe seen = own }}"),
        "step { own = 3 * own + t }".into(),
        "step { own = random(9) }; step {}".into(),
        "step { own += b % 3 }".into(),
        "step { while own > 9 { own -= 7 } }; each { own += t }".into(),
        format!("step {{ if t == 3 and id == 1 {{ cut {link} }} }}"),
    ]);
    let rounds = author.pick(&[6, 3, 12, 45]);
    author.blocks(&part.views, |author| author.line(format!("for t in 0..{rounds} {{ {work} }}")));
    author.line("each { observe seen = own }");
}

fn repeat(author: &mut Author, part: &Part) {
    let rounds = match author.scale {
        Scale::Small => author.pick(&[5, 1, 4, 7, 9, 16, 33, 70]),
        Scale::Medium | Scale::Wide => author.pick(&[5, 9, 12, 33, 70]),
        Scale::Large => author.pick(&[5, 9, 14]),
    };
    let mut own = Vocabulary::of(&["a", "a", "b", "int(on)"]);
    own.wild = author.one_in(4);
    own.floats.push("f".into());
    if author.one_in(3) {
        own = own.with(&[author.pick(&["pos(0)", "id", "t", "now", "t % 2", "random(3)", "size"])]);
    }
    let words = with_neighbours(author, part, &own);
    author.block(format!("for t in 0..{rounds}"), |author| {
        for _ in 0..author.pick(&[1, 1, 1, 2, 3]) {
            match author.below(17) {
                10 => author.block("each", |author| assignment(author, &own)),
                11 => author.line("if t == 6 { each { b = b / 2 } }"),
                12 => author.line("if everywhere(a == b) { break }"),
                13 => author.line("figure least = lowest(a)"),
                14..=16 => with_temporary(author, part, &words),
                _ => author.block("step", |author| rule(author, part, &words)),
            }
        }
    });
}

/// A variable that lives for one round, as in a test for having settled.
fn with_temporary(author: &mut Author, part: &Part, words: &Vocabulary) {
    author.block("if t >= 0", |author| {
        author.pick_line(&["let old = a", "let old = a", "var old = a & 1", "var old: int"]);
        author.block("step", |author| rule(author, part, &words.clone().with(&["old"])));
        author.pick_line(&[
            "if everywhere(a == old) { break }",
            "if anywhere(a > old) { each { on = not on } }",
            "each { b = old }",
            "figure moved = total(int(a != old))",
        ]);
    });
}

/// Adds the neighbours' values.
pub fn with_neighbours(author: &mut Author, part: &Part, own: &Vocabulary) -> Vocabulary {
    let mut words = own.clone();
    let read = |author: &mut Author, value: &str, defaults: &[&str]| {
        let link = author.pick(&part.links());
        match part.has_no_edge() || author.one_in(60) {
            true => format!("{value}@{link}"),
            false => format!("({value}@{link} ?? {})", author.pick(defaults)),
        }
    };
    for _ in 0..4 {
        let value = author.pick(&["a", "a", "b", "(a + b)", "int(on)"]);
        words.ints.push(read(author, value, &["0", "a", "1", "$w", "-1"]));
    }
    words.floats.push(read(author, "f", &["0.0", "f"]));
    words.floats.push(read(author, "f", &["1.5", "f"]));
    words
}

fn rule(author: &mut Author, part: &Part, words: &Vocabulary) {
    let folds = [
        "sum(a@l for l in links)",
        "count(l for l in links if on@l)",
        "int(any(a@l > a for l in links))",
    ];
    let words = if author.one_in(3) { words.with(&folds) } else { words.clone() };
    match author.below(11) {
        4 if part.size() > 1 => author.pick_line(&[
            "a = min(a, abs(b) + min(a@l for l in links))",
            "a = max(a, max(a@l for l in links) - 1)",
            "a = min(a, min(a@l for l in links))",
        ]),
        5 => {
            author.line("let around = sum((a & 1)@l for l in links)");
            author.write(
                &[
                    "a = int(around == 3 or (around == $k and a == 1))",
                    "a = (around + b) % $k",
                    "a = around & 1",
                ],
                &words,
                0,
            );
        }
        6 => author.pick_line(&[
            "on = on or any(on@l for l in links)",
            "f = (f + sum(f@l for l in links)) / 5.0",
            "a = a - 4 * int(a > 3) + count(l for l in links if a@l > 3)",
            "a += sum(a@l for l in links)",
        ]),
        8 => author.pick_line(&[
            "a = ranks[a & 3] + ranks[count(l for l in links if on@l) % 7]",
            "a = ranks[a]",
            "(v[0], v[2]) = ((v[2] + sum(v[0]@l for l in links)) % 4, a)",
            "v[t % 3] = v[1] + a",
            "if random(4) == 0 { a = random(5) }",
            "a = (a + random(1 + abs(b))) % 7",
            "a = (a + 1) % 3 * int(any(a@l > a for l in links))",
            "a = int(any(a@l == (a + 1) % 5 for l in links)) + (a & 3)",
            "f = if f > 1.0 { f / 3.0 } else { max(f, 0.5) * 1.5 }",
        ]),
        9 if part.kind != Kind::Hypercube => {
            let [one, other] = [(); 2].map(|()| author.pick(&part.links()));
            author.line(format!("way = if (a@way ?? 0) > a {{ {one} }} else {{ {other} }}"));
            author.line("a = a@way ?? b");
        }
        10 => {
            let [one, other, third] = [(); 3].map(|()| author.pick(&part.links()));
            let condition = author.pick(&["id % 2 == 0", "now % 3 == 1", "a > b"]);
            let link = format!("(if id % 3 == 0 {{ {other} }} else {{ {third} }})");
            author.line(format!(
                "if {condition} {{ a = b@{one} ?? 1 }} else {{ b = a@{link} ?? 0 }}"
            ));
        }
        _ => (0..author.between(1, 3)).for_each(|_| assignment(author, &words)),
    }
}

fn assignment(author: &mut Author, words: &Vocabulary) {
    let templates = [
        "a = $i",
        "a = $i % $k",
        "a = $i & 1",
        "b = $i",
        "b = $i & 15",
        "a += $i",
        "a = $i >> (b & 15) ^ 1 << (t & 7)",
        "a = min(a, $i)",
        "a = clamp($i, -100, $w)",
        "on = $b",
        "f = $f",
        "if $b { a = $i }",
        "if $b { a = $i } else { b = $i }",
        "(a, b) = ($i, a)",
        "if $b { b = now }",
        "if t < 7 or a == 13 { b = [3, -200, 7, 0, 70000, 1, 5][t] }",
        "if int(on) + 3 * t > 100 or int(on) - 2 * now < -70 { on = not on }",
        "a = (a + 60 / (t - 6) + now % $k) & 15",
        "if a > b { b = max(b, (now + $k) / 6 - 3) }",
        "if on { if t % 9 == 8 { a += 1 }; assert now < 60 or a != 3 }",
        "a += tick(turn[b & 1], $i); if $b { tick(ticks) }",
        "for l in links { if $b { b = neighbour(l) } }",
        "if $b { observe seen = a & 1 }",
        "observe seen = $i; if $b { observe seen = b; observe parts = $f }",
    ];
    let depth = author.between(1, 3);
    author.write(&templates, words, depth);
}
