//! What the evaluator hoped for, and what earlier attempts have taught it.
//!
//! Lessons only accumulate, and each retry follows a new one, so checking ends.

use super::Exit;
use crate::check::lower::stop::Stop;
use crate::check::value::Value;
use crate::source::{Diagnostic, Span};
use crate::syntax::ast;
use rustc_hash::{FxHashMap, FxHashSet};

/// A construct, together with the calls that led to it.
pub type Site = u64;

/// What keeps a value from being static. Of two causes, the smaller is the one to deal with first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Blame {
    /// Only the run can tell.
    Run,
    /// This loop is rolled.
    Loop(u32),
    #[default]
    Nothing,
}

#[derive(Default)]
pub struct Lessons<'a> {
    /// Loops to unroll, with the complaint to make if they cannot be.
    unrolled: FxHashMap<Site, Diagnostic>,
    /// Targets that are left under a run-time condition.
    guarded: FxHashSet<(Site, Exit)>,
    /// The variables that a construct assigns, and whether their values are local.
    promoted: FxHashMap<Site, Vec<(Span, bool)>>,
    /// State inside procs and blocks whose `initial` value is read.
    remembered: FxHashSet<Span>,
    /// For a top-level statement, the later declarations that must run before it, in order.
    early: FxHashMap<Span, Vec<&'a ast::Stmt>>,
    /// Large constants, which are not worth computing again.
    constants: FxHashMap<Span, Value<'a>>,
    /// Nor is the machine's graph.
    pub graph: Option<crate::check::lower::declarations::graph::Built<'a>>,
    /// The program has a `cut`.
    pub links_may_fail: bool,
    /// Every loop that this attempt rolled, by its [`Blame`].
    rolled: Vec<Site>,
    /// Loops below this belong to earlier entries of a session, and must stay as they are.
    settled: u32,
}

impl<'a> Lessons<'a> {
    pub fn for_next_attempt(self) -> Self {
        Self { rolled: Vec::new(), settled: 0, ..self }
    }

    /// The loops rolled so far, which is also the number of the next.
    pub fn rolled(&self) -> u32 {
        self.rolled.len() as u32
    }

    pub fn roll(&mut self, site: Site) {
        self.rolled.push(site);
    }

    pub fn settle_loops(&mut self) {
        self.settled = self.rolled();
    }

    pub fn why_unrolled(&self, site: Site) -> Option<&Diagnostic> {
        self.unrolled.get(&site)
    }

    pub fn must_unroll(&self, site: Site) -> bool {
        self.unrolled.contains_key(&site)
    }

    /// Asks for the blamed loop to be unrolled. If that cannot help, the complaint stands.
    pub fn demand(&mut self, blame: Blame, complaint: Diagnostic) -> Stop {
        let Blame::Loop(index) = blame else { return complaint.into() };
        if index < self.settled || self.must_unroll(self.rolled[index as usize]) {
            return complaint.into();
        }
        self.unrolled.insert(self.rolled[index as usize], complaint);
        Stop::Redo(index)
    }

    /// `site` is asked only if it matters, for most programs guard nothing.
    pub fn is_guarded(&self, exit: Exit, site: impl FnOnce() -> Site) -> bool {
        !self.guarded.is_empty() && self.guarded.contains(&(site(), exit))
    }

    pub fn guard(&mut self, exit: Exit, site: Site) {
        self.guarded.insert((site, exit));
    }

    pub fn promoted(&self, site: Site) -> Vec<(Span, bool)> {
        self.promoted.get(&site).cloned().unwrap_or_default()
    }

    pub fn promote(&mut self, site: Site, declaration: Span, local: bool) {
        self.promoted.entry(site).or_default().push((declaration, local));
    }

    pub fn is_remembered(&self, state: Span) -> bool {
        self.remembered.contains(&state)
    }

    /// Gives whether this is news.
    pub fn remember(&mut self, state: Span) -> bool {
        self.remembered.insert(state)
    }

    pub fn early(&self, statement: Span) -> Vec<&'a ast::Stmt> {
        self.early.get(&statement).cloned().unwrap_or_default()
    }

    /// Has a declaration run before a statement, after the `done` that have already run there. Gives
    /// whether this is news: it is not if declarations need each other.
    pub fn run_before(&mut self, statement: Span, declaration: &'a ast::Stmt, done: usize) -> bool {
        let early = self.early.entry(statement).or_default();
        let is_news = early.iter().all(|known| known.span != declaration.span);
        if is_news {
            early.insert(done, declaration);
        }
        is_news
    }

    pub fn constant(&self, name: Span) -> Option<&Value<'a>> {
        self.constants.get(&name)
    }

    pub fn keep_constant(&mut self, name: Span, value: Value<'a>) {
        self.constants.insert(name, value);
    }
}
