//! Different verbs on the same state, at once and in turn. The machine puts work off, and must
//! catch up whenever anything looks.

use super::machines::Part;
use super::{Author, routes, rules};

/// Declares `xk` and `qk` for each branch k, and what routes need.
fn declare(author: &mut Author, branches: usize) -> Part {
    let machine = author.network(", words: 16");
    routes::packets(author, &machine, "q0");
    author.line("queue done: Packet\nvar seen = 0\ncounter turn[3] mod 4");
    for k in 0..branches {
        author.line(format!("var x{k} = random(20)"));
        if k > 0 {
            author.line(format!("queue q{k}: Packet"));
            author.line(format!(
                "each {{ push(q{k}, Packet(dest: node_of(random(size)), tag: id)) }}"
            ));
        }
    }
    machine
}

pub fn together(author: &mut Author) {
    let branches = author.between(2, 3);
    let machine = declare(author, branches);
    if author.one_in(8) {
        return author.block(format!("together for i in 0..{branches}"), |author| {
            author.line("repeat 2 * i { step {} }");
            author.block(format!("route p in q0 where p.id % {branches} == i"), |author| {
                author.line("toward p.dest priority (i % 2, left)");
            });
        });
    }
    // Branches in slabs of their own can share their storage.
    let axis = (machine.is_grid() && author.one_in(2)).then(|| author.below(machine.sides.len()));
    for k in 0..branches {
        author.line(if k == 0 { "together {" } else { "} and {" });
        author.depth += 1;
        for _ in 0..author.between(1, 3) {
            match axis.and_then(|axis| machine.slab(axis, k, branches)) {
                Some(slab) => verb_within(author, &slab, 0, 1),
                None => {
                    let part = author.sometimes_smaller(&machine);
                    verb_within(author, &part, k, branches);
                }
            }
        }
        author.depth -= 1;
    }
    author.line("}");
}

pub fn sequences(author: &mut Author) {
    let machine = declare(author, 2);
    author.block("repeat 2", |author| {
        for _ in 0..author.between(2, 4) {
            let (part, k) = (author.sometimes_smaller(&machine), author.pick(&[0, 0, 0, 1]));
            verb_within(author, &part, k, 2);
            let name = author.fresh("spare");
            author.pick_line(&[
                "",
                "",
                "",
                "each { x0 = (x0 + count(q0) + seen) % 50 }",
                "each { for p in q0 { p.dest = node_of((p.dest + x0) % size) } }",
                "each { for p in done { move p to q1 } }",
                "if anywhere(x0 == 7 and count(q0) > 1) { step {} }",
                "figure so_far = max_queue + max_memory + hops + highest(x0)",
                &format!("var {name}: [int; 3]"),
            ]);
        }
    });
}

fn verb_within(author: &mut Author, part: &Part, k: usize, branches: usize) {
    author.sometimes_a_phase(|author| {
        author.blocks(&part.views, |author| verb(author, part, k, branches))
    });
}

/// Branch `k` changes `xk` and `qk`, and may look at those of the others.
fn verb(author: &mut Author, part: &Part, k: usize, branches: usize) {
    let (rounds, other, link) =
        (author.pick(&[1, 2, 5, 9, 20]), author.below(branches), author.pick(&part.links()));
    let repeat = format!("for t in 0..{rounds}");
    match author.below(11) {
        0 | 1 => author.line(format!("route p in q{k} {{ toward node_of(p.dest % size) }}")),
        2 | 3 => routes::route(author, part, &format!("q{k}")),
        4 => author.block(repeat, |author| {
            author.line(format!("step {{ x{k} = (x{k} + (x{other}@{link} ?? 1)) % 100 }}"))
        }),
        5 => author.block(repeat, |author| {
            author.line(format!("step {{ x{k} = (x{k} + count(q{other}) + x{other}) % 100 }}"))
        }),
        6 => author.block(repeat, |author| {
            author.pick_line(&[
                "step {}",
                "step { seen += 1 }",
                "step {}\neach { seen += count(done) }",
                "step {}\nfigure moved = hops + max_queue",
                "step {}\nprint \"{hops} {max_queue} {max_memory} {max_words} {total(seen)}\"",
                "step {}\nprint \"{total(count(q0) * id)} {count(done)@at(0)}\"",
            ])
        }),
        7 => author.block(repeat, |author| {
            author.block("step", |author| rules::sends(author, part, &format!("q{k}")))
        }),
        8 if part.is_grid() => {
            let (heard, links) = (format!("(x{other} + count(q{k}))@{link} ?? 0"), part.links());
            author.line(format!(
                "route p in q{k} {{ repeat 3 {{ hop [if ({heard}) % 2 == 0 {{ {link} }} else {{ none }}, {}] }} }}",
                links.join(", ")
            ))
        }
        _ if part.is_grid() => {
            let line = author.lines(part);
            let items = author.pick(&[
                format!("x{k}"),
                format!("x{k}"),
                format!("q{k}, by: p => p.tag, slots: 4"),
            ]);
            let call =
                format!("exchange({items}, link: if first {{ next }} else {{ prev }}, low: first)");
            author.blocks(&line.views[part.views.len()..], |author| {
                author.block(repeat, |author| {
                    author.line(format!("let first = (id + t) % 2 == 0; {call}"))
                });
            });
        }
        _ => author.line(format!("each {{ x{k} += 1 }}")),
    }
}
