//! Which channels are sure to drain, and a circle among the others.
//!
//! A channel drains if every state in which a head comes out of it is free. A state is free if its flits
//! can all move on, which a [`Rule`] puts in terms of other channels and states. Starting from the states
//! in which packets land, this frees all that it can. The buffers of a deadlock are never freed, since
//! the first of them to be would need another to have been.

use super::Circle;
use super::states::{Ask, States};
use std::collections::VecDeque;

#[derive(Clone, Copy)]
pub enum Rule {
    /// Dally and Seitz: every channel that may be asked for must drain.
    EveryChoice,
    /// Duato: of a list, any one channel will do as the head's escape. But the flits behind a head that
    /// took another wait for whatever it waits for later, so those states must be free too. They never wait
    /// for another packet there, since a list takes only a channel that is empty or has room for them all.
    Escape,
    /// Leaves only the sure waits: those of this route's packets that have one link to take, and got there
    /// without a guess.
    Forced { route: u32 },
}

/// A vertex is a state; or after those a channel; or after those an ask, which any one channel frees.
type Vertex = usize;

pub struct Waits<'a> {
    states: &'a States,
    /// By vertex: how many more of those that it waits for must be freed before it is.
    needs: Vec<u32>,
    /// By vertex: where those that wait for it begin in `waiters`.
    firsts: Vec<u32>,
    waiters: Vec<u32>,
}

impl<'a> Waits<'a> {
    pub fn new(states: &'a States, rule: Rule) -> Self {
        let first_ask = states.len() + states.channels.len();
        let vertices = first_ask + states.asks.len();
        let edges = edges(states, rule);
        let mut needs = vec![0; vertices];
        let mut firsts = vec![0; vertices + 1];
        for &[waiter, awaited] in &edges {
            let waiter = waiter as usize;
            needs[waiter] = if waiter < first_ask { needs[waiter] + 1 } else { 1 };
            firsts[awaited as usize] += 1;
        }
        for vertex in 0..vertices {
            firsts[vertex + 1] += firsts[vertex];
        }
        let mut waiters = vec![0; edges.len()];
        for &[waiter, awaited] in edges.iter().rev() {
            firsts[awaited as usize] -= 1;
            waiters[firsts[awaited as usize] as usize] = waiter;
        }
        Self { states, needs, firsts, waiters }
    }

    /// Nothing if every channel drains.
    pub fn circle(mut self) -> Option<Circle> {
        let mut freed: Vec<Vertex> =
            (0..self.needs.len()).filter(|&it| !self.is_stuck(it)).collect();
        loop {
            self.spread(freed);
            let stuck = self.channels().find(|&channel| self.is_stuck(channel))?;
            // States that wait only for each other are those of a packet that may wander. That is no deadlock.
            let onward = self.ways_onward();
            let wanders = |&state: &Vertex| self.is_stuck(state) && onward[state].is_none();
            freed = (0..self.states.len()).filter(wanders).collect();
            if freed.is_empty() {
                return Some(self.describe(&self.shortest_circle(self.circling(stuck, &onward))));
            }
            freed.iter().for_each(|&state| self.needs[state] = 0);
        }
    }

    fn channels(&self) -> std::ops::Range<Vertex> {
        self.states.len()..self.states.len() + self.states.channels.len()
    }

    fn is_stuck(&self, vertex: Vertex) -> bool {
        self.needs[vertex] > 0
    }

    fn stuck_waiters(&self, vertex: Vertex) -> impl Iterator<Item = Vertex> {
        let waiters = &self.waiters[self.firsts[vertex] as usize..self.firsts[vertex + 1] as usize];
        waiters.iter().map(|&waiter| waiter as usize).filter(|&waiter| self.is_stuck(waiter))
    }

    fn spread(&mut self, mut freed: Vec<Vertex>) {
        while let Some(vertex) = freed.pop() {
            for place in self.firsts[vertex]..self.firsts[vertex + 1] {
                let waiter = self.waiters[place as usize] as usize;
                if self.needs[waiter] == 1 {
                    freed.push(waiter);
                }
                self.needs[waiter] = self.needs[waiter].saturating_sub(1);
            }
        }
    }

    /// For each stuck vertex, one that it waits for, by which it comes to a stuck channel.
    fn ways_onward(&self) -> Vec<Option<u32>> {
        let mut onward = vec![None; self.needs.len()];
        let mut pending: Vec<Vertex> = self.channels().filter(|&it| self.is_stuck(it)).collect();
        while let Some(vertex) = pending.pop() {
            for waiter in self.stuck_waiters(vertex) {
                if onward[waiter].is_none() {
                    onward[waiter] = Some(vertex as u32);
                    pending.extend((!self.channels().contains(&waiter)).then_some(waiter));
                }
            }
        }
        onward
    }

    /// A channel of the circle that this one leads into.
    fn circling(&self, mut vertex: Vertex, onward: &[Option<u32>]) -> Vertex {
        let mut is_seen = vec![false; onward.len()];
        while !(is_seen[vertex] && self.channels().contains(&vertex)) {
            is_seen[vertex] = true;
            vertex = onward[vertex].expect("what is stuck waits for something stuck") as usize;
        }
        vertex
    }

    /// The vertices after `channel`, up to itself again.
    fn shortest_circle(&self, channel: Vertex) -> Vec<Vertex> {
        let mut onward = vec![None; self.needs.len()];
        let mut pending = VecDeque::from([channel]);
        while let Some(vertex) = pending.pop_front().filter(|_| onward[channel].is_none()) {
            for waiter in self.stuck_waiters(vertex) {
                if onward[waiter].is_none() {
                    onward[waiter] = Some(vertex as u32);
                    pending.push_back(waiter);
                }
            }
        }
        let after = |&vertex: &u32| onward[vertex as usize].filter(|_| vertex as usize != channel);
        std::iter::successors(onward[channel], after).map(|vertex| vertex as usize).collect()
    }

    fn describe(&self, vertices: &[Vertex]) -> Circle {
        let states = self.states;
        let mut circle = Circle::new();
        let mut state = 0;
        for &vertex in vertices {
            if vertex < states.len() {
                state = vertex as u32;
            } else if self.channels().contains(&vertex) {
                let channel = vertex - states.len();
                let wants = |ask: &&Ask| {
                    states.choices(ask).iter().any(|it| it.channel as usize == channel)
                };
                let ask = states.asks_in(state).find(wants).expect("the state before asks for it");
                circle.push((states.channels[channel], ask.span));
            }
        }
        let lowest = (0..circle.len()).min_by_key(|&place| circle[place].0.link.from);
        circle.rotate_left(lowest.unwrap_or(0));
        circle
    }
}

/// Each is a vertex, and one that it waits for.
fn edges(states: &States, rule: Rule) -> Vec<[u32; 2]> {
    let first_channel = states.len() as u32;
    let first_ask = first_channel + states.channels.len() as u32;
    let reached = match rule {
        Rule::Forced { route } => Some(states.surely_reached(route)),
        Rule::EveryChoice | Rule::Escape => None,
    };
    let counts =
        |state: u32, is_sure| reached.as_ref().is_none_or(|it| is_sure && it[state as usize]);
    let mut edges = Vec::new();
    for pass in states.passes.iter().filter(|it| !it.lands && counts(it.state, it.is_sure)) {
        edges.push([pass.state, pass.next]);
    }
    for (vertex, ask) in
        (first_ask..).zip(&states.asks).filter(|(_, it)| counts(it.state, it.is_sure))
    {
        let choices = states.choices(ask);
        edges.extend(choices.iter().map(|choice| [first_channel + choice.channel, choice.next]));
        let link = |place: usize| states.channels[choices[place].channel as usize].link;
        let waiter = match rule {
            Rule::Escape if ask.is_list => {
                edges.extend(choices.iter().map(|choice| [ask.state, choice.next]));
                vertex
            }
            Rule::EveryChoice | Rule::Escape => ask.state,
            Rule::Forced { .. } if (1..choices.len()).all(|place| link(place) == link(0)) => vertex,
            Rule::Forced { .. } => continue,
        };
        if waiter == vertex {
            edges.push([ask.state, vertex]);
        }
        edges.extend(choices.iter().map(|choice| [waiter, first_channel + choice.channel]));
    }
    edges
}
