//! Rules with every kind of statement, and the controller's code around them.

use super::expressions::Vocabulary;
use super::machines::Part;
use super::{Author, routes, stencils};

pub fn rules(author: &mut Author) {
    let machine = author.network(", words: 32");
    for name in ["a", "b"] {
        let values = author.first_values();
        author.line(format!("var {name}: int = {values}"));
    }
    author.line(
        "var f = 0.5\nvar on = false\nvar cells: [int; 3]\ncounter turn[2] mod 3\ncounter clicks",
    );
    author.line(
        "input const squares: int = [k * k for k in 0..5]\nlet u = 1\noutput cells\noutput a, index: -b",
    );
    let mut words = Vocabulary::of(&[
        "a",
        "b",
        "id",
        "u",
        "cells[a % 3]",
        "cells[1]",
        "squares[b % 5]",
        "turn[0]",
        "now",
    ]);
    words.floats.push("f".into());
    words.wild = author.one_in(2);
    control(author, &machine, &words, 2);
    author.write(
        &[
            "figure all_told = total(a % 1000)",
            "figure mass = total(f)",
            "print \"{u} and {highest($i)}\"",
            "print a",
        ],
        &words,
        1,
    );
}

fn control(author: &mut Author, part: &Part, words: &Vocabulary, depth: usize) {
    for _ in 0..author.between(1, 3) {
        let deeper = |author: &mut Author| control(author, part, words, depth - 1);
        match author.below(if depth == 0 { 8 } else { 13 }) {
            0..=2 => {
                author.block("each", |author| statements(author, &words.with(&["random(5)"]), 2))
            }
            3..=5 => {
                let words = stencils::with_neighbours(author, part, words);
                author.block("step", |author| statements(author, &words, 1));
            }
            6 => author.write(
                &["u = (u * $k + now) % 11", "u += int(anywhere($b))", "u -= int(everywhere($b))"],
                words,
                1,
            ),
            7 => author.write(
                &[
                    "check $b, \"it holds\"",
                    "assume $b or id > 0, \"it is legal\"",
                    "figure so_far = steps + max_words + max_memory",
                    "check a@at(node_of(0)) <= a, \"first is least\"",
                ],
                words,
                1,
            ),
            8 => author.block("if u % 2 == 1", deeper),
            9 => {
                let name = author.fresh("t");
                let head = format!(
                    "for {name} in {}",
                    author.pick(&["0..2", "reverse(1..=3)", "0..u % 4", "0..6"])
                );
                author.block(head, |author| {
                    control(author, part, &words.with(&[name]), depth - 1);
                    author.pick_line(&["", "", "if u % 3 == 0 { break }"]);
                });
            }
            10 => author.sometimes_a_phase(deeper),
            11 => {
                let name = author.fresh("held");
                author.write(
                    &[&format!("let {name} = $i"), &format!("var {name}: int = $i")],
                    words,
                    1,
                );
                control(author, part, &words.with(&[name]), depth - 1);
            }
            _ => {
                let inner = author.sometimes_smaller(part);
                author.blocks(&inner.views[part.views.len()..], |author| {
                    control(author, &inner, words, depth - 1)
                });
            }
        }
    }
}

fn statements(author: &mut Author, words: &Vocabulary, depth: usize) {
    let mut words = words.clone();
    for _ in 0..author.between(1, 3) {
        match author.below(if depth == 0 { 7 } else { 11 }) {
            0..=4 => author.write(
                &[
                    "a = $i",
                    "b = $i",
                    "cells[$i % 3] = $i",
                    "f = $f",
                    "on = $b",
                    "a += tick(turn[$i % 2])",
                    "tick(clicks, $i)",
                    "cells[2] += $i",
                ],
                &words,
                2,
            ),
            5 => author.write(
                &[
                    "b = sum($i + k for k in 0..3)",
                    "a = min(k * $i for k in 1..=1 + b % 3)",
                    "on = all($i > k for k in 0..a % 4)",
                    "assert $b or $b or id > 0, \"{a} is wrong\"",
                ],
                &words,
                1,
            ),
            6 => {
                let name = author.fresh("v");
                author.write(&[&format!("let {name} = $i")], &words, 2);
                words.ints.push(name);
            }
            7 | 8 => {
                author.write(&["if $b {"], &words, 2);
                statements(author, &words, depth - 1);
                author.block("} else", |author| statements(author, &words, 0));
            }
            _ => {
                let name = author.fresh("k");
                let head = author.expand(&format!("for {name} in 0..$i % 4"), &words, 1);
                author.block(head, |author| {
                    author.write(&["", "if $b { continue }", "if $b { break }"], &words, 1);
                    statements(author, &words.with(&[name]), depth - 1);
                });
            }
        }
    }
}

/// Rules that make, change, move, sort and send packets.
pub fn queues(author: &mut Author) {
    let options = author.pick(&["", "", "", ", queue: 8"]);
    let machine = author.network(options);
    routes::packets(author, &machine, "q");
    author.line("queue r: Packet\nvar a = 0\noutput r");
    author.block("repeat 3", |author| {
        if author.one_in(4) {
            author.line("queue scratch: Packet\neach { for p in r { move p to scratch } }");
        }
        for _ in 0..author.between(1, 4) {
            let part = author.any_view(&machine);
            author.sometimes_a_phase(|author| {
                author.blocks(&part.views, |author| queue_rule(author, &part))
            });
        }
    });
    author.line("figure first = total(sum(p.tag % 9 for p in initial(q)))");
}

fn queue_rule(author: &mut Author, part: &Part) {
    let own = Vocabulary::of(&["a", "id", "count(q)", "count(r)"]);
    let with_packet = own.with(&["p.tag % 50", "p.id", "p.src", "p.dest"]);
    if author.one_in(3) {
        return author.block("step", |author| sends(author, part, "q"));
    } else if author.one_in(6) {
        // It never reads what it writes, so threads may share it.
        let edit = ["each { for p in q { if $b { p.tag = $i } } }"];
        return author.write(&edit, &own.with(&["p.id", "p.dest"]), 1);
    }
    author.block("each", |author| {
        for _ in 0..author.between(1, 3) {
            if author.one_in(2) {
                let actions = [
                    "p.tag = $i",
                    "if $b { move p to r }",
                    "if $b { drop p }",
                    "move p to q",
                    "if $b and count(q) < 12 { push(q, p) }",
                    "a += $i % 5",
                    "if $b { break }",
                    "if count(q) > 1 { drop q[count(q) - 1] }",
                ];
                author.block("for p in q", |author| author.write(&actions, &with_packet, 1));
            } else if author.one_in(3) {
                author.write(
                    &["sort(q, by: p => $i)", "sort(q, by: p => ($i % 2, $i))"],
                    &with_packet,
                    1,
                );
            } else {
                let actions = [
                    "push(q, Packet(dest: here, tag: $i))",
                    "repeat $i % 12 { push(r, Packet(dest: node_of(0), tag: random(9))) }",
                    "if count(r) > 0 { move r[$i % count(r)] to q }",
                    "a = sum(p.tag % 7 for p in q if p.id % 2 == 0)",
                    "if count(q) > 0 { q[0].tag = $i }",
                ];
                author.write(&actions, &own, 1);
            }
        }
    });
}

/// The body of a step that sends from `queue`.
pub fn sends(author: &mut Author, part: &Part, queue: &str) {
    for index in 0..author.pick(&[1, 1, 2]) {
        let link = author.pick(&part.links());
        let present = if part.has_no_edge() {
            String::new()
        } else if part.is_grid() {
            format!(" and any(l == {link} for l in links)")
        } else {
            format!(" and has_link({link})")
        };
        author.line(format!(
            "if count({queue}) > {index}{present} {{ send {queue}[{index}] to {link} }}"
        ));
    }
}
