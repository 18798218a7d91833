//! Loops round a `hop`, in which packets choose their way at every step.

use super::Author;
use super::expressions::Vocabulary;
use super::machines::{Kind, Part};
use super::routes::{destination, packets, priority};

pub fn rounds(author: &mut Author) {
    author.line("use \"std/line\"");
    let options = author.pick(&[", words: 16", ", words: 16", ", words: 16, queue: 7"]);
    let machine = if author.one_in(4) { author.network(options) } else { author.grid(options) };
    packets(author, &machine, "q");
    author.line("var seen = id % 5; queue done: Packet");
    author.line("var weights = [id % 3, 4, 1]");
    let visits = author.pick(&["0", "0", "0", "if id == 1 { 9223372036854775803 } else { 0 }"]);
    author.line(format!("var visits = {visits}; var best = 3; var last = 0; var used = [0, 0, 0]"));
    author.line("var heat = 1.5; counter turn[2] mod 3");
    author.line("queue others: Packet = Packet(dest: destination(\"random\"), tag: id)");
    author.line("const table = [3, -1, 4, 1, -5]");
    if author.one_in(3) {
        author.line(
            "each { if id % 7 == 0 { repeat 9 { push(q, Packet(dest: 0, tag: random(3))) } } }",
        );
    }
    let is_alone = !author.one_in(3);
    let heads: &[&str] = if is_alone { &[] } else { &["together"] };
    let part = author.sometimes_smaller(&machine);
    author.blocks(heads, |author| {
        author.blocks(&part.views, |author| {
            author.sometimes_a_phase(|author| {
                let clause = if is_alone { "" } else { author.pick(&["", " ongoing"]) };
                author.block(format!("route p in q{clause}"), |author| itinerary(author, &part))
            })
        })
    });
    if !is_alone {
        let link = author.pick(&machine.links());
        let send = format!(
            "step {{ if count(others) > 0 and any(l == {link} for l in links) {{ send others[0] to {link} }} }}"
        );
        let exchange = match machine.kind {
            Kind::Grid { .. } => {
                "within axes(0) { exchange(best, link: pair_link(now), low: leads_pair(now)) }"
            }
            _ => "step {}",
        };
        let work = author.pick(&[
            send.as_str(),
            send.as_str(),
            exchange,
            "route p in others { repeat 3 { hop [port(p.tag % 3), port(0)]; seen = (seen + p.src) % 7 } }",
            "route p in others { toward p.dest; p.dest = node_of((p.dest + 1) % size) }",
            "step { seen = (seen + id) % 9 }",
            "step { seen *= 3 }",
            "step { if chance(0.3) { push(q, Packet(dest: random(size), tag: random(9))) } }",
            "step { seen = count(q) }",
            "step { seen = sum(seen@l + count(q)@l for l in links) % 50; best += visits % 2 }",
            "wait 3; each { for p in q { p.tag += 1 } }",
            "step {}; each { if random(size) == 0 { cut port(random(3)) } }",
            "step { if now == 3 and random(4) == 0 { cut port(0) } }",
            "phase \"late\" { var more = [1, 2]; wait 2 }",
        ]);
        let rounds = author.between(1, 12);
        author.block("and", |author| author.line(format!("repeat {rounds} {{ {work} }}")));
    }
}

fn itinerary(author: &mut Author, part: &Part) {
    let own = ["p.tag % 100", "p.id", "p.src", "id", "k", "table[id % 5]"];
    let shared = ["seen", "weights[k % 3]", "now", "p.tag", "k - 9", "count(q)", "count(others)"];
    let mut words = Vocabulary::of(&own);
    if author.one_in(2) {
        words = words.with(&shared);
    }
    if author.one_in(4) {
        words =
            words.with(&["(p.src + 9) * 40503 * 30011 / 7 % 11", "(k - id) % 7", "(k - id) / 3"]);
    }
    author.write(&["let k = 0", "let k = p.id % 4", "let k = 0; wait p.src % 3"], &words, 0);
    author.line("let cost = 0.0");
    let most = author.between(2, 14);
    let heads = [format!("while k < {most} and here != p.dest"), format!("while k < {most}")];
    let head = author.pick(&heads);
    author.block(head, |author| {
        for _ in 0..author.between(1, 2) {
            travel(author, part, &words);
            let after = [
                "",
                "",
                "",
                "p.tag = $i",
                "if $b { p.tag += $k }",
                "if $b { k += 1 }",
                "if p.src > 1 { p.tag += 1 }; if seen > 7 { k += 1 }",
                "if $b { p.tag = random(k + 1) } else if chance(0.3) { k += random(2) }",
                "if $b and k == 3 { seen += 1 }",
                "if $b and k == 2 { break }",
                "visits += 1; if $b { used[k % 3] -= 2; visits += 3 }",
                "if $b { best = max(best, $i); last = now } else { used[p.id % 4] += 1 }",
                "seen = (3 * seen + p.id + k) % 11; if seen == 4 { p.tag += 1 }",
                "used[k % 3] = $i % 9; weights[seen % 3] = used[p.id % 3] + 1; k += used[1] & 1",
                "if tick(turn[p.src % 2]) == 0 { observe passed = tick(turn[0], -k) }",
                "heat = heat / 2.0 - float(p.src); last = (last * 1009 + p.src) % (1 << 50)",
                "seen = p.src % 5; wait while seen == 2 and now < 9",
                "best = min($i, best); if $b { last = 7 }",
                "if count(q) > 1 and float(k) * 0.7 < float(count(q)) / float(p.src % 9 - 7) { k += 1 }",
                "wait while now % 7 == p.src",
                "assert k < 13 or $b",
                "p.tag = int(sqrt(float(9 - k)) * exp(float(3 * k)) - 5.0 * sin(cost)) % 50",
                "cost = ln(float(p.src + 11 - k)) + cos(float(now))",
                "if k < 9 { p.tag = (p.src << 8 - k) % (9 - k) + (p.tag >> 60 - 7 * k) }",
                "p.tag = p.src / (k - 3 | 1) + (1 << 64 - k - p.src % 2 * 50) % 7",
                "observe passed = $i; if $b { observe passed = k; observe costs = cost }",
                "if $b and k > 1 { observe passed = now; drop p }",
                "if $b and k == 4 { move p to done }",
                "p.tag = (p.tag % (1 << 40) * 1009 - id) % (1 << 45) - 7 * k",
                "cost = cost / 2.0 - float(k); if cost < -3.0 { k += 1 }",
            ];
            author.write(&after, &words, 2);
        }
        author.line("k += 1");
    });
    author.pick_line(&[
        "",
        "",
        "drop p",
        "seen += k",
        "move p to done",
        "observe steps_taken = k",
        "observe costs = cost; drop p",
    ]);
}

fn travel(author: &mut Author, part: &Part, words: &Vocabulary) {
    let [a, b, c] = [(); 3].map(|()| author.pick(&part.links()));
    let priority = priority(author, words);
    let (has_a, has_b) =
        (format!("any(l == {a} for l in links)"), format!("any(l == {b} for l in links)"));
    let crossed = author.fresh("crossed");
    let is_listed = !matches!(part.kind, Kind::Graph { .. } | Kind::Complete);
    let template = match author.below(15) {
        0 => format!("if {has_a} {{ hop {a}{priority} }}"),
        1 => format!("if {has_a} and {has_b} {{ hop if $b {{ {a} }} else {{ {b} }}{priority} }}"),
        2 => format!(
            "if {has_a} and {has_b} {{ hop if (count(q)@{a} ?? 0) <= (count(q)@{b} ?? 1) {{ {a} }} else {{ {b} }}{priority} }}"
        ),
        3 => format!(
            "if {has_a} {{ hop if (now + (seen@{b} ?? 0)) % 3 > 0 {{ {a} }} else {{ none }}{priority} }}"
        ),
        4 => format!(
            "if {has_a} {{ let {crossed} = hop [{b}, {a}]{priority}; if {crossed} == {b} {{ k += 1 }} }}"
        ),
        5 if is_listed && part.size() > 1 => format!("hop links{priority}"),
        6 => format!("if k % 4 == 1 {{ toward {}{priority} }}", destination(part)),
        7 => format!(
            "if {has_a} and {has_b} {{ hop if chance(0.4) or $b and random(9 - k) == 0 {{ {a} }} else {{ {b} }}{priority} }}"
        ),
        8 => format!("if {has_a} {{ hop {a} priority (k % 3 << 20, p.src << 18, k) }}"),
        10 => format!(
            "if {has_a} {{ hop if (visits@{a} ?? 0) % 3 != used[1] % 3 or now % 2 == 0 {{ {a} }} else {{ none }} priority float(k - p.src) / 3.0 }}"
        ),
        11 if part.views.is_empty() && part.size() <= 30 => {
            format!("if has_link(shortest_link(p.dest)) {{ hop shortest_link(p.dest){priority} }}")
        }
        12 if author.one_in(3) => format!(
            "if {has_a} {{ hop if sum(random(j + 1) * j for j in 0..(k + p.src) % 7) % 3 != 1 {{ {a} }} else {{ none }} priority int(exp(float(3 * k))) }}"
        ),
        12 if author.one_in(2) => format!(
            "if {has_a} and k < 12 {{ hop if (p.src + now >> 11 - k) % (12 - k) == 0 {{ {a} }} else {{ none }} }}"
        ),
        12 => format!("if (neighbour({a}) ?? p.src) != p.src {{ hop [{a}]{priority} }}"),
        9 => format!(
            "if {has_a} {{ hop if now < 2 or seen@{a} != 3 or (9 / (seen - 4))@{a} > 0 or now % 3 == 0 {{ {a} }} else {{ none }} }}"
        ),
        _ => format!(
            "if {has_c} {{ hop [if $b {{ {a} }} else {{ none }}, {b}, {c}]{priority} }}",
            has_c = has_a.replace(&a, &c)
        ),
    };
    author.write(&[&template], words, 2);
}
