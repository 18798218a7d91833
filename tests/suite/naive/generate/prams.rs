//! Reads, writes and multicasts under every access rule.

use super::expressions::Vocabulary;
use super::{Author, Scale};

pub fn prams(author: &mut Author) {
    let is_large = author.scale == Scale::Large;
    let n = if is_large {
        author.pick(&[16_384, 20_001])
    } else {
        author.pick(&[4, 1, 2, 3, 5, 7, 8, 16, 17, 33, 70, 600])
    };
    let access = author.pick(&["crew", "crew", "erew", "common", "arbitrary", "priority"]);
    let (pattern, values) =
        (author.pick(&["list", "random", "cycle", "forest", "uniform"]), author.first_values());
    let pattern = if access == "erew" && !author.one_in(4) { "random" } else { pattern };
    author.line(format!(
        "machine pram({n}, access: {access})\nrecord Item {{ ahead: node, value: int }}"
    ));
    author.line(format!(
        "input var ahead: node = pattern(\"{pattern}\")\nvar a: int = {values}\nvar b = 0"
    ));
    author.line(format!("shared item[{n}]: Item\nshared cell[{n}]: int\ninput rom table[{n}]: int = pattern(\"random\")"));
    author.line("output a\noutput item\nstep { item[id] = Item(ahead: ahead, value: a) }");
    let mut words = Vocabulary::of(&["a", "b", "id", "t"]);
    words.wild = author.one_in(5);
    for _ in 0..author.between(1, 2) {
        let rounds = author.pick(&[5, 1, 2, 9, if is_large { 6 } else { 40 }]);
        author.sometimes_a_phase(|author| {
            author.block(format!("for t in 0..{rounds}"), |author| {
                for _ in 0..author.pick(&[1, 1, 2]) {
                    round(author, access, &words);
                }
            });
        });
    }
}

fn round(author: &mut Author, access: &str, words: &Vocabulary) {
    match author.below(8) {
        0..=2 => {
            let heads = [String::from("step"), author.expand("if $b", words, 1)];
            let heads = &heads[..author.pick(&[1, 1, 2])];
            author.blocks(heads, |author| {
                author.line("let other = item[ahead]");
                author.write(&["a += other.value", "a = min(a, other.value)", "a = $i % 1000", "b ^= other.value"], &words.with(&["other.value"]), 2);
                author.pick_line(&["ahead = other.ahead", "ahead = other.ahead", ""]);
                author.pick_line(&["item[id] = Item(ahead: ahead, value: a)", "item[id].value = a", "cell[id] = a"]);
            });
        }
        3 => {
            let (terms, known) = author.pick(&[("[t, 5, 5]", "[5, t]"), ("[t + 1, 9]", "[9]"), ("[3, 4, t]", "[t, 4]"), ("[7, t]", "[id + 7]")]);
            author.line(format!("step {{ if id == size - 1 {{ multicast {terms} to cell[0] }} }}"));
            author.line(format!("step {{ if {} {{ b = decode(cell[0], {known}) }} }}", if access == "erew" { "id == 0" } else { "id % 3 == 0" }));
        }
        4 => author.line("together { step { b = cell[(id + 1) % size] } } and { step { if id % 2 == 0 { cell[id] = b + 1 } } }"),
        _ => author.block("step", |author| accesses(author, access, words)),
    }
}

fn accesses(author: &mut Author, access: &str, words: &Vocabulary) {
    let place = |author: &mut Author, may_collide: bool| match may_collide || author.one_in(15) {
        true => author.pick(&["ahead", "$i % size", "0", "id / 2", "id"]),
        false => author.pick(&["id", "(id + t) % size", "size - 1 - id"]),
    };
    let (source, target) =
        (place(author, access != "erew"), place(author, !access.ends_with("rew")));
    let reads = [
        format!("b = cell[{source}]"),
        format!("if $b {{ a = item[{source}].value }}"),
        "b = table[$i % size]".into(),
        format!("if $b {{ b = cell[{source}] }} else {{ b = table[0] }}"),
        String::new(),
        "b = cell[id] + cell[id]".into(),
    ];
    let value = if access == "common" && !author.one_in(8) { "t" } else { "$i" };
    let writes = [
        format!("cell[{target}] = {value}"),
        format!("if $b {{ item[{target}].value = {value} }}"),
        String::new(),
        format!("if $b {{ cell[{target}] = {value} }} else {{ item[id].ahead = ahead }}"),
    ];
    author.write(&reads.each_ref().map(String::as_str), words, 1);
    author.write(&writes.each_ref().map(String::as_str), words, 1);
    if author.one_in(30) {
        author.pick_line(&[
            "a = cell[a % size]",
            "cell[size - 1 - id] = 1",
            "if id == t { cell[id + size - 2] = 1 }",
        ]);
    }
}
