//! `machine graph(…)`: its edges, from a function or a list, and the names of its links.

use super::formula::Formula;
use super::machine::Machine;
use super::*;
use crate::check::InputKind;
use crate::check::builtins::Builtin;
use crate::check::limits::{MAX_EDGES, MAX_GRAPH_EVALUATION, MAX_PROCESSORS};
use crate::check::lower::expressions::calls::is_callable;
use crate::ir::{Graph, ToUsize, Topology, Word};
use std::sync::Arc;

/// A function is tried on this many processors, to refuse a hopeless graph at once.
const SAMPLES: usize = 64;

/// A graph, and what the checker knows beside it.
#[derive(Clone)]
pub struct Built<'a> {
    pub graph: Arc<Graph>,
    /// If its links have names: a record of them.
    pub links: Option<Value<'a>>,
}

/// `links:` or `at:`.
struct GraphFunction<'a> {
    value: Value<'a>,
    /// Until that first fails.
    formula: Option<Formula<'a>>,
}

/// The work that a graph's functions have taken.
#[derive(Default)]
struct Work(u64);

impl<'a> Checker<'a> {
    pub(super) fn graph(
        &mut self,
        subject: &Given<'a>,
        [links, at, directed]: [Option<&Given<'a>>; 3],
        span: Span,
    ) -> Res<Arc<Graph>> {
        let built = match self.lessons.graph.clone() {
            Some(built) => built,
            None => {
                let directed = self.flag_arg(directed, "`directed`")?;
                let built = self.build_graph(subject, links, at, directed, span);
                self.top.machine = Machine::Failed;
                self.lessons.graph.insert(built?).clone()
            }
        };
        self.top.links = built.links;
        self.forget_table_if_only_here(subject);
        Ok(built.graph)
    }

    /// Edges that only make the machine are not a table that its processors know.
    fn forget_table_if_only_here(&mut self, subject: &Given<'a>) {
        let meanings = &self.job.resolution.meanings;
        if let Some(ast::Expr { kind: ast::ExprKind::Name(name), span }) = subject.syntax()
            && meanings.values().filter(|&it| Some(it) == meanings.get(span)).count() == 1
        {
            self.program.free_tables.shift_remove(name.as_str());
        }
    }

    fn build_graph(
        &mut self,
        subject: &Given<'a>,
        links: Option<&Given<'a>>,
        at: Option<&Given<'a>>,
        directed: bool,
        span: Span,
    ) -> Res<Built<'a>> {
        let mut work = Work::default();
        let value = self.arg(subject)?;
        let (mut graph, names) = match (links, value.len()) {
            (Some(links), None) => {
                let size = self.known_count(&value, 1, subject.span, "the number of processors")?;
                self.assume_size(size, span)?;
                self.graph_of_function(size, links, directed, &mut work)?
            }
            (None, Some(_)) => (self.graph_of_edges(&value, directed, subject.span)?, None),
            _ => {
                let hint = "write `graph(n, links: v => [v + 1])`, or `graph(edges)`";
                return error(span, "a graph needs a size and `links:`, or a list of edges", hint);
            }
        };
        if let Some(at) = at {
            self.assume_size(graph.size(), span)?;
            let function = &mut self.function_arg(at, "(x, y)")?;
            self.refuse_if_hopeless(function, graph.size(), at.span)?;
            for node in 0..self.evaluated(graph.size()) {
                let place = self.at_processor(function, node, &mut work, at.span)?;
                graph.places.push(self.place_in_picture(&place, at.span)?);
            }
        }
        Ok(Built { graph: Arc::new(graph), links: names })
    }

    /// Lets the graph's functions use `size`.
    fn assume_size(&mut self, size: usize, span: Span) -> Res<()> {
        if size > MAX_PROCESSORS {
            let message = format!("this graph has more than {MAX_PROCESSORS} processors");
            return fatal(span, message, "make it smaller");
        }
        let line = Topology { dims: vec![size], ..Topology::default() };
        self.top.machine =
            Machine::Declared { view: Rc::new(View::whole(&line)), span, cells: None };
        Ok(())
    }

    /// The types of inputs depend on no more than the size, and the names of the first processor.
    fn evaluated(&self, size: usize) -> usize {
        if self.job.purpose == Purpose::Signatures { 1 } else { size }
    }

    fn graph_of_function(
        &mut self,
        size: usize,
        links: &Given<'a>,
        directed: bool,
        work: &mut Work,
    ) -> Res<(Graph, Option<Value<'a>>)> {
        let span = links.span;
        let function = &mut self.function_arg(links, "[v + 1]")?;
        self.refuse_if_hopeless(function, size, span)?;
        let record_of = |value: &Value| match value {
            Value::Group(group) if matches!(group.kind, GroupKind::Record(_)) => value.shape(),
            _ => None,
        };
        let mut record = None;
        let mut edges = Vec::new();
        let mut far_ends = Vec::new();
        for node in 0..self.evaluated(size) {
            let value = self.at_processor(function, node, work, span)?;
            if node == 0 {
                record = record_of(&value);
            } else if record_of(&value) != record {
                let message = format!("`links` gives {} for processor {node}", value.describe());
                return error(
                    span,
                    message,
                    "give one type of record for all processors, or for none",
                );
            }
            // Names need all far ends in the end; a list's are needed only now.
            if record.is_none() {
                far_ends.clear();
            }
            let start = far_ends.len();
            self.far_ends(&value, &mut far_ends, span)?;
            let inside = far_ends[start..].iter().filter(|far| far.to_usize() < size);
            edges.extend(inside.map(|&far| (node as u32, far as u32)));
            if edges.len().max(far_ends.len()) > MAX_EDGES {
                return too_many_edges(span);
            }
        }
        let graph = Graph::new(size, &edges, directed);
        let Some(record) = record else { return Ok((graph, None)) };
        refuse_reserved_names(&record, span)?;
        let names = record.columns("").into_iter().map(|column| column.name).collect();
        let mut numbers = graph.largest_degree()..;
        let links = record.build(&mut |_| Scalar::link(numbers.next().unwrap_or_default()));
        Ok((graph.with_names(names, &far_ends), Some(links)))
    }

    fn graph_of_edges(&mut self, list: &Value<'a>, directed: bool, span: Span) -> Res<Graph> {
        if let Value::Array(array) = list
            && let Some(table) = &array.constants
            && let [from, to] = &table.columns[..]
            && array.element.columns("").iter().all(|it| matches!(it.ty, Type::Int | Type::Node))
        {
            let file = self.job.arguments.inputs.get(&table.input).cloned().unwrap_or_default();
            // An edge file may have vertices without an edge.
            let is_edge_file = table::table_kind(&array.element) == InputKind::Edges;
            let size = file.dims.first().filter(|_| is_edge_file).copied().unwrap_or(0);
            let ends = from.iter().copied().zip(to.iter().copied());
            let mut graph = self.graph_of_ends(ends, size, directed, span)?;
            graph.vertices = file.vertices;
            return Ok(graph);
        }
        let mut ends = Vec::new();
        self.known(list, span, "a graph's edges")?;
        for index in 0..list.len().unwrap_or(0) {
            let edge = list.item(index, span);
            self.far_ends(&edge, &mut ends, span)?;
            if ends.len() != 2 * (index + 1) {
                return self.mismatch("an edge, such as `(0, 1)`", &edge, span);
            }
        }
        let ends = ends.chunks(2).map(|ends| (ends[0], ends[1]));
        self.graph_of_ends(ends, 0, directed, span)
    }

    /// It has at least `size` processors, and as many as its edges name.
    fn graph_of_ends(
        &mut self,
        ends: impl ExactSizeIterator<Item = (Word, Word)>,
        mut size: usize,
        directed: bool,
        span: Span,
    ) -> Res<Graph> {
        if ends.len() > MAX_EDGES {
            return too_many_edges(span);
        }
        let mut edges = Vec::with_capacity(ends.len());
        for (index, (from, to)) in ends.enumerate() {
            let highest = from.to_usize().max(to.to_usize());
            if highest >= MAX_PROCESSORS {
                let message = format!("edge {index} (from 0) joins {from} and {to}");
                return error(span, message, format!("number processors in 0..{MAX_PROCESSORS}"));
            }
            size = size.max(highest + 1);
            edges.push((from as u32, to as u32));
        }
        if size == 0 {
            let hint = "give it an edge file with `-i`, or the list a default";
            return error(span, "this graph has no edges, and so no processors", hint);
        }
        Ok(Graph::new(size, &edges, directed))
    }

    fn function_arg(&mut self, arg: &Given<'a>, example: &str) -> Res<GraphFunction<'a>> {
        let function = self.arg(arg)?;
        if !is_callable(&function) {
            let message = format!("expected a function, found {}", function.describe());
            return error(arg.span, message, format!("write `v => {example}`"));
        }
        Ok(GraphFunction { formula: self.formula(&function, arg.span), value: function })
    }

    /// Goes by the cheapest of some processors, so that a few large ones condemn no graph.
    fn refuse_if_hopeless(
        &mut self,
        function: &mut GraphFunction<'a>,
        size: usize,
        span: Span,
    ) -> Res<()> {
        if self.evaluated(size) <= SAMPLES {
            return Ok(());
        }
        let mut least_work = u64::MAX;
        let mut fewest_links = usize::MAX;
        for sample in 0..SAMPLES {
            let mut work = Work::default();
            // The offset keeps the samples from sharing their lowest bits.
            let node = sample * (size / SAMPLES) + sample % (size / SAMPLES);
            let value = self.at_processor(function, node, &mut work, span)?;
            let mut far_ends = Vec::new();
            if self.far_ends(&value, &mut far_ends, span).is_err() {
                far_ends.clear();
            }
            far_ends.retain(|far| far.to_usize() < size);
            least_work = least_work.min(work.0);
            fewest_links = fewest_links.min(far_ends.len());
        }
        if fewest_links.saturating_mul(size) > MAX_EDGES {
            return too_many_edges(span);
        }
        Work::default().add(least_work * size as u64, span)
    }

    /// Each call may take what is left of the program's budget, and is charged to the graph's.
    fn at_processor(
        &mut self,
        function: &mut GraphFunction<'a>,
        node: usize,
        work: &mut Work,
        span: Span,
    ) -> Res<Value<'a>> {
        // The first processor has a real call all the same, which editors describe.
        if let Some(formula) = function.formula.as_mut().filter(|_| node > 0) {
            match formula.at(node, &self.storage) {
                Some((value, operations)) => return work.add(operations, span).map(|()| value),
                None => function.formula = None,
            }
        }
        let before = self.budget.spent();
        let value = self
            .pure(Purity::Expression, span, |this| {
                this.apply(&function.value, [Scalar::count(node).into()], span)
            })
            .and_then(|value| self.known(&value, span, "a graph").map(|()| value));
        let value = value.map_err(|stop| match stop {
            Stop::Error(error) => error.label(span, format!("for processor {node}")).into(),
            stop => stop,
        })?;
        work.add(self.budget.refund_since(before), span)?;
        Ok(value)
    }

    /// Appends the numbers in a known value.
    fn far_ends(&mut self, value: &Value<'a>, found: &mut Vec<Word>, span: Span) -> Res<()> {
        match value {
            Value::Scalar(Scalar::Const(Type::Int | Type::Node, far)) => found.push(*far),
            Value::Group(group) => {
                group.items.iter().try_for_each(|item| self.far_ends(item, found, span))?
            }
            Value::Range(range) => {
                let len = range.len().unwrap_or(0);
                if found.len().saturating_add(len) > MAX_EDGES {
                    return too_many_edges(span);
                }
                found.extend((range.from.word().unwrap_or(0)..).take(len));
            }
            _ => {
                let message = format!("expected numbers of processors, found {}", value.describe());
                return error(span, message, "give a list, range or record of ints; -1 is no link");
            }
        }
        Ok(())
    }

    fn place_in_picture(&mut self, place: &Value<'a>, span: Span) -> Res<[f64; 2]> {
        let (x, y) = match place {
            Value::Group(pair) if pair.items.len() == 2 => (&pair.items[0], &pair.items[1]),
            _ => return self.mismatch("a place, `(x, y)`", place, span),
        };
        let number = |value| {
            let bits = self.as_type(value, Type::Float, span)?.word().unwrap_or(0);
            Ok::<_, Stop>(f64::from_bits(bits as u64))
        };
        Ok([number(x)?, number(y)?])
    }

    /// For the field of a record that stands alone, and is not a link after all.
    pub fn not_a_link<T>(&self, name: &str, span: Span) -> Res<T> {
        if matches!(self.top.machine, Machine::Failed) {
            return Err(Stop::Reported);
        }
        let hint = format!(
            "a field needs its record, as in `p.{name}`, unless a graph's `links:` gives that record"
        );
        error(span, format!("unknown name `{name}`"), hint)
    }

    /// The link of this name, if the machine has one.
    pub fn named_link(&self, name: &str) -> Option<Value<'a>> {
        let Some(Value::Group(links)) = &self.top.links else { return None };
        let GroupKind::Record(record) = &links.kind else { return None };
        Some(links.items[record.names.iter().position(|own| own == name)?].clone())
    }
}

impl Work {
    fn add(&mut self, operations: u64, span: Span) -> Res<()> {
        self.0 += operations;
        if self.0 > MAX_GRAPH_EVALUATION {
            let message =
                format!("this graph takes more than {MAX_GRAPH_EVALUATION} operations to build");
            return fatal(span, message, "make it smaller, or read it from an edge file");
        }
        Ok(())
    }
}

fn too_many_edges<T>(span: Span) -> Res<T> {
    let hint = "make it smaller; a link that goes both ways need be listed at only one end";
    fatal(span, format!("this graph lists more than {MAX_EDGES} links"), hint)
}

/// A link may take the name of another machine's link, or of a function, but not hide `id`.
fn refuse_reserved_names(record: &Shape, span: Span) -> Res<()> {
    let Shape::Record(record) = record else { return Ok(()) };
    let is_reserved = |name: &&String| Builtin::named(name).is_some_and(|it| !it.may_name_a_link());
    match record.names.iter().find(is_reserved) {
        Some(name) => error(
            span,
            format!("a link cannot be called `{name}`, which is built in"),
            format!("rename that field of `{}`", record.name),
        ),
        None => Ok(()),
    }
}
