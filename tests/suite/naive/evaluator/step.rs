//! One step, with all the verbs that take part in it.

use super::Failure;
use super::exchange::Exchanging;
use super::rule::Scope;
use super::world::World;
use meshlang::ir::model::{late_changes, shown_by_neighbours};
use meshlang::ir::{Exchange, Items, Node, Op, Step, Uses, Word};
use meshlang::machine::{Doing, Event};

#[derive(Clone)]
pub enum Verb<'p> {
    Step(&'p Op, &'p Step),
    /// With the steps that it has taken.
    Exchange(&'p Op, Exchanging<'p>, usize),
    /// With its place in [`World::routes`].
    Route(&'p Op, usize),
}

type Fields = Vec<Vec<Word>>;

impl<'p> World<'p> {
    pub fn take_step(&mut self) -> Result<(), Failure> {
        let verbs = std::mem::take(&mut self.verbs);
        self.stepping = true;
        let taken = self.act(&verbs);
        // Which of several verbs fails first is the machine's choice.
        taken.map_err(|failure| Failure {
            node: failure.node.filter(|_| verbs.len() == 1),
            ..failure
        })?;
        self.stepping = false;
        self.now += 1;
        self.figures.steps += 1;
        for phase in &mut self.figures.phases {
            phase.steps += u64::from(self.open_phases.contains(&phase.name.as_str()));
        }
        self.run_on_all(|_| true)
    }

    fn act(&mut self, verbs: &[Verb<'p>]) -> Result<(), Failure> {
        let doing = |(Verb::Step(op, _) | Verb::Exchange(op, ..) | Verb::Route(op, _)): &Verb| {
            Doing::of(self.program, op)
        };
        self.trace(Event::Step { verbs: verbs.iter().map(doing).collect() });

        if shares_a_meeting(verbs) {
            return Err(self.failure("two branches use the packets of a `meet`"));
        }

        // Everything that looks at the state before the step.
        let requests = self.choose_links().map_err(|reason| self.failure(reason))?;
        let (mut rules, mut exchanges) = (Vec::new(), Vec::new());
        for verb in verbs {
            match verb {
                Verb::Step(op, step) => {
                    rules.push((op.id, &step.rule, self.offers(&step.offers, &step.rule.domain)))
                }
                Verb::Route(_, route) => self.renew_offers(*route),
                Verb::Exchange(..) => {}
            }
        }
        for verb in verbs {
            if let Verb::Exchange(_, exchanging, taken) = verb {
                exchanges.push(
                    self.decide(exchanging, *taken == 0).map_err(|reason| self.failure(reason))?,
                );
            }
        }

        let before = self.fields.clone();
        let old_packets = self.packets_now();
        for (number, (op, rule, offers)) in rules.into_iter().enumerate() {
            let late =
                late_changes(&rule.body).unwrap().into_iter().map(std::ptr::from_ref).collect();
            let mut fresh = Scope {
                offers: Some(offers),
                rule: Some(number),
                op: Some(op),
                late,
                ..Scope::default()
            };
            // The evaluator borrows all code for as long as the program.
            let slice = || {
                shown_by_neighbours(&rule.body, &self.program.topology)
                    .unwrap()
                    .map(|it| &*Vec::leak(it))
            };
            if let Some(shown) = *self.shown.entry(op).or_insert_with(slice) {
                for node in rule.domain.nodes() {
                    self.run(shown, &mut Scope { node, is_lenient: true, ..fresh.clone() })
                        .unwrap();
                }
                fresh.rule = None;
            }
            self.starting_from(&before, |world| {
                world.on_old_packets(&old_packets, |world| world.run_rule(rule, &fresh).map(drop))
            })?;
        }
        for trades in &exchanges {
            self.starting_from(&before, |world| {
                world.trade(trades);
                Ok(())
            })?;
        }

        let finish = || {
            self.claim_links()?;
            self.trace_words();
            let waits = self.grant_links(requests, verbs);
            self.cross()?;
            waits.into_iter().for_each(|wait| self.trace(wait));
            exchanges.iter().try_for_each(|trades| self.tidy(&trades.exchanging))?;
            self.commit_writes()
        };
        finish().map_err(|reason| self.failure(reason))?;
        let rule =
            |verb: &Verb<'p>| if let Verb::Step(_, step) = verb { Some(&step.rule) } else { None };
        self.remove_cut_links(&verbs.iter().filter_map(rule).collect::<Vec<_>>());
        self.measure()
    }

    /// Runs a verb on the fields as they were, and adds its changes to those of the other verbs.
    fn starting_from(
        &mut self,
        before: &Fields,
        verb: impl FnOnce(&mut Self) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let mut merged = std::mem::replace(&mut self.fields, before.clone());
        verb(self)?;
        let words = before.iter().flatten().zip(self.fields.iter().flatten());
        for ((old, new), merged) in words.zip(merged.iter_mut().flatten()) {
            if new != old && merged != old && merged != new {
                return Err(self.failure("two branches change one word"));
            } else if new != old {
                *merged = *new;
            }
        }
        self.fields = merged;
        Ok(())
    }
}

/// Whether a verb uses a queue, on the same processors, that an exchange with a `meet` does.
fn shares_a_meeting(verbs: &[Verb]) -> bool {
    let queue_of = |exchange: &Exchange| match exchange.items {
        Items::Packets { queue, .. } => Some(queue),
        Items::Places { .. } => None,
    };
    verbs.iter().enumerate().any(|(at, verb)| {
        let Verb::Exchange(_, Exchanging { exchange, .. }, _) = verb else { return false };
        let (Some(queue), Some(_)) = (queue_of(exchange), &exchange.meet) else { return false };
        let uses_it = |other: &Verb| match other {
            Verb::Step(_, step) => {
                let code =
                    step.rule.body.iter().map(Node::Stmt).chain(step.offers.iter().map(Node::Expr));
                Uses::of(code).queues_read.contains(&queue)
                    && step.rule.domain.overlaps(&exchange.domain)
            }
            Verb::Exchange(_, Exchanging { exchange: other, .. }, _) => {
                let looks = Uses::of_exprs(other.at_ends()).queues_read.contains(&queue);
                (looks || queue_of(other) == Some(queue)) && other.domain.overlaps(&exchange.domain)
            }
            Verb::Route(..) => false,
        };
        verbs.iter().enumerate().any(|(other, verb)| other != at && uses_it(verb))
    })
}
