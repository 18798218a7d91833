//! Follows labels through a run, and writes down the comparators that they meet.

use super::oblivious::{KeyPart, refusal};
use super::{Comparator, MAX_COMPARATORS};
use crate::ir::{FieldId, Rows, Sorted, Span, Storage, Word};
use crate::machine::{Event, Sink};
use crate::source::Diagnostic;
use rustc_hash::FxHashMap;

/// How labels are numbered: by age, then by the input's row (a *token*), then by its column.
#[derive(Clone, Copy)]
pub struct Labels {
    pub wires: usize,
    pub width: usize,
}

pub struct Label {
    pub age: usize,
    pub token: usize,
    pub column: usize,
}

impl Labels {
    /// Far from any constant that a program would put where it also puts keys.
    const FIRST: Word = 0x2b7e_1516_28ae_d2a6;

    pub fn per_age(self) -> Word {
        (self.wires * self.width) as Word
    }

    pub fn rows(self) -> Rows {
        let label = |token, column| Self::FIRST + (token * self.width + column) as Word;
        let column = |column| (0..self.wires).map(|token| label(token, column)).collect();
        Rows { columns: (0..self.width).map(column).collect(), sources: None }
    }

    pub fn read(self, word: Word) -> Option<Label> {
        let number = usize::try_from(word.checked_sub(Self::FIRST)?).ok()?;
        let item = number / self.width;
        Some(Label {
            age: item / self.wires,
            token: item % self.wires,
            column: number % self.width,
        })
    }

    /// The age and token of one whole item.
    pub fn item(self, words: impl ExactSizeIterator<Item = Word>) -> Option<(usize, usize)> {
        let whole = words.len() == self.width;
        let mut labels = words.enumerate().map(|(column, word)| {
            self.read(word).filter(|label| label.column == column).map(|l| (l.age, l.token))
        });
        let first = labels.next()??;
        (whole && labels.all(|label| label == Some(first))).then_some(first)
    }
}

/// Builds the network from the events of the labelled run.
pub struct Follower {
    pub labels: Labels,
    /// The exchanges that compare, by the number that is their name.
    pub exchanges: Vec<(Span, Vec<KeyPart>)>,
    /// The order that the exchanges and the check must share, up to reversal.
    pub key: Option<Vec<KeyPart>>,
    words: FxHashMap<(u32, FieldId, usize), Word>,
    /// By token: how often it has been compared, and the wire that it is now on.
    tokens: Vec<(usize, u32)>,
    pub layers: Vec<Vec<Comparator>>,
    comparators: usize,
    last_step: Option<u64>,
    pub error: Option<Diagnostic>,
}

impl Sink for Follower {
    fn event(&mut self, t: u64, event: &Event) {
        match event {
            _ if self.error.is_some() => {}
            Event::Set { node, field, index, value } => {
                self.words.insert((*node, *field, *index), *value);
            }
            Event::Release(Storage::Field(gone)) => self.words.retain(|key, _| key.1 != *gone),
            Event::Swap { a, b, name, words } => {
                if let Ok(exchange) = name.parse() {
                    self.error = self.compare(t, exchange, [*a, *b], words).err();
                }
                for &(field, index) in words.iter() {
                    let [at_a, at_b] = [*a, *b].map(|node| self.word(node, field, index));
                    self.words.extend([((*a, field, index), at_b), ((*b, field, index), at_a)]);
                }
            }
            _ => {}
        }
    }
}

impl Follower {
    pub fn new(labels: Labels) -> Self {
        Self {
            labels,
            exchanges: Vec::new(),
            key: None,
            words: FxHashMap::default(),
            tokens: (0..labels.wires as u32).map(|wire| (0, wire)).collect(),
            layers: Vec::new(),
            comparators: 0,
            last_step: None,
            error: None,
        }
    }

    fn word(&self, node: u32, field: FieldId, index: usize) -> Word {
        self.words.get(&(node, field, index)).copied().unwrap_or(0)
    }

    /// The token of an item that is whole and not a stale copy.
    fn current(&self, words: impl ExactSizeIterator<Item = Word>) -> Option<usize> {
        let (age, token) = self.labels.item(words)?;
        (self.tokens[token].0 == age).then_some(token)
    }

    fn compare(
        &mut self,
        t: u64,
        exchange: usize,
        ends: [u32; 2],
        words: &[(FieldId, usize)],
    ) -> Result<(), Diagnostic> {
        let (span, key) = self.exchanges[exchange].clone();
        let token = |node| self.current(words.iter().map(|&(f, index)| self.word(node, f, index)));
        let (Some(a), Some(b)) = (token(ends[0]), token(ends[1])) else {
            let reason = format!("step {t} compares a copy, a part of an item or a constant");
            return Err(refusal(span, reason));
        };
        if a == b {
            return Err(refusal(span, format!("step {t} compares a key with its own copy")));
        }
        let [(age_a, wire_a), (age_b, wire_b)] = [self.tokens[a], self.tokens[b]];
        (self.tokens[a], self.tokens[b]) = ((age_a + 1, wire_b), (age_b + 1, wire_a));
        let reversed = self.is_reversed(key, span)?;
        let (low, high) = if reversed { (wire_b, wire_a) } else { (wire_a, wire_b) };
        match self.layers.last_mut() {
            Some(layer) if self.last_step == Some(t) => layer.push(Comparator { low, high }),
            _ => self.layers.push(vec![Comparator { low, high }]),
        }
        self.last_step = Some(t);
        self.comparators += 1;
        if self.comparators > MAX_COMPARATORS {
            return Err(Diagnostic::at(span, format!("more than {MAX_COMPARATORS} comparators"))
                .hint("choose a smaller size with `-p`"));
        }
        Ok(())
    }

    /// Whether `key` is the reverse of the order in force, which starts with an ascending word.
    fn is_reversed(&mut self, mut key: Vec<KeyPart>, span: Span) -> Result<bool, Diagnostic> {
        let reversed = key.first().is_some_and(|part| part.descending);
        key.iter_mut().for_each(|part| part.descending ^= reversed);
        if *self.key.get_or_insert_with(|| key.clone()) != key {
            return Err(refusal(
                span,
                "this orders the items by other fields than an earlier exchange",
            ));
        }
        Ok(reversed)
    }

    /// The wires in the order in which the check wants their values to ascend.
    pub fn order(
        &mut self,
        sorted: &Sorted,
        span: Span,
        items: &Rows,
        original: &Rows,
    ) -> Result<Vec<u32>, Diagnostic> {
        // An item that is its own key is listed once.
        let item_start = if sorted.items.width == sorted.keys { 0 } else { sorted.keys };
        let row = |rows: &Rows, row: usize| -> Vec<Word> {
            rows.columns[item_start..].iter().map(|column| column[row]).collect()
        };
        let every_token = |tokens: Option<Vec<usize>>| {
            let mut seen = tokens.clone()?;
            seen.sort_unstable();
            tokens.filter(|_| seen.into_iter().eq(0..self.labels.wires))
        };
        let first = (0..original.len()).map(|k| {
            let (age, token) = self.labels.item(row(original, k).into_iter())?;
            (age == 0).then_some(token)
        });
        let last = (0..items.len()).map(|k| self.current(row(items, k).into_iter()));
        let (Some(_), Some(tokens)) = (every_token(first.collect()), every_token(last.collect()))
        else {
            return Err(refusal(
                span,
                "this check does not see each item of the input exactly once",
            ));
        };

        let part = |word: Word| {
            // A negated float has its sign bit set, but `FloatOrder` then makes it a negated int.
            let label = self.labels.read(word.checked_abs()?)?;
            Some((label.age, label.token, KeyPart { column: label.column, descending: word < 0 }))
        };
        let mut reversed = false;
        let mut keys = Vec::new();
        for (k, &token) in tokens.iter().enumerate() {
            let own =
                |(age, of, part)| (of == token && age == self.tokens[token].0).then_some(part);
            let key = items.columns[..sorted.keys].iter().map(|column| own(part(column[k])?));
            keys.push(key.collect::<Option<Vec<_>>>());
        }
        keys.dedup();
        for key in keys.iter().cloned() {
            let key = key.filter(|_| keys.len() == 1);
            let key = key.ok_or_else(|| refusal(span, "this check's key is not the item's own"))?;
            reversed = self.is_reversed(key, span)?;
        }
        let mut order: Vec<u32> = tokens.into_iter().map(|token| self.tokens[token].1).collect();
        if reversed {
            order.reverse();
        }
        Ok(order)
    }
}
