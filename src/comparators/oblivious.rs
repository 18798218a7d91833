//! Establishes from the IR that a program is oblivious: that it compares the same places in the same
//! order whatever its input.
//!
//! The rule is that keys are only copied whole, and compared by `exchange`. Everything else (links,
//! conditions, indices, arithmetic) must be computed without them, without the outcome of an
//! exchange, and without chance. What may hold a key is found by flowing forward from the input
//! until nothing is added, regardless of the order of statements.
//!
//! Once packets are compared by their keys, all else in them varies with the input too: their other
//! fields, and the serials that break ties on links.

use crate::ir::{Binary, Exchange, Expr, FieldId, Items, LocalId, Node, Op, OpKind, Order, Place};
use crate::ir::{
    Destinations, Input, InputTarget, Listing, Program, RegisterId, Slot, Sorted, Span, Stmt,
    Storage, Unary, Uses,
};
use crate::source::Diagnostic;
use std::collections::{BTreeMap, BTreeSet};

const RULE: &str = "the 0-1 principle covers programs that only move their keys and compare them \
    with `exchange`; search any other for a failing input with `mesh hunt`";

/// One word of an item that takes part in its order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KeyPart {
    pub column: usize,
    pub descending: bool,
}

#[derive(Clone, Default)]
pub struct Flow<'a> {
    /// The fields that may hold a word of the input.
    pub fields: BTreeSet<FieldId>,
    locals: BTreeSet<LocalId>,
    /// Packets' columns, in any queue.
    pub columns: BTreeSet<usize>,
    /// Whether some exchange orders packets by their keys.
    pub shuffles_packets: bool,
    /// Fields that vary with the input in some other way, and what they hold.
    varying: BTreeMap<FieldId, String>,
    observed: BTreeSet<RegisterId>,
    /// The registers that the controller sets.
    controlled: BTreeSet<RegisterId>,
    /// The patterns behind `destination`.
    destinations: &'a [Destinations],
    /// The op being read, and its offers.
    span: Span,
    offers: &'a [Expr],
}

type Checked<T = ()> = Result<T, Diagnostic>;

pub fn refusal(span: Span, reason: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::at(span, format!("not an oblivious compare-exchange program: {reason}")).hint(RULE)
}

impl<'a> Flow<'a> {
    /// Checks `ops`, which start with the keys in `keys`, and then the `sorted` check that follows.
    pub fn establish(
        program: &'a Program,
        keys: &Input,
        ops: &'a [Op],
        goal: Option<(&'a Sorted, Span)>,
    ) -> Checked<Self> {
        let mut flow = Self { destinations: &program.destinations, ..Self::default() };
        match &keys.target {
            InputTarget::Fields(fields) => flow.fields.extend(fields),
            _ => flow.columns.extend(0..keys.columns.len()),
        }
        for input in &program.inputs {
            if let InputTarget::Fields(fields) = &input.target
                && !std::ptr::eq(input, keys)
            {
                let what = format!("the input `{}`", input.name);
                flow.varying.extend(fields.iter().map(|&field| (field, what.clone())));
            }
        }
        loop {
            let known = flow.len();
            ops.iter().try_for_each(|op| flow.op(op))?;
            if let Some((sorted, span)) = goal {
                flow.span = span;
                flow.body(&sorted.items.rule.body)?;
                flow.body(&sorted.original.rule.body)?;
            }
            if flow.len() == known {
                return Ok(flow);
            }
        }
    }

    fn len(&self) -> usize {
        let held = self.fields.len() + self.locals.len() + self.columns.len();
        held + self.varying.len() + self.observed.len() + usize::from(self.shuffles_packets)
    }

    /// Whether the exchange's items may be keys.
    pub fn carries_keys(&self, places: &[Place]) -> bool {
        places.iter().any(|place| self.fields.contains(&place.field))
    }

    /// Whether the exchange orders packets by something that may be a key.
    pub fn compares_packets(&self, exchange: &Exchange) -> bool {
        let reads_key = |node: Node| matches!(node, Node::Expr(Expr::Packet(_, Slot::Column(it))) if self.columns.contains(it));
        matches!(exchange.items, Items::Packets { .. })
            && exchange.compared().iter().any(|key| Node::Expr(key).any(reads_key))
    }

    /// Whether all that a listing does with the keys is to copy them.
    pub fn only_copies(&self, listing: &'a Listing) -> bool {
        let mut flow = self.clone();
        let is_set = |register| self.controlled.contains(register);
        if !Uses::of_body(&listing.rule.body).registers.iter().all(is_set) {
            return false;
        }
        loop {
            let known = flow.len();
            if flow.body(&listing.rule.body).is_err() {
                return false;
            } else if flow.len() == known {
                return true;
            }
        }
    }

    fn op(&mut self, op: &'a Op) -> Checked {
        const CONTROL: &str = "which steps run";
        self.span = op.span;
        self.offers = &[];
        match &op.kind {
            OpKind::Remember { from: Storage::Field(from), to: Storage::Field(to) } => {
                if self.fields.contains(from) {
                    self.fields.insert(*to);
                } else if let Some(what) = self.varying.get(from).cloned() {
                    self.varying.insert(*to, what);
                }
            }
            OpKind::Set(into, value) | OpKind::Barrier { into, condition: value, .. } => {
                self.controlled.insert(*into);
                self.fixed(value, CONTROL)?;
            }
            OpKind::If(value, ..) => self.fixed(value, CONTROL)?,
            OpKind::For { from, to, .. } => {
                self.fixed(from, CONTROL).and(self.fixed(to, CONTROL))?
            }
            OpKind::Fill { values, .. } => {
                values.iter().try_for_each(|it| self.fixed(it, "a cell"))?
            }
            OpKind::Each(rule) => self.body(&rule.body)?,
            OpKind::Step(step) => {
                self.offers = &step.offers;
                self.body(&step.rule.body)?;
            }
            OpKind::Exchange(exchange) => self.exchange(exchange)?,
            OpKind::Route(_) if self.shuffles_packets => return Err(self.serials_vary()),
            OpKind::Route(route) => {
                self.offers = &route.offers;
                let bundles = route.bundles.iter().flat_map(|b| b.keys.iter().chain([&b.size]));
                let mut settings = route.filter.iter().chain(&route.lasting).chain(bundles);
                settings.try_for_each(|setting| self.fixed(setting, "the route"))?;
                self.body(&route.body)?;
            }
            OpKind::Observe(_) => {
                op.walk(&mut |op| self.observe(op));
                return Ok(());
            }
            _ => {}
        }
        op.blocks().into_iter().flat_map(|block| block.iter()).try_for_each(|op| self.op(op))
    }

    /// Observers may look at anything, but then the `sorted` check may not use what they found.
    fn observe(&mut self, op: &Op) {
        match &op.kind {
            OpKind::Reduce { into, .. }
            | OpKind::Sorted(into, _)
            | OpKind::FirstClash(into, _)
            | OpKind::Measure(into, _)
            | OpKind::MaxLinkLoad(into)
            | OpKind::Summarise(into, ..)
            | OpKind::Set(into, _)
            | OpKind::For { counter: into, .. } => _ = self.observed.insert(*into),
            OpKind::Each(rule) => {
                let written = Uses::of_body(&rule.body).fields_written.into_iter();
                self.varying.extend(written.map(|field| (field, "an observer".to_string())));
            }
            _ => {}
        }
    }

    fn exchange(&mut self, exchange: &'a Exchange) -> Checked {
        self.fixed(&exchange.link, "an exchange's `link`")?;
        self.fixed(&exchange.low, "an exchange's `low`")?;
        let carries_keys = match &exchange.items {
            Items::Places { places, .. } => {
                for place in places {
                    self.holds_key(place, "an exchange")?;
                }
                let carried = places.iter().zip(exchange.lo.iter().zip(&exchange.hi));
                for (place, (lo, hi)) in carried {
                    if self.fields.contains(&place.field) {
                        self.locals.extend([*lo, *hi]);
                    }
                }
                self.carries_keys(places)
            }
            Items::Packets { slots, .. } => {
                self.fixed(slots, "`slots`")?;
                self.shuffles_packets |= self.compares_packets(exchange);
                self.compares_packets(exchange)
            }
        };
        match &exchange.order {
            Order::Swap(condition) => self.fixed(condition, "an exchange's `swap`")?,
            Order::Key(_) | Order::Compare(_) if carries_keys => {
                self.key_of(exchange, self.span)?;
                let what = "whether an exchange traded";
                self.varying.extend(exchange.traded.map(|field| (field, what.to_string())));
            }
            // The labelled run tells whether these fields have been set since they were shuffled.
            Order::Key(_) if self.shuffles_packets && fields_of(exchange).is_some() => {}
            Order::Key(keys) => keys.iter().try_for_each(|key| self.fixed(key, "a key"))?,
            Order::Compare(order) => self.fixed(order, "a comparison")?,
        }
        if let Items::Packets { slots, .. } = &exchange.items
            && self.shuffles_packets
            && !carries_keys
            && *slots != Expr::Const(1)
        {
            return Err(self.serials_vary());
        }
        match &exchange.meet {
            Some(_) if carries_keys => {
                Err(refusal(self.span, "`meet` changes items that are equal"))
            }
            Some(body) => self.body(body),
            None => Ok(()),
        }
    }

    fn serials_vary(&self) -> Diagnostic {
        refusal(self.span, "its ties go by the packets' serials, which have moved with the keys")
    }

    fn body(&mut self, body: &'a [Stmt]) -> Checked {
        body.iter().try_for_each(|statement| self.statement(statement))
    }

    fn statement(&mut self, statement: &'a Stmt) -> Checked {
        match statement {
            Stmt::Set(local, value) => {
                if self.is_key(value)? {
                    self.locals.insert(*local);
                }
            }
            Stmt::Store(place, value) => {
                place.index.iter().try_for_each(|index| self.fixed(index, "an index"))?;
                if self.is_key(value)? {
                    self.fields.insert(place.field);
                }
            }
            Stmt::StorePacket { packet, column, value } => {
                self.fixed(packet, "which packet changes")?;
                self.fill(*column, value)?;
            }
            Stmt::Push { values, like, .. } => {
                like.iter().try_for_each(|like| self.fixed(like, "which packet is copied"))?;
                values
                    .iter()
                    .enumerate()
                    .try_for_each(|(column, value)| self.fill(column, value))?;
            }
            Stmt::Tick { place, by, .. } => {
                if self.holds_key(place, "a counter")? {
                    return Err(refusal(place.span, "a counter depends on the keys"));
                }
                self.fixed(by, "a counter")?;
            }
            Stmt::Emit { index, values } => {
                index.iter().try_for_each(|index| self.fixed(index, "the order of `sorted`"))?;
                for value in values {
                    match strip_order(value).0 {
                        // Whether it is a key shows in the labelled run.
                        Expr::Packet(packet, _) => self.fixed(packet, "which packet is listed")?,
                        word => _ = self.is_key(word)?,
                    }
                }
            }
            Stmt::Send { .. } if self.shuffles_packets => return Err(self.serials_vary()),
            _ => {
                let what = match statement {
                    Stmt::If(..) => "a condition",
                    Stmt::Travel(_) | Stmt::Send { .. } => "a packet's way",
                    Stmt::Sort { .. } => "the order of a queue",
                    Stmt::Write { .. } | Stmt::Read { .. } => "shared memory",
                    _ => "a statement",
                };
                self.inside(Node::Stmt(statement), what)?;
            }
        }
        Ok(())
    }

    fn fill(&mut self, column: usize, value: &'a Expr) -> Checked {
        if self.is_key(value)? {
            self.columns.insert(column);
        }
        Ok(())
    }

    /// Whether `expr` may be a copy of a key. If not, it is the same for every input.
    fn is_key(&mut self, expr: &'a Expr) -> Checked<bool> {
        self.copies_key(expr, "a computed value")
    }

    fn copies_key(&mut self, expr: &'a Expr, what: &str) -> Checked<bool> {
        Ok(match expr {
            Expr::Field(place) => self.holds_key(place, what)?,
            Expr::Local(local) => self.locals.contains(local),
            Expr::Packet(packet, slot) => {
                self.fixed(packet, what)?;
                let is_key = matches!(slot, Slot::Column(column) if self.columns.contains(column));
                if self.shuffles_packets && !is_key {
                    let reason = format!("{what} depends on what has travelled with the keys");
                    return Err(refusal(self.span, reason));
                }
                is_key
            }
            Expr::If(condition, then, otherwise) => {
                self.fixed(condition, what)?;
                self.copies_key(then, what)? | self.copies_key(otherwise, what)?
            }
            Expr::Block(body, value) => {
                self.body(body)?;
                self.copies_key(value, what)?
            }
            Expr::Across { offer, link, otherwise, .. } => {
                self.fixed(link, "a link")?;
                let mut is_key = self.copies_key(&self.offers[*offer], what)?;
                if let Some(otherwise) = otherwise {
                    is_key |= self.copies_key(otherwise, what)?;
                }
                is_key
            }
            Expr::Random(_, span) => return Err(refusal(*span, format!("{what} is random"))),
            Expr::Destination(table, _) if self.destinations[table.index()].depend_on_seed() => {
                return Err(refusal(self.span, format!("{what} is random")));
            }
            Expr::Register(register) if self.observed.contains(register) => {
                return Err(refusal(self.span, format!("{what} depends on an observer")));
            }
            _ => self.inside(Node::Expr(expr), what).map(|()| false)?,
        })
    }

    fn holds_key(&mut self, place: &'a Place, what: &str) -> Checked<bool> {
        place.index.iter().try_for_each(|index| self.fixed(index, "an index"))?;
        match self.varying.get(&place.field) {
            Some(cause) => Err(refusal(place.span, format!("{what} depends on {cause}"))),
            None => Ok(self.fields.contains(&place.field)),
        }
    }

    /// Requires `expr`, which decides `what`, to be the same for every input.
    fn fixed(&mut self, expr: &'a Expr, what: &str) -> Checked {
        if !self.copies_key(expr, what)? {
            return Ok(());
        }
        let span = if let Expr::Field(place) = expr { place.span } else { self.span };
        Err(refusal(span, format!("{what} depends on the keys")))
    }

    fn inside(&mut self, node: Node<'a>, what: &str) -> Checked {
        let mut children = Vec::new();
        node.children(&mut |child| children.push(child));
        children.into_iter().try_for_each(|child| match child {
            Node::Expr(expr) => self.fixed(expr, what),
            Node::Stmt(statement) => self.statement(statement),
        })
    }

    /// The words by which an exchange orders its items.
    pub fn key_of(&self, exchange: &Exchange, span: Span) -> Checked<Vec<KeyPart>> {
        let part = |key| {
            let (column, descending) = match strip_order(key) {
                (Expr::Local(local), descending) => {
                    (exchange.lo.iter().position(|lo| lo == local), descending)
                }
                (Expr::Packet(_, Slot::Column(column)), descending) => {
                    (self.columns.iter().position(|it| it == column), descending)
                }
                _ => return None,
            };
            Some(KeyPart { column: column?, descending })
        };
        let parts = match &exchange.order {
            Order::Key(keys) => keys.iter().map(part).collect(),
            _ => None,
        };
        parts.ok_or_else(|| {
            Diagnostic::at(span, "cannot tell that this exchange orders the keys as `sorted` does")
                .hint(
                    "order by the item itself, or with `by:` by its fields or their negations; \
                     search other orders with `mesh hunt`",
                )
        })
    }
}

/// The columns by which an exchange orders packets, if its keys are nothing else.
pub fn fields_of(exchange: &Exchange) -> Option<Vec<usize>> {
    let column = |key| match strip_order(key).0 {
        Expr::Packet(_, Slot::Column(column)) => Some(*column),
        _ => None,
    };
    exchange.keys().iter().map(column).collect()
}

/// What is left of a key without the operators that keep or reverse its order, and whether they
/// reverse it.
fn strip_order(key: &Expr) -> (&Expr, bool) {
    match key {
        Expr::Unary(Unary::FloatOrder, value, _) => strip_order(value),
        Expr::Binary(Binary::Sub | Binary::FloatSub, zero, value, _)
            if **zero == Expr::Const(0) =>
        {
            let (word, descending) = strip_order(value);
            (word, !descending)
        }
        _ => (key, false),
    }
}
