//! Rules and itineraries that make traffic and observe it, and observers of what they collect.

use super::expressions::Vocabulary;
use super::machines::Part;
use super::{Author, routes};

pub fn observed(author: &mut Author) {
    let machine = author.network(", words: 12");
    routes::packets(author, &machine, "q");
    author.line("var seen = 0\nqueue done: Packet\ncounter turn[3] mod 4");
    author.line("each { if chance(0.1) { observe whole = id; observe part = id / 3.0 } }");
    for _ in 0..author.between(1, 3) {
        let part = author.any_view(&machine);
        author.blocks(&part.views, |author| match author.below(4) {
            0 => author.block("each", rule),
            1 => author.blocks(&["repeat 3", "step"], rule),
            2 => itinerary(author, &part),
            _ => {
                itinerary(author, &part);
                routes::route(author, &part, "q");
            }
        });
        observer(author);
    }
    author.line("output whole\noutput part, where: x => x > 0.5");
}

fn rule(author: &mut Author) {
    let words = Vocabulary::of(&["id", "now", "seen", "count(q)"]);
    for _ in 0..author.between(1, 3) {
        let actions = [
            "observe whole = $i",
            "if $b { observe part = $i / 7.0 }",
            "for p in q { observe whole = p.dest; observe part = p.id }",
            "if chance(0.3) { push(q, Packet(dest: destination(\"uniform\"))) }",
            "if chance(0.2) { push(q, Packet(dest: destination(\"random\"))) }",
            "seen = destination(\"tornado\") + destination(\"list\")",
        ];
        author.write(&actions, &words, 1);
    }
}

fn itinerary(author: &mut Author, part: &Part) {
    let words = Vocabulary::of(&["id", "now", "p.id", "p.tag % 100"]);
    author.block("route p in q", |author| {
        author.line("let born = now");
        for _ in 0..author.between(1, 4) {
            let actions = [
                &format!("toward {}", routes::destination(part)),
                "observe whole = now - born",
                "if $b { observe part = $i }",
                "wait while now < born + p.id % 4",
                "toward destination(\"reverse\")",
                "if chance(0.5) { toward destination(\"uniform\") }",
                "copy c { observe whole = c.src; drop c }",
            ];
            author.write(&actions, &words, 1);
        }
        author.line("observe whole = p.id");
    });
}

fn observer(author: &mut Author) {
    for _ in 0..author.between(1, 3) {
        let value = author.pick(&[
            "count(S)",
            "sum(S)",
            "min(S)",
            "max(S) ?? -1",
            "mean(S)",
            "round(2 * mean(S))",
            "percentile(S, 0)",
            "percentile(S, 0.07)",
            "percentile(S, 0.5) - percentile(S, 1)",
            "count(x > 3 for x in S)",
            "mean(x for x in S if x > 9)",
        ]);
        let collection = author.pick(&["whole", "part"]);
        let name = author.fresh("found");
        author.line(format!("figure {name} = {}", value.replace('S', collection)));
    }
}

/// Any program on a network, and then the loads of its links.
pub fn link_loads(author: &mut Author) {
    use super::{cubes, exchanges, queues, rounds, rules, stencils, together};
    let writers: [fn(&mut Author); 9] = [
        routes::routes,
        routes::plain_routes,
        rounds,
        exchanges,
        stencils,
        cubes,
        queues,
        rules,
        together,
    ];
    author.pick(&writers)(author);
    author.line("figure busiest = max_link_load");
    author.line("output loads = [link_load(l) for l in links]");
}
