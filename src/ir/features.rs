//! Everything that a machine or a verb can ask of an executor.
//!
//! A fast executor lists the features that it supports, and is given nothing else. The matches here
//! and in [`Topology::features`](super::Topology::features) have no catch-all, so whatever is added
//! to the IR must be named, and is then stepped until an executor lists it.

use super::{Exchange, Expr, Items, Node, Op, OpKind, Order, Route, Span, Step, Stmt, Travel, Way};

macro_rules! features {
    ($($name:ident: $reason:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Feature { $($name,)* }

        impl Feature {
            const ALL: &[Self] = &[$(Self::$name,)*];

            /// Why an executor that lacks it refuses.
            pub fn reason(self) -> &'static str {
                match self { $(Self::$name => $reason,)* }
            }
        }
    };
}

features! {
    Tracing: "a trace needs every step",
    NoFastPaths: "fast paths are off",
    LinkLoads: "link loads are counted",

    Grid: "the machine is a grid",
    Hypercube: "the machine is a hypercube",
    Butterfly: "the machine is a butterfly",
    DilatedButterfly: "the links are dilated",
    Complete: "the machine is a complete graph",
    Graph: "the machine is a graph",
    Pram: "the machine is a PRAM",
    Buffers: "the machine has buffers",
    OnePort: "the machine has one port",
    WeakNodes: "the machine has weak nodes",
    Cuts: "the program cuts links",

    Loop: "it has a loop",
    Store: "it changes a variable",
    Tick: "it ticks a counter",
    Random: "it draws a random number",
    Destination: "it uses `destination`",
    Observe: "it has an `observe`",
    Across: "it reads a neighbour",
    Network: "it asks where links lead",
    ReadPacket: "it reads a packet",
    ReadQueue: "it looks at a queue",
    EditPacket: "it changes a packet",
    ChangeQueue: "it makes, moves, drops or sorts packets",
    Send: "it sends a packet",
    Memory: "it uses shared memory",
    Multicast: "it multicasts or decodes",
    Observer: "it is an observer",

    ExchangePackets: "it exchanges packets",
    Compare: "it orders by `compare`",
    Swap: "it trades by `swap`",
    Meet: "it has a `meet`",
    Traded: "its value is used",

    Bundles: "it has `bundles`",
    Ongoing: "it is `ongoing`",
    Choose: "it chooses among links",
    Toward: "it has a `toward`",
    Hop: "it has a `hop`",
    Wait: "it has a `wait`",
    Copy: "it makes a `copy`",
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Features(u64);

impl Features {
    pub const fn of(features: &[Feature]) -> Self {
        match features {
            [] => Self(0),
            [first, rest @ ..] => Self(1 << *first as u32 | Self::of(rest).0),
        }
    }

    pub fn insert(&mut self, feature: Feature) {
        self.0 |= 1 << feature as u32;
    }

    /// The first of these that is not supported.
    #[inline]
    pub fn beyond(self, supported: Self) -> Option<Feature> {
        Feature::ALL.get((self.0 & !supported.0).trailing_zeros() as usize).copied()
    }
}

/// The features that one op's code uses, and where it first uses each.
#[derive(Clone, Debug, Default)]
pub struct Needs {
    features: Features,
    places: Vec<(Feature, Span)>,
}

impl Needs {
    pub fn of(op: &Op) -> Self {
        let mut needs = Self::default();
        match &op.kind {
            OpKind::Each(rule) => needs.add_body(&rule.body, op.span),
            OpKind::Barrier { condition, .. } => needs.add_code(Node::Expr(condition), op.span),
            OpKind::Step(Step { rule, offers }) => {
                needs.add_body(&rule.body, op.span);
                needs.add_exprs(offers, op.span);
            }
            OpKind::Exchange(exchange) => needs.add_exchange(exchange, op.span),
            OpKind::Route(route) => needs.add_route(route, op.span),
            // The rest are the controller's, and no executor is offered them.
            _ => needs.add(Feature::Observer, op.span),
        }
        needs
    }

    /// The first feature that is not supported, and its place.
    #[inline]
    pub fn beyond(&self, supported: Features) -> Option<(Feature, Span)> {
        let feature = self.features.beyond(supported)?;
        self.places.iter().copied().find(|&(found, _)| found == feature)
    }

    fn add(&mut self, feature: Feature, span: Span) {
        if self.places.iter().all(|&(known, _)| known != feature) {
            self.features.insert(feature);
            self.places.push((feature, span));
        }
    }

    fn add_exchange(&mut self, exchange: &Exchange, span: Span) {
        let Exchange { domain: _, link, low, items, lo: _, hi: _, order, meet, traded } = exchange;
        self.add_exprs([link, low], span);
        match items {
            Items::Places { name: _, places: _ } => {}
            Items::Packets { queue: _, slots: _ } => self.add(Feature::ExchangePackets, span),
        }
        match order {
            Order::Key(keys) => self.add_exprs(keys, span),
            Order::Compare(order) => {
                self.add(Feature::Compare, span);
                self.add_exprs([order], span);
            }
            Order::Swap(condition) => {
                self.add(Feature::Swap, span);
                self.add_exprs([condition], span);
            }
        }
        if let Some(meet) = meet {
            self.add(Feature::Meet, span);
            self.add_body(meet, span);
        }
        if traded.is_some() {
            self.add(Feature::Traded, span);
        }
    }

    fn add_route(&mut self, route: &Route, span: Span) {
        let Route {
            domain: _,
            queue: _,
            packet: _,
            filter,
            bundles,
            lasting: _,
            flits,
            is_ongoing,
            offers,
            body,
        } = route;
        self.add_exprs(filter.iter().chain(flits).chain(offers), span);
        if *is_ongoing {
            self.add(Feature::Ongoing, span);
        }
        self.add_body(body, span);
        if bundles.is_some() {
            self.add(Feature::Bundles, span);
        }
    }

    fn add_exprs<'a>(&mut self, exprs: impl IntoIterator<Item = &'a Expr>, span: Span) {
        exprs.into_iter().for_each(|expr| self.add_code(Node::Expr(expr), span));
    }

    fn add_body(&mut self, body: &[Stmt], span: Span) {
        body.iter().for_each(|statement| self.add_code(Node::Stmt(statement), span));
    }

    /// `whole` stands in for code that has no place of its own.
    fn add_code(&mut self, code: Node, whole: Span) {
        code.walk(&mut |node| {
            let found = match node {
                Node::Expr(expr) => of_expr(expr, whole),
                Node::Stmt(statement) => of_statement(statement, whole),
            };
            if let Some((feature, span)) = found {
                self.add(feature, if span == Span::default() { whole } else { span });
            }
        });
    }
}

fn of_expr(expr: &Expr, whole: Span) -> Option<(Feature, Span)> {
    use Expr::*;
    Some(match expr {
        Const(_) | Register(_) | Local(_) | Now | Here | Field(_) | HasLink(_) => return None,
        Unary(..) | Binary(..) | If(..) | Block(..) | Table(..) => return None,
        Packet(..) => (Feature::ReadPacket, whole),
        Count(_) => (Feature::ReadQueue, whole),
        Nth(.., span) => (Feature::ReadQueue, *span),
        Across { span, .. } => (Feature::Across, *span),
        Network(.., span) => (Feature::Network, *span),
        Random(_, span) => (Feature::Random, *span),
        Destination(..) => (Feature::Destination, whole),
        Observed(..) | LinkLoad(_) => (Feature::Observer, whole),
        At(.., span) | Cell { span, .. } => (Feature::Observer, *span),
    })
}

fn of_statement(statement: &Stmt, whole: Span) -> Option<(Feature, Span)> {
    use Stmt::*;
    Some(match statement {
        Set(..) | If(..) | Break | Fail { .. } => return None,
        Store(place, _) => (Feature::Store, place.span),
        Loop(_, span) => (Feature::Loop, *span),
        Tick { place, .. } => (Feature::Tick, place.span),
        Observe { span, .. } => (Feature::Observe, *span),
        ForPackets { .. } => (Feature::ReadQueue, whole),
        StorePacket { .. } => (Feature::EditPacket, whole),
        Push { span, .. } | Move { span, .. } | Drop { span, .. } | Sort { span, .. } => {
            (Feature::ChangeQueue, *span)
        }
        Send { span, .. } => (Feature::Send, *span),
        Cut { span, .. } => (Feature::Cuts, *span),
        Read { span, .. } | Write { span, .. } => (Feature::Memory, *span),
        Term(_) => (Feature::Multicast, whole),
        Multicast { span, .. } | Decode { span, .. } => (Feature::Multicast, *span),
        Travel(travel) => of_travel(travel),
        Copy { span, .. } => (Feature::Copy, *span),
        Emit { .. } => (Feature::Observer, whole),
    })
}

fn of_travel(Travel { way, priority: _, left: _, span }: &Travel) -> (Feature, Span) {
    let feature = match way {
        Way::Toward { target: _, axes: _, channels: None } => Feature::Toward,
        Way::Toward { channels: Some(_), .. } | Way::Land => Feature::Buffers,
        Way::Choose(_) => Feature::Choose,
        Way::Hop { link: _ } => Feature::Hop,
        Way::Wait { condition: _ } => Feature::Wait,
    };
    (feature, *span)
}
