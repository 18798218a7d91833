//! Different verbs on one clock.

use super::machines::Part;
use super::{Author, routes, rules};

pub fn together(author: &mut Author) {
    let machine = author.network(", words: 16");
    routes::packets(author, &machine, "q0");
    author.line("queue done: Packet\nvar seen = 0\ncounter turn[3] mod 4");
    let branches = author.between(2, 3);
    for k in 0..branches {
        author.line(format!("var x{k} = random(20)"));
        if k > 0 {
            author.line(format!("queue q{k}: Packet\neach {{ push(q{k}, Packet(dest: node_of(random(size)), tag: id)) }}"));
        }
    }
    if author.one_in(6) {
        return author.block(format!("together for i in 0..{branches}"), |author| {
            author.line("repeat 2 * i { step {} }");
            author.block(format!("route p in q0 where p.id % {branches} == i"), |author| {
                author.line("toward p.dest priority (i % 2, left)")
            });
        });
    }
    for k in 0..branches {
        author.line(if k == 0 { "together {" } else { "} and {" });
        author.depth += 1;
        for _ in 0..author.between(1, 2) {
            let part = if machine.is_grid() && author.one_in(3) {
                author.region(&machine)
            } else {
                machine.clone()
            };
            author.sometimes_a_phase(|author| {
                author.blocks(&part.views, |author| verb(author, &part, k, branches))
            });
        }
        author.depth -= 1;
    }
    author.line("}");
}

/// Branch `k` changes `xk` and `qk`, and may look at those of the others.
fn verb(author: &mut Author, part: &Part, k: usize, branches: usize) {
    let (rounds, other, link) =
        (author.pick(&[1, 2, 5, 9, 20]), author.below(branches), author.pick(&part.links()));
    let repeat = format!("for t in 0..{rounds}");
    match author.below(10) {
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
            ])
        }),
        7 => author.block(repeat, |author| {
            author.block("step", |author| rules::sends(author, part, &format!("q{k}")))
        }),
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
