//! Choices among links, buffers, and routes that take packets as they come.

use super::Author;
use super::expressions::Vocabulary;
use super::machines::{Kind, Part};
use super::routes::{destination, packets, priority, route};

pub fn choices(author: &mut Author) {
    let machine = author.network(", words: 16");
    declare(author, &machine);
    let lasting = author.pick(&["", "", "", " lasting 90"]);
    let bundles = author.pick(&["", "", "", "", " bundles 2 by p.dest % 2"]);
    let part = author.sometimes_smaller(&machine);
    author.blocks(&part.views, |author| {
        author
            .block(format!("route p in q{bundles}{lasting}"), |author| itinerary(author, &part, 0))
    });
}

pub fn buffers(author: &mut Author) {
    let (machine, channels) = buffered(author);
    declare(author, &machine);
    let head = format!("route p in q{}", flits(author));
    match author.below(5) {
        0 => route(author, &machine, "q"),
        1 => {
            author.block("together", |author| {
                author.block(head, |author| itinerary(author, &machine, channels))
            });
            beside(author, &machine);
        }
        _ => {
            let part = author.any_view(&machine);
            author.blocks(&part.views, |author| {
                author.block(head, |author| itinerary(author, &part, channels))
            });
        }
    }
    author.line("figure crossed = flit_hops + max_link_load");
}

pub fn ongoing(author: &mut Author) {
    let (machine, channels) =
        if author.one_in(2) { buffered(author) } else { (author.network(", words: 16"), 0) };
    declare(author, &machine);
    let may_last = !author.text.contains("weak");
    let head = |author: &mut Author, queue: &str| {
        let filter = author.pick(&["", "", " where p.tag % 3 > 0", " where count(q) < 3"]);
        let lasting =
            if may_last { author.pick(&["", "", " lasting 4", " lasting 13"]) } else { "" };
        format!(
            "route p in {queue} ongoing{filter}{lasting}{}",
            if channels > 0 { flits(author) } else { "" }
        )
    };
    let first = head(author, "q");
    author.block("together", |author| {
        author.block(first, |author| {
            itinerary(author, &machine, channels);
            let end = author.pick(&[
                "drop p",
                "move p to done",
                "",
                "if p.tag % 4 == 1 { push(q, Packet(dest: p.src, tag: 2)) }",
                "if p.tag % 2 == 1 { p.tag = 2; move p to q }",
            ]);
            author.line(end);
        })
    });
    beside(author, &machine);
    if author.one_in(2) {
        let queue = author.pick(&["done", "done", "q"]);
        let second = head(author, queue);
        author.block("and", |author| {
            author.block(second, |author| author.line("toward p.src priority oldest"))
        });
    }
}

/// A machine with buffers, and its number of channels.
pub fn buffered(author: &mut Author) -> (Part, usize) {
    let (depth, channels) = (author.pick(&[1, 2, 2, 4]), author.pick(&[1, 1, 2, 3]));
    let options = format!(", words: 16, buffer: {depth}, channels: {channels}");
    let machine = match author.below(6) {
        0 => author.graph_with("all", &options),
        1 => {
            author.line(format!("machine hypercube(3{options})"));
            Part { kind: Kind::Hypercube, sides: vec![2; 3], views: Vec::new() }
        }
        _ => author.grid(&options),
    };
    (machine, channels)
}

fn declare(author: &mut Author, machine: &Part) {
    packets(author, machine, "q");
    author.line("queue done: Packet");
    author.line("queue letters: Packet");
    author.line("var seen = 0");
    author.line("counter turn[3] mod 4");
}

fn flits(author: &mut Author) -> &'static str {
    author.pick(&["", " flits 2", " flits 4", " flits 1 + p.tag % 5"])
}

/// Another branch, which makes packets, changes what hops read, or takes links.
fn beside(author: &mut Author, machine: &Part) {
    let link = author.pick(&machine.links());
    let push =
        |queue| format!("push({queue}, Packet(dest: node_of(random(size)), tag: random(9)))");
    let work = author.pick(&[
  format!("step {{ if chance(0.3) {{ {} }} }}", push("q")),
  format!("each {{ if chance(0.2) {{ {} }} }}; wait 2", push("q")),
  "step { seen += id % 3 }".into(),
  format!("step {{ if any(l == {link} for l in links) and id == now % size {{ {}; send letters[count(letters) - 1] to {link} }} }}", push("letters")),
 ]);
    let rounds = author.between(1, 9);
    author.block("and", |author| author.line(format!("repeat {rounds} {{ {work} }}")));
}

/// `channels` is 0 without buffers.
fn itinerary(author: &mut Author, part: &Part, channels: usize) {
    let words = Vocabulary::of(&["p.tag % 100", "p.id", "p.src", "id", "seen % 7"]);
    let lanes = |author: &mut Author| {
        author.pick(&[
            "0".to_string(),
            format!("0..{channels}"),
            format!("p.src % {channels}"),
            format!("id % {channels}..{channels}"),
            format!("random({channels})"),
        ])
    };
    for _ in 0..author.between(1, 4) {
        let channel = if channels > 0 && !author.one_in(3) {
            format!(" channel {}", lanes(author))
        } else {
            String::new()
        };
        let clauses = channel + &priority(author, &words);
        let [a, b, c] = [(); 3].map(|()| author.pick(&part.links()));
        let list = match author.below(5) {
            0 => "links".to_string(),
            1 if channels > 0 => format!("[({a}, {}), ({b}, 0)]", lanes(author)),
            2 => format!("[if seen % 2 == 0 {{ {a} }} else {{ none }}, {b}]"),
            3 => format!("[if (count(q)@{a} ?? 9) < 2 {{ {a} }} else {{ {b} }}, {c}]"),
            _ => format!("[{a}, {b}, {c}]"),
        };
        let guard = format!("if any(l == {b} for l in links)");
        let crossed = author.fresh("crossed");
        let line = match author.below(9) {
            0 | 1
                if !matches!(part.kind, Kind::Graph { .. } | Kind::Complete) || list != "links" =>
            {
                format!("{guard} {{ hop {list}{clauses} }}")
            }
            2 if list != "links" => format!(
                "{guard} {{ let {crossed} = hop {list}{clauses}; if {crossed} == {a} {{ seen += 1 }} }}"
            ),
            3 => format!(
                "{guard} {{ hop if (now + p.src) % 3 == 0 {{ {b} }} else {{ none }}{clauses} }}"
            ),
            4 if channels > 0 => author
                .pick(&[
                    "land; seen += now % 5",
                    "wait 2",
                    "seen += 1; if seen % 2 == 0 { land }",
                    "copy c { toward c.src }",
                ])
                .to_string(),
            _ => format!("toward {}{clauses}", destination(part)),
        };
        author.line(line);
    }
}
