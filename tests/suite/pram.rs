//! The lecture's PRAM algorithms, against sequential answers and the figures that it claims.

use crate::programs::{answer, bundled, sorted};
use crate::support::{Folder, mesh, seeded};
use meshlang::session::Report;
use proptest::collection::vec;
use proptest::prelude::*;

fn at_size(name: &str, n: usize) -> Report {
    bundled(name).param("n", n).start().unwrap().finish().unwrap()
}

fn work(report: &Report) -> u64 {
    report.pram.unwrap().work
}

fn log2_ceil(n: usize) -> u32 {
    n.next_power_of_two().ilog2()
}

/// The items in the order of a list or a cycle.
fn orders(least: usize) -> impl Strategy<Value = Vec<usize>> {
    prop_oneof![least..12, 12..300usize].prop_flat_map(|n| {
        let ascending = Just((0..n).collect::<Vec<_>>());
        prop_oneof![1 => ascending.clone(), 3 => ascending.prop_shuffle()]
    })
}

fn successors(order: &[usize], after_last: usize) -> Vec<i64> {
    let mut successors = vec![after_last as i64; order.len()];
    order.windows(2).for_each(|pair| successors[pair[0]] = pair[1] as i64);
    successors
}

/// The columns of an output, after a run in which all checks hold.
fn int_columns(program: meshlang::Program, output: &str) -> Vec<Vec<i64>> {
    let mut run = program.start().unwrap();
    run.finish().unwrap();
    let int = |value| match value {
        meshlang::Value::Int(int) => int,
        other => panic!("{other:?} is no int"),
    };
    let columns = run.output(output).unwrap().into_iter();
    columns.map(|(_, values)| values.into_iter().map(int).collect()).collect()
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn prefix_minima(noise in vec(-9..9i64, 1..600), slope in 0..3i64) {
        let values: Vec<i64> = (0..).zip(noise).map(|(i, noise)| noise - slope * i / 8).collect();
        let minima: Vec<i64> = (0..values.len()).map(|i| *values[..=i].iter().min().unwrap()).collect();
        for name in ["prefix_minima", "prefix_minima_cascading"] {
            prop_assert_eq!(&answer(bundled(name), "value", &values, "value").0, &minima, "{}", name);
        }
    }

    #[test]
    fn forest_roots(order in orders(1), reaches in vec(0..5usize, 300)) {
        let (mut parents, mut roots, mut depths) = (vec![0; order.len()], vec![0; order.len()], vec![0; order.len()]);
        for (place, &node) in order.iter().enumerate() {
            let parent = order[place.saturating_sub(reaches[place])];
            parents[node] = parent as i64;
            (roots[node], depths[node]) = if parent == node { (node as i64, 0) } else { (roots[parent], depths[parent] + 1) };
        }
        let (found, report) = answer(bundled("forest_roots"), "parent", &parents, "root");
        prop_assert_eq!(found, roots);
        prop_assert_eq!(&report.figures["rounds"], log2_ceil(depths.into_iter().max().unwrap()));
    }

    #[test]
    fn list_ranking(order in orders(1)) {
        let (n, list) = (order.len(), successors(&order, order[order.len() - 1]));
        let mut ranks = vec![0; n];
        order.iter().rev().zip(0..).for_each(|(&item, rank)| ranks[item] = rank);
        for name in ["list_rank", "list_rank_erew"] {
            let (found, report) = answer(bundled(name), "ahead", &list, "rank");
            prop_assert_eq!(&found, &ranks);
            prop_assert_eq!(&report.figures["rounds"], log2_ceil(n - 1));
        }
        prop_assert_eq!(answer(bundled("list_rank_contraction"), "successor", &list, "rank").0, ranks);
    }

    #[test]
    fn colouring(order in orders(2)) {
        let cycle = successors(&order, order[0]);
        for name in ["colour_cycle", "colour_cycle_linear"] {
            let (colours, _) = answer(bundled(name), "ahead", &cycle, "colour");
            for (colour, &next) in colours.iter().zip(&cycle) {
                prop_assert!((0..3).contains(colour) && *colour != colours[next as usize], "{}", name);
            }
        }
    }

    #[test]
    fn connected_components(
        (n, ends) in (1..40i64).prop_flat_map(|n| (Just(n), vec([0..n, 0..n], 1..40))),
        processors in 1..50,
    ) {
        let mut least: Vec<i64> = (0..n).collect();
        for [u, v] in &ends {
            let (a, b) = (least[*u as usize], least[*v as usize]);
            least.iter_mut().filter(|it| **it == a.max(b)).for_each(|it| *it = a.min(b));
        }
        // A vertex is known by its edges, so each gets a loop.
        let loops = (0..n).flat_map(|vertex| [vertex, vertex]);
        let edges = ends.concat().into_iter().chain(loops);
        let program = bundled("shiloach_vishkin").param("p", processors);
        let labels = &int_columns(program.input("edges", 2, edges), "component")[0];
        let first_with = |label| labels.iter().position(|it| it == label).unwrap() as i64;
        prop_assert_eq!(labels.iter().map(first_with).collect::<Vec<_>>(), least);
    }

    #[test]
    fn euler_tour(order in orders(2), reaches in vec(1..6usize, 12)) {
        let order: Vec<usize> = order.into_iter().filter(|&vertex| vertex < 12).collect();
        let n = order.len();
        let mut parents = vec![order[0] as i64; n];
        let mut depths = vec![0; n];
        let mut edges = Vec::new();
        for (place, &vertex) in order.iter().enumerate().skip(1) {
            let parent = order[place.saturating_sub(reaches[place])];
            parents[vertex] = parent as i64;
            depths[vertex] = depths[parent] + 1;
            edges.extend([parent.min(vertex) as i64, parent.max(vertex) as i64]);
        }
        let mut sizes = vec![1; n];
        for &vertex in order[1..].iter().rev() {
            sizes[parents[vertex] as usize] += sizes[vertex];
        }
        let program = bundled("euler_tour").param("root", order[0]).input("edges", 2, edges);
        prop_assert_eq!(int_columns(program, "vertex"), [parents, depths, sizes]);
    }

    #[test]
    fn bitonic_sort(keys in vec(prop_oneof![-9..9i64, any::<i64>(), Just(i64::MAX)], 1..100)) {
        let (found, report) = answer(bundled("pram_bitonic"), "key", &keys, "key");
        let d = log2_ceil(keys.len());
        prop_assert_eq!(found, sorted(&keys));
        prop_assert_eq!(&report.figures["stages"], d * (d + 1) / 2);
    }
}

#[test]
fn prefix_minima_take_twelve_steps_on_each_of_log_log_n_levels() {
    for (n, levels) in [(16, 2), (256, 3), (65_536, 4)] {
        let report = at_size("prefix_minima", n);
        assert_eq!(
            (report.figures["levels"].as_u64(), report.steps),
            (Some(levels), 2 + 12 * levels)
        );
    }
}

#[test]
fn paths_need_log_h_rounds() {
    for height in [1, 2, 3, 4, 5, 8, 9, 64, 65] {
        let path: Vec<i64> = (0..=height).map(|node: i64| (node - 1).max(0)).collect();
        let (_, report) = answer(bundled("forest_roots"), "parent", &path, "root");
        assert_eq!(report.figures["rounds"], log2_ceil(height as usize));
    }
}

#[test]
fn jumping_in_a_forest_needs_concurrent_reads() {
    mesh("run forest_roots -p access=erew").exits(1).says("EREW").says("`pointer[");
}

#[test]
fn colouring_needs_log_star_reductions() {
    for (n, reductions) in [(6, 0), (7, 1), (8, 1), (9, 2), (16, 2), (17, 3), (256, 3), (257, 4)] {
        let figures = at_size("colour_cycle", n).figures;
        assert_eq!([&figures["reductions"], &figures["eliminations"]], [reductions, 3], "n = {n}");
    }
}

#[test]
fn bitonic_sort_follows_the_lectures_example() {
    let mut run =
        bundled("pram_bitonic").input("key", 1, [7, 3, 8, 6, 4, 1, 5, 2]).start().unwrap();
    run.step(1).unwrap();
    for (stages, keys) in [
        (1, [3, 7, 8, 6, 1, 4, 5, 2]),
        (2, [3, 6, 7, 8, 5, 4, 2, 1]),
        (3, [1, 2, 3, 4, 5, 6, 7, 8]),
    ] {
        run.step(stages).unwrap();
        assert_eq!(run.var("mine").unwrap(), keys.map(meshlang::Value::Int));
    }
}

#[test]
fn the_work_saving_forms_do_linear_work_on_fewer_processors() {
    for (name, processors) in [
        ("prefix_minima_cascading", 4096),
        ("list_rank_contraction", 1171),
        ("colour_cycle_linear", 1171),
    ] {
        let (small, large) = (at_size(name, 1 << 10), at_size(name, 1 << 14));
        let growth = work(&large) as f64 / work(&small) as f64 / 16.0;
        assert!(growth < 1.1, "the work of {name} per item grows {growth} times");
        assert_eq!(large.processors, processors, "{name}");
    }
}

#[test]
fn inputs_in_memory_must_be_what_the_programs_assume() {
    for (program, rows, says) in [
        ("list_rank_contraction", "1 2 9", "a successor must be an item"),
        ("list_rank_contraction", "2 2 3 3", "two items have the successor 2"),
        ("list_rank_contraction", "1 1 2", "the tail"),
        ("list_rank_contraction", "1 1 3 2", "a cycle beside the list"),
        ("colour_cycle_linear", "1 0 2", "node 2 is its own successor"),
        ("colour_cycle_linear", "1 0 1", "two items have the successor 1"),
        ("euler_tour", "0,1 1,2 2,0", "has 2 edges"),
        ("euler_tour", "0,1 2,3 3,2", "must form a tree"),
    ] {
        let folder = Folder::new();
        folder.write_lines("in.csv", rows.split(' '));
        folder.mesh(&format!("run {program} -i in.csv")).exits(2).says(says);
    }
}
