//! Expressions, from pest's pairs.

use super::ast::*;
use super::tree::{Builder, Pair, Parsed, Rule, child, children, last_child, optional};
use crate::source::{Diagnostic, Span};
use pest::pratt_parser::{Assoc, Op, PrattParser};
use std::sync::LazyLock;

/// Loosest first.
static PRECEDENCE: LazyLock<PrattParser<Rule>> = LazyLock::new(|| {
    let left = |rule| Op::infix(rule, Assoc::Left);
    PrattParser::new()
        .op(left(Rule::range))
        .op(left(Rule::OR))
        .op(left(Rule::AND))
        .op(Op::prefix(Rule::NOT))
        .op(left(Rule::comparison))
        .op(left(Rule::bit_or))
        .op(left(Rule::bit_xor))
        .op(left(Rule::bit_and))
        .op(left(Rule::shift))
        .op(left(Rule::sum))
        .op(left(Rule::product))
        .op(Op::prefix(Rule::negate))
        .op(Op::infix(Rule::default, Assoc::Right))
        .op(Op::postfix(Rule::member) | Op::postfix(Rule::index) | Op::postfix(Rule::at))
});

pub fn binary_operator(symbol: &str) -> Option<BinaryOp> {
    use BinaryOp::*;
    [Add, Sub, Mul, Div, Rem, Shl, Shr, BitAnd, BitOr, BitXor, Eq, Ne, Lt, Le, Gt, Ge, And, Or]
        .into_iter()
        .find(|op| op.symbol() == symbol)
}

impl Builder<'_> {
    pub fn expr(&self, pair: Pair) -> Parsed<Expr> {
        self.deeper(height(&pair), self.span(&pair), || {
            PRECEDENCE
                .map_primary(|primary| self.primary(primary))
                .map_prefix(|op, operand| Ok(self.prefix(op, operand?)))
                .map_postfix(|operand, op| self.postfix(operand?, op))
                .map_infix(|left, op, right| self.infix(left?, op, right?))
                .parse(pair.into_inner())
        })
    }

    pub fn exprs(&self, parent: &Pair) -> Parsed<Vec<Expr>> {
        children(parent, Rule::expr).map(|item| self.expr(item)).collect()
    }

    /// An expression, a lambda, or the block that is a lambda's body.
    pub fn value(&self, pair: Pair) -> Parsed<Expr> {
        let span = self.span(&pair);
        let kind = match pair.as_rule() {
            Rule::lambda => {
                let params = children(&pair, Rule::name).map(|name| self.name(name)).collect();
                let body = self.deeper(1, span, || self.value(last_child(&pair)))?;
                ExprKind::Lambda(params, Box::new(body))
            }
            Rule::block => ExprKind::Block(self.block(pair)?),
            Rule::hop_value => ExprKind::Hop(self.travel(&last_child(&pair))?),
            _ => return self.expr(pair),
        };
        Ok(Expr { kind, span })
    }

    pub fn arguments(&self, parent: &Pair) -> Parsed<Vec<Arg>> {
        children(parent, Rule::argument).map(|argument| self.argument(argument)).collect()
    }

    fn argument(&self, pair: Pair) -> Parsed<Arg> {
        let last = last_child(&pair);
        let value = if last.as_rule() == Rule::clause {
            let generator = self.generator(&pair)?;
            Expr {
                span: generator.item.span.to(self.span(&last)),
                kind: ExprKind::Generator(generator),
            }
        } else {
            self.value(last)?
        };
        Ok(Arg { name: optional(&pair, Rule::label).map(|label| self.name(label)), value })
    }

    fn generator(&self, parent: &Pair) -> Parsed<Box<Generator>> {
        let clause = |clause: Pair| {
            let mut parts = self.exprs(&clause)?;
            let pattern = self.pattern(child(&clause, Rule::pattern));
            Ok(Clause { pattern, source: parts.remove(0), filter: parts.pop() })
        };
        // Each clause becomes a loop inside the one before.
        self.deeper(children(parent, Rule::clause).count(), self.span(parent), || {
            let item = self.expr(child(parent, Rule::expr))?;
            let clauses = children(parent, Rule::clause).map(clause).collect::<Parsed<_>>()?;
            Ok(Box::new(Generator { item, clauses }))
        })
    }

    fn primary(&self, pair: Pair) -> Parsed<Expr> {
        let span = self.span(&pair);
        let kind = match pair.as_rule() {
            Rule::call => {
                let name = self.name(child(&pair, Rule::name));
                match optional(&pair, Rule::arguments) {
                    Some(list) => ExprKind::Call(name, self.arguments(&list)?),
                    None => ExprKind::Name(name.text),
                }
            }
            Rule::number => super::literal::number(pair.as_str(), span)?,
            Rule::boolean => ExprKind::Bool(pair.as_str() == "true"),
            Rule::text => ExprKind::Text(self.text(&pair)?),
            Rule::parenthesised => match self.exprs(&pair)? {
                mut items if items.len() == 1 => items.remove(0).kind,
                items => ExprKind::Tuple(items),
            },
            Rule::array => self.array(&pair)?,
            _ => return self.conditional(&pair, span),
        };
        Ok(Expr { kind, span })
    }

    fn array(&self, pair: &Pair) -> Parsed<ExprKind> {
        if optional(pair, Rule::clause).is_some() {
            return Ok(ExprKind::List(self.generator(pair)?));
        }
        let mut items = self.exprs(pair)?;
        Ok(match optional(pair, Rule::copies) {
            Some(copies) => ExprKind::Repeated {
                value: Box::new(items.remove(0)),
                count: Box::new(self.expr(last_child(&copies))?),
            },
            None => ExprKind::Array(items),
        })
    }

    /// The grammar gives an `else if` chain as a flat list; the tree nests it.
    fn conditional(&self, pair: &Pair, span: Span) -> Parsed<Expr> {
        let starts: Vec<_> = children(pair, Rule::IF).map(|word| self.span(&word)).collect();
        self.deeper(starts.len(), span, || {
            let conditions = self.exprs(pair)?;
            let blocks = children(pair, Rule::block).map(|block| self.block(block));
            let mut blocks = blocks.collect::<Parsed<Vec<_>>>()?;
            let last = blocks.split_off(conditions.len()).pop();
            let mut chain =
                last.map(|block| Expr { span: block.span, kind: ExprKind::Block(block) });
            for ((start, condition), then) in starts.iter().zip(conditions).zip(blocks).rev() {
                let kind = ExprKind::If {
                    condition: Box::new(condition),
                    then,
                    otherwise: chain.map(Box::new),
                };
                chain = Some(Expr { kind, span: start.to(span) });
            }
            Ok(chain.expect("a conditional has a first branch"))
        })
    }

    fn prefix(&self, op: Pair, operand: Expr) -> Expr {
        let span = self.span(&op).to(operand.span);
        let op = if op.as_rule() == Rule::NOT { UnaryOp::Not } else { UnaryOp::Negate };
        Expr { kind: ExprKind::Unary(op, Box::new(operand)), span }
    }

    fn postfix(&self, operand: Expr, op: Pair) -> Parsed<Expr> {
        let span = operand.span.to(self.span(&op));
        let (value, part) = (Box::new(operand), last_child(&op));
        let kind = match op.as_rule() {
            Rule::member => ExprKind::Field(value, self.name(part)),
            Rule::index => ExprKind::Index(value, Box::new(self.expr(part)?)),
            _ => ExprKind::At { value, link: Box::new(self.primary(part)?) },
        };
        Ok(Expr { kind, span })
    }

    fn infix(&self, left: Expr, op: Pair, right: Expr) -> Parsed<Expr> {
        let span = left.span.to(right.span);
        if op.as_rule() == Rule::comparison && is_bare_comparison(&left) {
            return Err(Diagnostic::at(span, "comparisons do not chain").hint(
                "join two with `and`, as in `a < b and b < c`, or put the first in parentheses",
            ));
        }
        if let Some((value, default)) = default_before(op.as_rule(), &left) {
            return Err(self.unclear_default(value, default, right.span));
        }
        let (left, right) = (Box::new(left), Box::new(right));
        let kind = match (binary_operator(op.as_str()), op.as_str()) {
            (Some(op), _) => ExprKind::Binary(op, left, right),
            (None, "??") => ExprKind::Default { value: left, default: right },
            (None, dots) => ExprKind::Range { start: left, end: right, inclusive: dots == "..=" },
        };
        Ok(Expr { kind, span })
    }

    /// For `value ?? default OPERATOR rest`.
    fn unclear_default(&self, value: Span, default: Span, rest: Span) -> Diagnostic {
        let text = |span| self.fragment.source(span);
        let after_default = text(Span { start: default.end, ..rest });
        let hint = format!(
            "write `{} ?? ({})` or `({}){after_default}`",
            text(value),
            text(default.to(rest)),
            text(value.to(default))
        );
        Diagnostic::at(value.to(rest), "it is unclear where the default of `??` ends").hint(hint)
    }
}

/// The sides of a `??` that ends `left`, if the operator after it could belong to its default.
fn default_before(operator: Rule, left: &Expr) -> Option<(Span, Span)> {
    use BinaryOp::*;
    let is_logical = match operator {
        Rule::AND | Rule::OR => true,
        Rule::comparison | Rule::range | Rule::default => return None,
        _ => false,
    };
    let mut expr = left;
    loop {
        let last = match &expr.kind {
            // What is compared is no condition, so the `and` is not part of it.
            ExprKind::Binary(Eq | Ne | Lt | Le | Gt | Ge, ..) if is_logical => return None,
            ExprKind::Binary(_, _, last) | ExprKind::Unary(_, last) => last,
            ExprKind::Default { value, default } => {
                return (default.span.end == left.span.end).then_some((value.span, default.span));
            }
            _ => return None,
        };
        expr = last;
    }
}

/// Parentheses would make the comparison's span end after that of its right side.
fn is_bare_comparison(expr: &Expr) -> bool {
    use BinaryOp::*;
    matches!(&expr.kind, ExprKind::Binary(Eq | Ne | Lt | Le | Gt | Ge, _, right) if right.span.end == expr.span.end)
}

/// A bound on the height of the tree for a flat chain of operands and operators.
fn height(chain: &Pair) -> usize {
    let (mut operators, mut suffixes, mut most_suffixes) = (0, 0, 0);
    for part in chain.clone().into_inner() {
        match part.as_rule() {
            Rule::member | Rule::index | Rule::at => suffixes += 1,
            Rule::call
            | Rule::number
            | Rule::boolean
            | Rule::text
            | Rule::parenthesised
            | Rule::array
            | Rule::conditional => suffixes = 0,
            _ => operators += 1,
        }
        most_suffixes = most_suffixes.max(suffixes);
    }
    1 + operators + most_suffixes
}
