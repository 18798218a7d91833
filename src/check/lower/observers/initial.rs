//! `initial(x)`: the twins that keep state as it was when declared.

use super::*;
use crate::check::value::Store;
use crate::ir::Role;

impl<'a> Checker<'a> {
    /// Gives declared storage a twin for `initial`. At the top level it is made only if it is used.
    pub fn remember(&mut self, storage: Storage, name: Span) {
        let asked = self.lessons.is_remembered(name);
        // A later entry may ask for it, and so does the marking of an answer.
        let may_be_asked = matches!(self.job.purpose, Purpose::Session { .. })
            || self.job.modules.answer.is_some();
        let role = Role::Initial { used: asked || may_be_asked };
        let twin = (asked || self.is_top_level()).then(|| self.storage.add_twin(storage, role));
        self.storage.twins.insert(storage, (name, twin));
        if let Some(to) = twin {
            self.emit_op(name, OpKind::Remember { from: storage, to });
        }
    }

    fn twin(&mut self, storage: Storage, span: Span) -> Res<Storage> {
        let role = *self.storage.role(storage);
        let twin = match (role, self.storage.twins.get(&storage)) {
            (Role::Initial { .. }, _) => return Ok(storage),
            (Role::State, Some((_, Some(twin)))) => *twin,
            (Role::State, Some((name, None))) if self.lessons.remember(*name) => {
                return Err(Stop::Restart);
            }
            _ => {
                return error(
                    span,
                    "only declared state has an initial value",
                    "declare this with `var`, not `let`",
                );
            }
        };
        *self.storage.role(twin) = Role::Initial { used: true };
        Ok(twin)
    }

    fn twin_field(&mut self, field: FieldId, span: Span) -> Res<FieldId> {
        Ok(match self.twin(Storage::Field(field), span)? {
            Storage::Field(twin) => twin,
            _ => field,
        })
    }

    /// A variable's value with its state replaced by that state's twin.
    pub fn as_at_first(&mut self, value: &Value<'a>, span: Span) -> Res<Value<'a>> {
        let contents = |storage| match value {
            Value::Queue(_, shape) | Value::Memory(_, shape) => match storage {
                Storage::Queue(twin) => Value::Queue(twin, shape.clone()),
                Storage::Memory(twin) => Value::Memory(twin, shape.clone()),
                Storage::Field(_) => value.clone(),
            },
            _ => value.clone(),
        };
        match value {
            Value::Queue(queue, _) => return self.twin(Storage::Queue(*queue), span).map(contents),
            Value::Memory(memory, _) => {
                return self.twin(Storage::Memory(*memory), span).map(contents);
            }
            _ => {}
        }
        value.try_map(&mut |part| match part {
            Value::Array(array) => {
                let stores = array.stores.iter().map(|store| match *store {
                    Store::Field(field) if self.storage.usage(field) != FieldUse::Scratch => {
                        self.twin_field(field, span).map(Store::Field)
                    }
                    other => Ok(other),
                });
                let (stores, element, start) =
                    (stores.collect::<Res<_>>()?, array.element.clone(), array.start.clone());
                let constants = array.constants.clone();
                Ok(Value::Array(Rc::new(Array {
                    element,
                    len: array.len,
                    stores,
                    start,
                    constants,
                })))
            }
            Value::Scalar(word) => match word.term() {
                Some(Expr::Field(place)) => {
                    let field = self.twin_field(place.field, span)?;
                    Ok(Scalar::new(word.ty(), Expr::Field(ir::Place { field, ..place.clone() }))
                        .into())
                }
                _ if self.facts_of(word).changing => error(
                    span,
                    "this was computed from state, so it has no initial value",
                    "apply `initial` to the variable itself",
                ),
                _ => Ok(part.clone()),
            },
            _ => Ok(part.clone()),
        })
    }
}
