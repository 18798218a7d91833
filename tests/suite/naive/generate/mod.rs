//! Writers of random Mesh programs, each aimed at one part of the machine.
//!
//! A program is a function of a list of bytes, which make its choices in turn. A smaller byte
//! makes a plainer choice, so shrinking the bytes shrinks the program.

mod cheats;
mod cubes;
mod exchanges;
mod expressions;
mod machines;
mod networks;
mod observed;
mod prams;
mod rounds;
mod routes;
mod rules;
mod stencils;
mod together;
mod traffic;
mod waits;

pub use cheats::{cheats, cheats_with_buffers, cheats_with_memory, cheats_with_one_port};
pub use cubes::cubes;
pub use exchanges::exchanges;
pub use networks::{cuts, graphs, walks};
pub use observed::{link_loads, observed};
pub use prams::prams;
pub use rounds::rounds;
pub use routes::{plain_routes, routes};
pub use rules::{queues, rules};
pub use stencils::stencils;
pub use together::{sequences, together};
pub use traffic::{buffers, choices, ongoing};
pub use waits::waits;

/// Once a program has made this many choices, it makes only the plainest.
pub const CHOICES: usize = 400;

#[derive(Clone, Copy, PartialEq)]
pub enum Scale {
    /// Sides from 1 to about 10.
    Small,
    /// A side of up to 70, which is more than a word of bits or a tile.
    Medium,
    /// A few rows that are longer than a tile of the narrowest lanes. The vector registers fix the
    /// size of tiles, so no threshold shrinks them.
    Wide,
    /// Enough processors for the machine to use threads.
    Large,
}

pub struct Author<'a> {
    choices: &'a [u8],
    scale: Scale,
    text: String,
    depth: usize,
    names: usize,
}

/// Replaces each `$x` in a template by the argument for the letter x.
fn fill(template: &str, mut argument: impl FnMut(char) -> String) -> String {
    let mut parts = template.split('$');
    let first = parts.next().unwrap().to_string();
    parts.fold(first, |text, part| text + &argument(part.chars().next().unwrap()) + &part[1..])
}

impl<'a> Author<'a> {
    /// A program's text, and steps at which to pause it.
    pub fn program(write: fn(&mut Author), scale: Scale, choices: &'a [u8]) -> (String, Vec<u64>) {
        let mut author = Self { choices, scale, text: String::new(), depth: 0, names: 0 };
        let mut step = 0;
        let mut pause = |gap: usize| {
            step += 1 + author.below(gap) as u64;
            step - 1
        };
        let pauses = [8, 2, 12, 40].map(&mut pause).into();
        write(&mut author);
        (author.text, pauses)
    }

    fn below(&mut self, bound: usize) -> usize {
        self.choices.split_off_first().map_or(0, |&byte| usize::from(byte) * bound / 256)
    }

    fn between(&mut self, least: usize, most: usize) -> usize {
        least + self.below(most - least + 1)
    }

    fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == odds - 1
    }

    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())].clone()
    }

    fn fresh(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    fn line(&mut self, line: impl AsRef<str>) {
        self.text += &format!("{}{}\n", "  ".repeat(self.depth), line.as_ref());
    }

    fn pick_line(&mut self, lines: &[&str]) {
        let line = self.pick(lines);
        self.line(line);
    }

    fn block(&mut self, head: impl AsRef<str>, body: impl FnOnce(&mut Self)) {
        self.blocks(&[head], body);
    }

    /// `body` inside blocks, outermost first.
    fn blocks(&mut self, heads: &[impl AsRef<str>], body: impl FnOnce(&mut Self)) {
        for head in heads {
            self.line(format!("{} {{", head.as_ref()));
            self.depth += 1;
        }
        body(self);
        for _ in heads {
            self.depth -= 1;
            self.line("}");
        }
    }

    fn sometimes_a_phase(&mut self, body: impl FnOnce(&mut Self)) {
        let heads = self.pick::<&[&str]>(&[&[], &[], &["phase \"one\""], &["phase \"two\""]]);
        self.blocks(heads, body);
    }
}
