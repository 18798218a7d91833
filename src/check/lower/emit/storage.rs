//! Registers, locals and fields: making them, and keeping a value in them.

use super::*;
use crate::check::limits::MAX_STATE_WORDS;
use crate::check::lower::expressions::operators;
use crate::check::value::Store;
use crate::ir::Role;

/// A controller `let` up to this size is substituted where it is used. That keeps the links of an
/// exchange loop a function of position, which is what the machine's fast paths look for.
const SUBSTITUTED_POSITION: u32 = 400;
const SUBSTITUTED_UNIFORM: u32 = 64;
const SUBSTITUTED_STATE: u32 = 16;

/// An assignable array up to this many words is a list of locals or registers.
const LISTED_WORDS: usize = 256;
/// The same in `each` and `step`, where a scratch field serves as well and is indexed faster.
const LISTED_WORDS_AT_REST: usize = 16;

impl<'a> Checker<'a> {
    pub fn reserve(&mut self, words: usize, span: Span) -> Res<()> {
        self.storage.words = self.storage.words.saturating_add(words);
        if self.storage.words > MAX_STATE_WORDS {
            let message = format!("the machine's state would exceed {MAX_STATE_WORDS} words");
            return fatal(self.shown(span), message, "use fewer processors or shorter arrays");
        }
        Ok(())
    }

    /// Makes the fields for a value of this shape. The caller declares them.
    pub fn fields(
        &mut self,
        name: &str,
        shape: &Shape,
        (role, usage): (Role, FieldUse),
        span: Span,
    ) -> Res<(Vec<Storage>, Value<'a>)> {
        let processors = self.whole(span)?.size();
        self.reserve(shape.words().saturating_mul(processors), span)?;
        let mut ids = Vec::new();
        for strand in shape.strands(name) {
            let field = ir::Field { name: strand.name, ty: strand.ty, len: strand.len, role };
            ids.push(self.storage.add_field(field, usage));
        }
        let stores: Vec<_> = ids.iter().copied().map(Store::Field).collect();
        let value = Value::stored(shape, &stores, None, self.shown(span));
        Ok((ids.into_iter().map(Storage::Field).collect(), value))
    }

    fn hidden_fields(&mut self, shape: &Shape, usage: FieldUse, span: Span) -> Res<Value<'a>> {
        let (storage, value) = self.fields("let", shape, (Role::Hidden, usage), span)?;
        self.emit_op(span, OpKind::Declare { storage, words: 0 });
        Ok(value)
    }

    pub fn frozen_fields(&mut self, shape: &Shape, span: Span) -> Res<Value<'a>> {
        self.hidden_fields(shape, FieldUse::Frozen, span)
    }

    /// Storage in a rule for a value of this shape.
    pub fn locals(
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
                Scalar::new(ty, Expr::Local(self.storage.add_local(local)))
            }));
        }
        if self.mode.code == Code::Itinerary && self.mode.pure.is_none() {
            let message = format!("a `let` of {} words is too large to travel", shape.words());
            return error(span, message, "keep it in a `var`, which stays at the processor");
        }
        self.hidden_fields(shape, FieldUse::Scratch, span)
    }

    pub fn registers(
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
            return Err(self.lessons.demand(blame, Diagnostic::at(span, message).hint(hint)));
        }
        Ok(shape.build(&mut |ty| {
            Scalar::new(ty, Expr::Register(self.storage.add_register(assignable, blame)))
        }))
    }

    /// Evaluates the word now, into a local.
    pub fn spill(&mut self, word: &Scalar) -> Scalar {
        let facts = self.facts_of(word);
        let repeatable =
            self.mode.pure.is_some() || facts.is_uniform() && self.mode.code != Code::Itinerary;
        let id = self.storage.add_local(Local {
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
    pub fn share(&mut self, word: Scalar) -> Scalar {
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
    pub fn hold(&mut self, value: Value<'a>, span: Span) -> Res<Value<'a>> {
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
                    let (register, value) =
                        (self.storage.add_register(false, facts.blame), self.spend(word));
                    self.emit_op(span, OpKind::Set(register, value));
                    Ok(Scalar::new(word.ty(), Expr::Register(register)).into())
                }
                Value::Array(_) if self.is_steady(&facts, 0) && !facts.scratch => Ok(part.clone()),
                _ => self.copy_of(part, facts, span),
            }
        })
    }

    pub fn hold_scalar(&mut self, word: Scalar, span: Span) -> Res<Scalar> {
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
    pub fn freeze_all(&mut self, value: &Value<'a>, span: Span) -> Res<Value<'a>> {
        value.try_map(&mut |part| {
            let Some(shape) = part.shape() else { return self.not_storable(part, span) };
            let kept = self.frozen_fields(&shape, span)?;
            self.initialise(&kept, part, span)?;
            Ok(kept)
        })
    }

    /// Stores in the checker's own storage, which is allowed even where nothing else may change.
    pub fn initialise(&mut self, target: &Value<'a>, value: &Value<'a>, span: Span) -> Res<()> {
        if self.in_rule() || self.facts(target).is_uniform() {
            return self.write(target, value, span);
        }
        let domain = self.domain(span)?;
        let (body, ()) =
            self.capture(Purity::Expression, |this| this.write(target, value, span))?;
        self.emit_each(span, domain, body);
        Ok(())
    }

    pub fn not_storable<T>(&self, value: &Value<'a>, span: Span) -> Res<T> {
        let hint = "variables hold numbers, bools, links, and tuples, records and arrays of them";
        error(span, format!("{} cannot be stored", value.describe()), hint)
    }
}
