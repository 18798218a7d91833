//! Graphs, failed links, buffers and observed values.

use super::{draw_text, folder, run_of, texts, untitled};
use serde_json::{Value, json};

/// Also holds a run's stored trace to the same picture.
#[track_caller]
fn run_and_picture(program: &str, options: &str) -> (Value, Vec<String>) {
    let folder = folder();
    folder.mesh(&format!("run {program} --trace run.jsonl"));
    let [stored, live] =
        ["run.jsonl", program].map(|it| untitled(&folder, &format!("{it} {options}")));
    assert!(stored == live, "{program}");
    (run_of(&draw_text(&folder, "run.jsonl", "html")), texts(&live.concat()))
}

#[test]
fn observed_values_have_a_histogram() {
    let (run, texts) = run_and_picture("observing.mesh", "");
    let bins = json!([["2", 4], ["3", 0], ["4", 8], ["5", 0], ["6", 4]]);
    assert_eq!(run["histograms"][0]["bins"], bins);
    assert!(texts.iter().any(|text| text == "16 values from 2 to 6, mean 4"));
    let shares = run["histograms"][1]["bins"].as_array().unwrap().iter();
    let counts: Vec<_> = shares.map(|bin| &bin[1]).filter(|&count| count != 0).collect();
    assert_eq!(counts, [4, 8, 4]);

    let folder = folder();
    folder.mesh("run observing.mesh --trace run.txt").exits(0);
    assert!(folder.read("run.txt").contains("observe distance: 2 at "));
}

#[test]
fn a_histogram_takes_values_of_any_size() {
    let folder = folder();
    let program = "machine mesh(4)\neach {\nobserve whole = (id - 2) << 61\n\
        observe real = [1e-300, -1.7e308, 1.7e308, 0.0][id]\nobserve same = 0.1\n}";
    folder.write("wide.mesh", program);
    for histogram in
        run_of(&draw_text(&folder, "wide.mesh", "html"))["histograms"].as_array().unwrap()
    {
        let bins = histogram["bins"].as_array().unwrap();
        assert!(bins.len() <= 64);
        assert_eq!(bins.iter().map(|bin| bin[1].as_u64().unwrap()).sum::<u64>(), 4);
    }
}
