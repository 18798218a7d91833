//! The types of values that can be stored, and how they are laid out in words.

use super::{Group, GroupKind, Scalar, Value};
use crate::ir::{Column, Span, Type};
use std::fmt;
use std::rc::Rc;

#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    Word(Type),
    Tuple(Rc<[Shape]>),
    Record(Rc<Record>),
    Array(Rc<Shape>, usize),
    /// The handle of a packet that holds this.
    Packet(Rc<Shape>),
}

#[derive(Debug, PartialEq)]
pub struct Record {
    pub span: Span,
    pub name: String,
    pub names: Vec<String>,
    pub shapes: Vec<Shape>,
}

/// One word of a shape, with all its repetitions if it lies within arrays.
pub struct Strand {
    pub name: String,
    pub ty: Type,
    pub len: Option<usize>,
}

impl Shape {
    pub const INT: Self = Self::Word(Type::Int);

    /// The parts of a tuple or record.
    pub fn parts(&self) -> &[Shape] {
        match self {
            Self::Tuple(parts) => parts,
            Self::Record(record) => &record.shapes,
            _ => &[],
        }
    }

    pub fn words(&self) -> usize {
        match self {
            Self::Word(_) | Self::Packet(_) => 1,
            Self::Array(element, len) => element.words().saturating_mul(*len),
            _ => self.parts().iter().fold(0, |sum, part| sum.saturating_add(part.words())),
        }
    }

    pub fn depth(&self) -> usize {
        match self {
            Self::Array(element, _) => 1 + element.depth(),
            _ => self.parts().iter().map(|part| 1 + part.depth()).max().unwrap_or(0),
        }
    }

    pub fn strand_count(&self) -> usize {
        match self {
            Self::Word(_) | Self::Packet(_) => 1,
            Self::Array(element, _) => element.strand_count(),
            _ => self.parts().iter().map(Self::strand_count).sum(),
        }
    }

    pub fn contains(&self, wanted: &impl Fn(&Self) -> bool) -> bool {
        match self {
            _ if wanted(self) => true,
            Self::Array(element, _) => element.contains(wanted),
            _ => self.parts().iter().any(|part| part.contains(wanted)),
        }
    }

    /// The shape that holds values of both.
    pub fn join(&self, other: &Self) -> Option<Self> {
        use Type::*;
        match (self, other) {
            _ if self == other => Some(self.clone()),
            (Self::Word(Int | Node), Self::Word(Int | Node)) => Some(Self::INT),
            (Self::Word(Int | Node | Float), Self::Word(Int | Node | Float)) => {
                Some(Self::Word(Float))
            }
            (Self::Array(a, len), Self::Array(b, other_len)) if len == other_len => {
                Some(Self::Array(Rc::new(a.join(b)?), *len))
            }
            (Self::Tuple(a), Self::Tuple(b)) if a.len() == b.len() => a
                .iter()
                .zip(b.iter())
                .map(|(a, b)| a.join(b))
                .collect::<Option<_>>()
                .map(Self::Tuple),
            (Self::Packet(a), _) => a.join(other),
            (_, Self::Packet(b)) => self.join(b),
            _ => None,
        }
    }

    /// The same, with packets replaced by what they hold.
    pub fn contents(&self) -> Self {
        match self {
            Self::Packet(contents) => (**contents).clone(),
            Self::Tuple(parts) => Self::Tuple(parts.iter().map(Self::contents).collect()),
            Self::Array(element, len) => Self::Array(Rc::new(element.contents()), *len),
            _ => self.clone(),
        }
    }

    /// A value of this shape, word by word.
    pub fn build<'a>(&self, word: &mut impl FnMut(Type) -> Scalar) -> Value<'a> {
        match self {
            Self::Word(ty) => Value::Scalar(word(*ty)),
            Self::Packet(contents) => Value::Packet(word(Type::Int), contents.clone()),
            Self::Array(element, len) => {
                Group::of(GroupKind::List, (0..*len).map(|_| element.build(word)).collect())
            }
            _ => self.group(self.parts().iter().map(|part| part.build(word)).collect()),
        }
    }

    /// A tuple or record of this shape.
    pub fn group<'a>(&self, items: Vec<Value<'a>>) -> Value<'a> {
        match self {
            Self::Record(record) => Group::of(GroupKind::Record(record.clone()), items),
            _ => Group::of(GroupKind::Tuple, items),
        }
    }

    pub fn zero<'a>(&self) -> Value<'a> {
        self.build(&mut Scalar::zero)
    }

    /// One column per word. A record's fields go by their own names, anything else by `name`.
    pub fn columns(&self, name: &str) -> Vec<Column> {
        let mut columns = Vec::new();
        self.push_columns(self.column_prefix(name).into(), &mut columns);
        columns
    }

    /// The same columns, in the order in which a variable stores them: strand by strand.
    pub fn stored_columns(&self, name: &str) -> Vec<Column> {
        let columns = |Strand { name, ty, len }| match len {
            None => vec![Column { name, ty }],
            Some(len) => (0..len).map(|i| Column { name: format!("{name}[{i}]"), ty }).collect(),
        };
        self.strands(self.column_prefix(name)).into_iter().flat_map(columns).collect()
    }

    pub fn strands(&self, name: &str) -> Vec<Strand> {
        match self {
            Self::Word(ty) => vec![Strand { name: name.into(), ty: *ty, len: None }],
            Self::Packet(_) => Self::INT.strands(name),
            Self::Array(element, len) => {
                let repeat = |s: Strand| Strand { len: Some(s.len.unwrap_or(1) * len), ..s };
                element.strands(name).into_iter().map(repeat).collect()
            }
            _ => {
                let parts = self.parts().iter().enumerate();
                parts.flat_map(|(i, part)| part.strands(&self.part_name(name, i))).collect()
            }
        }
    }

    fn column_prefix<'n>(&self, name: &'n str) -> &'n str {
        if matches!(self, Self::Record(_)) { "" } else { name }
    }

    fn push_columns(&self, name: String, columns: &mut Vec<Column>) {
        match self {
            Self::Word(ty) => columns.push(Column { name, ty: *ty }),
            Self::Packet(contents) => contents.push_columns(name, columns),
            Self::Array(element, len) => {
                (0..*len).for_each(|i| element.push_columns(format!("{name}[{i}]"), columns))
            }
            _ => {
                for (i, part) in self.parts().iter().enumerate() {
                    part.push_columns(self.part_name(&name, i), columns);
                }
            }
        }
    }

    fn part_name(&self, whole: &str, index: usize) -> String {
        let dot = if whole.is_empty() { "" } else { "." };
        match self {
            Self::Record(record) => format!("{whole}{dot}{}", record.names[index]),
            _ => format!("{whole}{dot}{index}"),
        }
    }

    /// For a sentence: "an int".
    pub fn with_article(&self) -> String {
        match self {
            Self::Word(Type::Int) => "an int".into(),
            Self::Word(_) => format!("a {self}"),
            Self::Tuple(_) => format!("a tuple {self}"),
            Self::Record(_) => format!("a record `{self}`"),
            Self::Array(..) => format!("an array {self}"),
            Self::Packet(_) => "a packet".into(),
        }
    }
}

pub const TYPES: [(&str, Type); 5] = [
    ("int", Type::Int),
    ("float", Type::Float),
    ("bool", Type::Bool),
    ("node", Type::Node),
    ("link", Type::Link),
];

impl fmt::Display for Shape {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Word(ty) => {
                out.write_str(TYPES.iter().find(|(_, known)| known == ty).map_or("", |t| t.0))
            }
            Self::Tuple(parts) => {
                write!(
                    out,
                    "({})",
                    parts.iter().map(Self::to_string).collect::<Vec<_>>().join(", ")
                )
            }
            Self::Record(record) => out.write_str(&record.name),
            Self::Array(element, len) => write!(out, "[{element}; {len}]"),
            Self::Packet(contents) => write!(out, "packet of {contents}"),
        }
    }
}
