//! Visits every name in statements, types and expressions, and keeps the local scopes on the way.

use super::*;

impl<'a> Resolver<'a> {
    fn declare(&mut self, name: &'a Name, keyword: &'static str) {
        let declaration =
            Declaration { name: name.text.clone(), keyword, mark: None, heading: None, doc: None };
        self.result.declarations.insert(name.span, declaration);
        self.locals.entry(&name.text).or_default().push(name.span);
        self.declared.push(&name.text);
    }

    fn declare_all(&mut self, names: impl IntoIterator<Item = &'a Name>, keyword: &'static str) {
        let names: Vec<_> = names.into_iter().collect();
        self.distinct(names.iter().copied());
        names.into_iter().for_each(|name| self.declare(name, keyword));
    }

    fn distinct(&mut self, names: impl Iterator<Item = &'a Name>) {
        let mut seen = FxHashMap::default();
        for name in names.filter(|name| name.text != "_") {
            if let Some(first) = seen.insert(&name.text, name.span) {
                self.result.errors.push(declared_twice(name, first));
            }
        }
    }

    fn scoped(&mut self, read: impl FnOnce(&mut Self)) {
        let outer = self.declared.len();
        read(self);
        for name in self.declared.drain(outer..) {
            self.locals.get_mut(name).and_then(Vec::pop);
        }
    }

    fn block(&mut self, block: &'a Block) {
        self.scoped(|this| {
            for stmt in &block.stmts {
                if stmt.mark.is_some() {
                    let word = this
                        .modules
                        .sources
                        .text(stmt.span)
                        .split_whitespace()
                        .next()
                        .unwrap_or_default();
                    let span = Span { end: stmt.span.start + word.len() as u32, ..stmt.span };
                    let error = Diagnostic::at(span, format!("`{word}` belongs at the top level"));
                    this.result.errors.push(error.hint("move it out of the enclosing block"));
                }
                let recursive = matches!(stmt.kind, StmtKind::Fn(_) | StmtKind::Proc(_));
                if !recursive {
                    this.contents(stmt);
                }
                this.declare_all(declared_names(stmt), "let");
                declared_names(stmt).into_iter().for_each(|name| this.describe(name, stmt));
                if recursive {
                    this.contents(stmt);
                }
            }
        });
    }

    pub(super) fn exprs(&mut self, exprs: impl IntoIterator<Item = &'a Expr>) {
        exprs.into_iter().for_each(|expr| self.expr(expr));
    }

    /// Resolves what a statement uses, but not what it declares.
    pub(super) fn contents(&mut self, stmt: &'a Stmt) {
        use StmtKind::*;
        match &stmt.kind {
            Use(..) | Case { .. } | Break | Continue => {}
            Param { name, ty, choices, default } => {
                self.types(ty);
                self.parameter(name, choices, default);
            }
            Const { ty, value, .. } | Let { ty, value, .. } => {
                self.types(ty);
                self.expr(value);
            }
            Record { fields, .. } => {
                self.distinct(fields.iter().map(|field| &field.name));
                self.types(fields.iter().map(|field| &field.ty));
            }
            State(state) => {
                self.types(&state.ty);
                self.exprs([&state.length, &state.modulus, &state.initial].into_iter().flatten());
            }
            Output { name, value, options } => {
                match value {
                    Some(value) => self.expr(value),
                    None => self.name(&name.text, name.span, Usage::Value),
                }
                self.exprs(options.iter().map(|option| &option.value));
            }
            Fn(function) | Proc(function) => self.scoped(|this| {
                this.distinct(function.params.iter().map(|param| &param.name));
                for param in &function.params {
                    this.types(&param.ty);
                    this.exprs(&param.default);

                    this.declare(&param.name, "argument");
                }
                this.types(&function.result);
                this.block(&function.body);
            }),
            Machine(machine) => self.machine(machine),
            Figure { name, value } => {
                self.expr(value);
                self.figures.insert(&name.text);
            }
            Expr(a) | Wait(a) | WaitWhile(a) | Drop(a) | Cut(a) | Observe { value: a, .. } => {
                self.expr(a)
            }
            Assign { target: a, value: b, .. }
            | Send { packet: a, link: b }
            | Move { packet: a, queue: b }
            | Multicast { terms: a, cell: b } => self.exprs([a, b]),
            For { pattern, source, body } | TogetherFor { pattern, source, body } => {
                self.expr(source);
                self.scoped(|this| {
                    this.declare_all(pattern_names(pattern), "for");
                    this.block(body);
                });
            }
            Repeat { count: head, body }
            | While { condition: head, body }
            | Within { view: head, body } => {
                self.expr(head);
                self.block(body);
            }
            Phase { names, body } => {
                self.exprs(names);
                self.block(body);
            }
            Pardo { name, range, body } => {
                self.expr(range);
                self.scoped(|this| {
                    this.declare(name, "pardo");
                    this.block(body);
                });
            }
            Return(value) => self.exprs(value),
            Each(body) | Step(body) => self.block(body),
            Together(branches) => {
                for branch in branches {
                    self.exprs(&branch.after);
                    self.block(&branch.body);
                }
            }
            Route(route) => {
                self.expr(&route.queue);
                self.exprs(route.lasting.iter().chain(route.bundles.iter().map(|b| &b.size)));
                self.scoped(|this| {
                    this.declare(&route.packet, "route");
                    this.exprs(route.filter.iter().chain(route.bundles.iter().map(|b| &b.key)));
                    this.exprs(&route.flits);
                    this.block(&route.body);
                });
            }
            Toward(travel) | Hop(travel) => self.travel(travel),
            Copy { name, body } => self.scoped(|this| {
                this.declare(name, "copy");
                this.block(body);
            }),
            Require(claim) | Assume(claim) | Check(claim) | Assert(claim) => {
                self.exprs([&claim.condition].into_iter().chain(&claim.message))
            }
            Print(values) => self.exprs(values),
        }
    }

    fn types(&mut self, types: impl IntoIterator<Item = &'a Type>) {
        types.into_iter().for_each(|ty| self.ty(ty));
    }

    fn ty(&mut self, ty: &'a Type) {
        match &ty.kind {
            TypeKind::Named(name) if TYPES.iter().any(|(known, _)| known == name) => {}
            TypeKind::Named(name) => match self.lookup(name, ty.span, Usage::Value) {
                Ok(None) => self.unknown("type", name, ty.span, &TYPES.map(|(name, _)| name)),
                _ => self.name(name, ty.span, Usage::Value),
            },
            TypeKind::Array(element, length) => {
                self.ty(element);
                self.expr(length);
            }
            TypeKind::Tuple(parts) => parts.iter().for_each(|part| self.ty(part)),
        }
    }

    pub(super) fn expr(&mut self, expr: &'a Expr) {
        use ExprKind::*;
        match &expr.kind {
            Int(_) | Float(_) | Bool(_) => {}
            Text(parts) => parts.iter().for_each(|part| match part {
                TextPart::Value(value) => self.expr(value),
                TextPart::Literal(_) => {}
            }),
            Name(name) => self.name(name, expr.span, Usage::Value),
            Unary(_, a) | Field(a, _) => self.expr(a),
            Binary(BinaryOp::Eq | BinaryOp::Ne, a, b) => self.comparison(a, b),
            Binary(_, a, b)
            | Default { value: a, default: b }
            | Range { start: a, end: b, .. }
            | At { value: a, link: b }
            | Index(a, b)
            | Repeated { value: a, count: b } => self.exprs([&**a, &**b]),
            Call(name, args) => {
                self.name(&name.text, name.span, Usage::Call);
                let meaning = self.result.meanings.get(&name.span);
                // These name an input, which is usually declared later.
                let names_input =
                    matches!(meaning, Some(Meaning::Builtin(Builtin::RowsOf | Builtin::ShapeOf)));
                self.exprs(args.iter().skip(names_input.into()).map(|arg| &arg.value));
                self.note_handed(name.span, args);
            }
            Tuple(items) | Array(items) => self.exprs(items),
            List(generator) | Generator(generator) => self.scoped(|this| {
                for clause in &generator.clauses {
                    this.expr(&clause.source);
                    this.declare_all(pattern_names(&clause.pattern), "for");
                    this.exprs(&clause.filter);
                }
                this.expr(&generator.item);
            }),
            Lambda(params, body) => self.scoped(|this| {
                this.declare_all(params, "argument");
                this.expr(body);
            }),
            If { condition, then, otherwise } => {
                self.expr(condition);
                self.block(then);
                self.exprs(otherwise.as_deref());
            }
            Block(block) => self.block(block),
            Hop(travel) => self.travel(travel),
        }
    }

    fn travel(&mut self, Travel { way, order, channel, priority }: &'a Travel) {
        self.exprs([way].into_iter().chain(order).chain(channel).chain(priority));
    }

    /// Resolves what follows `machine`, where only machines are called.
    fn machine(&mut self, expr: &'a Expr) {
        match &expr.kind {
            ExprKind::Call(name, _)
                if !Builtin::named(&name.text).is_some_and(Builtin::is_machine) =>
            {
                let error = Diagnostic::at(name.span, format!("unknown machine `{}`", name.text));
                self.result.errors.push(error.hint(suggest::machine(&name.text)));
            }
            ExprKind::Name(name) => {
                let error = Diagnostic::at(expr.span, "a machine needs its size, in parentheses");
                self.result.errors.push(error.hint(suggest::machine(name)));
            }
            ExprKind::If { condition, then, otherwise } => {
                self.expr(condition);
                self.machine_in(then);
                otherwise.iter().for_each(|otherwise| self.machine(otherwise));
            }
            ExprKind::Block(block) => self.machine_in(block),
            _ => self.expr(expr),
        }
    }

    fn machine_in(&mut self, block: &'a Block) {
        match &block.stmts[..] {
            [Stmt { kind: StmtKind::Expr(only), .. }] => self.machine(only),
            _ => self.block(block),
        }
    }
}
