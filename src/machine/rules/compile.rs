//! From IR trees to basic blocks.

use super::builder::{Arm, Compiler};
use super::code::*;
use crate::ir::{Binary, Expr, LocalId, MemoryId, Node, Piece, Place, QueueId, Route, Span, Stmt};
use crate::ir::{Query, Travel, Uses, Way};
use crate::machine::base::thresholds::Threshold;
use std::sync::Arc;

/// Up to this many nodes, running both sides of a branch is cheaper than parting the lanes.
const SELECT_LIMIT: Threshold = Threshold::new(48, 4);

impl Kernel {
    /// Runs `body`, then evaluates `outputs`. The caller may set any local beforehand.
    pub fn new<'a>(body: &'a [Stmt], outputs: impl IntoIterator<Item = &'a Expr>) -> Self {
        Compiler::new().function(body, None, &outputs.into_iter().collect::<Vec<_>>())
    }

    /// The rule of a `step`. The packets that its `late` statements change are held.
    pub fn for_step(body: &[Stmt], late: &[&Stmt]) -> Self {
        let mut compiler = Compiler::new();
        compiler.late = late.iter().map(|&statement| std::ptr::from_ref(statement)).collect();
        compiler.function(body, None, &[])
    }

    /// A rule in which an operation that fails gives 0.
    pub fn lenient(body: &[Stmt]) -> Self {
        Self { is_lenient: true, ..Self::new(body, []) }
    }

    /// Gives the link, the neighbour over it or −1, and then the other outputs.
    pub fn over_link(link: &Expr, outputs: &[&Expr]) -> Self {
        Compiler::new().function(&[], Some(link), outputs)
    }

    /// Evaluates expressions for routed packets, whose handle is in each of `handles`. With a link,
    /// the first outputs are that link and the neighbour, if there is one.
    pub fn for_traveller(handles: &[LocalId], link: Option<&Expr>, outputs: &[&Expr]) -> Self {
        let mut compiler = Compiler::new();
        compiler.kernel.carries_packets = true;
        compiler.kernel.locals.extend(handles.iter().map(|&handle| (handle, TRAVELLER)));
        compiler.function(&[], link, outputs)
    }

    /// A route's body. For each lane that stopped at a `toward`, its outputs are the target and, with
    /// buffers, the ends of the range of channels.
    pub fn itinerary(route: &Route) -> Self {
        let mut compiler = Compiler::new();
        (compiler.kernel.is_itinerary, compiler.kernel.carries_packets) = (true, true);
        compiler.kernel.uses = Uses::of_body(&route.body);
        compiler.kernel.locals.insert(route.packet, TRAVELLER);
        let target = compiler.new_var();
        compiler.kernel.outputs.push(target);
        compiler.statements(&route.body);
        compiler.finish()
    }
}

impl Compiler {
    fn function(mut self, body: &[Stmt], link: Option<&Expr>, outputs: &[&Expr]) -> Kernel {
        let exprs = outputs.iter().copied().chain(link);
        self.kernel.uses = Uses::of(body.iter().map(Node::Stmt).chain(exprs.map(Node::Expr)));
        self.statements(body);
        if let Some(link) = link {
            let link = self.expr(link);
            let neighbour = self.neighbour(link);

            self.output(link);
            self.output(neighbour);
        }
        for output in outputs {
            let value = self.expr(output);
            self.output(value);
        }
        self.finish()
    }

    fn statements(&mut self, body: &[Stmt]) {
        body.iter().for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: &Stmt) {
        match statement {
            Stmt::Set(local, value) => {
                let value = self.expr(value);
                self.set_local(*local, value);
            }
            Stmt::Store(place, value) => {
                _ = self.access(FieldCode::Store(place.field), place, Some(value))
            }
            Stmt::Tick { place, by, modulus, into } => {
                let value = self.access(FieldCode::Tick(place.field, *modulus), place, Some(by));
                self.set_local(*into, value);
            }
            Stmt::Observe { collection, value, span } => {
                self.apply(Code::Observe(*collection), &[value], *span);
            }
            Stmt::If(condition, then, otherwise) => {
                let condition = self.expr(condition);
                let small = is_small(then.iter().chain(otherwise).map(Node::Stmt));
                self.choose(condition, small, &|this| this.statements(then), &|this| {
                    this.statements(otherwise)
                });
            }
            Stmt::Loop(body, span) => self.repeat(*span, &|this| this.statements(body)),
            Stmt::Break => self.leave(),
            Stmt::Fail { message, hint, span } => {
                let values = self.exprs(message.iter().filter_map(Piece::value));
                self.emit(Code::Fail(Arc::new((message.clone(), hint.clone()))), &values, *span);
            }
            Stmt::ForPackets { queue, packet, body } => {
                let unsettling = Uses::of_body(body).rearranges_packets;
                self.visit(*queue, *packet, unsettling, &|this| this.statements(body));
            }
            Stmt::StorePacket { packet, column, value } => {
                let args = self.exprs([packet, value]);
                self.plain(Code::Queue(QueueCode::Edit(*column)), &args);
                self.hold_if_late(statement, args[0]);
            }
            Stmt::Push { queue, values, like, span } => {
                let values = self.exprs(values);
                let like = self.expr(like.as_ref().unwrap_or(&Expr::Const(-1)));
                let args = [&[self.here(), like], &values[..]].concat();
                let packet = self.emit(Code::Queue(QueueCode::Push(*queue)), &args, *span);
                self.hold_if_late(statement, packet);
            }
            Stmt::Move { packet, queue, span } => {
                let packet = self.expr(packet);
                self.emit(Code::Queue(QueueCode::Move(*queue)), &[packet], *span);
                self.hold_if_late(statement, packet);
            }
            Stmt::Drop { packet, span } => {
                let packet = self.expr(packet);
                self.emit(Code::Queue(QueueCode::Drop), &[packet], *span);
                if self.kernel.is_itinerary {
                    self.close(Exit::End);
                }
            }
            Stmt::Sort { queue, packet, keys, span } => {
                let list = self.new_list();
                self.visit(*queue, *packet, false, &|this| {
                    let row = this.exprs(keys.iter().chain([&Expr::Local(*packet)]));
                    this.plain(Code::Append(list), &row);
                });
                let here = self.here();
                self.emit(Code::Queue(QueueCode::Sort(*queue, list, keys.len())), &[here], *span);
            }
            Stmt::Send { packet, link, span } => {
                let (packet, link) = (self.expr(packet), self.expr(link));
                let neighbour = self.neighbour(link);
                self.emit(Code::RequireLink, &[neighbour, link], *span);
                let here = self.here();
                self.emit(Code::Queue(QueueCode::Send), &[packet, link, neighbour, here], *span);
            }
            Stmt::Cut { link, span } => {
                let link = self.expr(link);
                let neighbour = self.neighbour(link);
                self.emit(Code::Cut, &[link, neighbour], *span);
            }
            Stmt::Read { memory, index, into, span } => {
                let cell = self.expr(index);
                self.claim(*memory, cell, false, *span);
                for (column, local) in into.iter().enumerate() {
                    let value =
                        self.emit(Code::Shared(SharedCode::Cell(*memory, column)), &[cell], *span);
                    self.set_local(*local, value);
                }
            }
            Stmt::Write { memory, index, values, span } => {
                let cell = self.expr(index);
                let words = self.exprs(values.iter().flatten());
                let here = self.claim(*memory, cell, true, *span);
                let columns = (0..values.len()).filter(|&column| values[column].is_some());
                for (count, (column, word)) in columns.zip(words).enumerate() {
                    let code = SharedCode::Write { memory: *memory, column, is_first: count == 0 };
                    self.emit(Code::Shared(code), &[here, cell, word], *span);
                }
            }
            Stmt::Term(term) => {
                let term = self.expr(term);
                self.plain(Code::Append(TERMS), &[term]);
            }
            Stmt::Multicast { memory, index, span } => {
                let cell = self.expr(index);
                let here = self.claim(*memory, cell, true, *span);
                self.emit(Code::Shared(SharedCode::Multicast(*memory)), &[here, cell], *span);
            }
            Stmt::Decode { memory, index, into, span } => {
                let cell = self.expr(index);
                let here = self.claim(*memory, cell, false, *span);
                let value =
                    self.emit(Code::Shared(SharedCode::Decode(*memory)), &[here, cell], *span);
                self.set_local(*into, value);
            }
            Stmt::Travel(travel) => self.travel(travel),
            Stmt::Copy { packet, body, span } => {
                let (stop, fork) = (self.kernel.stops.len(), self.close(Exit::End));
                self.kernel.stops.push(Stop {
                    travel: None,
                    live: Vec::new(),
                    block: self.current(),
                });
                self.kernel.locals.insert(*packet, TRAVELLER);
                self.statements(body);
                self.close(Exit::End);
                self.kernel.blocks[fork].exit =
                    Exit::Copy { stop, next: self.current(), span: *span };
            }
            Stmt::Emit { index, values } => {
                let place = [&Expr::Here, index.as_ref().unwrap_or(&Expr::Const(0))];
                let row = self.exprs(place.into_iter().chain(values));
                self.plain(Code::Emit, &row);
            }
        }
    }

    fn expr(&mut self, expr: &Expr) -> Temp {
        match expr {
            Expr::Const(word) => self.constant(*word),
            Expr::Register(register) => self.plain(Code::Register(*register), &[]),
            Expr::Now => self.plain(Code::Now, &[]),
            Expr::Here => self.here(),
            Expr::Local(local) => {
                let var = self.local(*local);
                self.get(var)
            }
            Expr::Unary(op, a, span) => self.apply(Code::Unary(*op), &[a], *span),
            Expr::Binary(op, a, b, span) => self.apply(Code::Binary(*op), &[a, b], *span),
            Expr::Table(table, index, span) => self.apply(Code::Table(*table), &[index], *span),
            Expr::Packet(packet, slot) => {
                self.apply(Code::Queue(QueueCode::Part(*slot)), &[packet], Span::default())
            }
            Expr::Count(queue) => {
                self.apply(Code::Queue(QueueCode::Count(*queue)), &[&Expr::Here], Span::default())
            }
            Expr::Random(bound, span) => self.apply(Code::Random, &[&Expr::Here, bound], *span),
            Expr::Destination(table, id) => {
                self.apply(Code::Destination(*table), &[id], Span::default())
            }
            Expr::Observed(collection, position) => {
                self.apply(Code::Observed(*collection), &[position], Span::default())
            }
            Expr::LinkLoad(link) => {
                self.apply(Code::LinkLoad, &[&Expr::Here, link], Span::default())
            }
            Expr::Cell { memory, index, column, span } => {
                self.apply(Code::Shared(SharedCode::Cell(*memory, *column)), &[index], *span)
            }
            Expr::Nth(queue, index, span) => {
                let code = Code::Queue(QueueCode::Nth(*queue, self.new_list()));
                self.apply(code, &[&Expr::Here, index], *span)
            }
            Expr::Field(place) => self.access(FieldCode::Load(place.field), place, None),
            Expr::Block(body, value) => {
                self.statements(body);
                self.expr(value)
            }
            Expr::If(condition, then, otherwise) => {
                let condition = self.expr(condition);
                let small = is_small([then, otherwise].map(|side| Node::Expr(side)));
                self.choose_value(condition, small, &|this| this.expr(then), &|this| {
                    this.expr(otherwise)
                })
            }
            Expr::HasLink(link) => {
                let link = self.expr(link);
                let neighbour = self.neighbour(link);
                self.is_some(neighbour)
            }
            Expr::Network(Query::Neighbour, link, _) => {
                let link = self.expr(link);
                self.neighbour(link)
            }
            Expr::Network(query, operand, span) => {
                self.apply(Code::Network(*query), &[&Expr::Here, operand], *span)
            }
            Expr::Across { offer, link, otherwise, span } => {
                let link = self.expr(link);
                let args = [self.neighbour(link), link];
                let read = |this: &mut Self| this.emit(Code::Offer(*offer), &args, *span);
                let Some(otherwise) = otherwise else { return read(self) };
                let present = [self.is_some(args[0]), self.plain(Code::HasOffers, &[])];
                let present = self.binary(Binary::And, present[0], present[1]);
                self.choose_value(present, is_small([Node::Expr(otherwise)]), &read, &|this| {
                    this.expr(otherwise)
                })
            }
            Expr::At(node, value, span) => {
                let node = self.apply(Code::RequireNode, &[node], *span);
                let outer = self.elsewhere.replace(node);
                let value = self.expr(value);
                self.elsewhere = outer;
                value
            }
        }
    }

    fn hold_if_late(&mut self, statement: &Stmt, packet: Temp) {
        if self.late.contains(&std::ptr::from_ref(statement)) {
            self.plain(Code::Queue(QueueCode::Hold), &[packet]);
        }
    }

    fn exprs<'a>(&mut self, exprs: impl IntoIterator<Item = &'a Expr>) -> Args {
        exprs.into_iter().map(|expr| self.expr(expr)).collect()
    }

    fn apply(&mut self, code: Code, operands: &[&Expr], span: Span) -> Temp {
        let args = self.exprs(operands.iter().copied());
        self.emit(code, &args, span)
    }

    fn access(&mut self, code: FieldCode, place: &Place, value: Option<&Expr>) -> Temp {
        let index = place.index.as_deref().unwrap_or(&Expr::Const(0));
        let args = self.exprs([&Expr::Here, index].into_iter().chain(value));
        self.emit(Code::Field(code), &args, place.span)
    }

    /// Uses up the lane's PRAM read or write, and returns its processor.
    fn claim(&mut self, memory: MemoryId, cell: Temp, writing: bool, span: Span) -> Temp {
        let accesses = self.accesses.unwrap_or_else(|| [self.new_var(), self.new_var()]);
        self.accesses = Some(accesses);
        let var = accesses[usize::from(writing)];
        let (here, earlier) = (self.here(), self.get(var));
        let access =
            self.emit(Code::Shared(SharedCode::Claim { memory, writing }), &[cell, earlier], span);
        self.set(var, access);
        if !writing {
            self.emit(Code::Shared(SharedCode::NoteRead(memory)), &[here, cell, earlier], span);
        }
        here
    }

    fn travel(&mut self, travel: &Travel) {
        let stop = self.kernel.stops.len();
        let block = match &travel.way {
            Way::Wait { condition } => {
                let test = self.close(Exit::Jump(self.current() + 1)) + 1;
                let condition = self.expr(condition);
                let then = self.current() + 1;
                self.close(Exit::Branch { condition, then, otherwise: then + 1 });
                self.close(Exit::Travel(stop));
                test
            }
            Way::Toward { target, channels, .. } => {
                let target = self.apply(Code::RequireNode, &[target], travel.span);
                self.set(self.kernel.outputs[0], target);
                for (index, end) in (1..).zip(channels.iter().flat_map(|it| [&it.from, &it.to])) {
                    if self.kernel.outputs.len() == index {
                        let output = self.new_var();
                        self.kernel.outputs.push(output);
                    }
                    let end = self.expr(end);
                    self.set(self.kernel.outputs[index], end);
                }
                self.close(Exit::Travel(stop)) + 1
            }
            Way::Hop { .. } | Way::Choose(_) | Way::Land => self.close(Exit::Travel(stop)) + 1,
        };
        let node = Stmt::Travel(travel.clone());
        let mut live = Uses::of_body(std::slice::from_ref(&node)).locals_read;
        if let Way::Toward { .. } = travel.way {
            live = Uses::of_exprs(&travel.priority).locals_read;
        }
        // What the travel's expressions set for themselves is not carried.
        Node::Stmt(&node).walk(&mut |node| {
            if let Node::Stmt(Stmt::Set(local, _) | Stmt::ForPackets { packet: local, .. }) = node {
                live.remove(local);
            }
        });
        live.remove(&travel.left);
        live.iter().for_each(|&local| _ = self.local(local));
        self.kernel.stops.push(Stop {
            travel: Some(travel.clone()),
            live: live.into_iter().collect(),
            block,
        });
    }

    /// Runs `body` for each packet of a queue: from a copy of its list, if the body may change it.
    fn visit(&mut self, queue: QueueId, packet: LocalId, unsettling: bool, body: Arm) {
        let (here, position) = (self.here(), self.new_var());
        let start = self.constant(0);
        self.set(position, start);
        let advance = |this: &mut Self| {
            let (now, one) = (this.get(position), this.constant(1));
            let next = this.binary(Binary::Add, now, one);
            this.set(position, next);
            now
        };
        if unsettling {
            let list = self.new_list();
            self.plain(Code::Queue(QueueCode::Gather(queue, list)), &[here]);
            return self.repeat(Span::default(), &|this| {
                let position = advance(this);
                let handle = this.plain(Code::Listed(list), &[position]);
                let more = this.is_some(handle);
                this.set_local(packet, handle);
                let held = this.plain(Code::Queue(QueueCode::Holds(queue)), &[handle]);
                this.choose(held, false, body, &|this| {
                    this.choose(more, false, &|_| {}, &Self::leave)
                });
            });
        }
        let count = self.plain(Code::Queue(QueueCode::Count(queue)), &[here]);
        let (first, next) =
            (self.plain(Code::Queue(QueueCode::First(queue)), &[here]), self.new_var());
        self.set(next, first);
        let any = self.binary(Binary::Lt, start, count);
        let round = |this: &mut Self| {
            let handle = this.get(next);
            this.set_local(packet, handle);
            body(this);
            advance(this);
            let visited = this.get(position);
            let done = this.binary(Binary::Le, count, visited);
            this.choose(done, false, &Self::leave, &|_| {});
            // Only now, since it is likely to miss the cache.
            let handle = this.get(next);
            let behind = this.plain(Code::Queue(QueueCode::Next), &[handle]);
            this.set(next, behind);
        };
        self.choose(any, false, &|this| this.repeat(Span::default(), &round), &|_| {});
    }
}

/// Whether code is short, and does only what instructions can do under a guard.
fn is_small<'a>(nodes: impl IntoIterator<Item = Node<'a>>) -> bool {
    fn spend(node: Node, budget: &mut Option<usize>) {
        *budget = match node {
            Node::Expr(Expr::Random(..) | Expr::Nth(..)) => None,
            Node::Expr(Expr::Const(_) | Expr::Local(_) | Expr::Here) => *budget,
            Node::Expr(_) | Node::Stmt(Stmt::Set(..) | Stmt::Store(..) | Stmt::If(..)) => {
                budget.and_then(|left| left.checked_sub(1))
            }
            Node::Stmt(Stmt::Fail { message, .. }) if message.len() <= 4 => *budget,
            Node::Stmt(_) => None,
        };
        if budget.is_some() {
            node.children(&mut |child| spend(child, budget));
        }
    }
    let mut budget = Some(SELECT_LIMIT.get());
    nodes.into_iter().for_each(|node| spend(node, &mut budget));
    budget.is_some()
}
