//! Programs that try to move information faster than the model allows.
//!
//! One processor's `x` depends on the parameter `secret`. They use no barrier, and no draw after the
//! first step, so that the secret can spread only over links.

use super::Author;
use super::expressions::Vocabulary;
use super::machines::Part;

pub fn cheats(author: &mut Author) {
    author.line("param secret = 0");
    let machine = author.network(", words: 24");
    program(author, &machine);
}

pub fn cheats_with_one_port(author: &mut Author) {
    author.line("param secret = 0");
    let machine = author.one_port_network(", words: 24");
    program(author, &machine);
}

/// Worms wander through small buffers, and land, turn or multiply by what they find.
pub fn cheats_with_buffers(author: &mut Author) {
    author.line("param secret = 0");
    let (machine, _) = super::traffic::buffered(author);
    let holder = author.below(machine.size());
    author.line(format!("var x = if id == {holder} {{ secret }} else {{ 0 }}\nvar y = 0"));
    author.line("record Packet { v: int }\nqueue r: Packet\nqueue q: Packet = [Packet(v: x), Packet(v: 0), Packet(v: 0)]");
    let flits = author.pick(&["1", "1", "2", "1 + x"]);
    let [a, b] = [(); 2].map(|()| author.pick(&machine.links()));
    author.block("together", |author| {
        author.block(format!("route p in q ongoing lasting 12 flits {flits}"), |author| {
            author.block("repeat 9", |author| {
                author.pick_line(&[
                    "hop links",
                    "hop links priority x",
                    &format!("hop [{a}, {b}]"),
                ]);
                author.pick_line(&["x = max(x, p.v); p.v = x", "x = max(x, p.v)", "y += 1"]);
                author.pick_line(&[
                    "if x > 0 { land }",
                    "if x == 0 { land }",
                    "if p.v > 0 { break }",
                    "land",
                    "if x > 0 and count(q) < 3 { push(q, Packet(v: 1)) }",
                ]);
            })
        })
    });
    author.block("and", |author| {
        author.pick_line(&["", &format!("repeat 12 {{ step {{ x = max(x, x@{b} ?? 0) }} }}")])
    });
}

fn program(author: &mut Author, machine: &Part) {
    let holder = author.below(machine.size());
    author.line(format!("var x = if id == {holder} {{ secret }} else {{ 0 }}\nvar y = 0"));
    author.line("record Packet { v: int }\nqueue r: Packet");
    author.pick_line(&[
        "input queue q: Packet = Packet(v: x)",
        "input queue q: Packet = [Packet(v: x), Packet(v: id % 2)]",
        "queue q: Packet = if x > 0 or id % 3 == 0 { Packet(v: 1) }",
        "input queue q: Packet = if x > 0 or id % 3 == 0 { Packet(v: 1) }",
    ]);
    author.block("repeat 3", |author| {
        for _ in 0..author.between(1, 2) {
            if author.one_in(2) {
                return verb(author, machine);
            }
            author.block("together", |author| verb(author, machine));
            author.text.pop();
            author.block(" and", |author| verb(author, machine));
        }
    });
}

fn verb(author: &mut Author, machine: &Part) {
    let [link, other] = [(); 2].map(|()| author.pick(&machine.links()));
    let own = Vocabulary::of(&["x", "x", "y", "count(q)", "sum(p.v for p in q)", "id % 2"]);
    let heard = [format!("(x@{other} ?? 0)"), format!("(count(q)@{other} ?? 0)")];
    let words = if author.one_in(4) { own.clone() } else { own.with(&heard).with(&heard) };
    match author.below(8) {
        0..=4 => author.block("step", |author| {
            for _ in 0..author.between(1, 3) {
                rule(author, &words, [&link, &other]);
            }
        }),
        5 | 6 => {
            let choice = format!("if $i > 0 and has_link({other}) {{ {other} }} else {{ {link} }}");
            let list = format!("[{choice}, {link}]");
            let hop = author.pick(&[link.clone(), link.clone(), choice, list]);
            let steps = author.pick(&[4, 4, 9]);
            author.block(format!("route p in q lasting {steps}"), |author| {
                author.write(
                    &["", "", "p.v = $i % 5", "wait while x == 0 and now % 2 == 0"],
                    &own,
                    0,
                );
                author.write(&[&format!("if has_link({link}) {{ hop {hop} }}")], &words, 0);
                author.pick_line(&["", "x = max(x, p.v)", "y = p.id", "y = p.src; move p to r"]);
            })
        }
        _ if machine.is_grid() => {
            let items = author.pick(&[
                "x",
                "q, by: p => p.v % 2, slots: 1, meet: (lo, hi) => { lo.v += hi.v; hi.v = lo.v }",
            ]);
            let line = author.lines(machine);
            author.blocks(&line.views, |author| {
                author.line("let first = (id + now) % 2 == 0");
                author.line(format!(
                    "exchange({items}, link: if first {{ next }} else {{ prev }}, low: first)"
                ));
            });
        }
        _ => author.line("each { y = sum(p.id + p.v for p in q) }"),
    }
}

fn rule(author: &mut Author, words: &Vocabulary, [link, other]: [&str; 2]) {
    let send = format!("if count(q) > 0 and has_link({link}) {{ send q[0] to {link} }}");
    let rules = [
        "x = $i % 7",
        "y = $i % 7",
        &send,
        &send,
        &format!("if $i > 0 {{ {send} }}"),
        &format!("for p in q {{ if p.v > 0 and has_link({link}) {{ send p to {link}; break }} }}"),
        &format!("if x > 0 {{ y = x@{link} ?? 0 }} else {{ y = y@{other} ?? 0 }}"),
        &format!("for k in 0..x % 3 {{ y = x@(if k == 0 {{ {link} }} else {{ {other} }}) ?? 0 }}"),
        &format!("if $i > 0 {{ cut {link} }}; y = degree"),
        "for p in q { p.v = $i % 7 }",
        "for p in q { x = max(x, p.v) }",
        "if count(q) < 3 { push(q, Packet(v: $i % 7)) }",
        "if $i > 0 and count(q) < 3 { push(q, Packet(v: 1)) }",
        "if $i > 0 and count(q) > 1 { drop q[0] }",
        "for p in q { if $i > 0 { move p to r } }",
        "for p in r { move p to q }",
        "if $i > 0 { sort(q, by: p => -p.v) }",
        "repeat x % 3 { push(r, Packet(v: 2)) }; for p in r { drop p }",
    ];
    author.write(&rules, words, 0);
}

pub fn cheats_with_memory(author: &mut Author) {
    let access = author.pick(&["crew", "erew", "common", "arbitrary", "priority"]);
    let size = author.between(2, 9);
    let holder = author.below(size);
    author.line(format!("param secret = 0\nmachine pram({size}, access: {access})"));
    author.line(format!("var x = if id == {holder} {{ secret }} else {{ 0 }}"));
    author.line("record Cell { a: int, b: int }\nshared m[size]: Cell");
    let words = Vocabulary::of(&["x", "x", "id", "id + 1", "id / 2", "1"]);
    let rule = |author: &mut Author| {
        let rules = [
            "m[id].a = x",
            "x = m[(id + 1) % size].a",
            "x = max(x, m[$i % size].b)",
            "m[$i % size] = Cell(a: $i, b: x)",
            "if x > 0 { m[0].a = 1 } else if id == 0 { m[0].b = 1 }",
            "m[id] = m[$i % size]",
            "x = m[m[id].a % size].b",
        ];
        author.block("step", |author| author.write(&rules, &words, 0));
    };
    author.block("repeat 3", |author| {
        rule(author);
        if author.one_in(4) {
            author.block("together", rule);
            author.text.pop();
            author.block(" and", rule);
        } else {
            rule(author);
        }
    });
}
