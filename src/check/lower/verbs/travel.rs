//! The statements of an itinerary that take time.

use super::*;
use crate::ir::{Channels, Choices, LocalId, Piece, Travel, Way};

impl<'a> Checker<'a> {
    /// Emits a travel. `left` replaces the machine's own count of the hops left.
    fn travel(
        &mut self,
        way: Way,
        priority: Option<&'a ast::Expr>,
        own_left: Option<Scalar>,
        span: Span,
    ) -> Res<()> {
        let (left, counted) = self.storage.state_local(Type::Int);
        let (seen, prelude) = match &own_left {
            Some(own) => {
                let (seen, _) = self.storage.state_local(Type::Int);
                (seen, vec![Stmt::Set(seen, own.expr())])
            }
            None => (left, Vec::new()),
        };
        let priority = match priority {
            None => vec![own_left.unwrap_or(counted).expr()],
            Some(priority) => {
                let count = |mode: &mut Mode| {
                    mode.journey.iter_mut().for_each(|journey| journey.left = Some(seen))
                };
                let keys =
                    self.with(count, |this| this.effectless(priority, "a priority", None))?;
                keys.into_iter()
                    .map(|key| emit::after(&prelude, &Scalar::new(Type::Int, key)).expr())
                    .collect()
            }
        };
        self.emit(Stmt::Travel(Travel { way, priority, left, span }));
        Ok(())
    }

    pub fn toward(&mut self, toward: &'a ast::Travel, span: Span) -> Res<()> {
        self.journey(span, "toward")?;
        let (target, order, priority) =
            (&toward.way, toward.order.as_ref(), toward.priority.as_ref());
        let (mut node, view) = (self.typed(target, Type::Node)?, self.current(span)?);
        let first = order.map_or(Ok(Vec::new()), |order| self.axis_order(order, &view))?;
        let ruling = self
            .verb
            .view
            .clone()
            .filter(|ruling| !Rc::ptr_eq(ruling, &view) && ruling.domain != view.domain);
        for part in [&view]
            .into_iter()
            .chain(&ruling)
            .filter(|part| part.is_path() || !part.is_everything())
        {
            node = self.spill(&node);
            let inside = node.is_below(self.program.topology.size()).and(part.contains(&node));
            let message = vec![
                Piece::Literal("node ".into()),
                node.clone().typed(Type::Int).piece(),
                Piece::Literal(" is outside this packet's part of the view".into()),
            ];
            let hint =
                "a packet cannot leave its part; `node_at` and `node_of` name nodes inside it"
                    .into();
            self.emit(Stmt::If(
                (!inside).expr(),
                vec![Stmt::Fail { message, hint, span: target.span }],
                Vec::new(),
            ));
        }
        self.program.topology.has_routing_table |= self.program.topology.graph.is_some();
        if toward.channel.is_some() {
            node = self.spill(&node);
        }
        let ends = self.channel_clause(toward.channel.as_ref())?;
        if !view.is_path() {
            let [from, to] = ends.map(|end| end.expr());
            let channels = self.program.topology.buffers.map(|_| Channels { from, to });
            let way = Way::Toward { target: node.expr(), axes: view.legs(&first), channels };
            return self.travel(way, priority, None, span);
        }
        let [from, to] = ends.map(|end| self.spill(&end).expr());
        let (goal, place) = (self.spill(&view.pos_of(0, node)), view.pos(0));
        let ahead = place.clone().less(goal.clone());
        let left = ahead.clone().select(goal.clone() - place.clone(), place.clone() - goal.clone());
        let link = ahead.select(view.link(0, true), view.link(0, false)).expr();
        let options = vec![(link, Channels { from, to })];
        let way = self.hop_way(Choices {
            prelude: Expr::Const(0),
            options,
            is_list: false,
            crossed: None,
        });
        let (body, hopped) = self.collect(|this| {
            this.emit_break_if(span, &place.equals(goal));
            this.travel(way, priority, Some(left), span)
        });
        self.emit_loop(span, body);
        hopped
    }

    fn axis_order(&mut self, order: &'a ast::Expr, view: &View) -> Res<Vec<usize>> {
        let (value, mut axes) = (self.value(order)?, Vec::new());
        for (present, axis) in self.known_items(&value, order.span, "an `order`")? {
            self.known_word(&present, order.span, "an `order`")?;
            let axis = self.known_count(&axis, 0, order.span, "an axis of `order`")?;
            if axis >= view.dimensions() || axes.contains(&axis) {
                let hint = format!("list axes of 0..{}, each at most once", view.dimensions());
                return error(order.span, format!("`order` cannot have axis {axis} here"), hint);
            }
            axes.push(axis);
        }
        Ok(axes)
    }

    pub fn hop(&mut self, hop: &'a ast::Travel, crossed: Option<LocalId>, span: Span) -> Res<()> {
        self.journey(span, "hop")?;
        let (stmts, (options, is_list)) = self.with(
            |mode| mode.reach = Reach::Hop,
            |this| this.capture(Purity::Expression, |this| this.options(hop)),
        )?;
        let prelude = emit::after(&stmts, &Scalar::int(0)).expr();
        let way = self.hop_way(Choices { prelude, options, is_list, crossed });
        self.travel(way, hop.priority.as_ref(), None, span)
    }

    /// A `hop` that gives the link it crossed.
    pub fn hop_value(&mut self, hop: &'a ast::Travel, span: Span) -> Res<Value<'a>> {
        self.journey(span, "hop")?;
        let (local, crossed) = self.storage.state_local(Type::Link);
        self.emit(Stmt::Set(local, Scalar::NO_LINK.expr()));
        self.hop(hop, Some(local), span)?;
        Ok(crossed.into())
    }

    pub fn wait(&mut self, steps: &'a ast::Expr, span: Span) -> Res<()> {
        self.journey(span, "wait")?;
        self.land_first(span, "wait")?;
        let now = Scalar::new(Type::Int, Expr::Now);
        let steps = self.typed(steps, Type::Int)?;
        let end = self.arithmetic(ir::Binary::Add, now.clone(), steps, span)?;
        let condition = now.less(self.spill(&end)).expr();
        self.travel(Way::Wait { condition }, None, None, span)
    }

    pub fn wait_while(&mut self, condition: &'a ast::Expr, span: Span) -> Res<()> {
        self.journey(span, "wait")?;
        self.land_first(span, "wait")?;
        let condition =
            self.effectless(condition, "the condition of `wait`", Some(Type::Bool))?.swap_remove(0);
        self.travel(Way::Wait { condition }, None, None, span)
    }

    pub fn land(&mut self, span: Span) -> Res<()> {
        self.journey(span, "land")?;
        self.needs_buffers(span, "`land`")?;
        self.land_first(span, "land")
    }

    /// With buffers, a packet leaves them before the statement that opens with `word`.
    pub fn land_first(&mut self, span: Span, word: &str) -> Res<()> {
        let (Some(journey), Some(_)) = (self.mode.journey, self.program.topology.buffers) else {
            return Ok(());
        };
        if journey.visiting {
            let message = format!(
                "`{word}` lands the packet first, which it cannot do inside a loop over a queue"
            );
            return error(keyword(span, word), message, "finish the loop first");
        }
        self.travel(Way::Land, None, None, span)
    }

    pub fn needs_buffers(&self, span: Span, what: &str) -> Res<()> {
        match self.program.topology.buffers {
            Some(_) => Ok(()),
            None => error(
                span,
                format!("{what} needs a machine with buffers"),
                "declare one, as in `machine mesh(n, n, buffer: 4, channels: 2)`",
            ),
        }
    }

    /// The ends of the range that a `channel` clause gives.
    fn channel_clause(&mut self, clause: Option<&'a ast::Expr>) -> Res<[Scalar; 2]> {
        let Some(clause) = clause else { return Ok([Scalar::int(0), Scalar::int(1)]) };
        let value = self.value(clause)?;
        self.channel_range(&value, clause.span)
    }

    fn channel_range(&mut self, value: &Value<'a>, span: Span) -> Res<[Scalar; 2]> {
        self.needs_buffers(span, "a channel")?;
        match value {
            Value::Range(range) if !range.reversed => Ok([range.from.clone(), range.to.clone()]),
            Value::Scalar(one) if one.ty() == Type::Int => {
                let one = self.share(one.clone());
                Ok([one.clone(), one + Scalar::int(1)])
            }
            _ => self.mismatch("a channel or a rising range of channels", value, span),
        }
    }

    /// The links of a `hop`, best first, with their channels; and whether they were a list.
    fn options(&mut self, hop: &'a ast::Travel) -> Res<(Vec<(Expr, Channels)>, bool)> {
        let (way, span) = (self.value(&hop.way)?, hop.way.span);
        let is_list = !matches!(way, Value::Scalar(_)) && as_pair(&way).is_none();
        let items = if is_list {
            self.known_items(&way, span, "the number of a `hop`'s links")?
        } else {
            vec![(Scalar::TRUE, way)]
        };
        let usual = self.channel_clause(hop.channel.as_ref())?.map(|end| self.share(end));
        let mut options = Vec::new();
        for (present, item) in &items {
            let (link, [from, to]) = match as_pair(item) {
                Some([link, channels]) => (link, self.channel_range(channels, span)?),
                None => (item, usual.clone()),
            };
            let link = present.clone().select(self.confined(link, span)?, Scalar::NO_LINK);
            options.push((link.expr(), Channels { from: from.expr(), to: to.expr() }));
        }
        Ok((options, is_list))
    }

    /// The plainest way that does what a hop needs.
    fn hop_way(&self, choices: Choices) -> Way {
        let is_plain = !choices.is_list
            && choices.crossed.is_none()
            && self.program.topology.buffers.is_none();
        match (&choices.prelude, &choices.options[..]) {
            (Expr::Block(stmts, _), [(link, _)]) if is_plain => {
                Way::Hop { link: Expr::Block(stmts.clone(), link.clone().into()) }
            }
            (_, [(link, _)]) if is_plain => Way::Hop { link: link.clone() },
            _ => Way::Choose(Box::new(choices)),
        }
    }
}

/// A link and its channels.
fn as_pair<'v, 'a>(value: &'v Value<'a>) -> Option<&'v [Value<'a>; 2]> {
    match value {
        Value::Group(group) if group.kind == GroupKind::Tuple => group.items[..].try_into().ok(),
        _ => None,
    }
}
