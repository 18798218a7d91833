//! Routes on every machine.

use super::expressions::Vocabulary;
use super::machines::{Kind, Part};
use super::{Author, Scale};

/// Itineraries with every kind of statement.
pub fn routes(author: &mut Author) {
    let options = author.pick(&[
        ", words: 12",
        ", words: 12",
        ", words: 12",
        ", words: 12",
        ", words: 12, queue: 6",
        ", words: 4",
    ]);
    let machine = author.network(options);
    packets(author, &machine, "q");
    author.line("queue done: Packet");
    author.line("var seen = 0");
    author.line("counter turn[3] mod 4");
    for _ in 0..author.pick(&[1, 1, 1, 2]) {
        let part = author.any_view(&machine);
        author.sometimes_a_phase(|author| {
            author.blocks(&part.views, |author| route(author, &part, "q"))
        });
    }
    author.line("check all(p.dest == here for p in q), \"delivered\"");
}

/// Itineraries that travel only by `toward`, which is what the fastest routers take.
pub fn plain_routes(author: &mut Author) {
    let options = author.pick(&["", ", words: 9", ", words: 9", ", words: 9", ", queue: 5"]);
    let machine = if author.one_in(4) { author.hypercube(options) } else { author.grid(options) };
    packets(author, &machine, "q");
    author.line("queue done: Packet");
    author.line("var seen = 0");
    author.line("counter turn mod 4");
    for _ in 0..if author.scale == Scale::Large { 1 } else { author.pick(&[1, 1, 1, 2]) } {
        let part = author.any_view(&machine);
        let lasting = if author.one_in(8) {
            format!(" lasting {}", author.pick(&[400, 30, 8]))
        } else {
            String::new()
        };
        let head =
            format!("route p in q{}{lasting}", author.pick(&["", "", "", " where p.tag % 3 != 0"]));
        let words = Vocabulary::of(&["p.tag", "p.id", "p.src"]);
        let legs = |author: &mut Author| {
            let mut words = words.clone();
            match author.below(6) {
                0 => {
                    author.line("let luck = random(9)");
                    words = words.with(&["luck", "luck"]);
                }
                1 | 2 => {
                    let (sets_out, waits) =
                        (["random(20)", "p.tag % 3 * 4", "now + 2"], ["<", "<=", "% 3 !="]);
                    let (release, test) = (author.pick(&sets_out), author.pick(&waits));
                    author.line(format!("let release = {release}"));
                    let bound = if test.starts_with('%') { "release % 3" } else { "release" };
                    author.line(format!("wait while now {test} {bound}"));
                }
                _ => {}
            }
            if author.one_in(8) && author.scale != Scale::Large {
                let waypoint = author.pick(&[
                    "node_of(random(size))",
                    "node_of(p.tag % size)",
                    "node_of(size - 1 - id)",
                ]);
                toward(author, &part, waypoint, &words);
            }
            let last = |author: &mut Author| toward(author, &part, destination(&part), &words);
            let ending = author.pick(&ENDINGS);
            if ending.contains("start") {
                author.line("let start = now + tick(turn)");
            }
            let plane = part.is_grid() && part.sides.len() == 2 && part.views.is_empty();
            if plane && author.one_in(3) {
                let corner =
                    author.pick(&["node_at(row, col_of(p.dest))", "node_at(row_of(p.dest), col)"]);
                let priority = author.pick(&["", "", " priority p.tag % 3", " priority -left"]);
                author.line(format!("toward {corner}{priority}"));
                author.line(format!("toward p.dest{priority}"));
            } else if author.one_in(3) {
                let condition = author.pick(&[
                    "p.dest != here",
                    "p.tag % 3 != 0",
                    "p.id >= 0",
                    "random(4) > 0",
                ]);
                let other = format!(
                    "toward node_of((id + p.src) % size){}",
                    author.pick(&["", " priority left + 1"])
                );
                if author.one_in(2) {
                    author.line(format!(
                        "if {condition} {{ toward {} }} else {{ {other} }}",
                        destination(&part)
                    ));
                } else {
                    author.block(format!("if {condition}"), last);
                }
            } else {
                last(author);
            }
            author.line(ending);
        };
        author.sometimes_a_phase(|author| {
            author.blocks(&part.views, |author| author.block(head, legs))
        });
    }
}

/// What a packet may do once it has arrived.
const ENDINGS: [&str; 14] = [
    "",
    "",
    "",
    "",
    "",
    "seen = (3 * seen + p.id + now) % 1000",
    "p.tag = tick(turn) + random(5)",
    "observe delay = now - start + p.src",
    "drop p",
    "seen += start; drop p",
    "move p to done",
    "if (now + p.id) % 2 == 0 { move p to done }",
    "if p.id % 5 == 0 { drop p }",
    "seen += 100 / (now - 7)",
];

/// Declares an input queue of `Packet`s, and the record.
pub fn packets(author: &mut Author, machine: &Part, queue: &str) {
    author.line("record Packet { dest: node, tag: int }");
    let is_large = author.scale == Scale::Large;
    let mut patterns = vec!["random", "reverse", "uniform"];
    if machine.is_grid() {
        patterns.extend(["tornado", "neighbor"]);
        patterns.extend(
            (machine.sides.len() == 2 && machine.sides[0] == machine.sides[1])
                .then_some("transpose"),
        );
    }
    patterns.extend(
        (machine.size().is_power_of_two() && machine.kind != Kind::Butterfly).then_some("bitrev"),
    );
    patterns.extend((machine.size() < 200).then_some("hotspot"));
    let pattern =
        if is_large && machine.sides.len() == 1 { "neighbor" } else { author.pick(&patterns) };
    let per = if machine.size() > 1200 { 1 } else { author.pick(&[1, 1, 1, 2, 3]) };
    author.line(format!("input queue {queue}: Packet = pattern(\"{pattern}\", per: {per})"));
    author.line(format!("output {queue}"));
    let change = author.pick(&[
        "p.tag = random(10)",
        "p.tag = p.id",
        "if random(3) == 0 { drop p } else { p.tag = random(1000) }",
        "if random(8) != 0 { drop p }",
        "p.tag = random(1 << 50)",
        if machine.size() < 1200 { "p.dest = node_of(p.dest / 4 * 4)" } else { "p.tag = 1" },
    ]);
    author.line(format!("each {{ for p in {queue} {{ {change} }} }}"));
}

pub fn destination(part: &Part) -> &'static str {
    if part.views.is_empty() { "p.dest" } else { "node_of(p.dest % size)" }
}

pub fn priority(author: &mut Author, words: &Vocabulary) -> String {
    let template = author.pick(&[
        "",
        "",
        "",
        "",
        "",
        " priority left",
        " priority -left",
        " priority 0",
        " priority $i",
        " priority ($k, left)",
        " priority (left, $i)",
        " priority ($i, -left, $i, $i)",
        " priority left + $i",
        " priority left % 3",
        " priority now % 3 * p.id - id",
    ]);
    author.expand(template, words, 1)
}

fn toward(author: &mut Author, part: &Part, target: &str, words: &Vocabulary) {
    let mut axes: Vec<_> = (0..part.sides.len()).collect();
    axes.rotate_left(author.below(part.sides.len()));
    let reorders = author.one_in(4) && (part.is_grid() || part.kind == Kind::Hypercube);
    let order = if reorders { format!(" order {axes:?}") } else { String::new() };
    let priority = priority(author, words);
    author.line(format!("toward {target}{order}{priority}"));
}

/// A route of `queue`. It may use `done`, `seen` and `turn`.
pub fn route(author: &mut Author, part: &Part, queue: &str) {
    let filter = author.pick(&["", "", "", " where p.tag % 2 == 0", " where id % 3 != 1"]);
    let bundles = if author.one_in(5) && !author.text.contains("buffer:") {
        format!(
            " bundles {} by {}",
            author.between(1, 4),
            author.pick(&["0", "p.dest", "(p.tag % 2, p.dest % 2)"])
        )
    } else {
        String::new()
    };
    let lasting = if author.one_in(8) {
        format!(" lasting {}", author.pick(&[150, 150, 20, 3]))
    } else {
        String::new()
    };
    let state =
        ["p.tag % 100", "p.id", "p.src", "id", "seen % 7", "turn[1]", &format!("count({queue})")];
    let itinerary = Itinerary {
        part,
        queue,
        packet: "p",
        is_bundled: !bundles.is_empty(),
        words: Vocabulary::of(&state),
    };
    author.block(format!("route p in {queue}{filter}{bundles}{lasting}"), |author| {
        itinerary.write(author, 2)
    });
}

#[derive(Clone)]
struct Itinerary<'a> {
    part: &'a Part,
    queue: &'a str,
    packet: &'a str,
    is_bundled: bool,
    words: Vocabulary,
}

impl Itinerary<'_> {
    fn write(mut self, author: &mut Author, depth: usize) {
        for _ in 0..author.between(1, 2 + depth) {
            match author.below(if depth == 0 { 13 } else { 17 }) {
                0..=3 => self.travel(author),
                4 => self.hop(author),
                5 => self.adapt(author),
                6 => self.say(
                    author,
                    &[
                        "wait while now < $k + p.id % 5",
                        "wait while now % 4 != 0",
                        "wait while seen < 2 and now < 9",
                        "wait while 2 * now <= p.src % 20",
                    ],
                ),
                7 => self.say(
                    author,
                    &["seen += 1", "seen = $i % 50", "tick(turn[$i % 3])", "tick(turn[1], -1)"],
                ),
                8 if !self.is_bundled => self.say(
                    author,
                    &[
                        "p.tag = $i",
                        "p.tag += tick(turn[0])",
                        "p.dest = node_of($i % size)",
                        "push(done, Packet(dest: here, tag: $i))",
                    ],
                ),
                9 if !self.is_bundled => self.say(
                    author,
                    &["if $b { drop p }", "if $b { move p to done }", "move p to done"],
                ),
                10 | 11 => {
                    // The value is used at once and again later, so that it must travel.
                    let name = author.fresh("kept");
                    self.say(
                        author,
                        &[
                            &format!("let {name} = {}", "random(9)"),
                            &format!("let {name} = tick(turn[2]) + $i"),
                        ],
                    );
                    self.words.ints.push(name.clone());
                    self.travel(author);
                    author.line(format!("seen += {name} % 3"));
                }
                13 | 14 => {
                    let condition = self.expand(author, "if $b");
                    author.block(condition, |author| self.clone().write(author, depth - 1));
                }
                15 => author.block("repeat 2", |author| self.clone().write(author, 0)),
                16 if !self.is_bundled => {
                    let name = author.fresh("c");
                    let words = Vocabulary::of(&["p.tag % 100", "p.src", "id"]);
                    author.block(format!("copy {name}"), |author| {
                        Itinerary { packet: &name, words, ..self.clone() }.write(author, depth - 1)
                    });
                }
                _ => self.travel(author),
            }
        }
    }

    /// Templates call the packet `p`.
    fn rename(&self, text: &str) -> String {
        text.replace("p.", &format!("{}.", self.packet))
            .replace(" p ", &format!(" {} ", self.packet))
    }

    fn expand(&self, author: &mut Author, template: &str) -> String {
        self.rename(&author.expand(template, &self.words, 1))
    }

    fn say(&self, author: &mut Author, templates: &[&str]) {
        let template = author.pick(templates);
        let line = self.expand(author, template);
        author.line(line);
    }

    /// Runs `write`, and renames the packet in what it wrote.
    fn renaming(&self, author: &mut Author, write: impl FnOnce(&mut Author)) {
        let start = author.text.len();
        write(author);
        let written = author.text.split_off(start);
        author.text += &self.rename(&written);
    }

    fn travel(&self, author: &mut Author) {
        let target = author.pick(&[
            destination(self.part),
            destination(self.part),
            "node_of(random(size))",
            "node_of($i % size)",
        ]);
        let target = author.expand(target, &self.words, 1);
        self.renaming(author, |author| toward(author, self.part, &target, &self.words));
    }

    fn hop(&self, author: &mut Author) {
        let [one, other] = [(); 2].map(|()| author.pick(&self.part.links()));
        let choice = author.pick(
            &[
                "p.id % 2 == 0",
                "now % 2 == 0",
                "random(2) == 0",
                &format!("(count({})@{one} ?? 0) > 1", self.queue),
            ]
            .map(String::from),
        );
        let hop = format!(
            "hop if {choice} {{ {one} }} else {{ {other} }}{}",
            priority(author, &self.words)
        );
        let guard =
            format!("if any(l == {one} for l in links) and any(l == {other} for l in links)");
        match self.part.has_no_edge() || self.part.kind == Kind::Complete {
            true => author.line(self.rename(&hop)),
            false => author.block(guard, |author| author.line(self.rename(&hop))),
        }
    }

    /// Minimal adaptive routing.
    fn adapt(&self, author: &mut Author) {
        if !self.part.is_grid() || self.part.sides.len() != 2 || !self.part.views.is_empty() {
            return self.travel(author);
        }
        let (across, along) = (
            "(if col_of(p.dest) > col { east } else { west })",
            "(if row_of(p.dest) > row { south } else { north })",
        );
        let load = format!("(count({0})@{across} ?? 0) <= (count({0})@{along} ?? 0)", self.queue);
        let choice = author.pick(&[
            load.as_str(),
            "random(2) == 0",
            "(now + p.id) % 2 == 0",
            "abs(col_of(p.dest) - col) > abs(row_of(p.dest) - row)",
        ]);
        let hop = format!(
            "hop if row == row_of(p.dest) or (col != col_of(p.dest) and {choice}) {{ {across} }} else {{ {along} }}{}",
            priority(author, &self.words)
        );
        author.line(self.rename(&format!("while here != p.dest {{ {hop} }}")));
    }
}
