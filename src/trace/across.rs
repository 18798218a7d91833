//! The words that cross links, gathered into lists.
//!
//! A stencil uses every link in every step, so a line for each would make its trace thirty times
//! as long. Instead a step has a few lists, and one that is as in the step before is not spelt out.

use crate::machine::Event;

/// Keeps a line far below the longest that a reader takes.
const MAX_LIST: usize = 1 << 16;

/// The two processors, and the number of words.
pub type Crossing = [u32; 3];

/// The latest first, second and further list that a step has had. Writer and reader keep the same.
#[derive(Default)]
pub struct Lists {
    earlier: Vec<Vec<Crossing>>,
    step: u64,
    /// How many lists that step has had.
    count: usize,
}

impl Lists {
    /// What the next list of step `t` is to be compared with, and to replace.
    pub fn next(&mut self, t: u64) -> &mut Vec<Crossing> {
        if std::mem::replace(&mut self.step, t) != t {
            self.count = 0;
        }
        self.count += 1;
        self.earlier.resize(self.earlier.len().max(self.count), Vec::new());
        &mut self.earlier[self.count - 1]
    }
}

/// Writes the `across` records of a JSONL trace.
#[derive(Default)]
pub struct Gatherer {
    lists: Lists,
    list: Vec<Crossing>,
    step: u64,
}

impl Gatherer {
    /// Gives whether it has taken the event. If not, all that came before has been written.
    #[inline]
    pub fn take(&mut self, t: u64, event: &Event, out: &mut Vec<u8>) -> bool {
        let &Event::Across { from, to, words } = event else {
            self.flush(out);
            return false;
        };
        if self.step != t || self.list.len() == MAX_LIST {
            self.flush(out);
        }
        self.step = t;
        self.list.push([from, to, words]);
        true
    }

    #[inline]
    pub fn flush(&mut self, out: &mut Vec<u8>) {
        if self.list.is_empty() {
            return;
        }
        out.extend(format!("{{\"t\":{},\"ev\":\"across\"", self.step).as_bytes());
        let earlier = self.lists.next(self.step);
        if *earlier != self.list {
            out.extend(b",\"links\":");
            serde_json::to_writer(&mut *out, &self.list).expect("a Vec takes every write");
            std::mem::swap(earlier, &mut self.list);
        }
        out.extend(b"}\n");
        self.list.clear();
    }
}
