//! The collectives, against answers worked out here.

use super::bundled;
use crate::support::{Folder, report};
use meshlang::Value;

#[test]
fn every_processor_gets_the_sum_of_the_vectors_in_a_file() {
    for (program, processors, length) in
        [("ring_all_reduce", 5, 20), ("torus_all_reduce", 9, 72), ("recursive_halving", 8, 24)]
    {
        let word = |id: i64, i: i64| (id * 31 + i * i) % 17 - 8;
        let row = |id| (0..length).map(|i| format!("{} ", word(id, i))).collect::<String>();
        let folder = Folder::new();
        folder.write_lines("x.txt", (0..processors).map(row));
        let report = folder.report(&format!("{program} -i x.txt -o sums.txt"));
        assert_eq!(report["steps"], report["figures"]["lower_bound"], "{program}");
        let sums: Vec<i64> =
            (0..length).map(|i| (0..processors).map(|id| word(id, i)).sum()).collect();
        assert_eq!(
            folder.numbers::<i64>("sums.txt"),
            sums.repeat(processors as usize),
            "{program}"
        );
    }
}

#[test]
fn cannon_multiplies() {
    let program = bundled("cannon").input("a", 1, [1, 2, 3, 4, 5, 6, 7, 8, 9]);
    let mut run = program.input("b", 1, [2, 0, 1, 0, 3, 0, -1, 0, 0]).start().unwrap();
    assert_eq!(run.finish().unwrap().steps, 3);
    let product = [-1, 6, 1, 2, 15, 4, 5, 24, 7].map(Value::Int);
    assert_eq!(run.output("c").unwrap()["c"], product);
}

#[test]
fn a_total_exchange_meets_its_bound_on_an_odd_torus() {
    let report = report("total_exchange -p n=5");
    assert_eq!((&report["steps"], &report["hops"]), (&15.into(), &1500.into()));
}
