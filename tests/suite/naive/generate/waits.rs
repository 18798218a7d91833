//! Packets that wait for what other packets and other branches write.

use super::Author;
use super::routes::packets;

pub fn waits(author: &mut Author) {
    let machine = author.grid(", words: 12");
    packets(author, &machine, "q");
    author.line("queue late: Packet = [Packet(dest: random(size), tag: i) for i in 0..3]");
    author.line("var got = [0, 0, 0]");
    author.line("var gate = id % 3");
    author.line("counter turn mod 3");
    author.block("together", |author| route(author, "q"));
    author.block("and", |author| {
        let pause = author.below(9);
        author.line(format!("wait {pause}"));
        route(author, "late");
    });
    if author.one_in(2) {
        let work = author.pick(&["step { gate += 1 }", "each { got[id % 3] += 1 }", "step {}"]);
        let pause = author.between(1, 7);
        author.block("and", |author| author.line(format!("repeat 3 {{ wait {pause}; {work} }}")));
    }
}

fn route(author: &mut Author, queue: &str) {
    author.block(format!("route p in {queue}"), |author| {
        for _ in 0..author.between(2, 6) {
            let deadline = author.between(5, 40);
            let condition = author.pick(&[
                "got[p.id % 3] == 0",
                "got[gate % 3] < 2",
                "got[0] + got[2] < gate",
                "turn != p.id % 3",
                "now < gate + 9",
                "gate < 3 and got[gate] < 1",
            ]);
            let wait = format!("wait while {condition} and now < {deadline}");
            let effect = author.pick(&[
                "got[p.id % 3] += 1",
                "gate += 1",
                "tick(turn)",
                "got[1] = 0",
                "p.tag = now",
            ]);
            let travel = author.pick(&["toward p.dest", "toward p.src", "toward 0"]);
            let statement = author.pick(&[wait.as_str(), &wait, effect, effect, travel]);
            author.line(statement);
        }
        author.line("p.tag = now");
    });
}
