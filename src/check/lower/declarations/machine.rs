//! The `machine` declaration.

use super::*;
use crate::check::builtins::Builtin;
use crate::check::limits::{MAX_AXES, MAX_BUFFERS, MAX_CHANNELS, MAX_PROCESSORS, MAX_ROW_WORDS};
use crate::check::suggest;
use crate::ir::{Access, Buffers, Kind as Network, Ports, Topology};

const PORTS: [(&str, Ports); 3] = [("all", Ports::All), ("one", Ports::One), ("weak", Ports::Weak)];
const ACCESS: [(&str, Access); 5] = [
    ("erew", Access::Erew),
    ("crew", Access::Crew),
    ("common", Access::Common),
    ("arbitrary", Access::Arbitrary),
    ("priority", Access::Priority),
];

#[derive(Default)]
pub enum Machine {
    #[default]
    Missing,
    /// Its declaration has an error.
    Failed,
    Declared {
        view: Rc<View>,
        span: Span,
        cells: Option<usize>,
    },
}

/// The words that may stand in the same option of a machine as this one.
pub fn words_like(word: &str) -> Vec<&'static str> {
    let options = [PORTS.map(|(word, _)| word).to_vec(), ACCESS.map(|(word, _)| word).to_vec()];
    options.into_iter().find(|words| words.contains(&word)).unwrap_or_default()
}

impl<'a> Checker<'a> {
    pub fn whole(&self, span: Span) -> Res<Rc<View>> {
        match &self.top.machine {
            Machine::Declared { view, .. } => Ok(view.clone()),
            Machine::Failed => Err(Stop::Reported),
            Machine::Missing => fatal(
                self.shown(span),
                "this needs a machine, and none is declared yet",
                "write `machine mesh(n, n)`, or another machine, above this line",
            ),
        }
    }

    pub fn machine(&mut self, expr: &'a ast::Expr) -> Res<()> {
        if let Machine::Declared { span, .. } = self.top.machine {
            let error = Diagnostic::at(expr.span, "a program has only one machine")
                .label(span, "first declared here");
            return Err(error.hint("to use a part of it, write `within VIEW { … }`").into());
        }
        self.top.machine = Machine::Failed;
        let (mut topology, cells) = self.chosen_machine(expr)?;
        topology.may_fail = self.lessons.links_may_fail;
        self.storage.links_may_fail = topology.may_fail;
        self.top.machine =
            Machine::Declared { view: Rc::new(View::whole(&topology)), span: expr.span, cells };
        self.program.topology = topology;
        Ok(())
    }

    fn chosen_machine(&mut self, expr: &'a ast::Expr) -> Res<(Topology, Option<usize>)> {
        let branch = match &expr.kind {
            ast::ExprKind::Name(_) => return Err(Stop::Reported),
            ast::ExprKind::Call(name, args) => {
                self.meaning(name.span)?;
                if let Some(kind) = Builtin::named(&name.text).filter(|kind| kind.is_machine()) {
                    return self.topology(kind, &Call::written(&name.text, args, expr.span, true));
                }
                None
            }
            ast::ExprKind::If { condition, then, otherwise: Some(otherwise) } => {
                let holds = self.typed(condition, Type::Bool)?;
                if self.known_word(&holds, condition.span, "the machine")? == 0 {
                    return self.chosen_machine(otherwise);
                }
                Some(then)
            }
            ast::ExprKind::Block(block) => Some(block),
            _ => None,
        };
        match branch.map(|block| &block.stmts[..]) {
            Some([ast::Stmt { kind: ast::StmtKind::Expr(only), .. }]) => self.chosen_machine(only),
            _ => error(
                expr.span,
                "this is not a machine",
                "the machines are `mesh(n, …)`, `torus(n, …)`, `hypercube(d)`, `butterfly(d)`, `complete(n)`, `graph(…)` and `pram(p)`",
            ),
        }
    }

    fn topology(&mut self, kind: Builtin, call: &Call<'a>) -> Res<(Topology, Option<usize>)> {
        let (plain, named) = call.split();
        let (mut machine, mut cells) = (Topology::default(), None);
        let (words, queue);
        let (mut buffer, mut channels) = (None, None);
        match kind {
            Builtin::Mesh | Builtin::Torus => {
                let diagonals;
                ([], [diagonals, words, queue, buffer, channels]) =
                    named.take([], ["diagonals", "words", "queue", "buffer", "channels"])?;
                let sides = self.spread(&plain)?;
                machine.dims = sides
                    .iter()
                    .map(|(side, span)| self.known_count(side, 1, *span, "a side"))
                    .collect::<Res<_>>()?;
                let (wrap, has_diagonals) =
                    (kind == Builtin::Torus, self.flag_arg(diagonals, "`diagonals`")?);
                if let (Some(arg), true) = (diagonals, has_diagonals && sides.len() != 2) {
                    return error(
                        arg.span,
                        "diagonals need two dimensions",
                        "give two sides, or leave out `diagonals`",
                    );
                }
                if !(1..=MAX_AXES).contains(&sides.len()) {
                    let message = format!("a grid has 1 to {MAX_AXES} sides, not {}", sides.len());
                    return error(call.span, message, format!("write `{}(n, n)`", call.name));
                }
                machine.kind = Network::Grid { wrap, diagonals: has_diagonals };
            }
            Builtin::Hypercube => {
                let (d, ports);
                ([d], [ports, words, queue, buffer, channels]) =
                    call.take(["d"], ["ports", "words", "queue", "buffer", "channels"])?;
                machine.dims = vec![2; self.count_arg(d, 0, "the dimension")?.min(MAX_AXES + 1)];
                (machine.kind, machine.ports) =
                    (Network::Hypercube, self.word_arg(ports, &PORTS, "`ports`")?);
            }
            Builtin::Butterfly => {
                let (d, dilation, ports);
                ([d], [dilation, ports, words, queue, buffer, channels]) = call
                    .take(["d"], ["dilation", "ports", "words", "queue", "buffer", "channels"])?;
                let d = self.count_arg(d, 1, "the dimension")?.min(MAX_AXES + 1);
                let dilation = dilation
                    .map_or(Ok(1), |b| self.count_arg(b, 1, "`dilation`"))?
                    .min(u32::MAX as usize);
                (machine.kind, machine.dims) = (Network::Butterfly { dilation }, vec![1 << d, d]);
                machine.ports = self.word_arg(ports, &PORTS, "`ports`")?;
            }
            Builtin::Complete => {
                let n;
                ([n], [words, queue]) = call.take(["n"], ["words", "queue"])?;
                machine.dims = vec![self.count_arg(n, 1, "the number of processors")?];
                (machine.kind, machine.ports) = (Network::Complete, Ports::One);
            }
            Builtin::Graph => {
                let (subject, links, at, directed, ports);
                ([subject], [links, at, directed, ports, words, queue, buffer, channels]) = call
                    .take(
                        ["n"],
                        [
                            "links", "at", "directed", "ports", "words", "queue", "buffer",
                            "channels",
                        ],
                    )?;
                machine.ports = self.word_arg(ports, &PORTS, "`ports`")?;
                let graph = self.graph(subject, [links, at, directed], call.span)?;
                machine.kind = Network::Graph;
                machine.dims = vec![graph.size()];
                machine.graph = Some(graph);
            }
            _ => {
                let (p, access, most);
                ([p], [access, most, words, queue]) =
                    call.take(["p"], ["access", "cells", "words", "queue"])?;
                machine.dims = vec![self.count_arg(p, 1, "the number of processors")?];
                machine.kind =
                    Network::Pram { access: self.word_arg(access, &ACCESS, "`access`")? };
                cells = most.map(|most| self.count_arg(most, 0, "`cells`")).transpose()?;
            }
        }
        machine.words =
            words.map_or(Ok(machine.words), |words| self.count_arg(words, 1, "`words`"))?;
        machine.queue = queue.map(|queue| self.count_arg(queue, 1, "`queue`")).transpose()?;
        if machine.dims.iter().fold(1, |size: usize, &side| size.saturating_mul(side))
            > MAX_PROCESSORS
        {
            let message = format!("this machine has more than {MAX_PROCESSORS} processors");
            return fatal(
                call.span,
                message,
                "the largest are a 4096 × 4096 mesh and a hypercube of 24 dimensions",
            );
        }
        machine.buffers = self.buffers(&machine, buffer, channels)?;
        Ok((machine, cells))
    }

    fn buffers(
        &mut self,
        machine: &Topology,
        buffer: Option<&Given<'a>>,
        channels: Option<&Given<'a>>,
    ) -> Res<Option<Buffers>> {
        let Some(buffer) = buffer else {
            let hint = "say how many flits each holds, as in `buffer: 4`";
            return channels
                .map_or(Ok(None), |arg| error(arg.span, "`channels` needs `buffer`", hint));
        };
        if machine.ports != Ports::All || machine.capacity() > 1 {
            let hint = "leave out `ports` and `dilation`, or `buffer`";
            return error(buffer.span, "buffers need all ports, and no dilation", hint);
        }
        let depth = u32::try_from(self.count_arg(buffer, 1, "`buffer`")?).unwrap_or(u32::MAX);
        let count = channels.map_or(Ok(1), |count| self.count_arg(count, 1, "`channels`"))?;
        if count > MAX_CHANNELS || machine.wires().saturating_mul(count) > MAX_BUFFERS {
            let message =
                format!("the limit is {MAX_CHANNELS} channels on a link, and {MAX_BUFFERS} in all");
            return error(
                channels.unwrap_or(buffer).span,
                message,
                "use fewer channels, or a smaller machine",
            );
        }
        Ok(Some(Buffers { channels: count as u32, depth }))
    }

    /// One of some bare words; the first if none is given.
    fn word_arg<T: Copy>(
        &mut self,
        arg: Option<&Given<'a>>,
        choices: &[(&str, T)],
        what: &str,
    ) -> Res<T> {
        let Some(arg) = arg else { return Ok(choices[0].1) };
        let word = self.text_arg(arg, what)?;
        let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
        match names.iter().position(|name| *name == word) {
            Some(chosen) => Ok(choices[chosen].1),
            None => error(
                arg.span,
                format!("{what} cannot be `{word}`"),
                suggest::among(&word, &names, "it is one of"),
            ),
        }
    }

    /// Refuses what would not fit over a link or in a cell.
    pub fn check_words(&self, shape: &Shape, what: &str, span: Span) -> Res<()> {
        let (words, most) = (shape.words(), self.program.topology.words);
        if words > most {
            let hint = format!("make it smaller, or declare the machine with `words: {words}`");
            return error(
                span,
                format!("{what} has {words} words, but the machine allows {most}"),
                hint,
            );
        }
        self.check_row_width(shape, span)
    }

    pub fn check_row_width(&self, shape: &Shape, span: Span) -> Res<()> {
        match shape.words() {
            1..=MAX_ROW_WORDS => Ok(()),
            words => error(
                span,
                format!("a row cannot have {words} words"),
                format!("it must have 1 to {MAX_ROW_WORDS}"),
            ),
        }
    }
}
