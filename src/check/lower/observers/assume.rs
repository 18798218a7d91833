//! `assume`: a check on the input that stops the run, and finds the row that is to blame.

use super::*;
use crate::ir::{Assumption, Blamed, InputTarget, Uses, Word};

/// What an offender is where the condition holds.
pub const NO_OFFENDER: Word = Word::MAX;

/// The row or processor for which a condition fails, as each processor sees it.
struct Offender {
    number: Scalar,
    blamed: Blamed,
    input: Option<String>,
}

impl<'a> Checker<'a> {
    pub fn assume(&mut self, claim: &'a ast::Claim, span: Span) -> Res<()> {
        // An answer must not rule out the inputs on which it fails.
        if self.mode.in_answer {
            return Ok(());
        }
        self.observe("assume", span, |this| {
            let Offender { number, blamed, input } = match this.offending_row(&claim.condition)? {
                Some(offender) => offender,
                None => this.offending_processor(&claim.condition)?,
            };
            let first = if this.facts_of(&number).is_local() {
                let domain = this.domain(span)?;
                this.reduction(Reduction::Lowest, domain, &number, span)
            } else {
                let number = this.word_seen_once(&number, span);
                this.hold_scalar(number, span)?
            };
            let message = this.claim_message(claim)?;
            let place = claim.message.as_ref().map_or(span, |message| message.span);
            let message = this.seen_once(&message, place, "an assumption's message")?;
            let broken = this.storage.add_register(false, Blame::Run);
            this.program.assumptions.push(Assumption { broken, input, blamed, origin: None });
            let (refusal, ()) = this.collect(|this| {
                let number = this.spend(&(first.clone() + 2));
                this.emit_op(span, OpKind::Set(broken, number));
                let hint = "the program is not meant for such an input; correct it";
                let place = this.shown(claim.condition.span);
                let failure = Scalar::failure(Type::Int, text::pieces(&message), hint, place);
                this.evaluate_for_failure(&failure, span);
            });
            let is_broken = this.spend(&first.less(Scalar::int(NO_OFFENDER)));
            Ok(OpKind::If(is_broken, refusal.ops.into(), Vec::new().into()))
        })
    }

    /// For `all(E for x in INPUT)`, which can tell one row from another.
    fn offending_row(&mut self, condition: &'a ast::Expr) -> Res<Option<Offender>> {
        let ast::ExprKind::Call(name, args) = &condition.kind else { return Ok(None) };
        let [ast::Arg { name: None, value }] = &args[..] else { return Ok(None) };
        let ast::ExprKind::Generator(generator) = &value.kind else { return Ok(None) };
        let [clause] = &generator.clauses[..] else { return Ok(None) };
        let is_all = self.meaning(name.span).is_ok_and(|it| it == Meaning::Builtin(Builtin::All));
        if !is_all || !matches!(clause.source.kind, ast::ExprKind::Name(_)) {
            return Ok(None);
        }
        let source = self.value(&clause.source)?;
        let input = match &source {
            Value::Array(array) => array.constants.as_ref().map(|table| table.input.clone()),
            Value::Queue(queue, _) => self
                .input_in(&Uses { queues_read: [*queue].into(), ..Uses::default() })
                .map(|it| it.name.clone()),
            Value::Memory(memory, _) => self
                .input_in(&Uses { memories: [*memory].into(), ..Uses::default() })
                .map(|it| it.name.clone()),
            _ => None,
        };
        if input.is_none() {
            return Ok(None);
        }
        let number = self.first_row_that_fails(&source, generator, condition.span)?;
        Ok(Some(Offender { number, blamed: Blamed::Row, input }))
    }

    fn offending_processor(&mut self, condition: &'a ast::Expr) -> Res<Offender> {
        let (code, holds) = self.collect(|this| this.typed(condition, Type::Bool));
        let holds = holds?;
        let mut nodes: Vec<_> = holds.term().into_iter().map(ir::Node::Expr).collect();
        for op in &code.ops {
            op.walk(&mut |op| match &op.kind {
                OpKind::Each(rule) => nodes.extend(rule.body.iter().map(ir::Node::Stmt)),
                OpKind::Sorted(_, test) => {
                    nodes.extend(test.items.rule.body.iter().map(ir::Node::Stmt))
                }
                OpKind::Reduce { value, .. } => nodes.push(ir::Node::Expr(value)),
                _ => {}
            });
        }
        let uses = Uses::of(nodes);
        self.blocks.append(code);
        let is_local = self.facts_of(&holds).is_local();
        let input = self.input_in(&uses);
        let blamed = match input.map(|input| &input.target) {
            _ if !is_local => Blamed::Whole,
            Some(InputTarget::Fields(_)) => Blamed::Row,
            _ => Blamed::Processor,
        };
        let own = if is_local { Scalar::here().typed(Type::Int) } else { Scalar::int(0) };
        let number = holds.select(Scalar::int(NO_OFFENDER), own);
        Ok(Offender { number, blamed, input: input.map(|input| input.name.clone()) })
    }

    /// The first input that some code reads.
    fn input_in(&self, uses: &Uses) -> Option<&ir::Input> {
        self.program.inputs.iter().find(|input| match &input.target {
            InputTarget::Fields(fields) => fields.iter().any(|it| uses.fields_read.contains(it)),
            InputTarget::Queue(queue) => uses.queues_read.contains(queue),
            InputTarget::Memory(memory) => uses.memories.contains(memory),
        })
    }
}
