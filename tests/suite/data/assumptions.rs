//! `assume`: inputs that a program is not meant for.

use crate::support::{Folder, mesh, run_source};

#[test]
fn an_illegal_row_is_named_in_every_kind_of_input() {
    let var =
        "machine mesh(2, 2)\ninput var x: int\nassume x < 5, \"x is small\"\nstep { x = 1 / x }";
    let queue = "machine mesh(2)
record Row { x: int }
input queue q: Row
assume all(p.x < 5 for p in q if p.x != 9), \"x is small\"";
    let memory =
        "machine pram(2)\ninput rom a[4]: int\nassume all(x < 5 for x in a), \"x is small\"";
    let table = "machine mesh(2)\ninput const t: int\nassume all(x < 5 for x in t), \"x is small\"";
    let whole = "machine mesh(4)\ninput var x: int\nassume total(x) < 5, \"x is small\"";
    let crowd = "machine mesh(2)
record Row { x: int }
input queue q: Row
assume count(q) < 2, \"x is small\"";
    for (program, file, place) in [
        (var, "# keys\n0\n2\n\n7\n8\n", "in.txt, line 5"),
        (var, "0 2\n3 7\n", "in.txt, line 2, value 2"),
        (var, "id,x\n3,7\n0,0\n1,0\n2,0\n", "in.txt, line 2"),
        (queue, "src,x\n1,9\n1,2\n1,7\n0,8\n", "in.txt, line 4"),
        (memory, "1\n2\n7\n8\n", "in.txt, line 3"),
        (table, "1\n7\n2\n8\n", "in.txt, line 2"),
        (whole, "1\n2\n3\n4\n", "in.txt"),
        (crowd, "src,x\n1,0\n1,0\n", "in.txt, at processor 1"),
    ] {
        let folder = Folder::new();
        folder.write("p.mesh", program).write("in.txt", file);
        let ran =
            folder.mesh("run p.mesh -i in.txt").exits(2).says(&format!("{place}: x is small"));
        assert_eq!(ran.stdout, "");
    }
}

#[test]
fn a_legal_input_runs_as_if_nothing_were_assumed() {
    let program = |line| {
        format!("machine mesh(4)\ninput var x: int = id\n{line}\nstep {{ x = x@next ?? 0 }}")
    };
    let report = |line| {
        let mut report = Folder::new().write("p.mesh", program(line)).report("p.mesh");
        report["seconds"].take();
        report
    };
    assert_eq!(report("assume x < 4 and total(x) == 6"), report(""));
}

#[test]
fn assume_is_still_a_name() {
    let program =
        "machine mesh(2)\nvar assume = 1\nassume += 1\ncheck assume == 2\nassume assume > 0";
    run_source(program, &[]).unwrap();
}

#[test]
fn bundled_programs_refuse_what_is_no_list_forest_or_cycle() {
    for (program, values, place) in [
        ("list_rank", [1, 2, 2, 4, 3], "line 4"),
        ("list_rank_erew", [1, 4, 3, 4, 4], "line 2"),
        ("list_rank", [1, 1, 3, 4, 4], "line 5"),
        ("forest_roots", [0, 0, 3, 4, 3], "line 3"),
        ("colour_cycle", [1, 2, 0, 4, 2], "line 2"),
        ("colour_cycle", [1, 2, 3, 0, 4], "line 5"),
    ] {
        let folder = Folder::new();
        folder.write_lines("in.txt", values);
        folder
            .mesh(&format!("run {program} -i in.txt"))
            .exits(2)
            .says(&format!("in.txt, {place}:"));
    }
    let folder = Folder::new();
    folder.write("cells.txt", "0 1 0\n0 255 0\n0 1 0\n");
    folder.mesh("run life -i cells.txt").exits(2).says("line 2, value 2: a cell is 0 or 1");
    mesh("run list_rank --pattern cycle").exits(2).says("the input `ahead`, row 0");
}

/// The observers work on many processors at once, so a long list would show one reading another's
/// new value.
#[test]
fn long_lists_and_several_cycles_are_legal() {
    mesh("run list_rank -p n=3000").exits(0);
    Folder::new()
        .write_lines("in.txt", [1, 0, 3, 4, 2])
        .mesh("run colour_cycle -i in.txt")
        .exits(0);
}

/// A list is first followed from mark to mark, which are its tail and every 32nd item from there.
#[test]
fn a_list_is_judged_whether_or_not_it_meets_the_marks() {
    let (marks, others): (Vec<usize>, Vec<usize>) = (0..2000).partition(|item| item % 32 == 0);
    for order in [(0..2000).rev().collect(), [others, marks].concat()] {
        let mut ahead = vec![order[1999]; 2000];
        order.windows(2).for_each(|pair| ahead[pair[0]] = pair[1]);
        let folder = Folder::new();
        folder.write_lines("in.txt", &ahead).mesh("run list_rank -i in.txt").exits(0);
        // This cuts a cycle out of the list.
        ahead.swap(order[100], order[1990]);
        folder
            .write_lines("in.txt", &ahead)
            .mesh("run list_rank -i in.txt")
            .exits(2)
            .says("not one list");
    }
}

#[test]
fn a_hunt_tries_only_legal_inputs() {
    let program = |assumed: &str| {
        format!(
            "machine mesh(3)
input var x: int = pattern(\"random\")
assume {assumed}
check id != 0 or x != 2, \"the largest is not first\""
        )
    };
    let folder = Folder::new();
    folder.write("holds.mesh", program("id != 2 or x == 2"));
    folder.write("fails.mesh", program("id != 1 or x == 0"));
    folder.write("never.mesh", program("x > 5"));
    let all = folder.mesh("hunt holds.mesh --class permutation --all --json").exits(0).json();
    assert_eq!((&all["runs"], &all["illegal"]), (&2.into(), &4.into()));
    folder.mesh("hunt holds.mesh --class permutation --budget 100").exits(0).prints("passed over");
    let found =
        folder.mesh("hunt fails.mesh --class permutation --budget 100 --json").exits(1).json();
    assert_eq!(found["input"], serde_json::json!([2, 0, 1]));
    folder.mesh("hunt never.mesh --class permutation --budget 20").exits(2).says("x > 5");
}
