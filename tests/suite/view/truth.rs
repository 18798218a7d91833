//! A picture says nothing false, and leaves out nothing that happened.

use super::{draw_text, folder, run_of, texts, untitled};
use crate::support::{Folder, report};
use serde_json::Value;

/// The numbers on the processors and cells of the only panel, whose labels come after them.
fn numbers(svg: &str, count: usize) -> Vec<String> {
    let after_caption =
        texts(svg).into_iter().skip_while(|text| !text.starts_with("step ")).skip(1);
    after_caption.filter(|text| text != "failed").take(count).collect()
}

#[test]
fn a_failed_step_shows_the_state_before_it() {
    let folder = Folder::new();
    let program = "machine pram(2)\nvar x = 1\nshared cell[1]: int\n\
        step { x = 5 }\nstep { x = 7 + cell[0] }";
    folder.write("clash.mesh", program);
    folder.mesh("run clash.mesh --trace clash.jsonl").exits(1);
    for source in ["clash.mesh", "clash.jsonl"] {
        folder.mesh(&format!("view {source} --step last --colour x -o out.svg"));
        let svg = folder.read("out.svg");
        assert_eq!(numbers(&svg, 2), ["5", "5"]);
        assert!(texts(&svg).iter().any(|text| text == "failed"));
        assert!(texts(&svg).iter().any(|text| text == "clash"));
    }
}

#[test]
fn a_failed_check_is_placed_and_gets_a_frame() {
    let folder = folder();
    folder.mesh("view failing.mesh -o out.svg").exits(1);
    let texts = texts(&folder.read("out.svg"));
    assert!(texts.iter().any(|text| text == "step 334"));
    assert!(
        texts.join(" ").contains("x stays small — failing.mesh:8, processor 3 (1, 1), step 334")
    );
}

#[test]
fn sampling_changes_no_reading_and_no_phase() {
    let (folder, words) = (Folder::new(), "suel_sort -p n=8");
    let whole = run_of(&draw_text(&folder, words, "html"));
    let sampled = run_of(&draw_text(&folder, &format!("{words} --frames 7"), "html"));
    assert!(sampled["phases"] == whole["phases"] && sampled["bars"] == whole["bars"]);
    for (frame, step) in sampled["frames"]["steps"].as_array().unwrap().iter().enumerate() {
        for reading in ["queue", "traffic", "words"] {
            let step = step.as_u64().unwrap() as usize;
            assert_eq!(sampled["frames"][reading][frame], whole["frames"][reading][step]);
        }
    }
    let reported = report(words);
    for phase in sampled["phases"].as_array().unwrap() {
        let length = |span: &Value| span[1].as_u64().unwrap() + 1 - span[0].as_u64().unwrap();
        let steps: u64 = phase["spans"].as_array().unwrap().iter().map(length).sum();
        let mut all = reported["phases"].as_array().unwrap().iter();
        assert_eq!(all.find(|it| it["name"] == phase["name"]).unwrap()["steps"], steps);
    }
}

#[test]
fn a_long_run_keeps_its_peak_and_its_phases_in_bounded_room() {
    let folder = Folder::new();
    let program = "machine mesh(2)\nvar x = id\nfor k in 0..40000 {\n\
        phase \"a\" { step {} }\n\
        if k == 12345 { exchange(x, link: if id == 0 { next } else { prev }, low: id == 1) } else { step {} }\n}";
    folder.write("long.mesh", program);
    let run = run_of(&draw_text(&folder, "long.mesh --frames 3", "html"));
    let bars = run["bars"].as_array().unwrap();
    let busy: Vec<_> = bars.iter().filter(|bar| bar[2]["traffic"] == 1).collect();
    let [bar] = busy[..] else { panic!("{busy:?}") };
    assert!((bar[0].as_u64().unwrap()..=bar[1].as_u64().unwrap()).contains(&24692));
    let spans = run["phases"][0]["spans"].as_array().unwrap();
    assert!(bars.len() <= 8192 && spans.len() < 40000);
    assert_eq!([&spans[0][0], &spans[spans.len() - 1][1]], [1, 79999]);
}

#[test]
fn the_heading_names_the_input_and_an_excerpt() {
    let folder = Folder::new();
    folder.write("keys.txt", "4 3 2 1");
    folder.mesh("run greedy -p n=4 --trace run.jsonl").exits(0);
    folder.mesh("run shearsort -p n=4 --trace part.jsonl --trace-only steps=0..=5").exits(0);
    for (arguments, text) in [
        ("part.jsonl", ">excerpt: steps 0 to 5 of 20<"),
        ("greedy -p n=4", "n = 4 · pattern random · seed 0<"),
        ("greedy -p n=4 --pattern bitrev", "n = 4 · pattern bitrev · seed 0<"),
        ("shearsort --input keys.txt", "n = 2 · input keys.txt · seed 0<"),
        ("run.jsonl", "trace run.jsonl"),
        ("shearsort -p n=4 --steps 3..=9", ">excerpt: steps 3 to 9 of 20<"),
        ("shearsort -p n=4 --steps 3,last", ">excerpt: 2 steps of 20<"),
        ("shearsort -p n=4 --frames 3", "id=\"excerpt\" class=\"badge\"><"),
    ] {
        assert!(draw_text(&folder, arguments, "html").contains(text), "{arguments}");
    }
}

#[test]
fn keys_that_packets_only_carry_show_at_both_ends() {
    let folder = Folder::new();
    let strip = draw_text(&folder, "suel_sort -p n=8 --steps 0,last --columns 1", "svg");
    let keys = |step: usize| {
        let panel = strip.split(">step ").nth(1 + step).unwrap();
        (0..64).filter(|key| panel.contains(&format!(">{key}</text>"))).count()
    };
    assert_eq!([keys(0), keys(1)], [64, 64]);
}

#[test]
fn a_scale_spans_the_whole_run() {
    let svg = draw_text(&Folder::new(), "list_rank -p n=8 --step 1 --colour rank", "svg");
    let legend = texts(&svg).into_iter().skip_while(|text| text != "rank");
    assert_eq!(legend.take(3).collect::<Vec<_>>(), ["rank", "0", "7"]);
}

#[test]
fn the_working_branch_is_named_from_the_users_file_in_a_trace_too() {
    let folder = folder();
    folder.mesh("run branches.mesh --trace run.jsonl").exits(0);
    for source in ["branches.mesh", "run.jsonl"] {
        let run = run_of(&draw_text(&folder, &format!("{source} --step 2"), "html"));
        let [chain] = &run["contexts"][0]["verbs"].as_array().unwrap()[..] else { panic!("{run}") };
        assert_eq!(chain[0], serde_json::json!([0, 12, 12]));
        assert!(chain.as_array().unwrap().len() > 1);
    }
}

#[test]
fn values_that_cross_links_count_in_traffic_and_load() {
    let folder = folder();
    // Each of the eight processors is compared with one other, and a swap stands for two.
    let frames = run_of(&draw_text(&folder, "sort_sum -p d=3", "html"))["frames"].take();
    for step in 1..=6 {
        let [swaps, words] = ["traffic", "words"].map(|key| frames[key][step].as_u64().unwrap());
        assert_eq!(2 * swaps + words, 8);
    }
    folder.mesh("run shift.mesh --trace run.jsonl").exits(0);
    let trace = folder.read("run.jsonl");
    assert_eq!([trace.matches("\"across\"").count(), trace.matches("\"links\"").count()], [3, 1]);
    let run = run_of(&draw_text(&folder, "run.jsonl", "html"));
    assert_eq!(run["frames"]["words"], serde_json::json!([0, 6, 6, 6]));
    let load = run["colourings"].as_array().unwrap().iter().find(|it| it["name"] == "load");
    assert_eq!(load.unwrap()["scale"]["high"], 3.0);
}

#[test]
fn cells_show_the_chosen_field() {
    let svg = draw_text(&Folder::new(), "list_rank -p n=4 --step last --colour rank", "svg");
    let shown = numbers(&svg, 8);
    assert_eq!(shown[..4], shown[4..]);
    assert!(texts(&svg).iter().any(|text| text == "numbers: rank, also in item"));
}

#[test]
fn a_node_is_written_as_the_machine_is_labelled() {
    let folder = Folder::new();
    for (run, first, legend) in [
        ("bitfix -p d=2", "11", "destination, in binary"),
        ("greedy -p n=2", "1,1", "destination, as row,column"),
    ] {
        let svg = draw_text(&folder, &format!("{run} --pattern reverse --step 0"), "svg");
        assert_eq!(numbers(&svg, 1), [first]);
        assert!(svg.contains(legend));
    }
}

#[test]
fn a_released_trace_of_a_failed_run_still_says_why() {
    let folder = folder();
    folder.mesh("run failing.mesh --trace new.jsonl").exits(1);
    let trace = folder.read("new.jsonl");
    let (events, end) = trace.trim_end().rsplit_once('\n').unwrap();
    let mut end: Value = serde_json::from_str(end).unwrap();
    end.as_object_mut().unwrap().remove("failures");
    folder.write("old.jsonl", format!("{events}\n{end}\n"));
    assert!(untitled(&folder, "old.jsonl").concat().contains("x stays small"));
}

#[test]
fn a_pdf_knows_where_its_objects_are() {
    let pdf = super::draw(&folder(), "markup.mesh", "pdf");
    let text_at = |start: usize| String::from_utf8_lossy(&pdf[start..]).into_owned();
    let table: usize = text_at(0).lines().rev().nth(1).unwrap().parse().unwrap();
    let table = text_at(table);
    let starts: Vec<_> = table.lines().filter_map(|line| line.strip_suffix(" 00000 n ")).collect();
    assert!(table.starts_with("xref") && starts.len() > 4);
    for (start, number) in starts.iter().zip(1..) {
        assert!(text_at(start.parse().unwrap()).starts_with(&format!("{number} 0 obj")));
    }
}
