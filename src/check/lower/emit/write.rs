//! Storing a value, word by word, where the leaves of a target point.

use super::*;
use crate::ir::{Node, Place, Slot, Uses};

/// A longer array is copied by a loop.
const COPIED_WORD_BY_WORD: usize = 32;

#[derive(Default)]
struct Writes<'a> {
    words: Vec<(Scalar, Scalar)>,
    arrays: Vec<(Value<'a>, Value<'a>)>,
}

impl<'a> Checker<'a> {
    /// Stores `value` where the leaves of `target` point. All words are read before any is written.
    pub fn write(&mut self, target: &Value<'a>, value: &Value<'a>, span: Span) -> Res<()> {
        let mut writes = Writes::default();
        self.pair_up(target, value, &mut writes, span)?;
        let Writes { mut words, arrays } = writes;
        let chosen = words.iter().any(|(target, _)| matches!(target.term(), Some(Expr::If(..))));
        if chosen || overwrites_input(&words) || !arrays.is_empty() {
            for (_, word) in words.iter_mut().filter(|(_, word)| word.word().is_none()) {
                *word = if self.in_rule() {
                    self.spill(word)
                } else {
                    self.hold_scalar(word.clone(), span)?
                };
            }
        }
        for (target, source) in arrays {
            self.copy_array(&target, &source, span)?;
        }
        self.write_cell(&mut words, span);
        words.iter().for_each(|(target, word)| self.write_word(target, word, span));
        Ok(())
    }

    fn pair_up(
        &mut self,
        target: &Value<'a>,
        value: &Value<'a>,
        writes: &mut Writes<'a>,
        span: Span,
    ) -> Res<()> {
        self.burn(1, span)?;
        match (target, value) {
            (Value::Scalar(leaf), _) => {
                writes.words.push((leaf.clone(), self.as_shared_type(value, leaf.ty(), span)?))
            }
            (Value::Packet(slot, held), Value::Packet(handle, contents))
                if held == contents && self.holds_handle(slot) =>
            {
                let handle = self.own_or_resident(handle, span)?;
                writes.words.push((slot.clone(), handle));
            }
            (Value::Packet(..), _) => self.pair_up(&self.contents(target), value, writes, span)?,
            (_, Value::Packet(..)) => self.pair_up(target, &self.contents(value), writes, span)?,
            (Value::Array(array), _) if value.len() == Some(array.len) => {
                let repeats = array.len > COPIED_WORD_BY_WORD
                    && (value.is_static()
                        || matches!(value, Value::Array(_))
                        || sole_item(value).is_some());
                if repeats {
                    writes.arrays.push((target.clone(), value.clone()));
                    return Ok(());
                }
                for i in 0..array.len {
                    self.pair_up(&target.item(i, span), &value.item(i, span), writes, span)?;
                }
            }
            (Value::Group(group), _) if fits(group, value) => {
                for (i, part) in group.items.iter().enumerate() {
                    self.pair_up(part, &value.item(i, span), writes, span)?;
                }
            }
            _ => return self.mismatch(&target.describe(), value, span),
        }
        Ok(())
    }

    fn holds_handle(&self, slot: &Scalar) -> bool {
        matches!(slot.term(), Some(Expr::Local(id)) if self.storage.local(*id).holds_any_packet)
    }

    fn copy_array(&mut self, target: &Value<'a>, source: &Value<'a>, span: Span) -> Res<()> {
        let sole = sole_item(source).map(|item| self.spill_all(&item));
        let len = target.len().unwrap_or(0);
        self.count_through(len, span, |this, index| {
            let at = Step::Index(index.into(), span);
            let item = sole.clone().map_or_else(|| this.descend(source, &at, span), Ok)?;
            let element = this.descend(target, &at, span)?;
            this.write(&element, &item, span)
        })
    }

    pub fn spill_all(&mut self, value: &Value<'a>) -> Value<'a> {
        value.map_leaves(|leaf| self.spill(leaf))
    }

    /// Takes the words of a shared cell out of `words`, and writes them at once.
    fn write_cell(&mut self, words: &mut Vec<(Scalar, Scalar)>, span: Span) {
        let Some(Expr::Cell { memory, index, span: place, .. }) =
            words.first().and_then(|(t, _)| t.term()).cloned()
        else {
            return;
        };
        let mut values = vec![None; self.storage.memory(memory).columns.len()];
        for (target, word) in words.drain(..) {
            match target.term() {
                Some(Expr::Cell { column, .. }) => values[*column] = Some(word.expr()),
                _ => self.write_word(&target, &word, span),
            }
        }
        self.emit(Stmt::Write { memory, index: (*index).clone(), values, span: place });
    }

    fn write_word(&mut self, target: &Scalar, word: &Scalar, span: Span) {
        match target.term() {
            _ if target.same(word) => {}
            Some(Expr::Local(local)) => self.emit(Stmt::Set(*local, word.expr())),
            Some(Expr::Register(register)) => {
                let value = self.spend(word);
                self.emit_op(span, OpKind::Set(*register, value));
            }
            Some(Expr::Field(place)) => {
                let word = match self.storage.usage(place.field) {
                    FieldUse::Counter(Some(modulus)) => word.clone() % Scalar::int(modulus),
                    _ => word.clone(),
                };
                let span = if place.index.is_some() { place.span } else { self.shown(span) };
                self.emit(Stmt::Store(Place { span, ..place.clone() }, word.expr()));
            }
            Some(Expr::Packet(handle, Slot::Column(column))) => self.emit(Stmt::StorePacket {
                packet: (**handle).clone(),
                column: *column,
                value: word.expr(),
            }),
            Some(Expr::Cell { .. }) => {
                self.write_cell(&mut vec![(target.clone(), word.clone())], span)
            }
            _ => match target.as_choice() {
                Some([condition, then, otherwise]) => {
                    let [then, otherwise]: [Body; 2] = [then, otherwise]
                        .map(|leaf| self.collect(|this| this.write_word(&leaf, word, span)).0);
                    self.emit_if(span, &condition, then, otherwise);
                }
                // An index is out of range: evaluating the target says so.
                None => self.evaluate_for_failure(target, span),
            },
        }
    }

    pub fn evaluate_for_failure(&mut self, word: &Scalar, span: Span) {
        if self.in_rule() {
            self.spill(word);
        } else {
            let unused = self.storage.add_register(false, Blame::Nothing);
            self.emit_op(span, OpKind::Set(unused, word.expr()));
        }
    }
}

/// Whether `value` has the same parts as the group.
pub fn fits(group: &Group, value: &Value) -> bool {
    match value {
        Value::Group(other) => other.kind == group.kind && other.items.len() == group.items.len(),
        _ => group.kind == GroupKind::List && value.len() == Some(group.items.len()),
    }
}

/// The item of a list whose items are all the same.
fn sole_item<'a>(list: &Value<'a>) -> Option<Value<'a>> {
    let Value::Group(group) = list else { return None };
    let first = group.items.first()?;
    let same = |item: &Value<'a>| match (first, item) {
        (Value::Scalar(a), Value::Scalar(b)) => a.same(b),
        (Value::Group(a), Value::Group(b)) => Rc::ptr_eq(a, b),
        _ => false,
    };
    group.items.iter().all(same).then(|| first.clone())
}

/// Whether writing the words in turn could change one that is still to be read.
fn overwrites_input(words: &[(Scalar, Scalar)]) -> bool {
    let mut written = Uses::default();
    words.iter().enumerate().any(|(i, (target, word))| {
        let mut clash = false;
        if let Some(term) = word.term().filter(|_| i > 0) {
            Node::Expr(term).walk(&mut |node| {
                clash |= match node {
                    Node::Expr(Expr::Field(place)) => written.fields_written.contains(&place.field),
                    Node::Expr(Expr::Local(local)) => written.locals_read.contains(local),
                    Node::Expr(Expr::Register(register)) => written.registers.contains(register),
                    Node::Expr(Expr::Packet(..)) => written.edits_packets,
                    _ => false,
                }
            });
        }
        match target.term() {
            Some(Expr::Field(place)) => _ = written.fields_written.insert(place.field),
            Some(Expr::Local(local)) => _ = written.locals_read.insert(*local),
            Some(Expr::Register(register)) => _ = written.registers.insert(*register),
            Some(Expr::Packet(..)) => written.edits_packets = true,
            _ => {}
        }
        clash
    })
}
