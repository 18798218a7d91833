//! The verdict on a machine with buffers: whether it can deadlock.

use super::answer::{Answer, place};
use crate::session::{Compiled, Error, Exit};
use crate::source::printable;
use crate::tools::deadlock::{self, Channel, Circle, Verdict};
use serde_json::json;

const MAX_CIRCLE_SHOWN: usize = 16;

pub fn verify(compiled: &Compiled) -> Result<Answer, Error> {
    let program = compiled.program();
    let finding =
        deadlock::prove(program).map_err(|why| Error::refused(vec![why], &program.sources))?;
    let counts = [("channels", finding.channels), ("states", finding.states)];
    let mut answer = Answer::new(&program.name, &program.params, &counts);
    let (verdict, exit, why) = match finding.verdict {
        Verdict::Acyclic => (
            "proved",
            Exit::Done,
            "proved: no traffic can deadlock, since no channels wait for each other in a circle",
        ),
        Verdict::Escapes => (
            "proved",
            Exit::Done,
            "proved: no traffic can deadlock, since every packet has an escape channel that drains",
        ),
        Verdict::Refuted(_) => (
            "refuted",
            Exit::Wrong,
            "refuted: packets that fill this circle of channels have no other link to take",
        ),
        Verdict::Unproved(_) => (
            "not proved",
            Exit::Refused,
            "not proved: these channels may wait for each other in a circle, unless the \
             packets' choices and conditions rule it out",
        ),
    };
    answer.exit = exit;
    answer.text += &format!("{why}\n");
    answer.json["verdict"] = verdict.into();
    if let Verdict::Refuted(circle) | Verdict::Unproved(circle) = &finding.verdict {
        show_circle(&mut answer, compiled, circle);
        for &writer in finding.strays.iter().filter(|_| exit == Exit::Refused) {
            answer.text +=
                &printable(&format!("at {}, {}\n", place(compiled, writer), deadlock::STRAY));
        }
        return Ok(answer);
    }
    let has_escapes = matches!(finding.verdict, Verdict::Escapes);
    answer.json["method"] = if has_escapes { "escape" } else { "acyclic" }.into();
    let errors = finding.failures.iter().map(|&it| format!("an error at {}", place(compiled, it)));
    answer.outside(errors.collect::<indexmap::IndexSet<_>>().into_iter().collect());
    Ok(answer)
}

fn show_circle(answer: &mut Answer, compiled: &Compiled, circle: &Circle) {
    let topology = &compiled.program().topology;
    let mut entries = Vec::new();
    for &(Channel { link, number }, span) in circle {
        let name = topology.link_name(topology.called(link.from, link.number.into()));
        let at = place(compiled, span);
        if entries.len() < MAX_CIRCLE_SHOWN {
            let from = topology.describe(link.from);
            answer.text +=
                &printable(&format!("  {from}, link `{name}`, channel {number}, {at}\n"));
        }
        let to = topology.neighbour(link.from, link.number.into());
        entries
            .push(json!({"from": link.from, "to": to, "link": name, "channel": number, "at": at}));
    }
    if circle.len() > MAX_CIRCLE_SHOWN {
        answer.text +=
            &format!("  and {} more; --json lists them\n", circle.len() - MAX_CIRCLE_SHOWN);
    }
    answer.json["circle"] = entries.into();
}
