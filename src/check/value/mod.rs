//! What an expression is worth to the checker: a tree whose leaves are single words.
//!
//! The tree is always known before the run; the leaves need not be. A variable is such a tree too,
//! with leaves that name storage, so reading a field and assigning to it walk the same way.

mod scalar;
mod shape;

pub use scalar::{Scalar, same, size_of_node};
pub use shape::{Record, Shape, TYPES};

use super::builtins::Builtin;
use super::lower::Env;
use super::view::{Selection, View};
use crate::ir::{Expr, FieldId, MemoryId, Place, QueueId, Span, TableId, ToUsize};
use crate::syntax::ast;
use std::rc::Rc;

#[derive(Clone)]
pub enum Value<'a> {
    /// What a statement gives.
    Unit,
    /// Of a branch that jumps away, or whose value nobody reads.
    Never,
    /// Such as `input_rows` without a file.
    Absent,
    Scalar(Scalar),
    Text(Rc<[Part]>),
    Group(Rc<Group<'a>>),
    Array(Rc<Array>),
    Sparse(Rc<Sparse<'a>>),
    Range(Rc<Range>),
    /// A handle, and what the packet holds.
    Packet(Scalar, Rc<Shape>),
    Queue(QueueId, Rc<Shape>),
    Memory(MemoryId, Rc<Shape>),
    /// What `observe` adds to, by the span of its name where that is first observed.
    Collection(Span),
    Function(Rc<Function<'a>>),
    Constructor(Rc<Record>),
    Builtin(Builtin),
    View(Rc<Selection>),
    /// `at(V)`
    Remote(Scalar),
}

#[derive(Clone)]
pub enum Part {
    Literal(String),
    Value(Scalar),
}

#[derive(Clone)]
pub struct Group<'a> {
    pub kind: GroupKind,
    pub items: Vec<Value<'a>>,
    /// Summaries of the items, so that passing a large table around costs nothing.
    pub is_static: bool,
    pub words: usize,
    pub depth: u8,
}

#[derive(Clone, PartialEq)]
pub enum GroupKind {
    Tuple,
    List,
    Record(Rc<Record>),
}

/// An array in storage, or a stretch of one. Each strand of the element has its own store.
pub struct Array {
    pub element: Shape,
    pub len: usize,
    pub stores: Vec<Store>,
    /// Where element 0 is, if this array lies within another.
    pub start: Option<Scalar>,
    pub constants: Option<Rc<Constants>>,
}

/// The rows of an `input const`, so that one at a known index is known before the run.
pub struct Constants {
    pub input: String,
    /// One for each word of a row.
    pub columns: Vec<std::sync::Arc<[crate::ir::Word]>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Store {
    Field(FieldId),
    Table(TableId),
}

/// A list whose items are there only where their conditions hold, such as `links`.
pub struct Sparse<'a> {
    pub items: Vec<(Scalar, Value<'a>)>,
    pub never_empty: bool,
}

#[derive(Clone)]
pub struct Range {
    pub from: Scalar,
    pub to: Scalar,
    pub reversed: bool,
}

#[derive(Clone)]
pub struct Function<'a> {
    pub code: Callee<'a>,
    pub env: Env<'a>,
    /// The view in which it was written; `None` is the whole machine.
    pub view: Option<Rc<View>>,
    /// A lambda does, and so does a `fn` that is passed by name. Otherwise the caller's view holds.
    pub keeps_view: bool,
}

#[derive(Clone, Copy)]
pub enum Callee<'a> {
    Fn(&'a ast::Function),
    Proc(&'a ast::Function),
    Lambda(&'a [ast::Name], &'a ast::Expr),
}

impl<'a> Group<'a> {
    pub fn of(kind: GroupKind, items: Vec<Value<'a>>) -> Value<'a> {
        let mut group = Self { kind, items: Vec::new(), is_static: true, words: 0, depth: 1 };
        items.iter().for_each(|item| group.note(item));
        group.items = items;
        Value::Group(Rc::new(group))
    }

    /// Brings the summaries up to date with a new item.
    pub fn note(&mut self, item: &Value<'a>) {
        self.is_static &= item.is_static();
        self.words = self.words.saturating_add(item.words());
        if let Value::Group(inner) = item {
            self.depth = self.depth.max(inner.depth.saturating_add(1));
        }
    }
}

impl Array {
    /// The element at `index`, which must be in range.
    pub fn get<'a>(&self, index: Scalar, span: Span) -> Value<'a> {
        if let (Some(table), Some(row)) = (&self.constants, index.word())
            && row.to_usize() < self.len
        {
            let mut words = table.columns.iter().map(|column| column[row.to_usize()]);
            return self.element.build(&mut |ty| Scalar::Const(ty, words.next().unwrap_or(0)));
        }
        let index = match &self.start {
            Some(start) => start.clone() + index,
            None => index,
        };
        Value::stored(&self.element, &self.stores, Some(index), span)
    }
}

impl Range {
    pub fn len(&self) -> Option<usize> {
        Some(self.to.word()?.saturating_sub(self.from.word()?).max(0).to_usize())
    }

    /// The item that a loop reaches after `done` others.
    pub fn nth(&self, done: Scalar) -> Scalar {
        if self.reversed { self.to.clone() - 1 - done } else { self.from.clone() + done }
    }
}

impl<'a> From<Scalar> for Value<'a> {
    fn from(scalar: Scalar) -> Self {
        Self::Scalar(scalar)
    }
}

impl<'a> Value<'a> {
    pub fn text(text: &str) -> Self {
        Self::Text(Rc::new([Part::Literal(text.into())]))
    }

    pub fn list(items: Vec<Self>) -> Self {
        Group::of(GroupKind::List, items)
    }

    pub fn tuple(items: Vec<Self>) -> Self {
        Group::of(GroupKind::Tuple, items)
    }

    /// What lies in `stores`, one per strand of `shape`; within arrays, at `index`.
    pub fn stored(shape: &Shape, stores: &[Store], index: Option<Scalar>, span: Span) -> Self {
        match shape {
            Shape::Word(_) | Shape::Packet(_) => shape.build(&mut |ty| {
                let index = index.as_ref().map(Scalar::operand);
                let expr = match (stores[0], index) {
                    (Store::Field(field), index) => Expr::Field(Place { field, index, span }),
                    (Store::Table(table), index) => {
                        Expr::Table(table, index.unwrap_or(Scalar::int(0).operand()), span)
                    }
                };
                Scalar::new(ty, expr)
            }),
            Shape::Array(element, len) => Self::Array(Rc::new(Array {
                element: (**element).clone(),
                len: *len,
                stores: stores.to_vec(),
                start: index.map(|index| index * *len),
                constants: None,
            })),
            _ => {
                let mut rest = stores;
                let parts = shape.parts().iter().map(|part| {
                    let (own, others) = rest.split_at(part.strand_count());
                    rest = others;
                    Self::stored(part, own, index.clone(), span)
                });
                shape.group(parts.collect())
            }
        }
    }

    /// Whether all of it is known before the run. Names of queues and functions are.
    pub fn is_static(&self) -> bool {
        match self {
            Self::Scalar(scalar) => scalar.word().is_some(),
            Self::Group(group) => group.is_static,
            Self::Array(_) | Self::Sparse(_) | Self::Packet(..) => false,
            Self::Text(_) | Self::Range(_) | Self::Remote(_) => {
                let mut known = true;
                self.visit(&mut |leaf| known &= leaf.word().is_some());
                known
            }
            _ => true,
        }
    }

    pub fn words(&self) -> usize {
        match self {
            Self::Group(group) => group.words.max(1),
            Self::Array(array) => array.element.words().saturating_mul(array.len),
            Self::Sparse(sparse) => sparse.items.iter().map(|(_, item)| 1 + item.words()).sum(),
            _ => 1,
        }
    }

    /// The number of items, if it is a list or an array.
    pub fn len(&self) -> Option<usize> {
        match self {
            Self::Group(group) if group.kind == GroupKind::List => Some(group.items.len()),
            Self::Array(array) => Some(array.len),
            _ => None,
        }
    }

    /// Item `index` of a list, tuple, record or array, which must have it.
    pub fn item(&self, index: usize, span: Span) -> Self {
        match self {
            Self::Group(group) => group.items[index].clone(),
            Self::Array(array) => array.get(Scalar::count(index), span),
            _ => Self::Never,
        }
    }

    /// Its type, if it can be stored.
    pub fn shape(&self) -> Option<Shape> {
        match self {
            Self::Scalar(scalar) => Some(Shape::Word(scalar.ty())),
            Self::Packet(_, contents) => Some(Shape::Packet(contents.clone())),
            Self::Array(array) => Some(Shape::Array(Rc::new(array.element.clone()), array.len)),
            Self::Group(group) => match &group.kind {
                GroupKind::Record(record) => Some(Shape::Record(record.clone())),
                GroupKind::Tuple => {
                    group.items.iter().map(Self::shape).collect::<Option<_>>().map(Shape::Tuple)
                }
                GroupKind::List => {
                    let mut shapes = group.items.iter().map(Self::shape);
                    let first = shapes.next().unwrap_or(Some(Shape::INT))?;
                    let element = shapes.try_fold(first, |all, shape| all.join(&shape?))?;
                    Some(Shape::Array(Rc::new(element), group.items.len()))
                }
            },
            _ => None,
        }
    }

    /// Visits the leaves outside static groups. An array in storage shows its first element's.
    pub fn visit(&self, visit: &mut dyn FnMut(&Scalar)) {
        match self {
            Self::Scalar(leaf) | Self::Packet(leaf, _) | Self::Remote(leaf) => visit(leaf),
            Self::Text(parts) => parts.iter().for_each(|part| match part {
                Part::Value(leaf) => visit(leaf),
                Part::Literal(_) => {}
            }),
            Self::Group(group) if !group.is_static => {
                group.items.iter().for_each(|item| item.visit(visit))
            }
            Self::Array(_) => self.item(0, Span::default()).visit(visit),
            Self::Sparse(sparse) => {
                for (present, item) in &sparse.items {
                    visit(present);
                    item.visit(visit);
                }
            }
            Self::Range(range) => [&range.from, &range.to].into_iter().for_each(visit),
            _ => {}
        }
    }

    /// Replaces each leaf that is not static, and each array in storage, by what `change` makes of it.
    pub fn try_map<E>(&self, change: &mut dyn FnMut(&Self) -> Result<Self, E>) -> Result<Self, E> {
        fn leaf<'a, E>(
            scalar: &Scalar,
            change: &mut dyn FnMut(&Value<'a>) -> Result<Value<'a>, E>,
        ) -> Result<Scalar, E> {
            match Value::Scalar(scalar.clone()).try_map(change)? {
                Value::Scalar(changed) => Ok(changed),
                _ => Ok(scalar.clone()),
            }
        }
        Ok(match self {
            _ if self.is_static() => self.clone(),
            Self::Packet(handle, contents) => Self::Packet(leaf(handle, change)?, contents.clone()),
            Self::Remote(node) => Self::Remote(leaf(node, change)?),
            Self::Text(parts) => {
                let parts = parts.iter().map(|part| match part {
                    Part::Value(value) => leaf(value, change).map(Part::Value),
                    Part::Literal(_) => Ok(part.clone()),
                });
                Self::Text(parts.collect::<Result<_, E>>()?)
            }
            Self::Group(group) => {
                let items = group.items.iter().map(|item| item.try_map(change));
                Group::of(group.kind.clone(), items.collect::<Result<_, E>>()?)
            }
            Self::Sparse(sparse) => {
                let items = (sparse.items.iter())
                    .map(|(present, item)| Ok((leaf(present, change)?, item.try_map(change)?)))
                    .collect::<Result<_, E>>()?;
                Self::Sparse(Rc::new(Sparse { items, never_empty: sparse.never_empty }))
            }
            Self::Range(range) => Self::Range(Rc::new(Range {
                from: leaf(&range.from, change)?,
                to: leaf(&range.to, change)?,
                reversed: range.reversed,
            })),
            _ => change(self)?,
        })
    }

    /// Replaces each leaf that is not static. Arrays in storage stay.
    pub fn map_leaves(&self, mut change: impl FnMut(&Scalar) -> Scalar) -> Self {
        let Ok(changed) = self.try_map::<std::convert::Infallible>(&mut |part| match part {
            Self::Scalar(leaf) => Ok(change(leaf).into()),
            _ => Ok(part.clone()),
        });
        changed
    }

    /// For a sentence: "an int", "a queue".
    pub fn describe(&self) -> String {
        let kind = match self {
            Self::Unit | Self::Never => "no value",
            Self::Absent => "an absent value",
            Self::Text(parts) => match &**parts {
                [Part::Literal(text)] => return format!("the string {text:?}"),
                _ => "a string",
            },
            Self::Range(_) => "a range",
            Self::Queue(..) => "a queue",
            Self::Memory(..) => "shared memory",
            Self::Collection(_) => "a collection of observed values",
            Self::Function(function) if matches!(function.code, Callee::Proc(_)) => "a proc",
            Self::Function(_) | Self::Builtin(_) => "a function",
            Self::Constructor(_) => "a record type",
            Self::View(_) => "a view",
            Self::Remote(_) => "`at(…)`",
            Self::Sparse(_) => "a list whose length varies",
            _ => return self.shape().map_or("a mixed list".into(), |shape| shape.with_article()),
        };
        kind.into()
    }
}
