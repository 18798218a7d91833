//! Files as `mesh` meets them on the command line.

use crate::support::Folder;

/// A hard link is a second name that no comparison of paths can see, like `Prog.mesh` on a disk
/// that ignores case.
#[test]
fn an_output_may_not_replace_the_program_under_another_name() {
    let program = "machine mesh(2)\nvar x = id\noutput x\n";
    let folder = Folder::new();
    folder.write("prog.mesh", program);
    std::fs::hard_link(folder.path("prog.mesh"), folder.path("other.txt")).unwrap();
    folder.mesh("run prog.mesh -o other.txt").exits(2).says("the program's source");
    assert_eq!(folder.read("other.txt"), program);
}

#[test]
fn outputs_of_other_kinds_are_refused_before_the_run() {
    let folder = Folder::new();
    for name in ["x.xlsx", "x.PARQUET", "x.xlsx.gz"] {
        folder.mesh(&format!("run greedy -o {name}")).exits(2).says(".csv");
        assert!(!folder.path(name).exists());
    }
    folder.mesh("run prefix_sum -p n=2 -o x.dat").exits(0);
    assert_eq!(folder.numbers::<i64>("x.dat").len(), 4);
}

#[test]
fn gzip_goes_out_and_in() {
    let folder = Folder::new();
    folder.write_lines("a.txt", [1, 2, 3, 4]);
    folder.mesh("run prefix_sum -i a.txt -o b.csv.gz --trace t.jsonl.gz").exits(0);
    let unpacked = |name| {
        let file = std::fs::File::open(folder.path(name)).unwrap();
        std::io::read_to_string(flate2::read::GzDecoder::new(file)).unwrap()
    };
    assert!(unpacked("b.csv.gz").ends_with("\n1\n3\n6\n10\n"));
    assert!(unpacked("t.jsonl.gz").starts_with("{\"format\":1"));
    folder.mesh("view t.jsonl.gz -o t.svg").exits(0);
    folder.mesh("sweep greedy -p n=2 -o runs.csv.gz").exits(2).says("leave out `.gz`");
    assert!(!folder.path("runs.csv.gz").exists());
    folder.mesh("run shearsort -i b.csv.gz -o c.txt").exits(0);
    let packed = std::fs::read(folder.path("b.csv.gz")).unwrap();
    folder.write("cut.gz", &packed[..packed.len() - 5]);
    folder.mesh("run shearsort -i cut.gz").exits(2).says("cut off");
}

#[test]
fn traffic_does_not_size_the_machine_by_its_rows() {
    let traffic = |rows: usize| {
        let packets = (0..rows).map(|row| format!("{},{}\n", row % 64, (7 * row + 3) % 64));
        format!("src,dest\n{}", packets.collect::<String>())
    };
    let folder = Folder::new();
    folder.write("many.csv", traffic(200)).write("some.csv", traffic(60));
    folder.write("two.csv", traffic(128)).write("few.csv", traffic(11));
    folder.mesh("run greedy -i many.csv").exits(2).says("15×15 mesh").says("-p n=8");
    folder.mesh("run greedy -i few.csv").exits(2).says("-p");
    assert_eq!(folder.report("greedy -i many.csv -p n=8")["processors"], 64);
    assert_eq!(folder.report("greedy -i many.csv -p n=9")["processors"], 81);
    assert_eq!(folder.report("greedy -i some.csv")["processors"], 64);
    let two_each = "param n = sqrt_ceil((input_rows ?? 8) / 2)
machine mesh(n, n)
record Packet { dest: node }
input queue q: Packet";
    assert_eq!(folder.write("two.mesh", two_each).report("two.mesh -i two.csv")["processors"], 64);
}

#[test]
fn a_sparse_output_keeps_the_shape_of_its_input() {
    let program = "machine mesh(2)
record Entry { row: int, col: int, value: int }
input queue a: Entry
output same = a
output turned = a, by: e => Entry(row: e.col, col: e.row, value: e.value), shape: (7, 5)";
    let folder = Folder::new();
    folder.write("p.mesh", program);
    folder.write("a.mtx", "%%MatrixMarket matrix coordinate integer general\n5 7 1\n2 3 9\n");
    folder.mesh("run p.mesh -i a.mtx -o same=same.mtx -o turned=turned.mtx").exits(0);
    assert_eq!(folder.read("same.mtx"), folder.read("a.mtx"));
    assert!(folder.read("turned.mtx").ends_with("7 5 1\n3 2 9\n"));
}

#[test]
fn a_table_that_is_read_into_arrays_has_a_shape() {
    let program = "param height = shape_of(a, 0) ?? 1
param width = shape_of(a, 1) ?? 1
machine mesh(height)
input var a: [int; width]
output sums = sum(a)";
    let folder = Folder::new();
    folder.write("p.mesh", program).write("a.txt", "1 2 3\n4 5 6\n");
    let report = folder.report("p.mesh -i a.txt -o sums.txt");
    assert_eq!(report["params"], serde_json::json!({"height": 2, "width": 3}));
    assert_eq!(folder.numbers::<i64>("sums.txt"), [6, 15]);
}

#[test]
fn a_network_may_count_its_wires_from_one() {
    const KNUTH: &str = "[1:2][3:4][1:3][2:4][2:3]\n";
    let folder = Folder::new();
    folder.write("knuth.txt", KNUTH).mesh("verify knuth.txt").exits(0).prints("inputs       4");
    folder.mesh_with_stdin("verify -", KNUTH).exits(0).prints("proved");
    let program = folder.mesh("import knuth.txt").exits(0).stdout;
    folder.mesh_with_stdin("verify -", &program).exits(0).prints("proved");
}

/// The file is large enough to go to the disk in several parts.
#[test]
fn ints_of_every_length_are_written_as_they_were_read() {
    let powers = (0..19).map(|digits| 10i64.pow(digits));
    let edges = powers.flat_map(|power| [power - 1, power, power + 7, power / 7, -power]);
    let values = edges.chain([i64::MIN, i64::MAX]).cycle().take(500_000);
    let folder = Folder::new();
    folder.write("copy.mesh", "machine pram(500000)\ninput var x: int\noutput x\n");
    folder.write_lines("in.txt", values).mesh("run copy.mesh -i in.txt -o out.txt").exits(0);
    assert!(folder.read("out.txt").lines().eq(folder.read("in.txt").lines()));
}
