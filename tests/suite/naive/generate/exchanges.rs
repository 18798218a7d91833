//! Loops of compare-exchange steps.

use super::expressions::Vocabulary;
use super::machines::{Kind, Part};
use super::{Author, Scale};

#[derive(Clone, Copy)]
enum Items {
    Ints,
    Floats,
    Records,
    Packets { slots: usize },
}

pub fn exchanges(author: &mut Author) {
    let machine = if author.one_in(8) { author.hypercube("") } else { author.grid("") };
    let items = declare(author);
    author.line("var trail: [bool; 4]");
    author.line("var tally = 0");
    author.line("output x");
    author.line("let odd = pos(0) % 2 == 1");
    let again = if author.scale == Scale::Large {
        &[]
    } else {
        author.pick::<&[&str]>(&[&[], &[], &["repeat 2"], &["repeat 3"]])
    };
    author.blocks(again, |author| {
        for _ in 0..author.pick(&[1, 1, 2, 2, 3]) {
            let part = author.sometimes_smaller(&machine);
            let part = if part.kind == Kind::Hypercube { part } else { author.lines(&part) };
            author.sometimes_a_phase(|author| {
                // On a small machine, only a loop that may be long puts its exchanges on lanes.
                let open_ended = author.pick::<&[&str]>(&[&[], &["while true"]]);
                author.blocks(open_ended, |author| {
                    author.blocks(&part.views, |author| sort(author, &part, items));
                    author.line(if open_ended.is_empty() { "" } else { "break" });
                })
            });
            if author.one_in(5) {
                author.line(disturbance(items));
            }
        }
    });
    author.line(match items {
        Items::Ints | Items::Floats => "check sorted(x, index: id), \"it is sorted\"",
        _ => "figure trades = total(tally)",
    });
}

fn declare(author: &mut Author) -> Items {
    let (keys, slots) = (author.first_values(), author.pick(&[1, 1, 2, 3, 5]));
    let items = author.pick(&[
        Items::Ints,
        Items::Ints,
        Items::Records,
        Items::Records,
        Items::Packets { slots },
        Items::Packets { slots },
        Items::Floats,
    ]);
    author.line("record Row { key: int, tag: int }");
    match items {
        Items::Ints => author.line(format!("input var x: int = {keys}")),
        Items::Floats => {
            author.line(format!("input var x: float = float({keys}) * (float(random(2)) - 0.5)"))
        }
        Items::Records => author.line(format!("input var x: Row = Row(key: {keys}, tag: id)")),
        Items::Packets { slots } => {
            let count = author.pick(&[
                format!("{slots}"),
                format!("random({slots} + 1)"),
                format!("{slots} * int(random(4) == 0)"),
            ]);
            author.line("queue x: Row");
            author.line(format!(
                "each {{ repeat {count} {{ push(x, Row(key: {keys}, tag: id)) }} }}"
            ));
        }
    }
    items
}

fn disturbance(items: Items) -> &'static str {
    match items {
        Items::Ints => "each { x = x / 2 - id % 3 }",
        Items::Floats => "each { x = -x }",
        Items::Records => "each { x.key = x.tag % 5 }",
        Items::Packets { .. } => {
            "each { for p in x { if p.tag % 5 == 0 { drop p } else { p.key = p.tag % 3 } } }"
        }
    }
}

/// The arguments that say how items are compared.
fn comparison(author: &mut Author, items: Items) -> String {
    let keys = [
        ", by: r => r.key",
        ", by: r => r.key",
        ", by: r => (r.key, -r.tag)",
        ", by: r => r.key % 3",
        ", by: r => -r.key",
        ", by: r => (r.key & 1, r.key, r.tag % 2)",
        ", by: r => r.key + t * r.tag",
    ];
    let meets = [
        ", by: r => r.key % 4, meet: (lo, hi) => { hi.tag += lo.tag; lo.tag = 0 }",
        ", by: r => r.key, meet: (lo, hi) => { hi.tag = lo.tag }",
        ", by: r => r.key, meet: (lo, hi) => { lo.key = lo.tag % 7 }",
        ", compare: (a, b) => a.key % 5 - b.key % 5",
        ", compare: (a, b) => (a.tag + 2 * b.tag) % 3 - 1, meet: (lo, hi) => { lo.tag = (lo.tag + 1) % 9 }",
    ];
    match items {
        Items::Ints => author
            .pick(&[
                "",
                "",
                "",
                ", by: v => -v",
                ", by: v => v % 4",
                ", by: v => v * 3",
                ", by: v => (v & 1, v)",
                ", compare: (a, b) => sign(b / 2 - a / 2)",
            ])
            .into(),
        Items::Floats => author.pick(&["", "", ", by: v => abs(v)"]).into(),
        Items::Records if author.one_in(3) => author.pick(&meets).into(),
        Items::Records => author.pick(&keys).into(),
        Items::Packets { slots: 1 } if author.one_in(4) => {
            format!("{}, slots: 1", author.pick(&meets))
        }
        Items::Packets { slots } => {
            format!("{}, slots: {}", author.pick(&keys), slots + author.pick(&[0, 0, 0, 1]))
        }
    }
}

fn sort(author: &mut Author, part: &Part, items: Items) {
    let comparison = comparison(author, items);
    if part.kind == Kind::Hypercube {
        let heads =
            [format!("for stage in 1..={}", part.sides.len()), "for t in reverse(0..stage)".into()];
        let call =
            format!("exchange(x, link: dim(t), low: bit(id, t) == bit(id, stage){comparison})");
        return author.blocks(&heads, |author| author.line(call));
    }
    let length = part.size();
    let rounds = author.pick(&[
        length,
        length,
        length,
        length - 1,
        length + 1,
        length / 2,
        2 * length + 3,
        3,
        9,
    ]);
    let rounds = if author.scale == Scale::Large {
        rounds.min(140 / if let Items::Packets { slots } = items { 4 * slots } else { 1 })
    } else {
        rounds
    };
    let start = author.pick(&[0, 0, 0, 1, 2]);
    // Rows may run either way, but the processors of one line must agree.
    let may_alternate = part.views.last().is_some_and(|view| view == "within rows");
    let down = author.pick(&["false", "true", if may_alternate { "odd" } else { "false" }]);
    let down = if author.one_in(12) {
        author.pick(&["(t % 3 == 0)", "(t > 4)", "((id + t) / 2 % 3 == 0)", "(id == 3 and t == 5)"])
    } else {
        down
    };
    let mut link = "if first { next } else { prev }".to_string();
    if author.one_in(12) || (part.has_no_edge() && length % 2 == 1) {
        let idle = author.pick(&[
            "id + int(first) == size or id + int(first) == 0",
            "(id + int(first)) % size % 4 == 0",
        ]);
        link = format!("if {idle} {{ none }} else {link}");
    }
    let call = format!("exchange(x, link: {link}, low: first != {down}{comparison})");
    let first = author.pick(&[
        "(id + t) % 2 == 0",
        "(id + t) % 2 == 0",
        "id % 2 == t % 2",
        "(id + now) % 2 == 0",
        "(id + t / 2) % 2 == 0",
    ]);
    let keeps_trail = author.one_in(10) && !matches!(items, Items::Packets { slots: 2.. });
    // An even and an odd round at once, or now and then two that get in each other's way.
    let at_once = matches!(items, Items::Packets { slots: 2.. }) && author.one_in(2);
    author.block(format!("for t in {start}..{}", start + rounds), |author| {
        if at_once {
            let fixed = author.pick(&["id % 2 == 0", "id % 2 == 1", first]);
            let clash = if author.one_in(15) { " and id > 1" } else { "" };
            return author.line(format!(
                "together {{ let first = {fixed}; {call} }} \
                 and {{ let first = not ({fixed}{clash}); {call} }}"
            ));
        }
        author.line(format!("let first = {first}"));
        if keeps_trail {
            author.line(format!("let traded = {call}"));
            author.line("each { trail[t % 4] = traded; tally += int(traded) }");
            return author.pick_line(&["", "if t > 2 and not anywhere(traded) { break }"]);
        }
        author.line(call);
        if author.one_in(12) {
            let extras = [
                "step { tally += 1 }",
                "each { tally += $k }",
                &format!("if t == $k {{ {} }}", disturbance(items)),
            ];
            author.write(&extras, &Vocabulary::default(), 0);
        }
    });
    if keeps_trail && !first.contains("now") {
        author.block(
            format!("for t in reverse({}..{})", start + rounds.saturating_sub(4), start + rounds),
            |author| {
                let slots = if let Items::Packets { .. } = items { ", slots: 1" } else { "" };
                author.line(format!("let first = {first}"));
                author.line(format!(
                    "exchange(x, link: {link}, low: first, swap: trail[t % 4]{slots})"
                ));
            },
        );
    }
}
