//! Which declaration each name means. This sees all code, also what is never called or taken.

use super::builtins::{Builtin, builtins};
use super::modules::{Modules, PRELUDE, Unit};
use super::suggest;
use super::value::TYPES;
use crate::source::{Diagnostic, FileId, Span};
use crate::syntax::ast::*;
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meaning {
    /// The span of the declared name.
    Local(Span),
    Global(Span),
    Builtin(Builtin),
    /// A bare word, which stands for itself.
    Word,
}

#[derive(Clone, Debug)]
pub struct Declaration {
    pub name: String,
    /// `let`, `var`, `fn`, ….
    pub keyword: &'static str,
    /// For a function, its name and parameters.
    pub heading: Option<Span>,
    pub doc: Option<String>,
}

#[derive(Debug, Default)]
pub struct Resolution {
    /// By the span of the use. A name that is missing here has an error.
    pub meanings: FxHashMap<Span, Meaning>,
    pub declarations: FxHashMap<Span, Declaration>,
    /// The declarations that some name means.
    pub used: FxHashSet<Span>,
    /// The top-level declarations that the main file can see.
    pub visible: Vec<Span>,
    pub errors: Vec<Diagnostic>,
}

/// The top level of one module, or of the main file and the entries that continue it.
#[derive(Default)]
struct TopLevel<'a> {
    names: FxHashMap<&'a str, Vec<Span>>,
    imports: Vec<FileId>,
}

struct Resolver<'a> {
    modules: &'a Modules,
    tops: Vec<TopLevel<'a>>,
    top: usize,
    /// The top levels in sight, nearest first: this one, its imports, theirs, and the prelude.
    rings: Vec<Vec<usize>>,
    locals: FxHashMap<&'a str, Vec<Span>>,
    /// The names in `locals`, in order of declaration.
    declared: Vec<&'a str>,
    /// The top-level statement being read. Only what comes before it is visible, unless `deferred`.
    position: Span,
    deferred: bool,
    result: Resolution,
}

/// `scope` is a place whose local names the last root may use too.
pub fn resolve(modules: &Modules, scope: &[(&str, Span)]) -> Resolution {
    let mut resolver = Resolver {
        modules,
        tops: modules.units.iter().map(|_| TopLevel::default()).collect(),
        top: 0,
        rings: Vec::new(),
        locals: FxHashMap::default(),
        declared: Vec::new(),
        position: Span::default(),
        deferred: false,
        result: Resolution::default(),
    };
    let libraries = modules.units.iter().filter(|unit| !modules.roots.contains(&unit.file));
    libraries.clone().for_each(|unit| resolver.collect(unit, unit.file.0 as usize));
    libraries.for_each(|unit| resolver.unit(unit, unit.file.0 as usize));
    for root in &modules.roots {
        if Some(root) == modules.roots.last() {
            resolver.locals = scope.iter().map(|&(name, span)| (name, vec![span])).collect();
        }
        resolver.collect(modules.unit(*root), 0);
        resolver.unit(modules.unit(*root), 0);
    }
    let tops = resolver.rings.iter().flatten().map(|&top| &resolver.tops[top]);
    let visible = tops.flat_map(|top| top.names.values().filter_map(|spans| spans.last().copied()));
    resolver.result.visible = visible.collect();
    resolver.result.visible.sort();
    let used = resolver.result.meanings.values().filter_map(|meaning| match meaning {
        Meaning::Local(span) | Meaning::Global(span) => Some(*span),
        _ => None,
    });
    resolver.result.used = used.collect();
    resolver.result
}

/// The names that a statement declares.
pub fn declared_names(stmt: &Stmt) -> Vec<&Name> {
    match &stmt.kind {
        StmtKind::Param { name, .. } | StmtKind::Const { name, .. } => vec![name],
        StmtKind::Record { name, .. } => vec![name],
        StmtKind::State(state) => vec![&state.name],
        StmtKind::Fn(function) | StmtKind::Proc(function) => vec![&function.name],
        StmtKind::Let { pattern, .. } => pattern_names(pattern),
        _ => Vec::new(),
    }
}

fn pattern_names(pattern: &Pattern) -> Vec<&Name> {
    match pattern {
        Pattern::Name(name) => vec![name],
        Pattern::Tuple(parts, _) => parts.iter().flat_map(pattern_names).collect(),
    }
}

fn declared_twice(name: &Name, first: Span) -> Diagnostic {
    Diagnostic::at(name.span, format!("`{}` is declared twice", name.text))
        .label(first, "first declared here")
        .hint("rename one of them")
}

fn keyword(stmt: &Stmt) -> &'static str {
    match &stmt.kind {
        StmtKind::Param { .. } => "param",
        StmtKind::Const { .. } => "const",
        StmtKind::Record { .. } => "record",
        StmtKind::Fn(_) => "fn",
        StmtKind::Proc(_) => "proc",
        StmtKind::State(state) => match state.kind {
            StateKind::Var => "var",
            StateKind::Queue => "queue",
            StateKind::Counter => "counter",
            StateKind::Shared => "shared",
            StateKind::Rom => "rom",
        },
        _ => "let",
    }
}

impl<'a> Resolver<'a> {
    fn collect(&mut self, unit: &'a Unit, top: usize) {
        self.tops[top].imports.extend(unit.imports.iter().map(|(_, file)| file));
        for stmt in &unit.module.stmts {
            for name in declared_names(stmt) {
                self.describe(name, stmt);
                let spans = self.tops[top].names.entry(&name.text).or_default();
                let is_let = |span: &Span| self.result.declarations[span].keyword == "let";
                let first = spans.last().filter(|first| first.file == unit.file);
                if let Some(first) = first.filter(|first| !is_let(first) || !is_let(&name.span)) {
                    self.result.errors.push(declared_twice(name, *first));
                }
                spans.push(name.span);
            }
        }
    }

    fn describe(&mut self, name: &Name, stmt: &Stmt) {
        let heading = match &stmt.kind {
            StmtKind::Fn(function) | StmtKind::Proc(function) => {
                Some(Span { end: function.body.span.start, ..name.span })
            }
            _ => None,
        };
        let (name, span) = (name.text.clone(), name.span);
        let declaration =
            Declaration { name, keyword: keyword(stmt), heading, doc: stmt.doc.clone() };
        self.result.declarations.insert(span, declaration);
    }

    fn unit(&mut self, unit: &'a Unit, top: usize) {
        self.top = top;
        self.rings = self.reachable();
        for stmt in &unit.module.stmts {
            self.position = stmt.span;
            self.deferred =
                matches!(stmt.kind, StmtKind::Fn(_) | StmtKind::Proc(_) | StmtKind::Output { .. });
            self.contents(stmt);
        }
    }

    fn reachable(&self) -> Vec<Vec<usize>> {
        let mut rings = vec![vec![self.top]];
        loop {
            let mut ring = Vec::new();
            for file in rings[rings.len() - 1].iter().flat_map(|&top| &self.tops[top].imports) {
                let top = file.0 as usize;
                if !ring.contains(&top) && !rings.iter().any(|ring| ring.contains(&top)) {
                    ring.push(top);
                }
            }
            if ring.is_empty() {
                rings.push(vec![PRELUDE.0 as usize]);
                return rings;
            }
            rings.push(ring);
        }
    }

    fn lookup(&mut self, name: &str, span: Span) -> Option<Meaning> {
        if let Some(&local) = self.locals.get(name).and_then(|spans| spans.last()) {
            return Some(Meaning::Local(local));
        }
        let own = self.tops[self.top].names.get(name).map_or(&[][..], Vec::as_slice);
        let (earlier, later) = own.split_at(own.partition_point(|&span| span < self.position));
        let hoisted = |span: &&Span| {
            self.deferred
                || matches!(self.result.declarations[span].keyword, "fn" | "proc" | "record")
        };
        let ahead = later
            .first()
            .filter(hoisted)
            .filter(|_| earlier.last().is_none_or(|earlier| earlier.file != self.position.file));
        if let Some(&global) = ahead.or(earlier.last()) {
            return Some(Meaning::Global(global));
        }
        for ring in &self.rings[1..] {
            let mut found = ring.iter().filter_map(|&top| self.tops[top].names.get(name)?.last());
            let Some(&global) = found.next() else { continue };
            if let Some(other) = found.next() {
                let [a, b] = [global.file, other.file].map(|f| &self.modules.sources.file(f).name);
                let error = Diagnostic::at(span, format!("both {a} and {b} declare `{name}`"));
                self.result.errors.push(error.hint("rename one of them, or import only one"));
            }
            return Some(Meaning::Global(global));
        }
        Builtin::named(name).map(Meaning::Builtin)
    }

    fn name(&mut self, name: &str, span: Span) {
        match self.lookup(name, span) {
            Some(meaning) => _ = self.result.meanings.insert(span, meaning),
            None => self.unknown("name", name, span, &[]),
        }
    }

    fn unknown(&mut self, what: &str, name: &str, span: Span, also: &[&str]) {
        if self.result.errors.len() > super::limits::MAX_ERRORS {
            return;
        }
        if let Some(later) = self.tops[self.top].names.get(name).and_then(|spans| spans.last()) {
            let error = Diagnostic::at(span, format!("`{name}` is used before its declaration"));
            let error = error.label(*later, "declared here").hint("move the declaration up");
            return self.result.errors.push(error);
        }
        let globals =
            self.rings.iter().flatten().flat_map(|&top| self.tops[top].names.keys().copied());
        let known = (self.declared.iter().copied().chain(globals).chain(also.iter().copied()))
            .chain(builtins().map(|builtin| builtin.name));
        let hint = suggest::instead_of(name, known).unwrap_or_else(|| match what {
            "type" => {
                "the types are int, float, bool, node, link, arrays, tuples and records".into()
            }
            _ => "declare it first, or `use` the module that has it".into(),
        });
        let error = Diagnostic::at(span, format!("unknown {what} `{name}`"));
        self.result.errors.push(error.hint(hint));
    }

    /// A name that stands for itself unless it is declared as a value.
    fn word(&mut self, expr: &'a Expr) {
        let ExprKind::Name(name) = &expr.kind else { return self.expr(expr) };
        let meaning = self.lookup(name, expr.span).unwrap_or(Meaning::Word);
        self.result.meanings.insert(expr.span, meaning);
    }

    /// Whether an expression names something that may hold a bare word.
    fn may_be_word(&mut self, expr: &Expr) -> bool {
        let ExprKind::Name(name) = &expr.kind else { return false };
        match self.lookup(name, expr.span) {
            Some(Meaning::Local(span) | Meaning::Global(span)) => self
                .result
                .declarations
                .get(&span)
                .is_some_and(|d| matches!(d.keyword, "param" | "argument")),
            _ => false,
        }
    }

    fn declare(&mut self, name: &'a Name, keyword: &'static str) {
        let declaration =
            Declaration { name: name.text.clone(), keyword, heading: None, doc: None };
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

    fn exprs(&mut self, exprs: impl IntoIterator<Item = &'a Expr>) {
        exprs.into_iter().for_each(|expr| self.expr(expr));
    }

    /// Resolves what a statement uses, but not what it declares.
    fn contents(&mut self, stmt: &'a Stmt) {
        use StmtKind::*;
        match &stmt.kind {
            Use(_) | Case { .. } | Break | Continue => {}
            Param { ty, default, .. } => {
                self.types(ty);
                self.word(default);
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
                    None => self.name(&name.text, name.span),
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
            Machine(a) | Expr(a) | Wait(a) | Drop(a) | Figure { value: a, .. } => self.expr(a),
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
            | Within { view: head, body }
            | Phase { name: head, body } => {
                self.expr(head);
                self.block(body);
            }
            Return(value) => self.exprs(value),
            Each(body) | Step(body) => self.block(body),
            Together(branches) => branches.iter().for_each(|branch| self.block(branch)),
            Route(route) => {
                self.expr(&route.queue);
                self.exprs(route.lasting.iter().chain(route.bundles.iter().map(|b| &b.size)));
                self.scoped(|this| {
                    this.declare(&route.packet, "route");
                    this.exprs(route.filter.iter().chain(route.bundles.iter().map(|b| &b.key)));
                    this.block(&route.body);
                });
            }
            Toward { target, order, priority } => {
                self.exprs([target].into_iter().chain(order).chain(priority))
            }
            Hop { link, priority } => self.exprs([link].into_iter().chain(priority)),
            Copy { name, body } => self.scoped(|this| {
                this.declare(name, "copy");
                this.block(body);
            }),
            Require(claim) | Check(claim) | Assert(claim) => {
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
            TypeKind::Named(name) => match self.lookup(name, ty.span) {
                Some(meaning) => _ = self.result.meanings.insert(ty.span, meaning),
                None => self.unknown("type", name, ty.span, &TYPES.map(|(name, _)| name)),
            },
            TypeKind::Array(element, length) => {
                self.ty(element);
                self.expr(length);
            }
            TypeKind::Tuple(parts) => parts.iter().for_each(|part| self.ty(part)),
        }
    }

    fn expr(&mut self, expr: &'a Expr) {
        use ExprKind::*;
        match &expr.kind {
            Int(_) | Float(_) | Bool(_) => {}
            Text(parts) => parts.iter().for_each(|part| match part {
                TextPart::Value(value) => self.expr(value),
                TextPart::Literal(_) => {}
            }),
            Name(name) => self.name(name, expr.span),
            Unary(_, a) | Field(a, _) => self.expr(a),
            Binary(BinaryOp::Eq | BinaryOp::Ne, a, b) if self.may_be_word(a) => {
                self.expr(a);
                self.word(b);
            }
            Binary(_, a, b)
            | Default { value: a, default: b }
            | Range { start: a, end: b, .. }
            | At { value: a, link: b }
            | Index(a, b)
            | Repeated { value: a, count: b } => self.exprs([&**a, &**b]),
            Call(name, args) => {
                self.name(&name.text, name.span);
                let meaning = self.result.meanings.get(&name.span);
                // These name an input, which is usually declared later.
                let names_input =
                    matches!(meaning, Some(Meaning::Builtin(Builtin::RowsOf | Builtin::ShapeOf)));
                self.exprs(args.iter().skip(names_input.into()).map(|arg| &arg.value));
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
        }
    }
}
