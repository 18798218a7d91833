//! Names and the variables that they are bound to.

use crate::check::value::{Shape, Value};
use crate::check::view::View;
use crate::ir::OpId;
use crate::source::Span;
use crate::syntax::ast;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::RefCell;
use std::rc::Rc;

/// Variables go by the span of their declaration, so no name is ever compared with another.
#[derive(Default)]
pub struct Names<'a> {
    locals: Env<'a>,
    globals: FxHashMap<Span, Rc<Variable<'a>>>,
    /// The declarations at the top level of every module, whether or not they have run.
    top_level: FxHashSet<Span>,
    prelude: FxHashMap<&'a str, Span>,
    serials: u32,
    /// Travels outwards with `Stop::Promote`, to the region that can give it storage.
    needed: Option<Promotion<'a>>,
    promotions: Vec<Undo<'a>>,
}

/// The names in sight at one point, as they were then.
pub struct Frozen<'a> {
    /// Outermost first.
    pub locals: Vec<(&'a ast::Name, Rc<Variable<'a>>)>,
    globals: FxHashMap<Span, Rc<Variable<'a>>>,
}

/// The local names in sight, innermost first.
pub type Env<'a> = Option<Rc<Binding<'a>>>;

pub struct Binding<'a> {
    name: &'a ast::Name,
    variable: Rc<Variable<'a>>,
    outer: Env<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Let,
    /// Passed by value.
    Argument,
    /// Its value names storage, which assignments change.
    State,
    /// Cannot be assigned, for it is this: "a parameter".
    Fixed(&'static str),
    /// Its declaration has an error.
    Failed,
}

#[derive(Clone)]
pub struct Variable<'a> {
    pub span: Span,
    pub kind: Kind,
    pub serial: u32,
    /// The regions around its declaration.
    pub level: usize,
    pub in_rule: bool,
    /// The controller's block and view in which it was declared.
    pub block: usize,
    pub view: Option<Rc<View>>,
    pub slot: RefCell<Holding<'a>>,
}

#[derive(Clone)]
pub struct Holding<'a> {
    pub value: Value<'a>,
    pub home: Home,
    /// The words that `max_memory` already counts for it.
    pub counted: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Home {
    Nowhere,
    Registers,
    /// Fields, or the locals of a rule.
    Processor,
}

pub struct Promotion<'a> {
    pub variable: Rc<Variable<'a>>,
    pub local: bool,
    /// For a variable that has no value yet.
    pub shape: Option<Shape>,
    pub span: Span,
}

pub struct Undo<'a> {
    pub variable: Rc<Variable<'a>>,
    pub slot: Holding<'a>,
    /// The `Declare` that was added to the variable's block.
    pub declare: Option<OpId>,
}

impl<'a> Variable<'a> {
    pub fn value(&self) -> Value<'a> {
        self.slot.borrow().value.clone()
    }
}

impl<'a> Names<'a> {
    pub fn locals(&self) -> Env<'a> {
        self.locals.clone()
    }

    /// Puts other local names in sight, and gives those that were.
    pub fn switch_to(&mut self, locals: Env<'a>) -> Env<'a> {
        std::mem::replace(&mut self.locals, locals)
    }

    pub fn announce(&mut self, name: &'a ast::Name) {
        self.top_level.insert(name.span);
        if name.span.file == crate::check::modules::PRELUDE {
            self.prelude.insert(&name.text, name.span);
        }
    }

    pub fn is_top_level(&self, declaration: Span) -> bool {
        self.top_level.contains(&declaration)
    }

    /// The variables made so far, which is also the serial of the next.
    pub fn serials(&self) -> u32 {
        self.serials
    }

    pub fn new_serial(&mut self) -> u32 {
        self.serials += 1;
        self.serials - 1
    }

    pub fn bind_local(&mut self, name: &'a ast::Name, variable: Rc<Variable<'a>>) {
        self.locals = Some(Rc::new(Binding { name, variable, outer: self.locals.take() }));
    }

    pub fn bind_global(&mut self, declaration: Span, variable: Rc<Variable<'a>>) {
        self.globals.insert(declaration, variable);
    }

    pub fn global(&self, declaration: Span) -> Option<Rc<Variable<'a>>> {
        self.globals.get(&declaration).cloned()
    }

    pub fn in_prelude(&self, name: &str) -> Option<Rc<Variable<'a>>> {
        self.global(*self.prelude.get(name)?)
    }

    /// A local variable, with the number of bindings that hid it.
    pub fn local(&self, declaration: Span) -> Option<(Rc<Variable<'a>>, usize)> {
        let mut bindings = self.bindings().enumerate();
        let (passed, binding) = bindings.find(|(_, binding)| binding.name.span == declaration)?;
        Some((binding.variable.clone(), passed))
    }

    fn bindings(&self) -> impl Iterator<Item = &Binding<'a>> {
        std::iter::successors(self.locals.as_deref(), |binding| binding.outer.as_deref())
    }

    pub fn freeze(&self) -> Frozen<'a> {
        let copy = |variable: &Rc<Variable<'a>>| Rc::new(Variable::clone(variable));
        let mut locals: Vec<_> =
            self.bindings().map(|binding| (binding.name, copy(&binding.variable))).collect();
        // A handle means nothing outside its rule.
        locals.retain(|(_, variable)| !matches!(variable.value(), Value::Packet(..)));
        locals.reverse();
        let globals = self.globals.iter().map(|(span, variable)| (*span, copy(variable))).collect();
        Frozen { locals, globals }
    }

    pub fn thaw(&mut self, frozen: Frozen<'a>) {
        self.globals = frozen.globals;
        for (name, variable) in frozen.locals {
            self.bind_local(name, variable);
        }
    }

    pub fn ask_for_storage(&mut self, promotion: Promotion<'a>) {
        self.needed = Some(promotion);
    }

    /// The variable that needs storage, if it was declared at this level of regions.
    pub fn take_needed(&mut self, level: usize) -> Option<Promotion<'a>> {
        self.needed.take_if(|needed| needed.variable.level == level)
    }

    pub fn promotions(&self) -> usize {
        self.promotions.len()
    }

    pub fn note_promotion(&mut self, undo: Undo<'a>) {
        self.promotions.push(undo);
    }

    /// Takes the storage of later promotions away again. `retract` gets each `Declare` that they
    /// added, with its block.
    pub fn undo_promotions(&mut self, keep: usize, mut retract: impl FnMut(usize, OpId)) {
        for Undo { variable, slot, declare } in self.promotions.drain(keep..).rev() {
            *variable.slot.borrow_mut() = slot;
            if let Some(declare) = declare {
                retract(variable.block, declare);
            }
        }
    }
}
