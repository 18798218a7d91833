//! `--trace-only`: which events a trace keeps.

use crate::machine::Event;
use std::ops::Range;
use std::str::FromStr;

/// An event is kept if it meets every part that is given.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Filter {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub steps: Option<Range<u64>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub node: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub packet: Option<u32>,
}

impl Filter {
    pub fn keeps_all(&self) -> bool {
        *self == Self::default()
    }

    /// Whether it follows one processor or packet, not the whole machine.
    pub fn is_narrow(&self) -> bool {
        self.node.is_some() || self.packet.is_some()
    }

    pub fn keeps_step(&self, t: u64) -> bool {
        self.steps.as_ref().is_none_or(|steps| steps.contains(&t))
    }

    #[inline]
    pub fn keeps(&self, t: u64, event: &Event) -> bool {
        self.keeps_step(t) && (!self.is_narrow() || self.concerns(event))
    }

    fn concerns(&self, event: &Event) -> bool {
        let (nodes, packet) = match *event {
            Event::Hop { packet, from, to } | Event::Flit { packet, from, to, .. } => {
                ([from, to], Some(packet))
            }
            Event::Cut { from, to, .. } => ([from, to], None),
            Event::Swap { a, b, .. } | Event::Across { from: a, to: b, .. } => ([a, b], None),
            Event::Place { packet, node, .. }
            | Event::Wait { packet, node, .. }
            | Event::Enter { packet, node, .. }
            | Event::Land { packet, node }
            | Event::Withdraw { packet, node }
            | Event::Move { packet, node, .. }
            | Event::Edit { packet, node, .. }
            | Event::Drop { packet, node } => ([node; 2], Some(packet)),
            Event::Set { node, .. }
            | Event::Tick { node, .. }
            | Event::Observe { node, .. }
            | Event::Read { node, .. }
            | Event::Clash { node, .. }
            | Event::Write { node, .. }
            | Event::Multicast { node, .. }
            | Event::Decode { node, .. } => ([node; 2], None),
            Event::Step { .. }
            | Event::Declare(_)
            | Event::Release(_)
            | Event::Phase { .. }
            | Event::Cell { .. } => return false,
        };
        self.node.is_none_or(|node| nodes.contains(&node))
            && (self.packet.is_none() || self.packet == packet)
    }

    /// The `t` nearest to this one that is kept.
    pub(super) fn clamp(&self, t: u64) -> u64 {
        self.steps.as_ref().map_or(t, |steps| t.clamp(steps.start, steps.end - 1))
    }
}

impl FromStr for Filter {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut filter = Self::default();
        for part in text.split(',') {
            let (key, value) = part.split_once('=').unwrap_or((part, ""));
            let repeated = match key.trim() {
                "steps" | "step" => filter.steps.replace(step_range(value)?).is_some(),
                "node" => filter.node.replace(number(value)?).is_some(),
                "packet" => filter.packet.replace(number(value)?).is_some(),
                _ => return Err(format!("`{part}` is none of steps=A..B, node=V and packet=ID")),
            };
            if repeated {
                return Err(format!("`{key}` is given twice"));
            }
        }
        Ok(filter)
    }
}

fn number<T: FromStr>(text: &str) -> Result<T, String> {
    text.trim().parse().map_err(|_| format!("`{text}` is not a whole number from 0 up"))
}

/// A range as the language writes it; either end may be left out, and one number is one step.
pub fn step_range(text: &str) -> Result<Range<u64>, String> {
    let after = |last| number::<u64>(last).map(|last| last.saturating_add(1));
    let range = match text.split_once("..") {
        None => number(text)?..after(text)?,
        Some((start, end)) => {
            let start = if start.is_empty() { 0 } else { number(start)? };
            match end.strip_prefix('=') {
                Some(last) => start..after(last)?,
                None if end.is_empty() => start..u64::MAX,
                None => start..number(end)?,
            }
        }
    };
    if range.is_empty() {
        return Err(format!("`{text}` holds no step: A..B stops before B, and A..=B includes it"));
    }
    Ok(range)
}
