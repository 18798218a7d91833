//! The Rust API, called from threads that were not made for it.

use meshlang::check::limits::{MAX_CALL_DEPTH, MAX_RUN_TIME_NESTING};
use meshlang::syntax::{MAX_DEPTH, MAX_NESTING};
use meshlang::{Program, Value};

/// What macOS gives a thread that another language starts, and a quarter of Rust's default.
const SMALL_STACK: usize = 512 << 10;

/// Runs statements that change `x` from 1, on enough processors to be shared among threads.
#[track_caller]
fn leaves(statements: &str, expected: usize) {
    let source = format!("machine mesh(1 << 16)\nvar x = 1\noutput x\n{statements}");
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).stack_size(SMALL_STACK);
    let last = pool.build().unwrap().install(|| {
        let mut run = Program::from_text("deep", &source).unwrap().start().unwrap().clone();
        run.finish().unwrap();
        run.output("x").unwrap()["x"].last().copied()
    });
    assert_eq!(last, Some(Value::Int(expected as i64)));
}

#[test]
fn the_deepest_brackets_fit_a_small_stack() {
    let depth = MAX_NESTING - 1;
    leaves(&format!("each {{ x = {}x{} }}", "(x + ".repeat(depth), ")".repeat(depth)), depth + 1);
}

#[test]
fn the_longest_chain_fits_a_small_stack() {
    let length = MAX_DEPTH - 4;
    leaves(&format!("each {{ x = x{} }}", " + x".repeat(length)), length + 1);
}

#[test]
fn the_deepest_calls_fit_a_small_stack() {
    let depth = MAX_CALL_DEPTH - 1;
    let function = "fn f(n, y) { if n == 0 { y } else { f(n - 1, y) * y * y * y + y } }";
    leaves(&format!("{function}\neach {{ x = f({depth}, x) }}"), depth + 1);
}

#[test]
fn the_deepest_branches_fit_a_small_stack() {
    let depth = MAX_RUN_TIME_NESTING - 4;
    let in_a_rule = "fn f(n, y) { if n == 0 { y } else if y > -n { f(n - 1, y) + 1 } else { 0 } }";
    leaves(&format!("{in_a_rule}\neach {{ x = f({depth}, x) }}"), depth + 1);

    let in_the_controller = "proc p(n) {
      if n == 0 { step { x += x@prev ?? 0 } } else if anywhere(x < n + 1) { p(n - 1) }
    }";
    leaves(&format!("{in_the_controller}\np({depth})"), 2);
}
