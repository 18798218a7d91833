//! A run from end to end: its phases, its queues and its traffic, whichever steps have frames.

use indexmap::IndexMap;
use serde::Serialize;

/// Several times what a screen has room for. Beyond these, neighbours are joined.
const MAX_BARS: usize = 8192;
const MAX_SPANS: usize = 1 << 15;

/// What is measured in each step.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Reading {
    /// The most packets at one processor.
    pub queue: u32,
    /// Hops, swaps and memory accesses.
    pub traffic: u64,
    /// Directed links over which values were only read or compared.
    pub words: u64,
}

/// The highest readings from the first step to the last.
#[derive(Clone, Copy, Serialize)]
pub struct Bar(u64, u64, Reading);

#[derive(Default)]
pub struct Course {
    pub bars: Vec<Bar>,
    /// By name, in order of appearance: each first and last step in which the phase was open.
    pub phases: IndexMap<String, Vec<[u64; 2]>>,
    spans: usize,
    /// Steps share a bar if they differ only in this many low bits.
    bar_bits: u32,
    /// A phase that is closed for no more steps than this is taken to stay open.
    slack: u64,
}

impl Course {
    pub fn add(&mut self, step: u64, reading: Reading, phases: &[String]) {
        self.add_bar(Bar(step, step, reading));
        if self.bars.len() > MAX_BARS {
            self.bar_bits += 1;
            for bar in std::mem::take(&mut self.bars) {
                self.add_bar(bar);
            }
        }

        for name in phases {
            if !self.phases.contains_key(name) {
                self.phases.insert(name.clone(), Vec::new());
            }
            self.spans += extend(&mut self.phases[name], [step, step], self.slack);
        }
        if self.spans > MAX_SPANS + self.phases.len() {
            self.slack = 2 * self.slack + 1;
            self.spans = 0;
            for spans in self.phases.values_mut() {
                for span in std::mem::take(spans) {
                    self.spans += extend(spans, span, self.slack);
                }
            }
        }
    }

    fn add_bar(&mut self, bar: Bar) {
        let Bar(first, last, reading) = bar;
        match self.bars.last_mut() {
            Some(Bar(start, end, highest)) if *start >> self.bar_bits == first >> self.bar_bits => {
                *end = last;
                highest.queue = highest.queue.max(reading.queue);
                highest.traffic = highest.traffic.max(reading.traffic);
                highest.words = highest.words.max(reading.words);
            }
            _ => self.bars.push(bar),
        }
    }
}

/// Gives how many spans that makes more.
fn extend(spans: &mut Vec<[u64; 2]>, [first, last]: [u64; 2], slack: u64) -> usize {
    if let Some([_, end]) = spans.last_mut().filter(|[_, end]| first <= end + 1 + slack) {
        *end = last;
        return 0;
    }
    spans.push([first, last]);
    1
}
