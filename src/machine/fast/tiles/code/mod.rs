//! The code of the running routes, as lanes run it. One [`routine`] has the lanes of all sites
//! [`choose`] their links, and another has them [`advance`].

mod advance;
mod choose;
pub mod inputs;
mod network;
mod paths;
pub mod routine;
pub mod tallies;
mod values;
mod variables;

use super::columns::{Columns, Halves};
use super::layout::Layout;
use crate::ir::{Binary, CollectionId, FieldId, Range, Word};
use crate::machine::rules::Kernel;
use crate::machine::state::World;
use crate::machine::verbs::route::Router;
use crate::machine::verbs::route::traveller::Site;
use advance::Advance;
use indexmap::IndexSet;
use inputs::{Assumptions, Column, Input, Plane, Scalar};
use network::Network;
use paths::{Follower, Path};
use routine::Routine;
use rustc_hash::FxBuildHasher;
use tallies::Tally;
use values::{FALSE, Id, Value, Values};

/// The places of the columns that every lane has.
pub const PACKET: usize = 0;
pub const SERIAL: usize = 1;
pub const NODE: usize = 2;
pub const MOVED: usize = 3;
pub const SEAT: usize = 4;

/// In place of a seat. A lane is unsound if it needs the interpreter to choose.
pub const NO_SEAT: i32 = -1;
pub const UNSOUND: i32 = -2;

/// The place of the first output of [`Code::advance`].
pub const HAPPENED: usize = 0;

/// What may have happened to a lane in a step, as bits.
pub const CHANGES_TILE: i32 = 1;
pub const LEAVES_LANES: i32 = 2;
pub const LEAVES_LIST: i32 = 4;
pub const DROPS: i32 = 8;

/// The most values that make up a class.
pub const CLASS_WORDS: usize = 11;

pub struct Code {
    /// The router's numbers of the sites at which lanes stand.
    pub sites: Vec<u32>,
    pub columns: IndexSet<Column, FxBuildHasher>,
    /// The place of [`Column::Drawn`], if lanes draw.
    pub drawn: Option<usize>,
    /// Gives the seats that a lane asks for in turn, its rank, and how many numbers it has drawn, if
    /// lanes draw.
    pub choose: Routine,
    pub rank_digits: usize,
    /// How many seats a lane may ask for in one step.
    pub choices: usize,
    /// Gives the lane's processor after the step, if all must be counted there before any runs on.
    pub ahead: Option<Routine>,
    /// Gives the same if the lane must take its turn there, or else −1.
    pub turn: Option<Routine>,
    /// Gives what has happened to the lane, the new words of `changed`, and then the `effects`.
    pub advance: Routine,
    pub changed: Vec<usize>,
    pub effects: Vec<Effect<usize, Halves>>,
    /// Gives the rank and the class, if a lane keeps those while it waits.
    pub classify: Option<Routine>,
    /// Whether a lane can get from one `hop` to another.
    pub has_round: bool,
}

/// A word that some lanes put somewhere. It is made of values, and later of places among outputs.
#[derive(Clone, Copy)]
pub struct Effect<Narrow, Whole> {
    pub on: Target<Narrow>,
    pub is_made: Narrow,
    pub word: Whole,
}

#[derive(Clone, Copy)]
pub enum Target<Place> {
    Collection(CollectionId),
    Field(FieldId, Place, Option<Tally>),
}

struct Compiler<'a, 'b> {
    follower: Follower<'a, 'b>,
    router: &'a Router,
    sites: &'a [u32],
    here: Id,
}

impl Code {
    /// `None` if something that every lane needs is beyond lanes.
    pub fn new(
        (world, router): (&World, &Router),
        layout: &Layout,
        (sites, has_many_queues): (Vec<u32>, bool),
        assumed: &mut Assumptions,
        measure: &dyn Fn(Input) -> Range,
    ) -> Option<Self> {
        let mut values = Values::new(assumed, measure);
        let (here, now) = (values.column(Column::Node)?, values.scalar(Scalar::Now));
        values.column(Column::Serial)?;
        let program = world.program();
        let follower = Follower {
            values: &mut values,
            program,
            network: Network { topology: &program.topology, layout },
            route: 0,
            now,
            after_hop: None,
        };
        let mut compiler = Compiler { follower, router, sites: &sites, here };
        let choices = compiler.choose()?;
        let Advance { happened, mut changes, effects, takes_turn, has_round, .. } =
            compiler.advance(choices.drawn != FALSE)?;

        for (column, word) in changes.clone() {
            let upper = column.upper().filter(|&it| values.all.contains_key(&Value::Column(it)));
            changes.extend(upper.map(|it| (it, values.sure_with(Binary::Shr, word, 32))));
        }

        use Column::*;
        let mut columns = IndexSet::from_iter([Packet, Serial, Node, Moved, Seat]);
        columns.extend(has_many_queues.then_some(Queue));
        let changed = changes.keys().map(|&column| columns.insert_full(column).0).collect();
        let drawn = columns.get_index_of(&Drawn);
        let mut chosen = [&choices.seats[..], &choices.rank].concat();
        chosen.extend(drawn.map(|_| choices.drawn));
        let far = changes[&Node];
        let mut results: Vec<Id> = [happened].into_iter().chain(changes.into_values()).collect();
        let effects = effects.into_iter().map(|it| it.output(&mut values, &mut results)).collect();
        let nowhere = values.constant(-1);
        let turn = values.select(takes_turn, far, nowhere);
        let mut routine = |roots: &[Id]| Routine::new(&values, roots, &mut columns);
        let (choose, advance) = (routine(&chosen), routine(&results));
        let reads_counts = advance.planes.iter().any(|plane| matches!(plane, Plane::Count(_)));
        let turn = (takes_turn != FALSE).then(|| routine(&[turn]));
        let ahead = (reads_counts || turn.is_some() || has_many_queues).then(|| routine(&[far]));
        let classify = choices.rank_and_class(&values).map(|roots| routine(&roots));
        // What lanes only carry needs a column too. So does what the code has done without because of
        // its range, or newcomers would not be held to that.
        columns.extend(values.all.keys().filter_map(|value| match *value {
            Value::Column(column) => Some(column),
            _ => None,
        }));
        let (rank_digits, choices) = (choices.rank.len(), choices.seats.len());
        Some(Self {
            sites,
            columns,
            drawn,
            choose,
            rank_digits,
            choices,
            ahead,
            turn,
            advance,
            changed,
            effects,
            classify,
            has_round,
        })
    }

    pub fn halves(&self, column: Column) -> Option<Halves> {
        let place = |column| self.columns.get_index_of(&column);
        Some(Halves { lower: place(column)?, upper: column.upper().and_then(place) })
    }

    /// By lane, the router's number of its site.
    pub fn sites_of<'a>(&'a self, lanes: &'a Columns) -> impl Fn(usize) -> u32 + 'a {
        let places = self.columns.get_index_of(&Column::Site).map_or(&[][..], |it| &lanes[it]);
        move |lane| self.sites[places.get(lane).map_or(0, |&place| place as u32 as usize)]
    }
}

impl Effect<Id, Id> {
    fn output(self, values: &mut Values, results: &mut Vec<Id>) -> Effect<usize, Halves> {
        let mut output = |id| {
            results.push(id);
            results.len() - 1
        };
        let on = match self.on {
            Target::Collection(collection) => Target::Collection(collection),
            Target::Field(field, place, tally) => Target::Field(field, output(place), tally),
        };
        let word =
            Halves { lower: output(self.word), upper: values.upper(self.word).map(&mut output) };
        Effect { on, is_made: output(self.is_made), word }
    }
}

impl<'a> Compiler<'a, '_> {
    /// Turns to a site, and returns it with the lanes that stand there.
    fn turn_to(&mut self, place: usize) -> Option<(&'a Site, Id)> {
        let site = &self.router.travellers.sites[self.sites[place] as usize];
        self.follower.route = site.route;
        let places = self.follower.values.column(Column::Site)?;
        Some((site, self.follower.values.is(places, place as Word)))
    }

    /// The lanes of `guard` at `here`, ready to run one of the site's kernels.
    fn start(&mut self, site: &Site, kernel: &Kernel, guard: Id, here: Id) -> Option<Path> {
        let mut locals = Vec::new();
        for &local in site.live() {
            let value = self.follower.values.column(Column::Local(local))?;
            locals.extend(kernel.locals.get(&local).map(|&var| (var, value)));
        }
        Some(self.follower.start(guard, here, locals.into_iter()))
    }
}
