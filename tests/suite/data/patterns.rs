use meshlang::data::PATTERNS;
use meshlang::session::{Error, Script};

fn pattern(machine: &str, name: &str, seed: u64) -> Result<Vec<i64>, Error> {
    let script = Script::from_text("test", &format!("machine {machine}\ninput var x: node"))?;
    Ok(script.compile(&[], &[])?.inputs(Some(name), seed)?.remove(0).unwrap().columns.remove(0))
}

fn sorted(mut values: Vec<i64>) -> Vec<i64> {
    values.sort_unstable();
    values
}

/// The nodes on the way from `start`, until one repeats.
fn path(next: &[i64], start: usize) -> Vec<usize> {
    let mut path = vec![start];
    while !path.contains(&(next[path[path.len() - 1]] as usize)) {
        path.push(next[path[path.len() - 1]] as usize);
    }
    path
}

#[test]
fn fixed_patterns_have_their_known_values() {
    for (machine, name, values) in [
        ("mesh(2, 2)", "identity", &[0, 1, 2, 3][..]),
        ("mesh(2, 2)", "reverse", &[3, 2, 1, 0]),
        ("mesh(3, 3)", "transpose", &[0, 3, 6, 1, 4, 7, 2, 5, 8]),
        ("hypercube(2)", "transpose", &[0, 2, 1, 3]),
        ("mesh(2, 2, 2)", "transpose", &[0, 4, 2, 6, 1, 5, 3, 7]),
        ("hypercube(3)", "bitrev", &[0, 4, 2, 6, 1, 5, 3, 7]),
        ("mesh(2, 4)", "bitcomp", &[7, 6, 5, 4, 3, 2, 1, 0]),
        ("mesh(8)", "shuffle", &[0, 2, 4, 6, 1, 3, 5, 7]),
        ("hypercube(3)", "butterfly", &[0, 4, 2, 6, 1, 5, 3, 7]),
        ("mesh(2, 8)", "butterfly", &[0, 8, 2, 10, 4, 12, 6, 14, 1, 9, 3, 11, 5, 13, 7, 15]),
        ("torus(2, 5)", "tornado", &[2, 3, 4, 0, 1, 7, 8, 9, 5, 6]),
        ("torus(2, 3)", "neighbor", &[4, 5, 3, 1, 2, 0]),
        ("mesh(3)", "hotspot", &[0, 0, 0]),
    ] {
        assert_eq!(pattern(machine, name, 0).unwrap(), values, "{name} on {machine}");
    }
}

#[test]
fn every_pattern_stays_on_the_machine() {
    for name in PATTERNS {
        assert_eq!(pattern("mesh(1, 1)", name, 0).unwrap(), [0], "{name}");
        assert!(pattern("mesh(4, 4)", name, 3).unwrap().iter().all(|it| (0..16).contains(it)));
    }
}

#[test]
fn random_patterns_have_their_shapes() {
    for seed in 0..5 {
        let make = |name| pattern("mesh(30)", name, seed).unwrap();
        assert_eq!(sorted(make("random")), (0..30).collect::<Vec<_>>());
        assert_eq!(make("random"), make("random"));
        assert_ne!(make("random"), pattern("mesh(30)", "random", seed + 1).unwrap());
        assert_eq!(make("zero-one").iter().max(), Some(&1));
        assert!(make("few").iter().all(|&key| key < 4));
        assert_eq!(path(&make("cycle"), 0).len(), 30);
        assert_eq!(sorted(make("cycle")), sorted(make("random")));
        assert!((0..30).any(|head| path(&make("list"), head).len() == 30));
        for next in [make("list"), make("forest")] {
            let ends = (0..30).map(|start| path(&next, start).pop().unwrap());
            assert!(ends.into_iter().all(|root| next[root] == root as i64));
        }
    }
}

#[test]
fn each_layer_of_packets_is_a_permutation_of_its_own() {
    let text =
        "machine mesh(9)\nrecord P { dest: node }\ninput queue q: P = pattern(\"random\", per: 2)";
    let compiled = Script::from_text("test", text).unwrap().compile(&[], &[]).unwrap();
    let rows = compiled.inputs(None, 0).unwrap().remove(0).unwrap();
    let layer = |k: usize| rows.columns[0][k..].iter().step_by(2).copied().collect::<Vec<_>>();
    assert_ne!(layer(0), layer(1));
    assert_eq!([sorted(layer(0)), sorted(layer(1))], [(); 2].map(|()| (0..9).collect::<Vec<_>>()));
}

#[test]
fn a_pattern_that_does_not_fit_is_refused_with_the_reason() {
    for (machine, name, reason) in [
        ("mesh(10, 10)", "bitrev", "power of two"),
        ("mesh(3)", "shuffle", "power of two"),
        ("mesh(2, 8)", "transpose", "square"),
        ("hypercube(3)", "transpose", "square"),
        ("mesh(4)", "transpoze", "did you mean `transpose`"),
    ] {
        assert!(pattern(machine, name, 0).unwrap_err().to_string().contains(reason), "{name}");
    }
}

#[test]
fn a_pattern_of_too_many_packets_is_refused() {
    let text = "machine mesh(4096, 4096)
record P { dest: node }
input queue q: P = pattern(\"random\", per: 5)";
    let compiled = Script::from_text("test", text).unwrap().compile(&[], &[]).unwrap();
    assert!(compiled.inputs(None, 0).unwrap_err().message().contains("at most 67108864"));
}
