//! From an itinerary to [`Code`], leaving out all that has no bearing on the packet's way.

use super::code::{Code, Fork, Formula, HopOption, Instruction, Operand, Source, Value, Variable};
use super::routes::Group;
use crate::ir::{Binary, Expr, LocalId, Node, Program, Route, Slot, Span, Stmt, Travel, Type};
use crate::ir::{Way, Word};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Name {
    Local(LocalId),
    Packet(Slot),
}

struct Lowering<'a, 'g> {
    program: &'a Program,
    group: &'g Group<'a>,
    route: &'a Route,
    span: Span,
    /// Those that the code reads, numbered from 0. Assignments to others are left out.
    names: FxHashMap<Name, Variable>,
    variables: usize,
    instructions: Vec<Instruction<'a>>,
    /// Holds the handle of the packet that runs the code.
    own: LocalId,
    /// The jumps that leave the innermost loop.
    breaks: Vec<usize>,
    /// A `hop` draws again in every step, so a packet is not bound to what it drew.
    draws: Fork,
}

pub fn lower<'a>(
    program: &'a Program,
    group: &Group<'a>,
    route: &'a Route,
    span: Span,
) -> Code<'a> {
    let mut lowering = Lowering {
        program,
        group,
        route,
        span,
        names: FxHashMap::default(),
        variables: 0,
        instructions: Vec::new(),
        own: route.packet,
        breaks: Vec::new(),
        draws: Fork::Sure,
    };
    // Each pass finds the names that the assignments which it has taken in read.
    loop {
        let known = lowering.names.len();
        lowering.variables = known;
        lowering.instructions.clear();
        lowering.itinerary();
        if lowering.names.len() == known {
            return Code::new(lowering.instructions, lowering.variables);
        }
    }
}

fn known(word: Word) -> Operand {
    Operand::Value(Value::Known(word))
}

fn unknown(source: Source) -> Operand {
    Operand::Value(Value::Unknown(source))
}

fn breaks_out(statement: &Stmt) -> bool {
    match statement {
        Stmt::Break => true,
        Stmt::If(_, then, otherwise) => then.iter().chain(otherwise).any(breaks_out),
        _ => false,
    }
}

impl<'a> Lowering<'a, '_> {
    fn itinerary(&mut self) {
        let columns = self.program.queues[self.route.queue.index()].columns.len();
        for slot in (0..columns).map(Slot::Column) {
            self.assign(Name::Packet(slot), Formula::Copy(Operand::Value(Value::Unread)));
        }
        let src = match self.group.starts_at_src {
            true => Formula::Here,
            false => Formula::Copy(Operand::Value(Value::Unread)),
        };
        self.assign(Name::Packet(Slot::Src), src);
        let filter = self.route.filter.as_ref().map_or(known(1), |filter| self.expr(filter));
        let pass_over = self.emit(Instruction::JumpUnless(filter, 0));
        self.block(&self.route.body);
        self.aim_here(pass_over);
        self.emit(Instruction::End);
    }

    fn emit(&mut self, instruction: Instruction<'a>) -> usize {
        self.instructions.push(instruction);
        self.instructions.len() - 1
    }

    /// Makes a jump lead to the next instruction.
    fn aim_here(&mut self, jump: usize) {
        let here = self.instructions.len();
        if let Instruction::Jump(to) | Instruction::JumpUnless(_, to) | Instruction::Split(to) =
            &mut self.instructions[jump]
        {
            *to = here;
        }
    }

    fn read(&mut self, name: Name) -> Variable {
        let next = self.names.len();
        *self.names.entry(name).or_insert(next)
    }

    fn assign(&mut self, name: Name, formula: Formula) {
        if let Some(&variable) = self.names.get(&name) {
            self.emit(Instruction::Set(variable, formula, self.span));
        }
    }

    fn fresh(&mut self) -> Variable {
        self.variables += 1;
        self.variables - 1
    }

    fn compute(&mut self, formula: Formula, span: Span) -> Operand {
        let result = self.fresh();
        self.emit(Instruction::Set(result, formula, span));
        Operand::Variable(result)
    }

    fn is_own(&self, packet: &Expr) -> bool {
        *packet == Expr::Local(self.own)
    }

    /// What this node itself assigns, if the code reads it.
    fn assigned(&self, node: Node) -> Option<Name> {
        let Node::Stmt(statement) = node else { return None };
        let name = match statement {
            Stmt::Set(local, _)
            | Stmt::Tick { into: local, .. }
            | Stmt::ForPackets { packet: local, .. }
            | Stmt::Sort { packet: local, .. } => Name::Local(*local),
            Stmt::StorePacket { packet, column, .. } if self.is_own(packet) => {
                Name::Packet(Slot::Column(*column))
            }
            _ => return None,
        };
        self.names.contains_key(&name).then_some(name)
    }

    fn matters(&self, statement: &Stmt) -> bool {
        let acts = |node| match node {
            Node::Stmt(Stmt::Travel(_) | Stmt::Copy { .. }) => true,
            Node::Stmt(Stmt::Drop { packet, .. }) if self.is_own(packet) => true,
            _ => self.assigned(node).is_some(),
        };
        breaks_out(statement) || Node::Stmt(statement).any(acts) || self.is_plain_guard(statement)
    }

    /// A failure that rules some packets out, on no other grounds than those that decide their way.
    fn is_plain_guard(&self, statement: &Stmt) -> bool {
        let is_foreign = |node| match node {
            Node::Expr(Expr::Local(local)) => {
                *local != self.own && !self.names.contains_key(&Name::Local(*local))
            }
            Node::Expr(Expr::Packet(_, slot)) => !self.names.contains_key(&Name::Packet(*slot)),
            Node::Expr(Expr::Const(_) | Expr::Here | Expr::HasLink(_)) => false,
            Node::Expr(Expr::Unary(..) | Expr::Binary(..) | Expr::If(..)) => false,
            _ => true,
        };
        match statement {
            Stmt::Fail { .. } => true,
            Stmt::If(condition, then, _) => {
                matches!(then[..], [Stmt::Fail { .. }]) && !Node::Expr(condition).any(is_foreign)
            }
            _ => false,
        }
    }

    /// Stands for code that is not followed: whatever it might assign is unknown from here on.
    fn pass_over(&mut self, node: Node, source: Source) -> Operand {
        node.walk(&mut |node| {
            if let Some(name) = self.assigned(node) {
                self.assign(name, Formula::Copy(unknown(source)));
            }
        });
        unknown(source)
    }

    fn block(&mut self, statements: &'a [Stmt]) {
        for statement in statements {
            if self.matters(statement) {
                self.statement(statement);
            }
        }
    }

    fn statement(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::Set(local, value) => {
                let value = self.expr(value);
                self.assign(Name::Local(*local), Formula::Copy(value));
            }
            Stmt::StorePacket { packet, column, value } if self.is_own(packet) => {
                let value = self.expr(value);
                self.assign(Name::Packet(Slot::Column(*column)), Formula::Copy(value));
            }
            Stmt::If(condition, then, otherwise) => {
                self.branch(condition, |this| this.block(then), |this| this.block(otherwise));
            }
            Stmt::Loop(body, _) => {
                let outer = std::mem::take(&mut self.breaks);
                let top = self.instructions.len();
                self.block(body);
                self.emit(Instruction::Jump(top));
                for jump in std::mem::replace(&mut self.breaks, outer) {
                    self.aim_here(jump);
                }
            }
            Stmt::Break => {
                let jump = self.emit(Instruction::Jump(0));
                self.breaks.push(jump);
            }
            Stmt::Fail { span, .. } => _ = self.emit(Instruction::Fail(*span)),
            Stmt::Drop { packet, .. } if self.is_own(packet) => _ = self.emit(Instruction::End),
            Stmt::Copy { packet, body, .. } => {
                let original = self.emit(Instruction::Split(0));
                let outer = std::mem::replace(&mut self.own, *packet);
                self.block(body);
                self.own = outer;
                self.emit(Instruction::End);
                self.aim_here(original);
            }
            Stmt::Travel(travel) => self.travel(travel),
            _ => _ = self.pass_over(Node::Stmt(statement), Source::State),
        }
    }

    fn branch(
        &mut self,
        condition: &'a Expr,
        then: impl FnOnce(&mut Self),
        otherwise: impl FnOnce(&mut Self),
    ) {
        let condition = self.expr(condition);
        let to_otherwise = self.emit(Instruction::JumpUnless(condition, 0));
        then(self);
        let to_end = self.emit(Instruction::Jump(0));
        self.aim_here(to_otherwise);
        otherwise(self);
        self.aim_here(to_end);
    }

    fn travel(&mut self, Travel { way, span, .. }: &'a Travel) {
        let span = *span;
        let instruction = match way {
            Way::Toward { target, axes, channels: Some(channels) } => {
                let [target, from, to] = [target, &channels.from, &channels.to].map(|expr| {
                    let variable = self.fresh();
                    self.expr_into(variable, expr);
                    variable
                });
                Instruction::Toward { target, channels: [from, to], legs: axes, span }
            }
            Way::Choose(choices) => {
                self.draws = Fork::Guess;
                self.expr(&choices.prelude);
                let mut options = Vec::new();
                for (link, channels) in &choices.options {
                    let link = self.expr(link);
                    let channels = [&channels.from, &channels.to].map(|end| self.expr(end));
                    options.push(HopOption { link, channels });
                }
                self.draws = Fork::Sure;
                let crossed = choices.crossed.and_then(|it| self.names.get(&Name::Local(it)));
                let crossed = crossed.copied();
                Instruction::Hop { options, is_list: choices.is_list, crossed, span }
            }
            Way::Land => Instruction::Land,
            // It has landed, and so holds nothing while it waits.
            Way::Wait { .. } => return,
            Way::Toward { channels: None, .. } | Way::Hop { .. } => {
                unreachable!("with buffers, every travel has channels")
            }
        };
        self.emit(instruction);
    }

    fn expr_into(&mut self, variable: Variable, expr: &'a Expr) {
        let value = self.expr(expr);
        self.emit(Instruction::Set(variable, Formula::Copy(value), self.span));
    }

    /// No later code changes the result.
    fn expr(&mut self, expr: &'a Expr) -> Operand {
        let (formula, span) = match expr {
            Expr::Const(word) => return known(*word),
            Expr::Now => return unknown(Source::Clock),
            Expr::Here => (Formula::Here, self.span),
            Expr::Local(local) if *local != self.own => {
                (Formula::Copy(Operand::Variable(self.read(Name::Local(*local)))), self.span)
            }
            Expr::Unary(op, a, span) => (Formula::Unary(*op, self.expr(a)), *span),
            Expr::Binary(op, a, b, span) => {
                (Formula::Binary(*op, self.expr(a), self.expr(b)), *span)
            }
            Expr::If(condition, a, b) => {
                let result = self.fresh();
                self.branch(condition, |it| it.expr_into(result, a), |it| it.expr_into(result, b));
                return Operand::Variable(result);
            }
            Expr::Block(statements, value) => {
                self.block(statements);
                return self.expr(value);
            }
            Expr::Table(table, index, span) => (Formula::Table(*table, self.expr(index)), *span),
            Expr::HasLink(link) => (Formula::HasLink(self.expr(link)), self.span),
            Expr::Network(query, a, span) => (Formula::Network(*query, self.expr(a)), *span),
            Expr::Random(bound, span) => (Formula::Draw(self.expr(bound), self.draws), *span),
            Expr::Packet(packet, slot) if self.is_own(packet) => (self.slot(*slot), self.span),
            // A bool that is decided at once keeps its value wherever it is used.
            Expr::Field(place) if self.program.fields[place.field.index()].ty == Type::Bool => {
                let value = self.pass_over(Node::Expr(expr), Source::State);
                (Formula::Binary(Binary::Ne, value, known(0)), self.span)
            }
            _ => return self.pass_over(Node::Expr(expr), Source::State),
        };
        self.compute(formula, span)
    }

    fn slot(&mut self, slot: Slot) -> Formula {
        let (ty, fork) = match slot {
            Slot::Id => return Formula::Copy(unknown(Source::Column)),
            Slot::Src => (Type::Node, Fork::Guess),
            Slot::Column(column) if self.group.edited.contains(&column) => {
                return Formula::Copy(unknown(Source::Edit));
            }
            Slot::Column(column) => {
                (self.program.queues[self.route.queue.index()].columns[column].ty, Fork::Sure)
            }
        };
        let strays = matches!(slot, Slot::Column(it) if self.group.strays.contains_key(&it));
        let (values, has_others) = match ty {
            Type::Node => (self.program.topology.size(), strays),
            Type::Bool => (2, false),
            Type::Int | Type::Float | Type::Link => (0, true),
        };
        Formula::Column { column: self.read(Name::Packet(slot)), values, has_others, fork }
    }
}
