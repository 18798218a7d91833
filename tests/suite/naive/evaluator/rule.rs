//! Expressions and statements, for one processor or packet.

use super::arithmetic::{binary, unary};
use super::control::Flow;
use super::world::{Handle, World};
use super::{Failure, Reason};
use meshlang::ir::{Binary, Domain, Expr, InputId, LocalId, OpId, Place, Rule, Slot, Stmt, Word};
use meshlang::machine::{Event, random};
use std::collections::BTreeMap;
use std::rc::Rc;

/// By processor, what each of a verb's offers came to.
pub type Offers = Rc<BTreeMap<u32, Vec<Result<Word, Reason>>>>;

/// A listing's rows, each with its index.
pub type Emitted = Vec<(Word, Vec<Word>)>;

/// One run of a rule or an itinerary.
#[derive(Clone, Default)]
pub struct Scope {
    pub node: u32,
    pub locals: BTreeMap<LocalId, Word>,
    /// In an itinerary: its packet, and the number of its route.
    pub traveller: Option<(Handle, usize)>,
    /// `None` in a route's first step.
    pub offers: Option<Offers>,
    /// Tells apart the offers of the rules that share a step; `None` if its reads do not count.
    pub rule: Option<usize>,
    /// In a `step`: its op, and the statements whose packets cannot leave.
    pub op: Option<OpId>,
    pub late: Rc<[*const Stmt]>,
    /// Whether what fails gives 0.
    pub is_lenient: bool,
    pub terms: Vec<Word>,
    pub emitted: Emitted,
}

impl Scope {
    pub fn at(node: u32) -> Self {
        Self { node, ..Self::default() }
    }
}

/// `value` as an index below `len`.
pub fn below(value: Word, len: usize) -> Result<usize, Reason> {
    usize::try_from(value).ok().filter(|&index| index < len).ok_or("an index is out of range")
}

impl<'p> World<'p> {
    pub fn uniform(&mut self, expr: &'p Expr) -> Result<Word, Failure> {
        self.eval(expr, &mut Scope::default()).map_err(|reason| self.failure(reason))
    }

    pub fn local(&mut self, expr: &'p Expr, node: u32) -> Result<Word, Failure> {
        self.eval(expr, &mut Scope::at(node)).map_err(|reason| self.failure(reason))
    }

    pub fn everywhere(&mut self, expr: &'p Expr, domain: &Domain) -> Result<Vec<Word>, Failure> {
        domain.nodes().map(|node| self.local(expr, node)).collect()
    }

    pub fn offers(&mut self, offers: &'p [Expr], domain: &Domain) -> Offers {
        let mut at =
            |node| offers.iter().map(|offer| self.eval(offer, &mut Scope::at(node))).collect();
        Rc::new(domain.nodes().map(|node| (node, at(node))).collect())
    }

    /// Runs a rule at each of its processors in turn, each starting from `fresh`.
    pub fn run_rule(&mut self, rule: &'p Rule, fresh: &Scope) -> Result<Emitted, Failure> {
        let mut emitted = Vec::new();
        for node in rule.domain.nodes() {
            let mut scope = Scope { node, ..fresh.clone() };
            let done = self.run(&rule.body, &mut scope);
            done.map_err(|reason| Failure { node: Some(node), ..self.failure(reason) })?;
            emitted.extend(scope.emitted);
        }
        self.settle();
        Ok(emitted)
    }

    pub fn eval_all(&mut self, exprs: &'p [Expr], scope: &mut Scope) -> Result<Vec<Word>, Reason> {
        exprs.iter().map(|expr| self.eval(expr, scope)).collect()
    }

    pub fn eval(&mut self, expr: &'p Expr, scope: &mut Scope) -> Result<Word, Reason> {
        self.strictly(expr, scope)
            .or_else(|reason| if scope.is_lenient { Ok(0) } else { Err(reason) })
    }

    fn strictly(&mut self, expr: &'p Expr, scope: &mut Scope) -> Result<Word, Reason> {
        let topology = &self.program.topology;
        Ok(match expr {
            Expr::Const(word) => *word,
            Expr::Register(register) => self.registers[register.index()],
            Expr::Local(local) => scope.locals.get(local).copied().unwrap_or(0),
            Expr::Now => self.now as Word,
            Expr::Here => scope.node.into(),
            Expr::Unary(op, a, _) => unary(*op, self.eval(a, scope)?)?,
            Expr::Binary(op, a, b, _) => binary(*op, self.eval(a, scope)?, self.eval(b, scope)?)?,
            Expr::If(condition, then, otherwise) => {
                let branch = if self.eval(condition, scope)? != 0 { then } else { otherwise };
                self.eval(branch, scope)?
            }
            Expr::Block(stmts, value) => {
                self.run(stmts, scope)?;
                self.eval(value, scope)?
            }
            Expr::Field(place) => {
                let index = self.index(place, scope)?;
                *self.word(place.field, scope.node, below(index, self.width(place.field))?)
            }
            Expr::Table(table, index, _) => {
                let table = &self.program.tables[table.index()];
                table[below(self.eval(index, scope)?, table.len())?]
            }
            Expr::Packet(packet, slot) => {
                let packet = self.eval(packet, scope)? as Handle;
                match slot {
                    Slot::Column(column) => self.packets[packet].values[*column],
                    Slot::Id => self.packets[packet].id,
                    Slot::Src => self.packets[packet].src.into(),
                }
            }
            Expr::Count(queue) => self.queue(*queue, scope.node).len() as Word,
            Expr::Nth(queue, index, _) => {
                let index = self.eval(index, scope)?;
                let packets = self.queue(*queue, scope.node);
                packets[below(index, packets.len())?] as Word
            }
            Expr::HasLink(link) => {
                let link = self.eval(link, scope)?;
                self.neighbour(scope.node, link).is_some().into()
            }
            Expr::Network(query, operand, _) => {
                let operand = self.eval(operand, scope)?;
                self.ask_network(*query, scope.node, operand)?
            }
            Expr::Across { offer, link, otherwise, .. } => {
                let link = self.eval(link, scope)?;
                match (self.neighbour(scope.node, link), &scope.offers) {
                    (Some(neighbour), Some(offers)) => {
                        let offered =
                            offers.get(&neighbour).ok_or("the neighbour takes no part")?;
                        self.links
                            .reads
                            .extend(scope.rule.map(|rule| (scope.node, link, rule, *offer)));
                        offered[*offer]?
                    }
                    _ => self.eval(otherwise.as_ref().ok_or("no such neighbour")?, scope)?,
                }
            }
            Expr::Random(bound, _) => {
                let bound = self.eval(bound, scope)?;
                self.draw(bound, scope)?
            }
            Expr::Destination(table, id) => {
                let it = &self.program.destinations[table.index()];
                let draw = random::for_pattern(self.seed, InputId(0), 0);
                let values = it.pattern.values(&it.dims, it.is_grid, draw).unwrap();
                values[self.eval(id, scope)? as usize]
            }
            Expr::Observed(collection, position) => {
                let position = self.eval(position, scope)?;
                self.collections[collection.index()][position as usize]
            }
            Expr::LinkLoad(link) => {
                let link = self.eval(link, scope)?;
                self.link_loads.get(&(scope.node, link)).copied().unwrap_or(0)
            }
            Expr::At(node, value, _) => {
                let there = below(self.eval(node, scope)?, topology.size())? as u32;
                let here = std::mem::replace(&mut scope.node, there);
                let value = self.eval(value, scope);
                scope.node = here;
                value?
            }
            Expr::Cell { memory, index, column, .. } => {
                let cell = self.cell(*memory, index, scope)?;
                self.memories[memory.index()][cell].values[*column]
            }
        })
    }

    pub fn index(&mut self, place: &'p Place, scope: &mut Scope) -> Result<Word, Reason> {
        place.index.as_ref().map_or(Ok(0), |index| self.eval(index, scope))
    }

    fn draw(&mut self, bound: Word, scope: &Scope) -> Result<Word, Reason> {
        if bound < 1 {
            return Err("nothing to draw from");
        }
        let (stream, drawer, count) = match scope.traveller {
            Some((packet, _)) => {
                (random::PACKETS, self.serial(packet), &mut self.packets[packet].draws)
            }
            None => (self.stream, scope.node, self.draws.entry(scope.node).or_default()),
        };
        *count += 1;
        self.figures.random_draws += 1;
        Ok(random::draw(self.seed, stream, drawer, *count - 1, bound))
    }

    /// A dropped traveller breaks out of everything.
    pub fn run(&mut self, stmts: &'p [Stmt], scope: &mut Scope) -> Result<Flow, Reason> {
        for stmt in stmts {
            if self.execute(stmt, scope)? == Flow::Break || self.has_vanished(scope) {
                return Ok(Flow::Break);
            }
        }
        Ok(Flow::Onward)
    }

    pub fn has_vanished(&self, scope: &Scope) -> bool {
        scope.traveller.is_some_and(|(packet, _)| self.packets[packet].queue.is_none())
    }

    pub fn execute(&mut self, stmt: &'p Stmt, scope: &mut Scope) -> Result<Flow, Reason> {
        let node = scope.node;
        match stmt {
            Stmt::Set(local, value) => {
                let value = self.eval(value, scope)?;
                scope.locals.insert(*local, value);
            }
            Stmt::Store(place, value) => {
                let (index, value) = (self.index(place, scope)?, self.eval(value, scope)?);
                self.store(place.field, node, below(index, self.width(place.field))?, value);
            }
            Stmt::If(condition, then, otherwise) => {
                let branch = if self.eval(condition, scope)? != 0 { then } else { otherwise };
                return self.run(branch, scope);
            }
            Stmt::Loop(body, _) => while self.run(body, scope)? == Flow::Onward {},
            Stmt::Break => return Ok(Flow::Break),
            Stmt::Fail { .. } => return Err("the program says so"),
            Stmt::Tick { place, by, modulus, into } => {
                let (index, by, field) =
                    (self.index(place, scope)?, self.eval(by, scope)?, place.field);
                let index = below(index, self.width(field))?;
                let sum = binary(Binary::Add, *self.word(field, node, index), by)?;
                let value = modulus.map_or(sum, |modulus| sum.rem_euclid(modulus));
                *self.word(field, node, index) = value;
                scope.locals.insert(*into, value);
                if self.is_traced(field) {
                    self.trace_in_rule(Event::Tick { node, field, index, value });
                }
            }
            Stmt::Observe { collection, value, .. } => {
                let value = self.eval(value, scope)?;
                self.collections[collection.index()].push(value);
                self.trace_in_rule(Event::Observe { node, collection: *collection, value });
            }
            Stmt::Emit { index, values } => {
                let index = index.as_ref().map_or(Ok(0), |index| self.eval(index, scope))?;
                let values = self.eval_all(values, scope)?;
                scope.emitted.push((index, values));
            }
            Stmt::Cut { link, .. } => {
                let link = self.eval(link, scope)?;
                self.cut(node, link);
            }
            Stmt::Term(term) => {
                let term = self.eval(term, scope)?;
                scope.terms.push(term);
            }
            Stmt::Read { .. }
            | Stmt::Write { .. }
            | Stmt::Multicast { .. }
            | Stmt::Decode { .. } => {
                self.access_memory(stmt, scope)?;
            }
            Stmt::Copy { packet, body, .. } => self.copy(*packet, body, scope),
            Stmt::Travel(_) => panic!("travel stands only in an itinerary's own blocks"),
            _ => self.handle_packets(stmt, scope)?,
        }
        Ok(Flow::Onward)
    }

    fn handle_packets(&mut self, stmt: &'p Stmt, scope: &mut Scope) -> Result<(), Reason> {
        let node = scope.node;
        let is_late = scope.late.contains(&std::ptr::from_ref(stmt));
        match stmt {
            Stmt::ForPackets { queue, packet: local, body } => {
                for packet in self.queue(*queue, node).clone() {
                    scope.locals.insert(*local, packet as Word);
                    if self.packets[packet].queue == Some(*queue)
                        && self.run(body, scope)? == Flow::Break
                    {
                        break;
                    }
                }
            }
            Stmt::StorePacket { packet, column, value } => {
                let (packet, value, column) =
                    (self.eval(packet, scope)? as Handle, self.eval(value, scope)?, *column);
                self.links.held.extend(is_late.then_some(packet));
                let edited = &mut self.packets[packet];
                let changed = std::mem::replace(&mut edited.values[column], value) != value;
                if let (true, Some(queue), node) = (changed, edited.queue, edited.node) {
                    self.trace_in_rule(Event::Edit {
                        packet: packet as u32,
                        node,
                        queue,
                        column,
                        value,
                    });
                }
            }
            Stmt::Push { queue, values, like, .. } => {
                let values = self.eval_all(values, scope)?;
                let like = like.as_ref().map(|like| self.eval(like, scope)).transpose()?;
                let like = like.map(|like| &self.packets[like as Handle]);
                let origin = like.map_or((-1, node), |like| (like.id, like.src));
                let packet = self.make(*queue, node, origin, values);
                self.note_newcomer(packet);
                self.links.held.extend(is_late.then_some(packet));
            }
            Stmt::Move { packet, queue, .. } => {
                let packet = self.movable(packet, scope)?;
                self.links.held.extend(is_late.then_some(packet));
                self.put(packet, Some(*queue), node);
                self.note_newcomer(packet);
                self.trace_in_rule(Event::Move { packet: packet as u32, node, queue: *queue });
            }
            Stmt::Drop { packet, .. } => {
                let packet = self.movable(packet, scope)?;
                self.put(packet, None, node);
                self.trace_in_rule(Event::Drop { packet: packet as u32, node });
            }
            Stmt::Sort { queue, packet: local, keys, .. } => {
                let mut keyed = Vec::new();
                for packet in self.queue(*queue, node).clone() {
                    scope.locals.insert(*local, packet as Word);
                    keyed.push((self.eval_all(keys, scope)?, packet));
                }
                keyed.sort_by(|a, b| a.0.cmp(&b.0));
                *self.queue(*queue, node) = keyed.into_iter().map(|(_, packet)| packet).collect();
            }
            Stmt::Send { packet, link, .. } => {
                let (packet, link) = (self.movable(packet, scope)?, self.eval(link, scope)?);
                self.neighbour(node, link).ok_or("no such neighbour")?;
                self.links.sends.push((packet, link, scope.op.unwrap()));
            }
            _ => panic!("not a statement about packets"),
        }
        Ok(())
    }

    fn movable(&mut self, packet: &'p Expr, scope: &mut Scope) -> Result<Handle, Reason> {
        let packet = self.eval(packet, scope)? as Handle;
        self.packets[packet].queue.ok_or("the packet was dropped")?;
        let is_own = scope.traveller.is_some_and(|(own, _)| own == packet);
        if self.packets[packet].routed && !is_own {
            Err("the packet is being routed")
        } else {
            Ok(packet)
        }
    }
}
