//! `std/line`, `std/scan` and `std/index`.

use crate::support::{column, run_source};

/// Machines, each with its diameter.
const MACHINES: [(&str, u64); 10] = [
    ("mesh(1)", 0),
    ("mesh(7)", 6),
    ("mesh(3, 5)", 6),
    ("mesh(2, 1, 4, 3)", 6),
    ("torus(2)", 1),
    ("torus(4, 5)", 4),
    ("torus(3, 1, 6)", 4),
    ("torus(3, 4, diagonals: true)", 3),
    ("hypercube(4)", 4),
    ("hypercube(3, ports: one)", 3),
];

/// `x` before and after `code`, and the steps that it takes.
fn effect(machine: &str, code: &str) -> (Vec<i64>, Vec<i64>, u64) {
    let imports = "use \"std/line\"\nuse \"std/scan\"";
    let source = format!(
        "{imports}\nmachine {machine}\nvar x = 1 + random(50)\nvar old = x\noutput x\noutput old\n{code}"
    );
    let machine = run_source(&source, &[]).unwrap();
    (column(&machine, "old"), column(&machine, "x"), machine.figures().steps)
}

#[test]
fn broadcasts_reach_everyone() {
    for (machine, diameter) in MACHINES {
        let (old, new, steps) = effect(machine, "broadcast(x)");
        assert_eq!((new, steps), (vec![old[0]; old.len()], diameter), "{machine}");
        let (old, new, steps) = effect(machine, "broadcast(x, from: size * 2 / 3)");
        assert_eq!(new, vec![old[old.len() * 2 / 3]; old.len()], "{machine}");
        assert!(steps <= diameter, "{machine}");
    }
}

#[test]
fn reductions_reach_everyone() {
    for (machine, diameter) in MACHINES {
        for (name, combine) in
            [("sum", i64::wrapping_add as fn(_, _) -> _), ("min", i64::min), ("max", i64::max)]
        {
            let (old, new, steps) = effect(machine, &format!("reduce_{name}(x)"));
            let whole = old.iter().copied().reduce(combine).unwrap();
            assert_eq!((new, steps), (vec![whole; old.len()], diameter), "{name} on {machine}");
        }
    }
}

#[test]
fn scans_keep_the_order_of_their_operands() {
    for (machine, _) in MACHINES {
        let (old, new, _) = effect(machine, "prefix_sum_exclusive(x)");
        assert_eq!(
            new,
            (0..old.len()).map(|i| old[..i].iter().sum()).collect::<Vec<i64>>(),
            "{machine}"
        );

        let latest_odd = "each { x *= x % 2 }\nscan(x, (a, b) => if b != 0 { b } else { a }, 0)";
        let (old, new, _) = effect(machine, latest_odd);
        let latest =
            |i: usize| old[..=i].iter().copied().rfind(|value| value % 2 == 1).unwrap_or(0);
        assert_eq!(new, (0..old.len()).map(latest).collect::<Vec<_>>(), "{machine}");
    }
}

#[test]
fn scans_and_sorts_stay_inside_a_view() {
    let (old, new, steps) = effect("torus(3, 5)", "within rows { reduce_sum(x) }");
    let sums = old.chunks(5).flat_map(|row| [row.iter().sum::<i64>(); 5]);
    assert_eq!((new, steps), (sums.collect(), 4));

    let (mut old, new, steps) =
        effect("mesh(3, 5)", "within rows { sort_line(x, descending: true, by: v => v % 4) }");
    old.chunks_mut(5).for_each(|row| row.sort_by_key(|value| -(value % 4)));
    assert_eq!((new, steps), (old, 5));
}

#[test]
fn streamed_prefix_sums_agree_with_one_scan_each() {
    for shape in ["mesh(3, 5)", "mesh(4, 1)", "mesh(1, 4)"] {
        let source = format!(
            "use \"std/scan\"\nmachine {shape}\nvar counts = [random(9), random(9), random(9)]
            var passing = (7, 7)\nvar wanted = counts
            stream_prefix_sums(counts, passing)
            check max_words == 1 and steps == side(0) + 2 * side(1)
            for j in 0..3 {{ prefix_sum_exclusive(wanted[j]) }}
            check counts == wanted"
        );
        run_source(&source, &[]).unwrap();
    }
}

#[test]
fn packets_are_sorted_to_the_low_end() {
    let source =
        "use \"std/line\"\nmachine mesh(7)\nrecord Item { key: int }\nqueue q: Item\nvar held = 0
        each { repeat id % 4 { push(q, Item(key: id * 5 % 7 * 10 + count(q))) } }
        sort_line_packets(q, by: p => p.key, slots: 3)
        each { held = count(q) }\noutput q\noutput held";
    let machine = run_source(source, &[]).unwrap();
    assert_eq!(column(&machine, "q"), [10, 11, 12, 20, 21, 30, 31, 40, 50]);
    assert_eq!(
        (column(&machine, "held"), machine.figures().steps),
        (vec![3, 3, 3, 0, 0, 0, 0], 21)
    );
}

#[test]
fn indexing_schemes_and_their_inverses() {
    let schemes: [(&str, &str, [[i64; 6]; 4]); 5] = [
        (
            "row_major",
            "",
            [
                [0, 1, 2, 3, 4, 5],
                [6, 7, 8, 9, 10, 11],
                [12, 13, 14, 15, 16, 17],
                [18, 19, 20, 21, 22, 23],
            ],
        ),
        (
            "column_major",
            "",
            [
                [0, 4, 8, 12, 16, 20],
                [1, 5, 9, 13, 17, 21],
                [2, 6, 10, 14, 18, 22],
                [3, 7, 11, 15, 19, 23],
            ],
        ),
        (
            "snake",
            "",
            [
                [0, 1, 2, 3, 4, 5],
                [11, 10, 9, 8, 7, 6],
                [12, 13, 14, 15, 16, 17],
                [23, 22, 21, 20, 19, 18],
            ],
        ),
        (
            "column_snake",
            "",
            [
                [0, 7, 8, 15, 16, 23],
                [1, 6, 9, 14, 17, 22],
                [2, 5, 10, 13, 18, 21],
                [3, 4, 11, 12, 19, 20],
            ],
        ),
        (
            "blocked_snake",
            ", 2",
            [
                [0, 3, 4, 7, 8, 11],
                [1, 2, 5, 6, 9, 10],
                [20, 23, 16, 19, 12, 15],
                [21, 22, 17, 18, 13, 14],
            ],
        ),
    ];
    for (name, block, ranks) in schemes {
        let source = format!(
            "use \"std/index\"\nmachine mesh(4, 6)\nvar rank = {name}_index(row, col{block})\noutput rank
            check {name}_node(rank{block}) == here, \"the inverse leads back\""
        );
        assert_eq!(column(&run_source(&source, &[]).unwrap(), "rank"), ranks.concat(), "{name}");
    }
}
