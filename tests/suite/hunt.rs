//! `mesh hunt`.

use crate::support::{Folder, mesh};

/// A sort on a line of 12, with `FLAW` among the exchange's arguments and `AFTER` at its end.
fn sort_with(flaw: &str, after: &str) -> Folder {
    let folder = Folder::new();
    let program = format!(
        r#"machine mesh(12)
        input var key: int = pattern("random")
        for t in 0..size {{
          let leads = (id + t) % 2 == 0
          exchange(key, link: if leads {{ next }} else {{ prev }}, low: leads{flaw})
        }}
        {after}
        check sorted(key, index: id), "the keys ascend""#
    );
    folder.write("p.mesh", program);
    folder
}

fn sorted(mut values: Vec<i64>) -> Vec<i64> {
    values.sort_unstable();
    values
}

#[test]
fn greedy_routing_is_driven_to_its_worst_queue() {
    let folder = Folder::new();
    let arguments = "hunt greedy -p n=8 --maximize max_queue --pattern random --budget 3000";
    let found = folder.mesh(&format!("{arguments} -o worst.txt --json")).exits(0).json();
    assert!(found["value"].as_u64().unwrap() >= 6, "{found}");
    assert_eq!(found["runs"], 3000);
    assert_eq!(folder.report("greedy --input worst.txt")["max_queue"], found["value"]);

    let destinations: Vec<i64> = folder.numbers("worst.txt");
    assert_eq!(sorted(destinations.clone()), Vec::from_iter(0..64));
    let at_home = (0..).zip(destinations).filter(|(source, dest)| source == dest).count();
    assert!(at_home >= 32, "only {at_home} packets were shrunk away");
}

#[test]
fn patterns_come_first() {
    let found = mesh("hunt greedy -p n=16 --maximize max_queue --budget 12").exits(0);
    found.prints("max_queue 9").prints("found by bitrev");
}

#[test]
fn the_result_does_not_depend_on_the_threads() {
    let hunt = |threads| {
        mesh(&format!("hunt greedy -p n=5 --maximize hops --budget 500 --threads {threads}"))
    };
    assert_eq!(hunt(1).exits(0).stdout, hunt(3).exits(0).stdout);
}

#[test]
fn a_sort_that_fails_only_on_equal_keys_is_caught() {
    let folder = sort_with(", meet: (lo, hi) => { if lo > 4 { lo = 0 } }", "");
    folder.mesh("hunt p.mesh --class permutation --budget 300").exits(0).prints("no proof");
    folder.mesh("hunt p.mesh -o bad.txt").exits(1).says("the keys ascend");
    folder.mesh("run p.mesh --input bad.txt").exits(1).says("the keys ascend");
    assert_eq!(sorted(folder.numbers("bad.txt")), [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 5, 5]);
}

#[test]
fn negative_and_large_keys_are_tried() {
    for flaw in [", by: k => abs(k)", ", by: k => if k < 0 { k } else { k % 65536 }"] {
        let folder = sort_with(flaw, "");
        folder.mesh("hunt p.mesh -o bad.csv").exits(1);
        folder.mesh("run p.mesh --input bad.csv").exits(1).says("the keys ascend");
    }
}

#[test]
fn errors_and_endless_runs_are_failures() {
    sort_with("", "each { key = key + 0 / (key + 3) }")
        .mesh("hunt p.mesh")
        .exits(1)
        .says("division by zero");
    let folder = sort_with("", "while anywhere(key < 0) { step {} }");
    let found = folder.mesh("hunt p.mesh --max-steps 100 -o bad.txt").exits(1);
    found.prints("mesh run p.mesh --max-steps=100 --input bad.txt");
}

#[test]
fn a_right_program_passes_and_saves_nothing() {
    let folder = sort_with("", "");
    folder.mesh("hunt p.mesh --budget 400 -o bad.txt").exits(0).prints("400 runs");
    assert!(!folder.path("bad.txt").exists());
}

#[test]
fn a_bound_guides_the_search_to_an_input_that_breaks_it() {
    let folder = Folder::new();
    let greedy = mesh("source greedy").exits(0).stdout;
    folder.write("p.mesh", greedy + "\ncheck max_queue <= 5, \"queues stay short\"\n");
    folder
        .mesh("hunt p.mesh -p n=8 --pattern random -o bad.txt")
        .exits(1)
        .says("queues stay short");
    folder.mesh("run p.mesh --input bad.txt").exits(1).says("queues stay short");
}

#[test]
fn a_list_stays_a_list() {
    let folder = Folder::new();
    folder.write(
        "p.mesh",
        "machine mesh(10)\ninput var ahead: node = pattern(\"list\")\nfigure length = total(abs(ahead - id))",
    );
    folder
        .mesh("hunt p.mesh --maximize length --budget 3000 -o list.txt")
        .exits(0)
        .prints("length 49");
    let ahead: Vec<usize> = folder.numbers("list.txt");
    let reach = |start| {
        std::iter::successors(Some(start), |&at| Some(ahead[at]).filter(|&next| next != at))
    };
    assert_eq!((0..10).map(|start| reach(start).take(11).count()).max(), Some(10));
}

#[test]
fn a_computed_input_keeps_to_what_it_could_draw() {
    let folder = Folder::new();
    folder.write(
        "p.mesh",
        "machine mesh(8)\ninput var cost: int = id + random(3)\nfigure sum = total(cost)",
    );
    folder.mesh("hunt p.mesh --maximize sum --budget 2000 -o most.txt").exits(0);
    assert_eq!(folder.numbers::<i64>("most.txt"), Vec::from_iter(2..10));
}

#[test]
fn a_file_is_a_start_whose_rows_are_kept() {
    let folder = Folder::new();
    folder.write("some.csv", "src,dest\n0,5\n1,5\n7,2\n");
    folder
        .mesh("hunt greedy -p n=3 --input some.csv --maximize hops --budget 100 -o out.txt")
        .exits(0)
        .prints("hops 8");
    assert_eq!(folder.report("greedy -p n=3 --input out.txt")["hops"], 8);
    folder.mesh("hunt greedy -p n=3 --input some.csv -o some.csv").exits(2).says("would replace");
}

#[test]
fn mistakes_are_refused_before_any_run() {
    mesh("hunt greedy --maximize max_queu").exits(2).says("did you mean `max_queue`");
    mesh("hunt greedy --vary x").exits(2).says("no input `x`");
    mesh("hunt greedy -o no/such/folder.txt").exits(2).says("cannot write");
    mesh("hunt greedy --budget 0").exits(2);
    Folder::new().write("p.mesh", "machine mesh(2)").mesh("hunt p.mesh").exits(2).says("no input");
}

#[test]
fn trying_all_permutations_is_a_proof_for_a_router() {
    let ran = mesh("hunt greedy -p n=2 --all --maximize steps").exits(0);
    ran.prints("proved: every check holds on all 24 permutations\n")
        .prints("steps 2, and none gives more");
    let refusal = mesh("hunt greedy -p n=4 --all").exits(2).says("20922789888000 permutations");
    assert_eq!(refusal.stdout, "");
    mesh("hunt greedy -p n=64 --all").exits(2).says("over 10^19");
}

#[test]
fn all_means_every_input_of_the_class() {
    let folder = Folder::new();
    folder.write("twice.txt", "0 0 1 2").write("list.txt", "1 2 3 3");
    let program = "param bad = -1\nmachine mesh(4)\ninput var x: int = pattern(\"random\")\n\
        check total(x << 2 * id) != bad";
    folder.write("p.mesh", program);
    let digits = |code: u32| [0, 2, 4, 6].map(|shift| code >> shift & 3);
    let is_twice = |&code: &u32| sorted(digits(code).map(i64::from).to_vec()) == [0, 0, 1, 2];
    let is_list = |&code: &u32| {
        let walk =
            |from| std::iter::successors(Some(from), move |&at| Some(digits(code)[at as usize]));
        (0..4).any(|head| {
            let nodes: Vec<u32> = walk(head).take(5).collect();
            nodes[3] == nodes[4] && nodes[2] != nodes[3]
        })
    };
    for (options, count, members) in [
        ("--class permutation -i twice.txt", 12, (0..256).filter(is_twice).collect()),
        ("--class links -i list.txt", 24, (0..256).filter(is_list).collect()),
        ("", 256, vec![0, 77, 255]),
    ] {
        let hunt = format!("hunt p.mesh --all {options} --json");
        let proof = folder.mesh(&hunt).exits(0).json();
        assert_eq!(proof["runs"], count);
        assert!(proof["proved_for"].is_string());
        for code in members {
            let found = folder.mesh(&format!("{hunt} -p bad={code}")).exits(1).json();
            assert_eq!(found["input"], serde_json::json!(digits(code)));
            assert!(found["proved_for"].is_null());
        }
    }
}

#[test]
fn a_proof_says_what_it_does_not_cover() {
    let folder = Folder::new();
    let program = "machine mesh(2)\ninput var x: bool\nvar coin = random(2)\ncheck coin < 2";
    let ran = folder.write("p.mesh", program).mesh("hunt p.mesh --all --seed 3").exits(0);
    ran.prints("all 4 inputs with values from 0 to 1, for the random choices of seed 3\n");
}

#[test]
fn a_program_without_inputs_is_hunted_by_its_seeds() {
    let folder = Folder::new();
    let dice = "machine mesh(2)\nvar x = random(6)\nfigure pips = total(x)\n";
    folder.write("dice.mesh", dice).write("wrong.mesh", format!("{dice}check total(x) < 10"));

    let found = folder.mesh("hunt dice.mesh --maximize pips --budget 300 --json").exits(0).json();
    assert_eq!([&found["runs"], &found["value"]], [300, 10]);
    let seed = found["found_seed"].as_u64().unwrap();
    assert_eq!(folder.report(&format!("dice.mesh --seed {seed}"))["figures"]["pips"], 10);

    for threads in [1, 3] {
        let ran = folder.mesh(&format!("hunt wrong.mesh --threads {threads}")).exits(1);
        let ran = ran.prints(&format!("{} runs over seeds", seed + 1));
        ran.prints(&format!("mesh run wrong.mesh --seed={seed}\n"));
    }
    folder.mesh("hunt dice.mesh --budget 9").exits(0).prints("no proof");
}
