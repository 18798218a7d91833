//! The prover against plain enumeration, and on the classic networks.

use meshlang::comparators::{Comparator, Network};
use meshlang::tools::verify::{Verdict, prove};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

fn sorts(network: &Network, mut bits: Vec<bool>) -> bool {
    for Comparator { low, high } in network.comparators() {
        if bits[low as usize] && !bits[high as usize] {
            bits.swap(low as usize, high as usize);
        }
    }
    network.order.iter().map(|&wire| bits[wire as usize]).is_sorted()
}

/// Whether it is proved; an input that refutes it must really fail.
fn is_proved(network: &Network) -> bool {
    match prove(network, &|_, _| {}) {
        Verdict::Proved { .. } => return true,
        Verdict::Refuted { input } => assert!(!sorts(network, input)),
        Verdict::TooLarge { .. } => panic!("too large"),
    }
    false
}

fn without(network: &Network, gone: usize) -> Network {
    let kept = network.comparators().enumerate().filter(|(index, _)| *index != gone);
    Network::packed(network.wires, kept.map(|(_, comparator)| comparator))
}

pub fn assert_refuted_without(network: &Network, gone: usize) {
    assert!(!is_proved(&without(network, gone)), "comparator {gone} is not needed");
}

fn network(wires: u32, pairs: impl IntoIterator<Item = (u32, u32)>) -> Network {
    Network::packed(wires as usize, pairs.into_iter().map(|(low, high)| Comparator { low, high }))
}

fn bitonic(bits: u32) -> Network {
    let layers = (1..=bits).flat_map(|stage| (0..stage).rev().map(move |k| (stage, k)));
    let pairs = layers.flat_map(|(stage, k)| {
        let lows = (0..1 << bits).filter(move |id| (id >> k) & 1 == (id >> stage) & 1);
        lows.map(move |id| (id, id ^ (1 << k)))
    });
    network(1 << bits, pairs)
}

/// Batcher's merge exchange, which is odd-even merge sort for any number of wires.
fn merge_exchange(wires: u32) -> Vec<(u32, u32)> {
    let top = wires.next_power_of_two().ilog2();
    let mut pairs = Vec::new();
    for p in (0..top).rev().map(|bit| 1 << bit) {
        let merges = (0..top).rev().map(|bit| 1 << bit).take_while(|&q| q > p).map(|q| (q - p, p));
        for (distance, rest) in [(p, 0)].into_iter().chain(merges) {
            let lows = (0..wires.saturating_sub(distance)).filter(|low| low & p == rest);
            pairs.extend(lows.map(|low| (low, low + distance)));
        }
    }
    pairs
}

#[test]
fn batchers_networks_are_proved_on_64_inputs_and_more() {
    for network in
        [bitonic(6), bitonic(8), network(64, merge_exchange(64)), network(100, merge_exchange(100))]
    {
        assert!(is_proved(&network));
        assert_refuted_without(&network, network.size() - 1);
    }
}

#[test]
fn a_network_that_fails_on_one_input_in_a_billion_is_refuted() {
    // Sort all but the first wire, then sink that one all the way but for the last place.
    let sorted = merge_exchange(40).into_iter().map(|(low, high)| (low + 1, high + 1));
    let network = network(41, sorted.chain((0..39).map(|wire| (wire, wire + 1))));
    let only: Vec<bool> = (0..41).map(|wire| wire == 0).collect();
    assert_eq!(prove(&network, &|_, _| {}), Verdict::Refuted { input: only });
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::with_cases(300) })]

    /// Random comparators, then a sort with perhaps one missing, on wires in a random order.
    #[test]
    fn verdicts_agree_with_enumeration(
        order in (1..=11u32).prop_flat_map(|wires| Just(Vec::from_iter(0..wires)).prop_shuffle()),
        extra in prop::collection::vec((0..11u32, 0..11u32), 0..12),
        neighbours: bool,
        gone in 0..70usize,
    ) {
        let wires = order.len() as u32;
        let bubble = (1..wires).flat_map(|end| (0..end).rev().map(|low| (low, low + 1))).collect();
        let extra = extra.into_iter().map(|(a, b)| (a, if neighbours { a + 1 } else { b }));
        let extra = extra.filter(|&(a, b)| a != b && a.max(b) < wires);
        let pairs = extra.chain(if neighbours { bubble } else { merge_exchange(wires) });
        let placed = pairs.map(|(a, b)| (order[a as usize], order[b as usize]));
        let network = Network { order: order.clone(), ..without(&network(wires, placed), gone) };
        let bits = |input: u32| (0..wires).map(|wire| input >> wire & 1 == 1).collect();
        prop_assert_eq!(is_proved(&network), (0..1 << wires).all(|input| sorts(&network, bits(input))));

        if let Verdict::Proved { idle, .. } = prove(&network, &|_, _| {}) {
            let mut never = std::collections::BTreeSet::from_iter(0..network.size());
            for input in 0..1 << wires {
                let mut values: Vec<bool> = bits(input);
                for (number, Comparator { low, high }) in network.comparators().enumerate() {
                    if values[low as usize] && !values[high as usize] {
                        values.swap(low as usize, high as usize);
                        never.remove(&number);
                    }
                }
            }
            prop_assert_eq!(idle, Vec::from_iter(never));
        }
    }
}
