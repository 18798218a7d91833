//! `--fit` and `--plot`.

use super::TIMED;
use crate::support::Folder;

fn folder_taking(steps: &str) -> Folder {
    let folder = Folder::new();
    folder.write("p.mesh", TIMED.replace("2 * n + 3", steps).replace("check", "//"));
    folder
}

#[test]
fn exact_growth_is_recognised() {
    for (steps, formula) in [
        ("2 * n + 3", "(2.000 ± 0.000) n + (3.000 ± 0.000)\n"),
        ("n * (2 * log2_ceil(n) + 1)", "(2.000 ± 0.000) n log n + (1.000 ± 0.000) n\n"),
        ("3 * n + 5 * sqrt_ceil(n)", "(3.000 ± 0.000) n + (5.000 ± 0.000) n^(1/2)\n"),
        ("n * n - n", "(1.000 ± 0.000) n^2 + (-1.000 ± 0.000) n\n"),
        ("4 * log2_ceil(n)", "(4.000 ± 0.000) log n + (0.000 ± 0.000)\n"),
        ("7", "(7.000 ± 0.000)\n"),
    ] {
        let fit =
            folder_taking(steps).mesh("sweep p.mesh -p n=4,16,64,256 --fit -o out.csv").exits(0);
        fit.prints(&format!("steps = {formula}"));
    }
}

#[test]
fn intervals_are_those_of_ordinary_least_squares() {
    // Slope 2.3 and intercept 0.5, with standard errors 0.1732 and 0.4743, and t = 4.303.
    let folder = folder_taking("[3, 5, 7, 10][n - 1]");
    let fit = folder.mesh("sweep p.mesh -p n=1..=4 --seeds 5 --fit=n,1").exits(0);
    fit.prints("#   steps = (2.30 ± 0.75) n + (0.5 ± 2.0)");
}

#[test]
fn too_few_sizes_give_no_fit() {
    folder_taking("n").mesh("sweep p.mesh -p n=1,2 --fit").exits(0).prints("at least 3 values");
}

#[test]
fn a_plot_shows_each_program_with_its_spread_and_bound() {
    let folder = Folder::new();
    folder.write("a<b>&.mesh", TIMED).write(
        "noisy.mesh",
        "param n = 1\nmachine mesh(1)\nrepeat n { step {} }\nlet coin = random(2)\nif anywhere(coin == 0) { repeat n { step {} } }",
    );
    let sweep = "sweep a<b>&.mesh noisy.mesh -p n=4,8,13,16 --seeds 6 -o out.csv --figure steps/n";
    folder.mesh(&format!("{sweep} --plot out.svg")).exits(1);
    insta::assert_snapshot!(folder.read("out.svg"));
    folder.mesh("sweep out.csv --plot out.png --theme dark").exits(1);
    assert!(std::fs::read(folder.path("out.png")).unwrap().starts_with(b"\x89PNG"));
    folder.mesh("sweep out.csv --plot out.pdf").exits(1);
    assert!(std::fs::read(folder.path("out.pdf")).unwrap().starts_with(b"%PDF"));
    folder.mesh("sweep out.csv --figure steps/n --plot out.tex").exits(1);
    assert!(folder.read("out.tex").contains(r"steps $\div$ n"));
}

#[test]
fn gain_is_one_programs_figure_over_anothers() {
    let folder = folder_taking("n");
    folder.write("slow.mesh", TIMED.replace("2 * n + 3", "3 * n"));
    let fit = folder.mesh("sweep p.mesh slow.mesh -p n=1..=3 --gain-over slow --fit").exits(0);
    fit.prints("gain in steps over slow = (3.000 ± 0.000)\n");
}

#[test]
fn any_sweep_can_be_plotted() {
    let folder = folder_taking("0");
    for sweep in [
        "p.mesh",
        "p.mesh -p n=-3,0,5",
        "greedy shearsort --pattern random,reverse",
        "sort/bitonic -p order=row_major,shuffled",
    ] {
        folder.mesh(&format!("sweep {sweep} --plot out.svg")).exits(0);
        let svg = folder.read("out.svg");
        assert!(svg.contains("<path") && !svg.contains("NaN") && !svg.contains("inf"), "{sweep}");
    }
}
