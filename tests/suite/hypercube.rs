//! Juurlink and Sibeyn's algorithms, against sequential answers and the paper's claims.

use crate::support::{Folder, report, seeded};
use proptest::collection::vec;
use proptest::prelude::*;
use serde_json::Value;

fn steps(arguments: &str) -> f64 {
    report(arguments)["steps"].as_f64().unwrap()
}

/// Runs a program on these lines of input, and gives its report and the named output columns.
pub fn run<const N: usize>(
    arguments: &str,
    input: &[impl ToString],
    names: [&str; N],
) -> (Value, Vec<[i64; N]>) {
    let folder = Folder::new();
    folder.write_lines("in.txt", input.iter().map(ToString::to_string));
    let report = folder.report(&format!("{arguments} --input in.txt --output out.csv"));
    let text = folder.read("out.csv");
    let mut lines = text.lines().map(|line| line.split(',').collect::<Vec<_>>());
    let header = lines.next().unwrap();
    let columns = names.map(|name| header.iter().position(|known| *known == name).unwrap());
    (report, lines.map(|row| columns.map(|k| row[k].parse().unwrap())).collect())
}

proptest! {
    #![proptest_config(seeded(10))]

    #[test]
    fn routers_deliver_every_packet_once(
        d in 1..4i64, draws in vec(0..1000i64, 1..150), m in 1..6, f in 1..4, seed in 0..99,
    ) {
        for (program, nodes) in [
            ("valiant_cube -p ports=all".into(), 1 << d),
            ("valiant_cube -p ports=one".into(), 1 << d),
            ("valiant_cube -p ports=weak".into(), 1 << d),
            (format!("bundle_route -p m={m}"), 1 << d),
            (format!("block_route -p m={m} -p f={f}"), 1 << d),
            (format!("butterfly_route -p m={m}"), d << d),
        ] {
            let program: String = program;
            let dests: Vec<i64> = draws.iter().map(|draw| draw % nodes).collect();
            let arguments = format!("{program} -p d={d} --seed {seed}");
            let (_, mut arrivals) = run(&arguments, &dests, ["id", "node"]);
            arrivals.sort();
            let expected: Vec<_> = (0..).zip(dests).map(|(id, dest)| [id, dest]).collect();
            prop_assert_eq!(arrivals, expected, "{}", arguments);
        }
    }

    #[test]
    fn semisort_brings_equal_keys_together_in_order(
        d in 0..4, pool in vec(any::<i64>(), 1..40), picks in vec(0..40usize, 1..70), seed in 0..99,
    ) {
        let keys: Vec<i64> = picks.iter().map(|pick| pool[pick % pool.len()]).collect();
        let (_, rows) = run(&format!("semisort -p d={d} --seed {seed}"), &keys, ["key", "row"]);
        prop_assert_eq!(rows.len(), keys.len());
        for group in rows.chunk_by(|a, b| a[0] == b[0]) {
            let expected = (0..).zip(&keys).filter(|(_, key)| **key == group[0][0]);
            prop_assert_eq!(group, expected.map(|(row, &key)| [key, row]).collect::<Vec<_>>());
        }
    }

    #[test]
    fn the_erew_simulation_computes_prefix_sums(
        d in 0..4, terms in vec(-1000..1000i64, 1..70), seed in 0..99,
    ) {
        let (_, sums) = run(&format!("erew_simulation -p d={d} --seed {seed}"), &terms, ["value"]);
        let expected: Vec<_> = (1..=terms.len()).map(|k| [terms[..k].iter().sum::<i64>()]).collect();
        prop_assert_eq!(sums, expected);
    }

    #[test]
    fn the_crcw_simulation_labels_trees(
        d in 0..4,
        order in (1..50usize).prop_flat_map(|v| Just((0..v).collect::<Vec<_>>()).prop_shuffle()),
        draws in vec(0..6usize, 50),
        seed in 0..99,
    ) {
        // Each vertex hangs from one shortly before it in `order`, or from itself.
        let (mut parents, mut roots) = (vec![0; order.len()], vec![0; order.len()]);
        for (k, &vertex) in order.iter().enumerate() {
            let parent = order[k.saturating_sub(draws[k])];
            parents[vertex] = parent as i64;
            roots[vertex] = if parent == vertex { vertex as i64 } else { roots[parent] };
        }
        let least = |root: &i64| roots.iter().position(|other| other == root).unwrap() as i64;
        let arguments = format!("crcw_simulation -p d={d} --seed {seed}");
        let (_, labels) = run(&arguments, &parents, ["root", "least"]);
        prop_assert_eq!(labels, roots.iter().map(|root| [*root, least(root)]).collect::<Vec<_>>());
    }
}

#[test]
fn only_the_all_port_cube_routes_in_about_h_steps() {
    let (d, h) = (6.0, 512.0);
    let valiant = |ports| steps(&format!("valiant_cube -p d=6 -p h=512 -p ports={ports}"));
    assert!(valiant("all") <= 1.25 * h);
    assert!((0.9..=1.2).contains(&(valiant("one") / (h * d))));
    assert!((0.9..=1.1).contains(&(valiant("weak") / (h * (d + 1.0)))));
}

#[test]
fn block_route_beats_valiant_and_brebner_on_the_weak_cube() {
    let plain = steps("valiant_cube -p d=8 -p h=1024 -p ports=weak");
    assert!(plain >= 1.5 * steps("block_route -p d=8 -p h=1024"));
}

#[test]
fn full_messages_take_linear_time() {
    assert!(steps("bundle_route -p d=6 -p h=384") <= 4.5 * 384.0);
}

#[test]
fn messages_halve_the_time_on_a_butterfly() {
    let butterfly = |m| steps(&format!("butterfly_route -p d=4 -p h=1024 -p m={m}"));
    assert!(butterfly(1) >= 2.0 * butterfly(16));
}

#[test]
fn a_simulated_read_takes_linear_time() {
    let report = report("erew_simulation -p d=4 -p h=256");
    assert!(report["figures"]["slowest_read"].as_u64().unwrap() <= 12 * 256);
}

#[test]
fn one_hot_address_costs_no_more_than_many_cool_ones() {
    let slowest_read = |parents: Vec<i64>| {
        let (report, labels) = run("crcw_simulation -p d=4", &parents, ["root"]);
        assert_eq!(labels.concat(), parents);
        report["figures"]["slowest_read"].as_u64().unwrap()
    };
    assert!(slowest_read(vec![7; 1024]) <= slowest_read((0..1024).collect()));
}

#[test]
fn semisort_starts_again_after_a_collision() {
    let keys: Vec<i64> = (0..16).map(|k| k * k * 1_000_003).collect();
    let attempts = |seed| {
        let (report, _) = run(&format!("semisort -p d=2 --seed {seed}"), &keys, ["key"]);
        report["figures"]["attempts"].as_u64().unwrap()
    };
    assert!((0..40).any(|seed| attempts(seed) > 1));
}

#[test]
fn a_cycle_is_no_forest() {
    let folder = Folder::new();
    folder.write_lines("parents.txt", [1, 2, 0, 3]);
    folder.mesh("run crcw_simulation -p d=1 --input parents.txt").exits(1).says("cycle");
}
