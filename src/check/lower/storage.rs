//! Registers, locals and fields: making them, and keeping a value in them.

use super::context::Purity;
use super::*;
use crate::check::limits::MAX_STATE_WORDS;
use crate::check::value::Store;
use crate::ir::{Role, Word};

/// A controller `let` up to this size is substituted where it is used. That keeps the links of an
/// exchange loop a function of position, which is what the machine's fast paths look for.
const SUBSTITUTED_POSITION: u32 = 400;
const SUBSTITUTED_UNIFORM: u32 = 64;
const SUBSTITUTED_STATE: u32 = 16;

/// An assignable array up to this many words is a list of locals or registers.
const LISTED_WORDS: usize = 256;
/// The same in `each` and `step`, where a scratch field serves as well and is indexed faster.
const LISTED_WORDS_AT_REST: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FieldUse {
    State,
    Counter(Option<Word>),
    /// Set once, right after it is declared.
    Frozen,
    /// An array that is private to one run of a rule.
    Scratch,
}

pub struct Register {
    pub assignable: bool,
    pub blame: Blame,
}

#[derive(Default)]
pub struct Local {
    pub assignable: bool,
    /// As a handle it is the checker's own storage, not the name of one packet.
    pub holds_any_packet: bool,
    pub position: bool,
    pub state: bool,
    pub blame: Blame,
    /// Its value, if computing that again would give the same.
    pub definition: Option<Scalar>,
}

#[derive(Default)]
pub struct Catalogue<'a> {
    pub registers: Vec<Register>,
    pub locals: Vec<Local>,
    pub fields: Vec<FieldUse>,
    /// For declared state, the span of its name, and its copy for `initial` if it has one.
    pub twins: FxHashMap<Storage, (Span, Option<Storage>)>,
    /// Static lists as tables, by address. Holding the list keeps the address its own.
    pub tables: FxHashMap<*const Group<'a>, (Rc<Group<'a>>, Rc<Array>)>,
    pub measures: FxHashMap<RegisterId, ir::Measure>,
    /// The registers assigned in the current branch of a `together`.
    pub assigned: Vec<(RegisterId, Span)>,
    /// Over all processors, at this point of the program.
    pub words: usize,
}

impl<'a> Checker<'a> {
    pub(super) fn register(&mut self, assignable: bool, blame: Blame) -> RegisterId {
        self.storage.registers.push(Register { assignable, blame });
        RegisterId(self.storage.registers.len() as u32 - 1)
    }

    pub(super) fn local(&mut self, local: Local) -> LocalId {
        self.storage.locals.push(local);
        LocalId(self.storage.locals.len() as u32 - 1)
    }

    /// A local that an IR statement fills from state.
    pub(super) fn state_local(&mut self, ty: Type) -> (LocalId, Scalar) {
        let id = self.local(Local { state: true, ..Local::default() });
        (id, Scalar::new(ty, Expr::Local(id)))
    }

    pub(super) fn reserve(&mut self, words: usize, span: Span) -> Res<()> {
        self.storage.words = self.storage.words.saturating_add(words);
        if self.storage.words > MAX_STATE_WORDS {
            let message = format!("the machine's state would exceed {MAX_STATE_WORDS} words");
            return fatal(self.shown(span), message, "use fewer processors or shorter arrays");
        }
        Ok(())
    }

    /// Makes the fields for a value of this shape. The caller declares them.
    pub(super) fn fields(
        &mut self,
        name: &str,
        shape: &Shape,
        (role, usage): (Role, FieldUse),
        span: Span,
    ) -> Res<(Vec<Storage>, Value<'a>)> {
        let processors = self.whole(span)?.size();
        self.reserve(shape.words().saturating_mul(processors), span)?;
        let first = self.program.fields.len() as u32;
        for strand in shape.strands(name) {
            self.program.fields.push(ir::Field {
                name: strand.name,
                ty: strand.ty,
                len: strand.len,
                role,
            });
            self.storage.fields.push(usage);
        }
        let ids = (first..self.program.fields.len() as u32).map(FieldId);
        let stores: Vec<_> = ids.clone().map(Store::Field).collect();
        Ok((
            ids.map(Storage::Field).collect(),
            Value::stored(shape, &stores, None, self.shown(span)),
        ))
    }

    fn hidden_fields(&mut self, shape: &Shape, usage: FieldUse, span: Span) -> Res<Value<'a>> {
        let (storage, value) = self.fields("let", shape, (Role::Hidden, usage), span)?;
        self.emit_op(span, OpKind::Declare { storage, words: 0 });
        Ok(value)
    }

    pub(super) fn frozen_fields(&mut self, shape: &Shape, span: Span) -> Res<Value<'a>> {
        self.hidden_fields(shape, FieldUse::Frozen, span)
    }

    pub(super) fn forget_stores(&mut self, [fields, queues, memories]: [usize; 3]) {
        self.program.fields.truncate(fields);
        self.storage.fields.truncate(fields);
        self.program.queues.truncate(queues);
        self.program.memories.truncate(memories);
    }

    /// Storage in a rule for a value of this shape.
    pub(super) fn locals(
        &mut self,
        shape: &Shape,
        assignable: bool,
        blame: Blame,
        span: Span,
    ) -> Res<Value<'a>> {
        let at_rest =
            matches!(self.mode.code, Code::Each | Code::Step) && self.mode.reach != Reach::Offer;
        let listed = if at_rest { LISTED_WORDS_AT_REST } else { LISTED_WORDS };
        let has_array = shape.contains(&|part| matches!(part, Shape::Array(..)));
        if shape.words() <= listed || !has_array {
            return Ok(shape.build(&mut |ty| {
                // Whatever a run-time choice decides may come from state.
                let state = blame == Blame::Run || assignable && self.mode.code != Code::Term;
                let local =
                    Local { assignable, holds_any_packet: true, state, blame, ..Local::default() };
                Scalar::new(ty, Expr::Local(self.local(local)))
            }));
        }
        if self.mode.code == Code::Itinerary && self.mode.pure.is_none() {
            let message = format!("a `let` of {} words is too large to travel", shape.words());
            return error(span, message, "keep it in a `var`, which stays at the processor");
        }
        self.hidden_fields(shape, FieldUse::Scratch, span)
    }

    pub(super) fn registers(
        &mut self,
        shape: &Shape,
        assignable: bool,
        blame: Blame,
        span: Span,
    ) -> Res<Value<'a>> {
        if shape.words() > LISTED_WORDS {
            let message = format!(
                "the controller cannot change an array of {} words as it runs",
                shape.words()
            );
            let hint = "compute it in a `fn` from values known before the run";
            return Err(self.demand(blame, Diagnostic::at(span, message).hint(hint)));
        }
        Ok(shape.build(&mut |ty| Scalar::new(ty, Expr::Register(self.register(assignable, blame)))))
    }

    /// Evaluates the word now, into a local.
    pub(super) fn spill(&mut self, word: &Scalar) -> Scalar {
        let facts = self.facts_of(word);
        let repeatable =
            self.mode.pure.is_some() || facts.is_uniform() && self.mode.code != Code::Itinerary;
        let id = self.local(Local {
            assignable: false,
            holds_any_packet: false,
            position: facts.position,
            state: facts.state || facts.packet || facts.random || facts.scratch || facts.observed,
            blame: facts.blame,
            definition: (repeatable && !facts.assignable && !facts.random).then(|| word.clone()),
        });
        self.emit(Stmt::Set(id, word.expr()));
        Scalar::new(word.ty(), Expr::Local(id))
    }

    /// A word that is cheap to use several times, right away.
    pub(super) fn share(&mut self, word: Scalar) -> Scalar {
        if word.size() > SUBSTITUTED_STATE && self.in_rule() { self.hold_word(&word) } else { word }
    }

    fn is_steady(&self, facts: &Facts, size: u32) -> bool {
        match self.mode.code {
            Code::Controller if facts.is_uniform() => !facts.clocked && size <= SUBSTITUTED_UNIFORM,
            Code::Controller => !facts.clocked && !facts.changing && size <= SUBSTITUTED_POSITION,
            _ if facts.assignable || facts.random => false,
            _ if self.mode.pure.is_some() => {
                size <= if facts.state || facts.packet {
                    SUBSTITUTED_STATE
                } else {
                    SUBSTITUTED_UNIFORM
                }
            }
            Code::Itinerary if facts.clocked => false,
            _ if size == 1 && !facts.outer.is_empty() => true,
            _ => facts.is_uniform() && size <= SUBSTITUTED_UNIFORM,
        }
    }

    fn hold_word(&mut self, word: &Scalar) -> Scalar {
        let facts = self.facts_of(word);
        if self.is_steady(&facts, word.size()) { word.clone() } else { self.spill(word) }
    }

    /// The value as it is now, in a form that later statements cannot change.
    pub(super) fn hold(&mut self, value: Value<'a>, span: Span) -> Res<Value<'a>> {
        if value.is_static() {
            return Ok(value);
        }
        let value = self.leave_foreign_packets(value);
        value.try_map(&mut |part| {
            let facts = self.facts(part);
            match part {
                Value::Scalar(word)
                    if self.is_steady(&facts, word.size())
                        && word.term().and_then(operators::failure).is_none() =>
                {
                    Ok(part.clone())
                }
                Value::Scalar(word) if self.in_rule() => Ok(self.spill(word).into()),
                Value::Scalar(word) if facts.is_uniform() => {
                    let (register, value) = (self.register(false, facts.blame), self.spend(word));
                    self.emit_op(span, OpKind::Set(register, value));
                    Ok(Scalar::new(word.ty(), Expr::Register(register)).into())
                }
                Value::Array(_) if self.is_steady(&facts, 0) && !facts.scratch => Ok(part.clone()),
                _ => self.copy_of(part, facts, span),
            }
        })
    }

    pub(super) fn hold_scalar(&mut self, word: Scalar, span: Span) -> Res<Scalar> {
        let held = self.hold(word.into(), span)?;
        self.as_scalar(&held, span)
    }

    fn copy_of(&mut self, value: &Value<'a>, facts: Facts, span: Span) -> Res<Value<'a>> {
        let Some(shape) = value.shape() else { return self.not_storable(value, span) };
        let copy = match self.mode.code {
            Code::Controller if facts.is_uniform() => {
                self.registers(&shape, false, facts.blame, span)?
            }
            Code::Controller => self.frozen_fields(&shape, span)?,
            _ => self.locals(&shape, false, facts.blame, span)?,
        };
        self.initialise(&copy, value, span)?;
        Ok(copy)
    }

    /// Stores every part of the value that is not static in fields, for the controller to keep.
    pub(super) fn freeze_all(&mut self, value: &Value<'a>, span: Span) -> Res<Value<'a>> {
        value.try_map(&mut |part| {
            let Some(shape) = part.shape() else { return self.not_storable(part, span) };
            let kept = self.frozen_fields(&shape, span)?;
            self.initialise(&kept, part, span)?;
            Ok(kept)
        })
    }

    /// Stores in the checker's own storage, which is allowed even where nothing else may change.
    pub(super) fn initialise(
        &mut self,
        target: &Value<'a>,
        value: &Value<'a>,
        span: Span,
    ) -> Res<()> {
        if self.in_rule() || self.facts(target).is_uniform() {
            return self.write(target, value, span);
        }
        let domain = self.domain(span)?;
        let (body, ()) =
            self.capture(Purity::Expression, |this| this.write(target, value, span))?;
        self.emit_each(span, domain, body);
        Ok(())
    }

    pub(super) fn not_storable<T>(&self, value: &Value<'a>, span: Span) -> Res<T> {
        let hint = "variables hold numbers, bools, links, and tuples, records and arrays of them";
        error(span, format!("{} cannot be stored", value.describe()), hint)
    }
}
