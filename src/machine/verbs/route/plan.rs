//! A route, compiled: its kernels, and what is known about each place where a message can stop.

use super::rank::{Rank, Slope};
use super::stuck;
use super::turns::Conduct;
use crate::ir::Map;
use crate::ir::model::{Offering, lands_by_state};
use crate::ir::{
    Binary, Expr, Leg, LocalId, Node, Program, QueueId, Route, Span, Stmt, Travel, Uses, Way, Word,
};
use crate::ir::{Needs, Op, OpId, Variable, slope};
use crate::machine::rules::{Kernel, Stop, Uniform};
use std::collections::BTreeSet;
use std::sync::Arc;

pub struct RoutePlan {
    pub op: OpId,
    pub needs: Needs,
    pub route: Route,
    pub span: Span,
    pub map: Arc<Map>,
    pub itinerary: Kernel,
    /// One for each of the itinerary's stops.
    pub stops: Vec<Arc<StopPlan>>,
    pub lasting: Option<Uniform>,
    pub bundle_size: Option<Uniform>,
    pub offers: Vec<(Expr, Kernel)>,
    pub offering: Arc<Offering>,
    /// Gives the filter.
    pub filter: Option<Kernel>,
    pub flits: Option<Kernel>,
    /// Gives the keys of bundles.
    pub keys: Option<Kernel>,
    /// What the itinerary and the offers touch.
    pub uses: Uses,
    /// The queues whose lengths they read once packets have set out, and those of which they read more.
    pub counted: BTreeSet<QueueId>,
    pub visited: BTreeSet<QueueId>,
    pub conduct: Conduct,
    pub lands_by_state: bool,
    /// The words in a packet.
    pub columns: u32,
    /// All that its start may touch.
    pub starting: Uses,
    /// The same for packets that come later, which are found without looking through the queue.
    pub admitting: Uses,
}

pub struct StopPlan {
    pub span: Span,
    pub motion: Motion,
    /// The words on a link that a message crosses from here.
    pub words: u32,
    pub priority: Priority,
    /// What the link of a `hop` or the condition of a `wait` reads.
    pub way_uses: Uses,
    /// Whether a message that stops here is in a loop without an exit.
    pub endless: bool,
}

pub enum Motion {
    /// The start of a `copy` block, where nothing stays.
    Copy,
    Toward(Vec<Leg>),
    /// Gives the link and its far end.
    Hop(Kernel),
    Choose {
        /// Gives what [`Way::exprs`] lists.
        options: Kernel,
        count: usize,
        is_list: bool,
        /// Where among the live locals the link that was crossed goes.
        crossed: Option<usize>,
    },
    Land,
    Wait {
        condition: Kernel,
        timers: Option<Box<Timers>>,
        /// Whether it is tested only once the other messages have run on.
        is_on_others: bool,
    },
}

pub struct Priority {
    pub kernel: Kernel,
    pub left: LocalId,
    pub parts: usize,
    pub is_left: bool,
    /// The rank of a priority that is a constant, such as `oldest`, if it is exact.
    pub constant: Option<Rank>,
    /// Present if each part is a multiple of `left`, plus something that is the same at every
    /// processor. Such a priority is evaluated once for a whole `toward`.
    pub slopes: Option<Vec<Word>>,
    pub slope: Slope,
}

/// The comparisons through which alone a condition depends on `now`. As long as none of them
/// changes, a waiting message can sleep.
pub struct Timers {
    /// Gives both sides of each comparison.
    pub sides: Kernel,
    /// By how much the left side gains on the right in each step.
    pub gains: Vec<Word>,
}

impl RoutePlan {
    pub fn new(program: &Program, op: &Op, route: &Route) -> Self {
        let span = op.span;
        let itinerary = Kernel::itinerary(route);
        let mut handles = vec![route.packet];
        let code = route.body.iter().map(Node::Stmt).chain(route.offers.iter().map(Node::Expr));
        for node in code.clone() {
            node.walk(&mut |node| {
                if let Node::Stmt(Stmt::Copy { packet, .. }) = node {
                    handles.push(*packet);
                }
            });
        }
        let under_way = Uses::of(code_under_way(route));
        let columns = program.queues[route.queue.index()].columns.len();
        let endless = stuck::endless_travels(&route.body);
        let stage = |stop| {
            Arc::new(StopPlan::new(
                stop,
                (route, span),
                &handles,
                program.packet_words(op.id, route.queue),
                &endless,
            ))
        };
        let keys: Vec<&Expr> = route.bundles.iter().flat_map(|bundles| &bundles.keys).collect();
        let admitting = Uses::of_route(route);
        let mut starting = admitting.clone();
        starting.walk(route.queue);
        Self {
            op: op.id,
            needs: Needs::of(op),
            lasting: route.lasting.as_ref().map(Uniform::new),
            bundle_size: route.bundles.as_ref().map(|bundles| Uniform::new(&bundles.size)),
            offers: Kernel::for_offers(&route.offers),
            offering: Arc::new(Offering::of(route)),
            route: route.clone(),
            span,
            map: Arc::new(Map::new(&program.topology)),
            stops: itinerary.stops.iter().map(stage).collect(),
            filter: route
                .filter
                .as_ref()
                .map(|filter| Kernel::for_traveller(&handles, None, &[filter])),
            flits: route
                .flits
                .as_ref()
                .map(|flits| Kernel::for_traveller(&handles, None, &[flits])),
            keys: route.bundles.as_ref().map(|_| Kernel::for_traveller(&handles, None, &keys)),
            uses: Uses::of(code),
            counted: under_way.queues_read,
            visited: under_way.queues_walked,
            conduct: Conduct::of(&itinerary),
            lands_by_state: program.topology.buffers.is_some() && lands_by_state(route),
            columns: columns as u32,
            starting,
            admitting,
            itinerary,
        }
    }

    /// Whether a message may come back to a state that it was in, or stay in one.
    pub fn may_repeat(&self) -> bool {
        self.uses.loops || self.stops.iter().any(|stop| stop.is_hop())
    }

    /// Whether the itinerary may change the columns of packets other than its own.
    pub fn edits_others(&self) -> bool {
        self.uses.edits_packets && !self.uses.queues_read.is_empty()
    }
}

impl StopPlan {
    pub fn is_hop(&self) -> bool {
        matches!(self.motion, Motion::Hop(_) | Motion::Choose { .. })
    }

    /// How many outputs the kernel of a `hop` has.
    pub fn outputs(&self) -> usize {
        if let Motion::Choose { count, .. } = self.motion { 1 + 3 * count } else { 2 }
    }

    pub fn waits_on_others(&self) -> bool {
        matches!(self.motion, Motion::Wait { is_on_others: true, .. })
    }

    fn new(
        stop: &Stop,
        (route, whole): (&Route, Span),
        handles: &[LocalId],
        packet_words: usize,
        endless: &[&Travel],
    ) -> Self {
        let travel = stop.travel.as_ref();
        let span = travel.map_or(whole, |travel| travel.span);
        let kernel = |outputs: &[&Expr]| Kernel::for_traveller(handles, None, outputs);
        let way = travel.map_or(Vec::new(), |travel| travel.way.exprs());
        let motion = match travel.map(|travel| &travel.way) {
            None => Motion::Copy,
            Some(Way::Toward { axes, .. }) => Motion::Toward(axes.clone()),
            Some(Way::Hop { link }) => Motion::Hop(Kernel::for_traveller(handles, Some(link), &[])),
            Some(Way::Choose(choices)) => Motion::Choose {
                options: kernel(&way),
                count: choices.options.len(),
                is_list: choices.is_list,
                crossed: stop.live.iter().position(|&local| Some(local) == choices.crossed),
            },
            Some(Way::Land) => Motion::Land,
            Some(Way::Wait { condition }) => {
                let (mut sides, mut gains) = (Vec::new(), Vec::new());
                let timers = find_timers(condition, &mut sides, &mut gains)
                    .map(|()| Box::new(Timers { sides: kernel(&sides), gains }));
                let is_on_others = route.waits_on_others(condition);
                Motion::Wait { condition: kernel(&[condition]), timers, is_on_others }
            }
        };
        let words = match motion {
            Motion::Toward(_) => packet_words + stop.live.len() + 1,
            // The far end knows where a packet came from.
            Motion::Choose { crossed: Some(_), .. } => packet_words + stop.live.len() - 1,
            _ => packet_words + stop.live.len(),
        };
        let way_uses =
            if let Motion::Toward(_) = motion { Uses::default() } else { Uses::of_exprs(way) };
        let parts: Vec<&Expr> = travel.iter().flat_map(|travel| &travel.priority).collect();
        let left = travel.map_or(handles[0], |travel| travel.left);
        let constant = |part: &&Expr| if let Expr::Const(word) = part { Some(*word) } else { None };
        let constants: Option<Vec<Word>> = parts.iter().map(constant).collect();
        let priority = kernel(&parts);
        let uses = &priority.uses;
        let placed =
            uses.here || uses.now || !uses.fields_read.is_empty() || !uses.queues_read.is_empty();
        let slopes =
            parts.iter().map(|part| slope(part, Variable::Local(left))).collect::<Option<Vec<_>>>();
        let slopes =
            slopes.filter(|slopes| !placed && slopes.iter().skip(3).all(|&slope| slope == 0));
        Self {
            span,
            words: words as u32,
            motion,
            priority: Priority {
                kernel: priority,
                left,
                parts: parts.len(),
                is_left: parts == [&Expr::Local(left)],
                constant: constants
                    .map(|it| Rank::of(it.into_iter()))
                    .filter(|rank| rank.is_exact()),
                slope: Slope::of(slopes.as_deref().unwrap_or_default()),
                slopes,
            },
            way_uses,
            endless: travel.is_some_and(|travel| endless.contains(&travel)),
        }
    }
}

/// The code that may run after the route's start, when all packets are still in their places.
fn code_under_way(route: &Route) -> Vec<Node<'_>> {
    let travels = |it| Node::Stmt(it).any(|node| matches!(node, Node::Stmt(Stmt::Travel(_))));
    let rest = &route.body[route.body.iter().position(travels).unwrap_or(route.body.len())..];
    let (priority, rest) = match rest {
        [Stmt::Travel(Travel { way: Way::Toward { .. }, priority, .. }), rest @ ..] => {
            (&priority[..], rest)
        }
        _ => (&[][..], rest),
    };
    priority
        .iter()
        .chain(&route.offers)
        .map(Node::Expr)
        .chain(rest.iter().map(Node::Stmt))
        .collect()
}

fn find_timers<'a>(expr: &'a Expr, sides: &mut Vec<&'a Expr>, gains: &mut Vec<Word>) -> Option<()> {
    if !Node::Expr(expr).any(|node| matches!(node, Node::Expr(Expr::Now))) {
        return Some(());
    }
    if let Expr::Binary(Binary::Lt | Binary::Le | Binary::Eq | Binary::Ne, a, b, _) = expr
        && let Some((rise, other)) = slope(a, Variable::Now).zip(slope(b, Variable::Now))
    {
        sides.extend([&**a, &**b]);
        gains.push(rise - other);
        return Some(());
    }
    let operands = match expr {
        Expr::Unary(_, a, _) => vec![a],
        Expr::Binary(_, a, b, _) => vec![a, b],
        Expr::If(a, b, c) => vec![a, b, c],
        _ => return None,
    };
    operands.into_iter().try_for_each(|operand| find_timers(operand, sides, gains))
}
