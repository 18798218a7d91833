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

/// Where the processors of a graph are, which each have a rim and a body.
fn centres(svg: &str, count: usize) -> Vec<[f64; 2]> {
    let document = resvg::usvg::roxmltree::Document::parse(svg).unwrap();
    let discs = document.descendants().filter(|node| node.has_tag_name("circle"));
    let centres =
        discs.map(|disc| ["cx", "cy"].map(|key| disc.attribute(key).unwrap().parse().unwrap()));
    centres.step_by(2).take(count).collect()
}

#[test]
fn a_graph_stands_where_its_program_says() {
    let places = centres(&draw_text(&folder(), "tree.mesh --step 0", "svg"), 7);
    for parent in 0..3 {
        let [[x, y], left, right] =
            [parent, 2 * parent + 1, 2 * parent + 2].map(|node| places[node]);
        assert!(left[0] < x && x < right[0] && y < left[1] && left[1] == right[1]);
    }
    run_and_picture("cycles.mesh", "");
}

#[test]
fn forces_unfold_a_graph_without_a_layout() {
    let folder = folder();
    folder.write(
        "grid.mesh",
        "machine graph(64, links: v => [if v % 8 < 7 { v + 1 } else { -1 }, v + 8])",
    );
    let places = centres(&draw_text(&folder, "grid.mesh", "svg"), 64);
    // Unfolded, every square of the grid turns the same way at its corner.
    let turns = (0..56).filter(|node| node % 8 < 7).map(|node| {
        let [[x, y], east, south] = [node, node + 1, node + 8].map(|node| places[node]);
        (east[0] - x) * (south[1] - y) > (east[1] - y) * (south[0] - x)
    });
    assert!([0, 49].contains(&turns.filter(|&is_clockwise| is_clockwise).count()));
}

#[test]
fn a_failed_link_is_shown_from_its_step_on() {
    let (run, after) = run_and_picture("tree.mesh", "--step 1");
    let steps: Vec<_> = run["cuts"].as_array().unwrap().iter().map(|cut| &cut[0]).collect();
    assert_eq!(steps, [1, 1]);
    let (_, before) = run_and_picture("tree.mesh", "--step 0");
    assert_eq!([before, after].map(|texts| texts.contains(&"failed link".into())), [false, true]);

    let folder = folder();
    folder.mesh("run tree.mesh --trace run.txt").exits(0);
    assert!(folder.read("run.txt").contains("cut: 1 -> 2  2 -> 1"));
}

#[test]
fn vertices_keep_their_names_and_stay_text() {
    let folder = folder();
    folder.write("roads.csv", "from,to\nOslo,<b>\n<b>,Rome\n");
    folder.write("roads.mesh", "input const edges: Edge\nmachine graph(edges)\nvar v: node = here");
    folder.mesh("run roads.mesh --input roads.csv --trace run.jsonl").exits(0);
    let texts = texts(&draw_text(&folder, "run.jsonl", "svg"));
    for name in ["Oslo", "<b>", "Rome"] {
        assert!(texts.iter().filter(|text| *text == name).count() >= 2, "{name}");
    }
    let trace = folder.read("run.jsonl").replacen("\"neighbours\":[[", "\"neighbours\":[[7,", 1);
    folder.write("bad.jsonl", trace).mesh("view bad.jsonl -o bad.svg").exits(2).says("damaged");
}

#[test]
fn flits_are_drawn_and_counted_until_they_land() {
    let (run, midway) = run_and_picture("worms.mesh", "--step 2");
    let traffic = run["frames"]["traffic"].as_array().unwrap().iter();
    assert_eq!(traffic.map(|it| it.as_u64().unwrap()).sum::<u64>(), 32);
    let (_, last) = run_and_picture("worms.mesh", "--step last");
    assert_eq!(
        [midway, last].map(|texts| texts.concat().contains("flits in buffers")),
        [true, false]
    );

    let folder = folder();
    folder.mesh("run worms.mesh --trace run.txt").exits(0);
    assert!(folder.read("run.txt").contains("flit on channel 1: #2.0 6 -> 7"));
}

#[test]
fn a_deadlock_has_its_circle_in_a_trace_too() {
    let folder = folder();
    folder.mesh("run worms.mesh -p channels=1 --trace run.jsonl").exits(1);
    let run = run_of(&draw_text(&folder, "run.jsonl", "html"));
    let circle = run["failures"][0]["circle"].as_array().unwrap();
    assert_eq!(circle.len(), 4);
    assert!((0..4).all(|k| circle[k]["to"] == circle[(k + 1) % 4]["node"]));
    assert!(texts(&draw_text(&folder, "run.jsonl", "svg")).contains(&"deadlock".into()));
}
