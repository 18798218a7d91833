//! Statements and declarations, from pest's pairs.

use super::ast::*;
use super::expression::binary_operator;
use super::tree::{Builder, Pair, Parsed, Rule, child, children, last_child, optional};
use crate::source::Diagnostic;

impl Builder<'_> {
    pub fn statements(&self, pair: Pair) -> Parsed<Vec<Stmt>> {
        let parts =
            pair.into_inner().filter(|part| !matches!(part.as_rule(), Rule::LBRACE | Rule::EOI));
        parts.map(|part| self.marked(&part)).collect()
    }

    fn marked(&self, pair: &Pair) -> Parsed<Stmt> {
        let span = self.span(pair);
        let doc = self.doc(pair);
        if pair.as_rule() != Rule::marked {
            return Ok(Stmt { kind: self.statement(pair)?, span, doc, mark: None });
        }
        let word = child(pair, Rule::MARK);
        let mark = match word.as_str() {
            "private" => Mark::Private,
            "open" => Mark::Open,
            _ => Mark::Override,
        };
        let kind = self.statement(&last_child(pair))?;
        let hint = match (mark, &kind) {
            (_, StmtKind::Param { .. }) => {
                "a parameter is set with `-p NAME=VALUE`, or in a `case`"
            }
            (Mark::Private, _) | (_, StmtKind::Fn(_) | StmtKind::Proc(_)) => {
                return Ok(Stmt { kind, span, doc, mark: Some(mark) });
            }
            _ => "only a `fn` or a `proc` can be replaced",
        };
        let message = format!("`{}` cannot stand before this", word.as_str());
        Err(Diagnostic::at(self.span(&word), message).hint(hint))
    }

    fn param(&self, pair: &Pair) -> Parsed<StmtKind> {
        let choices =
            optional(pair, Rule::choices).map_or(Ok(Vec::new()), |list| self.exprs(&list))?;
        Ok(StmtKind::Param {
            name: self.name(child(pair, Rule::name)),
            ty: self.annotation(pair)?,
            default: self.clause(pair, Rule::initial)?.unwrap_or_else(|| choices[0].clone()),
            choices,
        })
    }

    pub fn block(&self, pair: Pair) -> Parsed<Block> {
        let span = self.span(&pair);
        Ok(Block { stmts: self.deeper(1, span, || self.statements(pair))?, span })
    }

    fn statement(&self, pair: &Pair) -> Parsed<StmtKind> {
        let name = || self.name(child(pair, Rule::name));
        let first = || self.expr(child(pair, Rule::expr));
        let last = || self.expr(last_child(pair));
        let body = || self.block(child(pair, Rule::block));
        let pattern = || self.pattern(child(pair, Rule::pattern));
        let initial = || self.value(last_child(&child(pair, Rule::initial)));
        Ok(match pair.as_rule() {
            Rule::use_decl => StmtKind::Use(
                self.quoted(child(pair, Rule::text))?,
                children(pair, Rule::name).map(|name| self.name(name)).collect(),
            ),
            Rule::param => self.param(pair)?,
            Rule::const_decl => {
                StmtKind::Const { name: name(), ty: self.annotation(pair)?, value: initial()? }
            }
            Rule::machine => StmtKind::Machine(first()?),
            Rule::record => StmtKind::Record { name: name(), fields: self.fields(pair)? },
            Rule::state => StmtKind::State(Box::new(self.state(pair)?)),
            Rule::output => StmtKind::Output {
                name: name(),
                value: self.clause(pair, Rule::initial)?,
                options: self.arguments(pair)?,
            },
            Rule::function => self.function(pair)?,
            Rule::case => StmtKind::Case {
                name: self.quoted(child(pair, Rule::text))?,
                args: optional(pair, Rule::arguments)
                    .map_or(Ok(Vec::new()), |list| self.arguments(&list))?,
            },
            Rule::let_stmt => {
                StmtKind::Let { pattern: pattern(), ty: self.annotation(pair)?, value: initial()? }
            }
            Rule::for_loop => StmtKind::For { pattern: pattern(), source: first()?, body: body()? },
            Rule::while_loop => StmtKind::While { condition: first()?, body: body()? },
            Rule::repeat => StmtKind::Repeat { count: first()?, body: body()? },
            Rule::BREAK => StmtKind::Break,
            Rule::CONTINUE => StmtKind::Continue,
            Rule::return_stmt => StmtKind::Return(self.exprs(pair)?.pop()),
            Rule::each => StmtKind::Each(body()?),
            Rule::step => StmtKind::Step(body()?),
            Rule::within => StmtKind::Within { view: first()?, body: body()? },
            Rule::pardo => StmtKind::Pardo { name: name(), range: first()?, body: body()? },
            Rule::phase => StmtKind::Phase { names: self.exprs(pair)?, body: body()? },
            Rule::together => self.together(pair)?,
            Rule::route => StmtKind::Route(Box::new(self.route(pair)?)),
            Rule::toward => StmtKind::Toward(self.travel(pair)?),
            Rule::hop => StmtKind::Hop(self.travel(pair)?),
            Rule::wait if optional(pair, Rule::WHILE).is_some() => StmtKind::WaitWhile(first()?),
            Rule::wait => StmtKind::Wait(first()?),
            Rule::copy => StmtKind::Copy { name: name(), body: body()? },
            Rule::send => StmtKind::Send { packet: first()?, link: last()? },
            Rule::move_stmt => StmtKind::Move { packet: first()?, queue: last()? },
            Rule::drop => StmtKind::Drop(first()?),
            Rule::cut => StmtKind::Cut(first()?),
            Rule::multicast => StmtKind::Multicast { terms: first()?, cell: last()? },
            Rule::observe => StmtKind::Observe { name: name(), value: initial()? },
            Rule::claim => self.claim(pair)?,
            Rule::figure => StmtKind::Figure { name: name(), value: initial()? },
            Rule::print => StmtKind::Print(self.exprs(pair)?),
            _ => self.simple(pair)?,
        })
    }

    fn simple(&self, pair: &Pair) -> Parsed<StmtKind> {
        let mut head = self.expr(child(pair, Rule::expr))?;
        if let Some(assign) = optional(pair, Rule::assign) {
            let op = binary_operator(assign.as_str().trim_end_matches('='));
            return Ok(StmtKind::Assign { target: head, op, value: self.value(last_child(pair))? });
        }
        if let Some(block) = optional(pair, Rule::block) {
            let ExprKind::Call(_, args) = &mut head.kind else {
                let opening = &self.fragment.text[pair.as_span().start()..block.as_span().start()];
                return Err(super::explain::stray_block(opening, head.span));
            };
            let block = self.deeper(2, head.span, || self.block(block))?;
            let span = block.span;
            let body = Box::new(Expr { kind: ExprKind::Block(block), span });
            args.push(Arg {
                name: None,
                value: Expr { kind: ExprKind::Lambda(Vec::new(), body), span },
            });
            head.span = head.span.to(span);
        }
        Ok(StmtKind::Expr(head))
    }

    fn fields(&self, record: &Pair) -> Parsed<Vec<Field>> {
        let field = |field: Pair| {
            let name = self.name(child(&field, Rule::name));
            Ok(Field { name, ty: self.ty(child(&field, Rule::ty))?, doc: self.doc(&field) })
        };
        children(record, Rule::field).map(field).collect()
    }

    fn state(&self, pair: &Pair) -> Parsed<State> {
        Ok(State {
            input: optional(pair, Rule::INPUT).is_some(),
            kind: match optional(pair, Rule::STATE).map_or("const", |word| word.as_str()) {
                "const" => StateKind::Const,
                "var" => StateKind::Var,
                "queue" => StateKind::Queue,
                "counter" => StateKind::Counter,
                "shared" => StateKind::Shared,
                _ => StateKind::Rom,
            },
            name: self.name(child(pair, Rule::name)),
            length: self.clause(pair, Rule::length)?,
            ty: self.annotation(pair)?,
            modulus: self.clause(pair, Rule::modulus)?,
            initial: self.clause(pair, Rule::initial)?,
        })
    }

    fn function(&self, pair: &Pair) -> Parsed<StmtKind> {
        let param = |param: Pair| {
            Ok(Param {
                name: self.name(child(&param, Rule::name)),
                ty: self.annotation(&param)?,
                default: self.clause(&param, Rule::initial)?,
            })
        };
        let function = Box::new(Function {
            name: self.name(child(pair, Rule::name)),
            params: children(pair, Rule::parameter).map(param).collect::<Parsed<_>>()?,
            result: self.annotation(pair)?,
            body: self.block(child(pair, Rule::block))?,
        });
        Ok(match child(pair, Rule::FUNCTION).as_str() {
            "fn" => StmtKind::Fn(function),
            _ => StmtKind::Proc(function),
        })
    }

    fn together(&self, pair: &Pair) -> Parsed<StmtKind> {
        let Some(each) = optional(pair, Rule::for_loop) else {
            let mut branches = Vec::new();
            let mut after = None;
            for part in pair.clone().into_inner() {
                match part.as_rule() {
                    Rule::after => after = Some(self.expr(last_child(&part))?),
                    Rule::block => {
                        branches.push(Branch { after: after.take(), body: self.block(part)? })
                    }
                    _ => {}
                }
            }
            return Ok(StmtKind::Together(branches));
        };
        Ok(StmtKind::TogetherFor {
            pattern: self.pattern(child(&each, Rule::pattern)),
            source: self.expr(child(&each, Rule::expr))?,
            body: self.block(child(&each, Rule::block))?,
        })
    }

    pub(super) fn travel(&self, pair: &Pair) -> Parsed<Box<Travel>> {
        Ok(Box::new(Travel {
            way: self.expr(child(pair, Rule::expr))?,
            order: self.clause(pair, Rule::order)?,
            channel: self.clause(pair, Rule::channel)?,
            priority: self.clause(pair, Rule::priority)?,
        }))
    }

    fn route(&self, pair: &Pair) -> Parsed<Route> {
        let bundles = |clause: Pair| {
            Ok(Bundles {
                size: self.expr(child(&clause, Rule::expr))?,
                key: self.expr(last_child(&clause))?,
            })
        };
        Ok(Route {
            packet: self.name(child(pair, Rule::name)),
            queue: self.expr(child(pair, Rule::expr))?,
            filter: self.clause(pair, Rule::filter)?,
            bundles: self.at_most_one(pair, Rule::bundles)?.map(bundles).transpose()?,
            lasting: self.clause(pair, Rule::lasting)?,
            flits: self.clause(pair, Rule::flits)?,
            is_ongoing: self.at_most_one(pair, Rule::ONGOING)?.is_some(),
            body: self.block(child(pair, Rule::block))?,
        })
    }

    fn claim(&self, pair: &Pair) -> Parsed<StmtKind> {
        let claim = Claim {
            condition: self.expr(child(pair, Rule::expr))?,
            message: children(pair, Rule::expr).nth(1).map(|text| self.expr(text)).transpose()?,
        };
        Ok(match child(pair, Rule::CLAIM).as_str() {
            "require" => StmtKind::Require(claim),
            "assume" => StmtKind::Assume(claim),
            "check" => StmtKind::Check(claim),
            _ => StmtKind::Assert(claim),
        })
    }

    /// The value at the end of an optional clause, such as `lasting T` or `= E`.
    fn clause(&self, pair: &Pair, rule: Rule) -> Parsed<Option<Expr>> {
        self.at_most_one(pair, rule)?.map(|clause| self.value(last_child(&clause))).transpose()
    }

    fn at_most_one<'p>(&self, pair: &Pair<'p>, rule: Rule) -> Parsed<Option<Pair<'p>>> {
        let mut clauses = children(pair, rule);
        match (clauses.next(), clauses.next()) {
            (Some(first), Some(second)) => Err(Diagnostic::new("this clause is given twice")
                .label(self.span(&second), "again here")
                .label(self.span(&first), "first here")
                .hint("keep one of the two")),
            (first, _) => Ok(first),
        }
    }

    fn annotation(&self, pair: &Pair) -> Parsed<Option<Type>> {
        optional(pair, Rule::ty).map(|ty| self.ty(ty)).transpose()
    }

    fn ty(&self, pair: Pair) -> Parsed<Type> {
        let span = self.span(&pair);
        let inner = || children(&pair, Rule::ty).map(|ty| self.ty(ty)).collect::<Parsed<Vec<_>>>();
        let mut items = self.deeper(1, span, inner)?;
        let kind = match (optional(&pair, Rule::expr), items.len()) {
            (Some(length), _) => {
                TypeKind::Array(Box::new(items.remove(0)), Box::new(self.expr(length)?))
            }
            (None, 0) => TypeKind::Named(pair.as_str().to_owned()),
            (None, 1) => items.remove(0).kind,
            (None, _) => TypeKind::Tuple(items),
        };
        Ok(Type { kind, span })
    }

    pub fn pattern(&self, pair: Pair) -> Pattern {
        let mut items: Vec<_> =
            children(&pair, Rule::pattern).map(|item| self.pattern(item)).collect();
        match items.len() {
            0 => Pattern::Name(self.name(pair)),
            1 => items.remove(0),
            _ => Pattern::Tuple(items, self.span(&pair)),
        }
    }
}
