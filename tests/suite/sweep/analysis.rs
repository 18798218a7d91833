//! `--fit` and `--plot`.

use super::TIMED;
use crate::support::{Folder, Ran};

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
    let table = fit.says("  steps = (2.30 ± 0.75) n + (0.5 ± 2.0)").stdout;
    assert_eq!(super::rows(&table).len(), 20, "the table holds nothing but its rows");
}

#[test]
fn a_term_is_fitted_as_it_is_written_or_refused() {
    let sizes = "sweep p.mesh -p n=4,16,256,65536 -o out.csv --figure f";
    for (term, name, value) in [
        ("n log log n", "n log log n", "n * log2_ceil(log2_ceil(n))"),
        ("nlog(log(n))", "n log log n", "n * log2_ceil(log2_ceil(n))"),
        ("log* n", "log* n", "2 + int(n > 4) + int(n > 16)"),
        ("n*n", "n^2", "n * n"),
        ("1/n", "n^-1", "1.0 / n"),
        ("n / log n", "n log^-1 n", "1.0 * n / log2_ceil(n)"),
        ("sqrt(n) (log n)^2", "n^(1/2) log^2 n", "sqrt_ceil(n) * log2_ceil(n) * log2_ceil(n)"),
        ("n^1.5", "n^(3/2)", "n * sqrt_ceil(n)"),
    ] {
        let folder = Folder::new();
        folder
            .write("p.mesh", format!("param n = 1\nmachine mesh(1)\nfigure f = 3 * ({value}) + 5"));
        let fit = folder.command(sizes).arg(format!("--fit={term},1")).output().unwrap();
        Ran::from(fit).exits(0).prints(&format!("f = (3.000 ± 0.000) {name} + (5.000 ± 0.000)"));
    }
    let folder = folder_taking("n");
    for term in [
        "log n^2",
        "n^2/3",
        "2^n",
        "n*m",
        "n,m",
        "ln n",
        "lgn",
        "nn",
        "2n",
        "n/log n log n",
        "log log log n",
        "12",
        "",
    ] {
        let fit = folder.command("sweep p.mesh -p n=1..9").arg(format!("--fit={term}")).output();
        assert_eq!(Ran::from(fit.unwrap()).exits(2).stdout, "", "{term}");
    }
}

#[test]
fn the_variable_of_the_terms_is_the_axis() {
    let folder = Folder::new();
    folder
        .write("p.mesh", "param k = 1\nparam n = 1\nmachine mesh(1)\nrepeat k + 2 * n { step {} }");
    let sweep = "sweep p.mesh -p k=1..4 -p n=1..4 --fit=n,1";
    folder.mesh(sweep).exits(0).says("(2.000 ± 0.000) n + (3.000 ± 0.000)");
    folder.mesh(&format!("{sweep} --against k")).exits(2).says("the axis is `k`");
}

#[test]
fn too_few_sizes_give_no_fit() {
    folder_taking("n").mesh("sweep p.mesh -p n=1,2 --fit").exits(0).says("at least 3 values");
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
    fit.says("gain in steps over slow = (3.000 ± 0.000)\n");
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

/// A queue's latency, which has no value once nothing arrives any more.
const LOADED: &str = "param n = 4
param rate = 0.1
const capacity = CAPACITY
machine mesh(n)
figure offered = rate
figure accepted = min(rate, capacity)
if rate < 0.47 {
  figure mean_latency = if rate < capacity { 10 + 0.6 / (capacity - rate) } else { 9000 * rate }
}
figure saturated = rate >= capacity
";

#[test]
fn figures_of_traffic_give_the_latency_curve() {
    let folder = Folder::new();
    folder.write("xy.mesh", LOADED.replace("CAPACITY", "0.41"));
    folder.write("odd.mesh", LOADED.replace("CAPACITY", "0.33"));
    let sweep = "sweep xy.mesh odd.mesh -p rate=0.02..0.5:0.02 --plot curve.svg";
    let table = folder.mesh(sweep).exits(0).stdout;
    assert_eq!(super::column(&table, "mean_latency")[23], "");
    let svg = folder.read("curve.svg");
    for text in [
        "mean_latency and accepted against rate",
        "xy: saturates at 0.42",
        "odd: saturates at 0.34",
    ] {
        assert!(svg.contains(text), "{text}");
    }
    // The axis ends just above the last latency below saturation, which is 70.
    assert!(svg.contains(">80<") && !svg.contains(">100<") && !svg.contains(">4000<"));

    folder.mesh("sweep xy.mesh -p n=2,3 -p rate=0.01,0.02,0.04,0.3 --plot curve.svg").exits(0);
    let svg = folder.read("curve.svg");
    assert!(svg.contains("against rate") && svg.contains("n=3: not saturated"));
    assert!(svg.contains(">0.15<"), "the axis is linear");
}
