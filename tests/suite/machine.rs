//! Parts of the machine that no program's result shows.

mod executors;
mod layers;
#[cfg(all(target_arch = "x86_64", feature = "jit"))]
mod machine_code;
mod random;

#[cfg(debug_assertions)]
#[test]
#[should_panic = "two tasks use one word"]
fn tasks_that_overlap_are_caught() {
    use meshlang::machine::disjoint::{Disjoint, as_task};
    let mut words = [0; 8];
    let words = Disjoint::new(&mut words);
    as_task(|| words.claim(0, 5));
    as_task(|| words.claim(4, 4));
}
