//! `input const`: tables that are read before the run.

use crate::support::Folder;
use serde_json::json;

const PRICES: &str = "record Item { home: node, price: float, sizes: [int; 2] }
input const items: Item = [Item(home: 1, price: 2, sizes: [3, 4])]
param n = 1 + max(item.home for item in items)
machine mesh(n)
var cost = sum(item.price * item.sizes[id % 2] for item in items if item.home == here)
output cost
";

#[test]
fn a_table_is_a_constant_list_with_a_default() {
    let folder = Folder::new();
    folder.write("p.mesh", PRICES);
    assert_eq!(folder.report("p.mesh -o out.txt")["tables"], json!({"items": 1}));
    assert_eq!(folder.numbers::<f64>("out.txt"), [0.0, 8.0]);
    folder.write("items.csv", "price,home,sizes[0],sizes[1]\n0.5,2,10,20\n2,1,1,3\n1,2,7,9\n");
    let report = folder.report("p.mesh -i items.csv -o out.txt");
    assert_eq!((&report["params"], &report["tables"]), (&json!({"n": 3}), &json!({"items": 3})));
    assert_eq!(folder.numbers::<f64>("out.txt"), [0.0, 6.0, 12.0]);
    folder.mesh("run p.mesh -i items.csv").exits(0).prints("3 rows, known everywhere for free");
    folder.mesh("run p.mesh -i items.csv -p n=2").exits(2).says("items.csv, line 2, value 2");
}

#[test]
fn a_table_without_a_file_or_default_is_empty() {
    let program = "machine mesh(2)
record Row { a: int }
input const t: Row
check len(t) == 0 and count(row.a == id for row in t) == 0
check id >= len(t) or t[id].a == 0";
    assert_eq!(Folder::new().write("p.mesh", program).report("p.mesh")["tables"], json!({"t": 0}));
}

#[test]
fn a_table_does_not_size_the_other_inputs() {
    let program = "input const t: int\nmachine mesh(input_rows ?? 2)\ninput var x: int";
    let folder = Folder::new();
    folder.write("p.mesh", program).write_lines("t.txt", 0..5).write_lines("x.txt", 0..3);
    assert_eq!(folder.report("p.mesh -i t=t.txt")["processors"], 2);
    assert_eq!(folder.report("p.mesh -i t=t.txt -i x=x.txt")["processors"], 3);
}

#[test]
fn a_table_cannot_be_changed_or_nested() {
    for (line, fact) in [
        ("t[0] = 2", "constant"),
        ("if true { input const u: int }", "top level"),
        ("input const u[3]: int", "only the type"),
        ("input const u: int = [id]", "known before the run"),
    ] {
        let program = format!("machine mesh(2)\ninput const t: int = [1]\n{line}");
        Folder::new().write("p.mesh", program).mesh("run p.mesh").exits(2).says(fact);
    }
    let copied = "machine mesh(2)
input const t: int = [1, 2]
let mine = t
mine[id] = 7
check mine[id] == 7 and t == [1, 2]";
    Folder::new().write("p.mesh", copied).mesh("run p.mesh").exits(0);
}
