//! `std/networks` against what is known of each network, and the programs against plain Rust.

use super::run;
use crate::programs::{answer, bundled, sorted};
use crate::support::{Folder, seeded};
use meshlang::ir::Graph;
use proptest::collection::vec;
use proptest::prelude::*;
use std::collections::{BTreeSet, VecDeque};

fn distances(graph: &Graph, source: u32) -> Vec<Option<usize>> {
    let mut distances = vec![None; graph.size()];
    let mut open = VecDeque::from([(source, 0)]);
    while let Some((node, distance)) = open.pop_front() {
        if distances[node as usize].is_none() {
            distances[node as usize] = Some(distance);
            open.extend(graph.neighbours(node).iter().map(|&far| (far, distance + 1)));
        }
    }
    distances
}

#[test]
fn the_networks_have_their_known_sizes_degrees_and_diameters() {
    // Processors, edges, the largest degree and the diameter.
    for (name, sizes, links, at, known) in [
        ("tree", "4", "tree_links(v)", "tree_at(v, 4)", [31, 30, 3, 8]),
        ("tree", "0", "tree_links(v)", "tree_at(v, 0)", [1, 0, 0, 0]),
        ("mesh_of_trees", "8", "", "", [176, 224, 3, 12]),
        ("mesh_of_trees", "2", "", "", [8, 8, 2, 4]),
        ("pyramid", "3", "pyramid_links(v)", "pyramid_at(v)", [85, 224, 9, 6]),
        ("shuffle_exchange", "5", "", "", [32, 46, 3, 9]),
        ("de_bruijn", "5", "", "", [32, 61, 4, 5]),
        ("cube_cycles", "3", "", "", [24, 36, 3, 6]),
        ("cube_cycles", "5", "", "", [160, 240, 3, 10]),
        ("butterfly", "4", "", "stages_at(v, 4)", [80, 128, 4, 8]),
        ("benes", "3", "", "stages_at(v, 3)", [56, 96, 4, 6]),
        ("fat_tree", "3, 3", "", "", [54, 81, 6, 6]),
        ("fat_tree", "4, 1", "", "", [5, 4, 4, 2]),
        ("dragonfly", "4, 2", "", "", [36, 90, 5, 3]),
    ] {
        let usual = |given: &str, part| match given {
            "" => format!("{name}_{part}(v, {sizes})"),
            _ => given.into(),
        };
        let machine = run(&format!(
            "use \"std/networks\"
            machine graph({name}_size({sizes}), links: v => {}, at: v => {})",
            usual(links, "links"),
            usual(at, "at")
        ));
        let graph = machine.program().topology.graph.as_ref().unwrap();
        let all = (0..graph.size() as u32).flat_map(|source| distances(graph, source));
        let diameter = all.map(|distance| distance.expect("it is connected")).max().unwrap();
        let found = [graph.size(), graph.arcs() / 2, graph.largest_degree(), diameter];
        assert_eq!(found, known, "{name}({sizes})");
        let places: BTreeSet<_> =
            graph.places.iter().map(|it| it.map(|x| (x * 1e4).round() as i64)).collect();
        assert_eq!(places.len(), graph.size(), "{name}({sizes}) draws two processors at one place");
    }
}

fn permutations() -> impl Strategy<Value = Vec<i64>> {
    (1..6).prop_flat_map(|d| Just((0..1i64 << d).collect::<Vec<_>>()).prop_shuffle())
}

/// The rows of a program's output, on a graph whose vertices are the multiples of ten below 120.
fn on_file(program: &str, edges: &[(u32, u32)]) -> (Graph, Vec<serde_json::Value>) {
    let loops = (0..12).map(|v| (v, v));
    let lines = edges.iter().copied().chain(loops).map(|(a, b)| format!("{} {}", 10 * a, 10 * b));
    let folder = Folder::new();
    folder
        .write_lines("edges.txt", lines)
        .mesh(&format!("run {program} -i edges.txt -o out.json"))
        .exits(0);
    (Graph::new(12, edges, false), serde_json::from_str(&folder.read("out.json")).unwrap())
}

proptest! {
    #![proptest_config(seeded(8))]

    #[test]
    fn stones_sort_sorts(keys in (1..6).prop_flat_map(|d| vec(-9..9i64, 1usize << d))) {
        prop_assert_eq!(answer(bundled("stone_sort"), "key", &keys, "key").0, sorted(&keys));
    }

    #[test]
    fn benes_routes_any_permutation_without_a_meeting(rows in permutations()) {
        let (by_node, report) = answer(bundled("benes_route"), "dest", &rows, "q");
        prop_assert_eq!((by_node, report.max_queue), (sorted(&rows), 1));
    }

    #[test]
    fn de_bruijn_delivers(nodes in permutations()) {
        prop_assert_eq!(answer(bundled("de_bruijn_route"), "q", &nodes, "q").0, sorted(&nodes));
    }

    #[test]
    fn flooding_finds_the_distances(edges in vec((0..12u32, 0..12u32), 0..20)) {
        let (graph, rows) = on_file("bfs", &edges);
        let found: Vec<_> = rows.iter().map(|row| row["distance"].as_u64().map(|it| it as usize)).collect();
        prop_assert_eq!(found, distances(&graph, 0));
    }

    #[test]
    fn lubys_set_is_independent_and_maximal(edges in vec((0..12u32, 0..12u32), 0..30)) {
        let (graph, rows) = on_file("luby", &edges);
        let is_chosen = |v: &u32| rows[*v as usize]["chosen"] == true;
        for v in 0..12 {
            prop_assert_ne!(is_chosen(&v), graph.neighbours(v).iter().any(is_chosen));
        }
    }
}
