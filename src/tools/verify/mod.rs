//! Proves that a comparator network sorts, or finds an input that it leaves unsorted.
//!
//! By the 0-1 principle, a network sorts everything if it sorts all 2ⁿ inputs of zeros and ones.
//! Those are never listed. Wires that no comparator has yet linked are independent, so the states
//! that can be reached are a product of small sets (`groups`), which comparators keep shrinking.
//! What is left of the product goes through the rest of the network 512 states at a time (`lanes`).

mod answer;
mod groups;
mod import;
mod lanes;
mod router;
mod trades;

pub use answer::{Answer, Counterexample, of_network, of_program};
pub use import::program_text;

use crate::comparators::{Comparator, Network};
use crate::machine::random;
use groups::Reduced;
use lanes::{LANES, Lanes};
use trades::{Numbered, Trades};

/// The most states times comparators to go through: a few minutes on one core.
pub const MAX_WORK: f64 = (1u64 << 45) as f64;

/// Beyond this much work, random inputs go first, since most wrong networks fail on one at once.
const QUICK_WORK: f64 = (1u64 << 30) as f64;

/// Random inputs, in batches of [`LANES`].
const SAMPLED_BATCHES: u64 = 31;

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    /// These many zero-one states stand for all inputs, and each came out sorted. The `idle`
    /// comparators, counted from 0 layer after layer, trade on no input.
    Proved { states: u64, idle: Vec<usize> },
    /// The network does not sort these values, one per wire.
    Refuted { input: Vec<bool> },
    /// A proof would pass [`MAX_WORK`], and random inputs found nothing.
    TooLarge { states: f64, sampled: u64 },
}

/// `progress` is told the states done and their total, from any thread. The verdict, and the input
/// that refutes, do not depend on the number of threads.
pub fn prove(network: &Network, progress: &(dyn Fn(u64, u64) + Sync)) -> Verdict {
    let comparators: Vec<Numbered> = (0..).zip(network.comparators()).map(Numbered::from).collect();
    let trades = Trades::new(comparators.len());
    if joins_only_neighbours(network) {
        return by_reversal(network, &comparators, trades);
    }
    let reduced = Reduced::of(network.wires, &comparators, &trades);
    let states = reduced.states();
    let work = states * (reduced.rest.len() + network.wires) as f64;
    if work > QUICK_WORK
        && let Some(input) = sample(network, &comparators, &trades)
    {
        return Verdict::Refuted { input };
    }
    if work > MAX_WORK {
        return Verdict::TooLarge { states, sampled: SAMPLED_BATCHES * LANES as u64 };
    }
    match reduced.first_unsorted(&network.order, &trades, progress) {
        Some(input) => Verdict::Refuted { input },
        None => Verdict::Proved { states: states as u64, idle: trades.never_seen() },
    }
}

/// Whether every comparator orders two wires that are adjacent in the final order.
fn joins_only_neighbours(network: &Network) -> bool {
    let mut next = vec![None; network.wires];
    network.order.windows(2).for_each(|pair| next[pair[0] as usize] = Some(pair[1]));
    network.comparators().all(|Comparator { low, high }| next[low as usize] == Some(high))
}

/// Such a network sorts everything if it sorts the reversed order (Floyd's theorem), and so if it
/// sorts every run of ones followed by zeros. The reversed order also makes every comparator trade
/// that any input does: at each point it has every inversion that another input has there.
fn by_reversal(network: &Network, comparators: &[Numbered], trades: Trades) -> Verdict {
    let mut rank = vec![0; network.wires];
    network.order.iter().enumerate().for_each(|(place, &wire)| rank[wire as usize] = place);
    let unsorted = (0..network.wires).step_by(LANES).find_map(|first| {
        first_unsorted_input(network, comparators, &trades, |lane, wire| rank[wire] < first + lane)
    });
    match unsorted {
        Some(input) => Verdict::Refuted { input },
        None => Verdict::Proved { states: network.wires as u64 + 1, idle: trades.never_seen() },
    }
}

/// Tries random inputs, each batch with another share of ones.
fn sample(network: &Network, comparators: &[Numbered], trades: &Trades) -> Option<Vec<bool>> {
    (0..SAMPLED_BATCHES).find_map(|batch| {
        first_unsorted_input(network, comparators, trades, |lane, wire| {
            let draw = random::draw(batch, 0, lane as _, wire as _, (SAMPLED_BATCHES + 1) as _);
            draw as u64 <= batch
        })
    })
}

/// Of [`LANES`] inputs, where `bit` gives a lane's value on a wire.
fn first_unsorted_input(
    network: &Network,
    comparators: &[Numbered],
    trades: &Trades,
    bit: impl Fn(usize, usize) -> bool,
) -> Option<Vec<bool>> {
    let mut wires: Vec<Lanes> =
        (0..network.wires).map(|wire| Lanes::from_fn(|lane| bit(lane, wire))).collect();
    let lane = lanes::first_unsorted(&mut wires, comparators, &network.order, trades)?;
    Some((0..network.wires).map(|wire| bit(lane, wire)).collect())
}
