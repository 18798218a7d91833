//! What a sweep does with a file that is already there.

use super::{TIMED, column, rows};
use crate::support::Folder;
use std::process::Stdio;

const SWEEP: &str = "sweep p.mesh -p n=1,2,3 -o out.csv";

fn swept() -> Folder {
    let folder = Folder::new();
    folder.write("p.mesh", TIMED).mesh(SWEEP).exits(0);
    folder
}

#[test]
fn a_file_cut_anywhere_is_completed() {
    let folder = swept();
    let whole = folder.read("out.csv");
    let header = whole.find('\n').unwrap();
    for length in (header..whole.len()).step_by(13).chain([0, whole.len() - 2, whole.len() - 1]) {
        folder.write("out.csv", &whole[..length]).mesh(SWEEP).exits(0);
        assert_eq!(folder.read("out.csv"), whole, "cut at {length}");
    }
    assert!(!folder.path("out.old.csv").exists());
}

#[test]
fn rows_that_are_there_are_not_run_again() {
    let folder = swept();
    folder.write("out.csv", folder.read("out.csv").replace(",ok,,2,5,", ",ok,,2,555,"));
    folder.mesh("sweep p.mesh -p n=1..=4 -o out.csv").exits(0).says("3 of 4 runs done");
    assert_eq!(column(&folder.read("out.csv"), "steps"), ["555", "7", "9", "11"]);
}

#[test]
fn a_killed_sweep_keeps_its_rows_and_its_lock_while_it_lives() {
    let folder = Folder::new();
    folder.write("p.mesh", "param n = 1\nmachine mesh(2)\nwhile n == 3 { step {} }");
    let sweep = format!("{SWEEP} --threads 1");
    let mut child = folder.command(&sweep).stderr(Stdio::null()).spawn().unwrap();
    let lines =
        || std::fs::read_to_string(folder.path("out.csv")).map_or(0, |text| text.lines().count());
    let has_rows = (0..3000).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(10));
        lines() == 3
    });
    let second = folder.mesh("sweep p.mesh -p n=1,2 -o out.csv");
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(has_rows);
    second.exits(2).says("another sweep");
    folder.mesh("sweep p.mesh -p n=1,2,4 -o out.csv").exits(0).says("2 of 3 runs done");
}

#[test]
fn rows_of_a_changed_program_import_or_input_are_set_aside() {
    let folder = Folder::new();
    let program =
        "use \"./time\"\nmachine mesh(1)\ninput var x: int\nfigure sum = total(x) + extra + 1";
    folder.write("p.mesh", program).write("time.mesh", "const extra = 10").write("x.txt", "100");
    let sweep = || {
        folder.mesh("sweep p.mesh --input x.txt -o out.csv").exits(0);
        column(&folder.read("out.csv"), "sum")
    };
    assert_eq!(sweep(), ["111"]);
    folder.write("p.mesh", program.replace("+ 1", "+ 2"));
    assert_eq!(sweep(), ["112"]);
    folder.write("time.mesh", "const extra = 20");
    assert_eq!(sweep(), ["122"]);
    folder.write("x.txt", "200");
    assert_eq!(sweep(), ["222"]);
    let kept = ["old", "old2", "old3"]
        .map(|old| column(&folder.read(&format!("out.{old}.csv")), "sum").concat());
    assert_eq!(kept, ["111", "112", "122"]);
    folder.mesh("sweep out.csv out.old.csv").exits(2).says("two versions of `p`");
}

#[test]
fn nothing_that_a_table_held_is_lost() {
    let folder = swept();
    let whole = folder.read("out.csv");
    folder.mesh("sweep p.mesh -p n=2 -o out.csv").exits(0).says("out.old.csv");
    assert_eq!(
        (rows(&folder.read("out.csv")).len(), folder.read("out.old.csv")),
        (1, whole.clone())
    );

    let annotated = whole.replace('\n', ",mine\n");
    folder.write("out.csv", &annotated).mesh(SWEEP).exits(0).says("3 of 3 runs done");
    assert_eq!((folder.read("out.csv"), folder.read("out.old2.csv")), (whole, annotated));
}

#[test]
fn another_kind_of_file_is_left_alone() {
    let folder = swept();
    for text in ["name,age\nAda,36\n", "program,n,steps\nmine,1,2\n", TIMED] {
        folder.write("out.csv", text).mesh(SWEEP).exits(2).says("not a table made by `mesh sweep`");
        assert_eq!(folder.read("out.csv"), text);
    }
}

#[test]
fn a_table_saved_by_a_spreadsheet_is_taken_up() {
    let folder = swept();
    let whole = folder.read("out.csv");
    folder.write(
        "out.csv",
        format!(
            "\u{feff}{};;\r\n",
            whole.replace(',', ";").replace(".5", ",5").replace('\n', "\r\n")
        ),
    );
    folder.mesh(SWEEP).exits(0).says("3 of 3 runs done");
    assert_eq!(folder.read("out.csv"), whole);
}

#[test]
fn a_table_saved_by_pandas_or_r_is_taken_up() {
    let folder = Folder::new();
    folder.write("p.mesh", TIMED).write(
        "q.mesh",
        "param rate = 0.00001\nparam fast = true\nmachine mesh(1)\nfigure k = 3\nfigure done = fast",
    );
    let sweep = "sweep p.mesh q.mesh -p n=2,8 -o out.csv";
    folder.mesh(sweep).exits(0);
    let whole = folder.read("out.csv");
    let pandas: fn(&str) -> String = |cell| match (cell, cell.parse::<f64>()) {
        ("true", _) => "True".into(),
        (_, Ok(1e-5)) => "1e-05".into(),
        (_, Ok(number)) => format!("{number:?}"),
        _ => cell.into(),
    };
    let r: fn(&str) -> String = |cell| match (cell, cell.parse::<f64>()) {
        ("true", _) => "TRUE".into(),
        ("", _) => "NA".into(),
        (_, Ok(number)) => number.to_string(),
        _ => format!("\"{cell}\""),
    };
    for (respell, is_numbered) in [(pandas, false), (pandas, true), (r, true)] {
        let mut saved = String::new();
        for (number, line) in whole.lines().enumerate() {
            match number {
                _ if !is_numbered => {}
                0 => saved += ",",
                _ => saved += &format!("{number},"),
            }
            saved += &(line.split(',').map(respell).collect::<Vec<_>>().join(",") + "\n");
        }
        folder.write("out.csv", &saved).write("copy.csv", &saved);
        folder.mesh(sweep).exits(0).says("3 of 3 runs done");
        assert_eq!(folder.read("out.csv"), whole);
        assert_eq!(folder.mesh("sweep out.csv copy.csv").exits(0).stdout, whole);
    }
    assert!(!folder.path("out.old.csv").exists());
}

#[test]
fn rows_that_have_lost_a_column_are_run_again() {
    let folder = swept();
    let whole = folder.read("out.csv");
    folder.write("out.csv", whole.replace(",half,", ",renamed,")).mesh(SWEEP).exits(0);
    assert_eq!(folder.read("out.csv"), whole);
    assert!(folder.read("out.old.csv").contains(",renamed,"));
}

#[test]
fn the_ends_of_a_programs_lines_make_no_difference() {
    let folder = swept();
    folder.write("p.mesh", TIMED.replace('\n', "\r\n"));
    folder.mesh(SWEEP).exits(0).says("3 of 3 runs done");
}

/// As release 0.1 wrote it. Later releases must read this text; never update it.
#[test]
fn a_table_of_the_first_release_opens() {
    let folder = Folder::new();
    folder.write(
        "old.csv",
        "program,n,pattern,seed,status,reason,processors,steps,hops,max_queue,bound.steps,fingerprint\n\
         greedy,4,reverse,0,ok,,16,6,64,2,6,v1-0123456789abcdef\n\
         greedy,8,reverse,0,ok,,64,14,512,2,14,v1-0123456789abcdef\n\
         greedy,16,reverse,0,ok,,256,30,4096,2,30,v1-0123456789abcdef\n",
    );
    folder
        .mesh("sweep old.csv --fit --plot old.svg")
        .exits(0)
        .prints("steps = (2.000 ± 0.000) n + (-2.000 ± 0.000)");
}
