//! Built-ins for places, links and views, and `within`.

use super::*;
use crate::check::builtins::Builtin;
use crate::check::value::Sparse;
use crate::check::view::Selection;
use crate::ir::{Domain, Kind as Network, Piece, ToUsize};

/// `links` is a list with an item for each, and `complete` has one for every processor.
const MOST_LISTED_LINKS: usize = 1024;

impl<'a> Checker<'a> {
    pub fn current(&self, span: Span) -> Res<Rc<View>> {
        self.view.clone().map_or_else(|| self.whole(span), Ok)
    }

    pub fn domain(&self, span: Span) -> Res<Domain> {
        Ok(self.current(span)?.domain.clone())
    }

    pub fn under<T>(&mut self, view: Option<Rc<View>>, run: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.view, view);
        let result = run(self);
        self.view = outer;
        result
    }

    pub fn within(&mut self, expr: &'a ast::Expr, body: &'a ast::Block) -> Res<()> {
        let span = expr.span;
        if self.in_rule() {
            self.controller_only(span, "`within`")?;
        }
        let value = match &expr.kind {
            ast::ExprKind::Name(name) => {
                match self.unshadowed(name, span, |value| matches!(value, Value::View(_)))? {
                    Value::Builtin(builtin) => self.builtin_value(builtin, span)?,
                    value => value,
                }
            }
            _ => self.value(expr)?,
        };
        let Value::View(selection) = &value else {
            let hint = "the views are `rows`, `columns`, `axes(…)`, `blocks(…)`, `region(…)`, `snake` and `subcubes(k)`";
            return error(span, format!("expected a view, found {}", value.describe()), hint);
        };
        let view = self
            .current(span)?
            .select(selection)
            .or_else(|(message, hint)| error(span, message, hint))?;
        if matches!(**selection, Selection::Region { .. }) {
            self.burn(view.domain.runs().len() as u64, span)?;
        }
        if view.domain.is_empty() {
            return Ok(());
        }
        self.under(Some(Rc::new(view)), |this| this.block(body, Want::NOTHING)).map(drop)
    }

    pub fn view_value(&mut self, builtin: Builtin, call: &Call<'a>) -> Res<Value<'a>> {
        let (plain, named) = call.split();
        let wrap = self.flag_arg(named.take([], ["wrap"])?.1[0], "`wrap`")?;
        let values = self.spread(&plain)?;
        let mut ints = |what| {
            values
                .iter()
                .map(|(value, span)| self.known_int(value, *span, what))
                .collect::<Res<Vec<_>>>()
        };
        let selection = match builtin {
            Builtin::Axes => Selection::Axes { axes: ints("an axis")?, wrap },
            Builtin::Blocks => Selection::Blocks { sides: ints("a block's side")?, wrap },
            Builtin::Subcubes => {
                call.only("k")?;
                Selection::Subcubes(ints("a subcube's dimension")?.first().copied().unwrap_or(0))
            }
            Builtin::Region => {
                let ranges = values.iter().map(|(value, span)| {
                    let Value::Range(range) = value else {
                        return self.mismatch("a range", value, *span);
                    };
                    self.known(value, *span, "a region")?;
                    Ok(range.from.word().unwrap_or(0)..range.to.word().unwrap_or(0))
                });
                Selection::Region { ranges: ranges.collect::<Res<_>>()?, wrap }
            }
            _ if !plain.is_empty() || wrap && builtin == Builtin::Snake => {
                let hint = "only `rows` and `columns` take `wrap: true`; to pick some of them, use `region`";
                return error(call.span, format!("`{}` takes no such argument", call.name), hint);
            }
            Builtin::Snake => Selection::Snake,
            _ => Selection::Line { from_last: usize::from(builtin == Builtin::Columns), wrap },
        };
        Ok(Value::View(Rc::new(selection)))
    }

    pub fn place_value(&mut self, builtin: Builtin, span: Span) -> Res<Value<'a>> {
        use Builtin::*;
        let view = self.current(span)?;
        let compass = |offsets| {
            view.compass(offsets).map_or_else(|| self.no_such_link(builtin, &view, span), Ok)
        };
        let word = match builtin {
            Id => view.id_of(Scalar::here()).typed(Type::Int),
            Here => Scalar::here(),
            Row | Col => view
                .compass_axis(usize::from(builtin == Row))
                .map_or(Scalar::int(0), |k| view.pos(k))
                .typed(Type::Int),
            Size => Scalar::count(view.size()),
            Dimensions => Scalar::count(view.dimensions()),
            Links => return self.links(&view, span),
            Degree => self.degree(span)?,
            Next | Prev if view.dimensions() == 1 && self.has_axis_links() => {
                view.link(0, builtin == Next)
            }
            North => compass([-1, 0])?,
            South => compass([1, 0])?,
            East => compass([0, 1])?,
            West => compass([0, -1])?,
            Northeast => compass([-1, 1])?,
            Northwest => compass([-1, -1])?,
            Southeast => compass([1, 1])?,
            Southwest => compass([1, -1])?,
            Straight | Cross if matches!(self.program.topology.kind, Network::Butterfly { .. }) => {
                Scalar::link(usize::from(builtin == Cross))
            }
            _ => return self.no_such_link(builtin, &view, span),
        };
        Ok(word.into())
    }

    fn has_axis_links(&self) -> bool {
        !matches!(
            self.program.topology.kind,
            Network::Butterfly { .. } | Network::Graph | Network::Pram { .. }
        )
    }

    fn no_such_link<T>(&self, builtin: Builtin, view: &View, span: Span) -> Res<T> {
        let diagonal = matches!(
            builtin,
            Builtin::Northeast | Builtin::Northwest | Builtin::Southeast | Builtin::Southwest
        );
        let hint = match (self.program.topology.kind, view.dimensions()) {
            (Network::Grid { diagonals: false, .. }, 2) if diagonal => {
                "declare the machine with `diagonals: true`"
            }
            (Network::Grid { .. }, 1) => "a line has `next` and `prev`",
            (Network::Grid { .. }, 2) => {
                "a plane has `north`, `south`, `east` and `west`; `within rows`, `columns` or `snake` it is a line"
            }
            (Network::Grid { .. }, _) => "its links are `plus(k)` and `minus(k)`",
            (Network::Hypercube, _) => "a hypercube's links are `dim(k)`",
            (Network::Butterfly { .. }, _) => "a butterfly's links are `straight` and `cross`",
            (Network::Complete, _) => "its links are `to(j)`",
            (Network::Graph, _) => {
                "its links are `port(k)`, and the fields of the record that `links:` gives"
            }
            (Network::Pram { .. }, _) => {
                "a PRAM has no links; its processors meet in `shared` memory"
            }
        };
        let what = if view.is_everything() && !view.is_path() {
            self.program.topology.name()
        } else {
            "view"
        };
        error(span, format!("this {what} has no link `{}`", builtin.name()), hint)
    }

    fn links(&mut self, view: &View, span: Span) -> Res<Value<'a>> {
        if self.program.topology.kind == Network::Complete && view.size() > MOST_LISTED_LINKS {
            return error(
                span,
                "this machine has too many links to list",
                "loop with `for j in 0..size` and use `to(j)`",
            );
        }
        if let Some(graph) = self.declared_graph() {
            if graph.largest_degree() > MOST_LISTED_LINKS {
                let message = format!(
                    "a list of links has at most {MOST_LISTED_LINKS}, and this graph needs more"
                );
                return error(
                    span,
                    message,
                    "use `for l in links` in a rule, or `port(k)` and `degree`",
                );
            }
            return self.graph_links(&graph, span);
        }
        let mut items: Vec<_> = view
            .links()
            .into_iter()
            .map(|link| (view.has(&view.confine(link.clone())), link.into()))
            .collect();
        items.retain(|(present, _)| present.word() != Some(0));
        if items.iter().all(|(present, _)| present.word().is_some()) {
            return Ok(Value::list(items.into_iter().map(|(_, link)| link).collect()));
        }
        let never_empty = view.size() > 1 && !self.program.topology.may_fail;
        Ok(Value::Sparse(Rc::new(Sparse { items, never_empty })))
    }

    /// The link as the machine is to use it: absent where it would leave the part.
    pub fn confined(&mut self, value: &Value<'a>, span: Span) -> Res<Scalar> {
        let (mut link, view) = (self.as_type(value, Type::Link, span)?, self.current(span)?);
        if !view.is_everything() && !view.is_path() && link.as_choice().is_none() {
            link = self.share(link);
        }
        link = view.confine(self.as_port(link, span));
        // A function keeps its own view, but must not reach out of the rule that calls it.
        Ok(match &self.verb.view {
            Some(ruling) if !Rc::ptr_eq(ruling, &view) && ruling.domain != view.domain => {
                ruling.confine(link)
            }
            _ => link,
        })
    }

    pub fn place_call(&mut self, builtin: Builtin, call: &Call<'a>) -> Res<Value<'a>> {
        self.pure(Purity::Expression, call.span, |this| this.place_function(builtin, call))
    }

    fn place_function(&mut self, builtin: Builtin, call: &Call<'a>) -> Res<Value<'a>> {
        use Builtin::*;
        let (span, view, network) =
            (call.span, self.current(call.span)?, self.program.topology.kind);
        let word = match builtin {
            Pos => self.per_axis(&view, call.only("k")?, |k| view.pos(k).typed(Type::Int))?,
            Side => self.per_axis(&view, call.only("k")?, |k| Scalar::count(view.side(k)))?,
            Wraps => self.per_axis(&view, call.only("k")?, |k| Scalar::bool(view.wraps(k)))?,
            Plus | Minus if self.has_axis_links() => {
                self.per_axis(&view, call.only("k")?, |k| view.link(k, builtin == Plus))?
            }
            Dim if network == Network::Hypercube && !view.is_path() => {
                self.dim(&view, call.only("k")?)?
            }
            NodeAt => self.node_at(&view, call)?,
            To if network != Network::Complete => return self.no_such_link(builtin, &view, span),
            To => {
                // Like a link past a mesh's edge, that to a processor outside the part is absent.
                let id = self.typed_arg(call.only("j")?, Type::Int)?;
                let id = self.share(id);
                id.is_below(view.size()).select(view.node_of(id).typed(Type::Link), Scalar::NO_LINK)
            }
            NodeOf => {
                let id = self.typed_arg(call.only("i")?, Type::Int)?;
                view.node_of(self.inside(id, view.size(), "id", span)?).typed(Type::Node)
            }
            IdOf => view.id_of(self.node_arg(call.only("v")?)?).typed(Type::Int),
            RowOf | ColOf => {
                let (node, axis) = (
                    self.node_arg(call.only("v")?)?,
                    view.compass_axis(usize::from(builtin == RowOf)),
                );
                axis.map_or(Scalar::int(0), |k| view.pos_of(k, node)).typed(Type::Int)
            }
            PosOf => {
                let ([node, axis], []) = call.take(["v", "k"], [])?;
                let node = self.node_arg(node)?;
                self.per_axis(&view, axis, |k| view.pos_of(k, node.clone()).typed(Type::Int))?
            }
            HasLink => {
                let link = self.arg(call.only("l")?)?;
                view.has(&self.confined(&link, span)?)
            }
            Port => {
                let k = self.typed_arg(call.only("k")?, Type::Int)?;
                self.port(k, span)?
            }
            Neighbour => self.neighbour(call)?,
            ShortestLink => self.shortest_link(&view, call)?,
            Opposite if network == Network::Graph => self.way_back(call)?,
            Opposite if matches!(network, Network::Grid { .. } | Network::Hypercube) => {
                let link = self.typed_arg(call.only("l")?, Type::Link)?;
                let link = self.share(link);
                let flip = Scalar::count(usize::from(network != Network::Hypercube));
                let back = link.clone().binary(ir::Binary::Xor, flip, Type::Link, span);
                link.equals(Scalar::NO_LINK).select(Scalar::NO_LINK, back)
            }
            _ => return self.no_such_link(builtin, &view, span),
        };
        Ok(word.into())
    }

    fn node_arg(&mut self, arg: &Given<'a>) -> Res<Scalar> {
        let node = self.typed_arg(arg, Type::Node)?;
        Ok(self.share(node))
    }

    /// The coordinate, which fails unless it is below `side`.
    fn inside(&mut self, coordinate: Scalar, side: usize, what: &str, span: Span) -> Res<Scalar> {
        let coordinate = self.share(coordinate);
        let message = || {
            vec![
                Piece::Literal(format!("{what} ")),
                coordinate.piece(),
                Piece::Literal(" is outside the part".into()),
            ]
        };
        let checked = self.guard(
            coordinate.is_below(side),
            coordinate.clone(),
            message,
            &format!("it must be in 0..{side}"),
            span,
        )?;
        Ok(self.share(checked))
    }

    fn per_axis(
        &mut self,
        view: &View,
        arg: &Given<'a>,
        word: impl Fn(usize) -> Scalar,
    ) -> Res<Scalar> {
        let axis = self.typed_arg(arg, Type::Int)?;
        if let Blame::Loop(_) = self.facts_of(&axis).blame {
            self.known_word(&axis, arg.span, "the axis")?;
        }
        let axis = self.inside(axis, view.dimensions(), "axis", arg.span)?;
        if let Some(k) = axis.word() {
            return Ok(word(k.to_usize()));
        }
        let choices = (0..view.dimensions()).map(|k| (k, word(k)));
        let first = if view.dimensions() > 0 { word(0) } else { Scalar::int(0) };
        Ok(choices.fold(first, |rest, (k, word)| {
            axis.clone().equals(Scalar::count(k)).select(word, rest)
        }))
    }

    fn dim(&mut self, view: &View, arg: &Given<'a>) -> Res<Scalar> {
        let (bit, count) = (self.typed_arg(arg, Type::Int)?, view.dimensions());
        let links: Vec<_> = (0..count).rev().map(|axis| view.dim(axis)).collect();
        let lowest = links.iter().enumerate().all(|(k, link)| link.word() == Some(k as i64));
        match bit.word() {
            Some(k) => Ok(usize::try_from(k)
                .ok()
                .and_then(|k| links.get(k))
                .cloned()
                .unwrap_or(Scalar::NO_LINK)),
            // A number that is no link of the part is absent wherever it is used.
            None if lowest => Ok(bit.typed(Type::Link)),
            None => {
                let (bit, choices) = (self.share(bit), links.into_iter().enumerate());
                Ok(choices.fold(Scalar::NO_LINK, |rest, (k, link)| {
                    bit.clone().equals(Scalar::count(k)).select(link, rest)
                }))
            }
        }
    }

    fn node_at(&mut self, view: &View, call: &Call<'a>) -> Res<Scalar> {
        let (plain, named) = call.split();
        named.take([], [])?;
        let values = self.spread(&plain)?;
        if values.len() != view.dimensions() {
            let message = format!(
                "`node_at` needs {} coordinates here, not {}",
                view.dimensions(),
                values.len()
            );
            return error(
                call.span,
                message,
                "give one for each axis of the part, or use `node_of(i)`",
            );
        }
        let mut coordinates = Vec::new();
        for (k, (value, span)) in values.iter().enumerate() {
            let coordinate = self.as_type(value, Type::Int, *span)?;
            let what = if values.len() == 2 { ["row", "column"][k] } else { "coordinate" };
            let own = coordinate.same(&view.pos(k));
            coordinates.push(if own {
                coordinate
            } else {
                self.inside(coordinate, view.side(k), what, *span)?
            });
        }
        Ok(view.node_at(&coordinates))
    }
}
