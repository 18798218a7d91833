//! Graphs, and links that fail on any machine while verbs use them.

use super::machines::{Kind, Part};
use super::{Author, routes};

impl Author<'_> {
    pub fn graph(&mut self, options: &str) -> Part {
        let ports = self.pick(&["all", "all", "all", "all", "one", "weak"]);
        self.graph_with(ports, options)
    }

    /// Declares a graph. All but a few are connected, so that most packets can arrive.
    pub fn graph_with(&mut self, ports: &str, options: &str) -> Part {
        let n = self.pick(&[5, 1, 2, 3, 4, 6, 7, 8, 9, 12, 14]);
        let directed = self.one_in(3);
        let ahead = self.pick(&["(v + 1) % size", "(v + 1) % size", "(v + 1) % size", "v + 1"]);
        let other = self.pick(&["-1", "2 * v", "2 * v % size", "0", "v ^ 1", "(v * v + 3) % size"]);
        let named = self.one_in(3);
        let links = if named {
            self.line("record Ways { ahead: node, left: int }");
            format!("{n}, links: v => Ways(ahead: {ahead}, left: {other})")
        } else if self.one_in(4) {
            format!("[(v, (v + k) % {n}) for v in 0..{n} for k in [1, 3]]")
        } else {
            format!("{n}, links: v => [{ahead}, {other}, size - 1 - v]")
        };
        self.line(format!("machine graph({links}, directed: {directed}, ports: {ports}{options})"));
        Part { kind: Kind::Graph { directed, named }, sides: vec![n], views: Vec::new() }
    }
}

pub fn graphs(author: &mut Author) {
    let machine = author.graph(", words: 16");
    declare(author, &machine);
    for _ in 0..author.between(2, 4) {
        verb(author, &machine);
    }
}

/// Loops of hops that ask the graph for their links.
pub fn walks(author: &mut Author) {
    let machine = author.graph_with("all", ", words: 16");
    declare(author, &machine);
    author.line("let (round, at_first) = (0, degree)");
    let mut ways = machine.links();
    ways.extend(["port(random(degree + 1))", "port(p.tag % 9 - 2)", "last"].map(String::from));
    ways.push("min(((p.dest - neighbour(l)) % size, l) for l in links).1".into());
    ways.push("max(((count(q)@l ?? 0) + p.tag, l) for l in links).1".into());
    if matches!(machine.kind, Kind::Graph { directed: false, .. }) {
        ways.push("opposite(last)".into());
    }
    for _ in 0..2 {
        let [first, second] = [(); 2].map(|()| author.pick(&ways));
        let priority = author.pick(&["", "priority degree", "priority neighbour(port(1)) ?? 0"]);
        author.block("route p in q", |author| {
            author.line("let last = port(0)");
            author.block("repeat 6", |author| {
                author.line("if degree == 0 { break }");
                author.line(format!("let l = hop [{first}, {second}, port(0)] {priority}"));
                author.pick_line(&["", "last = l", "p.tag += degree", "last = port(p.tag % 3)"]);
            });
        });
        if author.one_in(2) {
            cut(author, &machine);
        }
    }
}

pub fn cuts(author: &mut Author) {
    let options = ", words: 16";
    let machine = if author.one_in(3) { author.graph(options) } else { author.network(options) };
    declare(author, &machine);
    author.line("let at_first = degree");
    author.block("for round in 0..2", |author| {
        for _ in 0..author.between(1, 2) {
            if author.one_in(2) {
                verb(author, &machine);
                cut(author, &machine);
                continue;
            }
            author.line("together {");
            verb(author, &machine);
            author.block("} and", |author| {
                author.pick_line(&["step {}", "", "repeat 3 { step {} }"]);
                cut(author, &machine);
            });
        }
    });
    author.line("figure lost = total(at_first - degree)");
}

fn declare(author: &mut Author, machine: &Part) {
    routes::packets(author, machine, "q");
    author.line("queue done: Packet\nvar seen = 0\ncounter turn[3] mod 4");
    author.line("var x = random(50)\nvar way = none");
    author.line("output around = (degree, port(1), neighbour(port(0)) ?? here)");
}

fn cut(author: &mut Author, machine: &Part) {
    let part = author.sometimes_smaller(machine);
    let link = author.pick(&part.links());
    let rule = author.pick(&[
        format!("if id == 1 + round {{ cut {link} }}"),
        format!("if random(8) == 0 {{ cut {link} }}"),
        "if random(size) == 0 { cut port(random(3)) }".into(),
        "for l in links { if random(25) == 0 { cut l } }".into(),
        format!("if id == 0 {{ cut {link}; cut {link}; assert degree <= at_first }}"),
    ]);
    let verb = author.pick(&["each", "step"]);
    author.blocks(&part.views, |author| author.line(format!("{verb} {{ {rule} }}")));
}

fn verb(author: &mut Author, machine: &Part) {
    let link = author.pick(&machine.links());
    let has_way_back = match machine.kind {
        Kind::Graph { directed, .. } => !directed,
        kind => kind != Kind::Butterfly && kind != Kind::Complete,
    };
    match author.below(if has_way_back { 14 } else { 12 }) {
        0 => author.line("route p in q { toward p.dest priority (left % 3, degree) }"),
        1 => routes::route(author, machine, "q"),
        // The evaluator takes long over the paths of a large machine.
        2 | 3 if machine.size() <= 20 => author.block("route p in q", |author| {
            author.line("while now % 7 != 6 and has_link(shortest_link(p.dest)) {");
            author.line("  hop shortest_link(p.dest) ?? port(0)\n}");
        }),
        4 if machine.size() <= 20 => author.line("each { way = shortest_link(node_of(x % size)) }"),
        2..=4 => author.line(format!("route p in q {{ if has_link({link}) {{ hop {link} }} }}")),
        5 => author.line("route p in q { wait while degree > 1 and now < 9; p.tag = now }"),
        6 => author.line(format!("repeat 9 {{ step {{ x = (x + (x@{link} ?? 7)) % 90 }} }}")),
        7 => author.pick_line(&[
            "step { x = (sum(x@l for l in links) + count(links)) % 90 }",
            "step { for l in links { if neighbour(l) % 2 == 0 { x = min(x, x@l) } } }",
            "step { x = max([x@l for l in links if neighbour(l) > id]) ?? degree }",
        ]),
        8 => author.line(format!(
            "step {{ if count(q) > 0 and has_link({link}) {{ send q[0] to {link} }} }}"
        )),
        9 => {
            author.line(format!("each {{ x = count(l == {link} for l in links); way = port(x) }}"))
        }
        10 => author.line("each { for l in reverse(links) { way = l }; x = neighbour(way) ?? 0 }"),
        11 => {
            author.line("route p in q { repeat 2 { if degree > 0 { hop port(p.tag % degree) } } }")
        }
        12 => author.line(format!("each {{ way = opposite({link}) }}")),
        _ => author.block("repeat 6", |author| {
            // Pairs whose numbers differ in the last bit, if they are linked.
            author.line("let mate = min(l for l in links if neighbour(l) == id ^ 1) ?? none");
            author.pick_line(&[
                "exchange(x, link: mate, low: id % 2 == 0)",
                "exchange(x, link: mate, swap: true)",
                "exchange(q, link: mate, low: id % 2 == 1, by: p => p.tag, slots: 4)",
            ]);
        }),
    }
}
