//! Follows labels through a run, and writes down the comparators that they meet.

use super::oblivious::{KeyPart, refusal};
use super::queues::{Port, Queues};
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

/// Where a program makes one of its comparisons.
pub struct Origin {
    pub step: u64,
    /// The same twice, if a processor puts its own queue in order.
    pub processors: [u32; 2],
    pub exchange: Span,
}

/// An [`Origin`] for each of millions of comparators, in few bytes.
#[derive(Default)]
pub struct Origins {
    exchanges: Vec<Span>,
    /// For each layer: its step, and the number of its first comparator.
    steps: Vec<(u64, usize)>,
    /// The exchange's number, and the processors, of which there are at most `MAX_WIRES`.
    comparators: Vec<(u32, [u16; 2])>,
}

impl Origins {
    pub(super) fn span(&self, exchange: usize) -> Span {
        self.exchanges[exchange]
    }

    /// `comparator` counts from 0, layer after layer.
    pub fn of(&self, comparator: usize) -> Origin {
        let (exchange, ends) = self.comparators[comparator];
        let layer = self.steps.partition_point(|&(_, first)| first <= comparator) - 1;
        Origin {
            step: self.steps[layer].0,
            processors: ends.map(u32::from),
            exchange: self.exchanges[exchange as usize],
        }
    }
}

/// Builds the network from the events of the labelled run.
pub struct Follower {
    pub labels: Labels,
    /// The orders of the exchanges that compare, by the number that is their name.
    orders: Vec<Vec<KeyPart>>,
    pub origins: Origins,
    /// The order that the exchanges and the check must share, up to reversal.
    pub key: Option<Vec<KeyPart>>,
    words: FxHashMap<(u32, FieldId, usize), Word>,
    /// By token: how often it has been compared, and the wire that it is now on.
    tokens: Vec<(usize, u32)>,
    pub layers: Vec<Vec<Comparator>>,
    /// By wire: how many layers there were once it had last been used.
    used_until: Vec<usize>,
    /// The collection of the first [`Port`].
    pub first_port: usize,
    queues: Queues,
    pub error: Option<Diagnostic>,
}

impl Sink for Follower {
    fn event(&mut self, t: u64, event: &Event) {
        match event {
            _ if self.error.is_some() => {}
            Event::Set { node, field, index, value } => {
                self.words.insert((*node, *field, *index), *value);
            }
            Event::Observe { node, collection, value } => {
                if let Some(port) = collection.index().checked_sub(self.first_port) {
                    self.with_queues(|queues, it| queues.hear(it, *node, Port::ALL[port], *value));
                }
            }
            Event::Step { .. } => self.with_queues(|queues, it| queues.step(it, t)),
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
    pub fn new(labels: Labels, first_port: usize) -> Self {
        Self {
            labels,
            orders: Vec::new(),
            origins: Origins::default(),
            key: None,
            words: FxHashMap::default(),
            tokens: (0..labels.wires as u32).map(|wire| (0, wire)).collect(),
            layers: Vec::new(),
            used_until: vec![0; labels.wires],
            first_port,
            queues: Queues::default(),
            error: None,
        }
    }

    /// Notes an exchange that compares, and gives its number.
    pub fn add_exchange(&mut self, span: Span, order: Vec<KeyPart>) -> usize {
        self.origins.exchanges.push(span);
        self.orders.push(order);
        self.orders.len() - 1
    }

    pub fn order_alike(&self, exchange: usize, other: usize) -> bool {
        self.orders[exchange] == self.orders[other]
    }

    fn with_queues(&mut self, work: impl FnOnce(&mut Queues, &mut Self) -> Result<(), Diagnostic>) {
        let mut queues = std::mem::take(&mut self.queues);
        self.error = work(&mut queues, self).err();
        self.queues = queues;
    }

    /// The token of an item that the run is about to age, if it is whole and not a stale copy.
    pub fn age(&mut self, words: &[Word]) -> Option<usize> {
        let token = self.current(words.iter().copied())?;
        self.tokens[token].0 += 1;
        Some(token)
    }

    /// Compares two packets' keys, and leaves their tokens in the order of their labels.
    pub fn order_pair(
        &mut self,
        t: u64,
        exchange: usize,
        ends: [u32; 2],
        pair: &mut [usize; 2],
    ) -> Result<(), Diagnostic> {
        let wires = pair.map(|token| self.tokens[token].1);
        pair.sort_unstable_by_key(|&token| (self.tokens[token].0, token));
        [self.tokens[pair[0]].1, self.tokens[pair[1]].1] = wires;
        self.add_comparator(t, exchange, ends, wires)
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
        let span = self.origins.exchanges[exchange];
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
        self.add_comparator(t, exchange, ends, [wire_a, wire_b])
    }

    /// The first wire is at the exchange's low end.
    fn add_comparator(
        &mut self,
        t: u64,
        exchange: usize,
        ends: [u32; 2],
        [a, b]: [u32; 2],
    ) -> Result<(), Diagnostic> {
        let span = self.origins.exchanges[exchange];
        let reversed = self.is_reversed(self.orders[exchange].clone(), span)?;
        let (low, high) = if reversed { (b, a) } else { (a, b) };
        let origins = &mut self.origins;
        let is_free = [a, b].iter().all(|&wire| self.used_until[wire as usize] < self.layers.len());
        match self.layers.last_mut().zip(origins.steps.last()) {
            Some((layer, &(step, _))) if step == t && is_free => {
                layer.push(Comparator { low, high })
            }
            _ => {
                self.layers.push(vec![Comparator { low, high }]);
                origins.steps.push((t, origins.comparators.len()));
            }
        }
        [a, b].iter().for_each(|&wire| self.used_until[wire as usize] = self.layers.len());
        origins.comparators.push((exchange as u32, ends.map(|node| node as u16)));
        if origins.comparators.len() > MAX_COMPARATORS {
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

    /// The tokens of the items that the check lists, if each is whole and no stale copy.
    pub fn tokens(&self, sorted: &Sorted, items: &Rows) -> Option<Vec<usize>> {
        (0..items.len()).map(|row| self.current(item(sorted, items, row))).collect()
    }

    /// Whether `rows` have the keys of these tokens, as they are now and in this order.
    pub fn shows(&self, rows: &Rows, tokens: &[usize]) -> bool {
        let has = |part: &KeyPart, words: &Vec<Word>| {
            let is_of = |(&word, &token): (&Word, &usize)| {
                self.labels.read(word).is_some_and(|label| {
                    label.token == token
                        && label.column == part.column
                        && label.age == self.tokens[token].0
                })
            };
            words.len() == tokens.len() && words.iter().zip(tokens).all(is_of)
        };
        self.key.iter().flatten().all(|part| rows.columns.iter().any(|words| has(part, words)))
    }

    /// The wires in the order in which the check wants their values to ascend.
    pub fn order(
        &mut self,
        sorted: &Sorted,
        span: Span,
        items: &Rows,
        original: &Rows,
    ) -> Result<Vec<u32>, Diagnostic> {
        let every_token = |tokens: Option<Vec<usize>>| {
            let mut seen = tokens.clone()?;
            seen.sort_unstable();
            tokens.filter(|_| seen.into_iter().eq(0..self.labels.wires))
        };
        let first = (0..original.len()).map(|k| {
            let (age, token) = self.labels.item(item(sorted, original, k))?;
            (age == 0).then_some(token)
        });
        let last = self.tokens(sorted, items);
        let (Some(_), Some(tokens)) = (every_token(first.collect()), every_token(last)) else {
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

/// The words of one item that a `sorted` check lists.
fn item(sorted: &Sorted, rows: &Rows, row: usize) -> impl ExactSizeIterator<Item = Word> {
    // An item that is its own key is listed once.
    let start = if sorted.items.width == sorted.keys { 0 } else { sorted.keys };
    rows.columns[start..].iter().map(move |column| column[row])
}
