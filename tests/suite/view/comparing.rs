//! Two runs, or several colourings, in one picture.

use super::{draw_text, folder, show_of, steps_shown, texts};
use crate::support::Folder;

#[test]
fn the_first_difference_is_found_and_shown() {
    let folder = folder();
    let verdict = "the runs first differ at step 2, in `x` at processor 4 (1, 1)";
    folder.mesh("run variant.mesh --trace variant.jsonl").exits(0);
    for variant in ["variant.mesh", "variant.jsonl"] {
        let command = format!("view shift.mesh {variant} --step difference -o out.svg");
        folder.mesh(&command).exits(0).says(verdict);
        let svg = folder.read("out.svg");
        assert_eq!(steps_shown(&svg), [2, 2]);
        assert!(texts(&svg).iter().any(|text| text == verdict));
    }
}

#[test]
fn a_difference_between_sampled_frames_gets_a_frame() {
    let folder = Folder::new();
    for (name, slip) in [("a", -1), ("b", 2345)] {
        let step = format!("step {{ x = if k == {slip} and id == 1 {{ 0 }} else {{ k }} }}");
        let program = format!("machine mesh(2)\nvar x = 0\nfor k in 1..=5000 {{ {step} }}");
        folder.write(&format!("{name}.mesh"), program);
    }
    folder.mesh("run b.mesh --trace b.jsonl").exits(0);
    let show = show_of(&draw_text(&folder, "a.mesh b.jsonl --frames 5", "html"));
    assert_eq!([&show["comparison"]["step"], &show["comparison"]["site"]], [2345, 1]);
    let [own, others] = [0, 1].map(|run| &show["runs"][run]["frames"]["steps"]);
    assert!(own == others && own.as_array().unwrap().contains(&2345.into()));
}

#[test]
fn only_state_that_both_runs_have_is_compared() {
    let folder = folder();
    let shift = folder.read("shift.mesh");
    folder.write("more.mesh", shift.replace("var x", "var extra = 5\nvar x"));
    folder.write("longer.mesh", shift.replace("repeat 3", "repeat 5"));
    for (runs, verdict) in [
        ("shift.mesh more.mesh", "agree at every step"),
        ("shift.mesh longer.mesh", "agree until one ends, after step 3"),
        ("shift.mesh torus.mesh", "the machines differ"),
        (
            "greedy valiant_brebner -p n=4 --pattern transpose",
            "at step 1, in the place of packet #",
        ),
    ] {
        for extension in ["svg", "html", "gif"] {
            folder
                .mesh(&format!("view {runs} --frames 2 -o out.{extension}"))
                .exits(0)
                .says(verdict);
        }
    }
}

#[test]
fn a_run_that_has_ended_stays_at_its_last_step() {
    let folder = folder();
    for runs in ["shift.mesh variant.mesh", "variant.mesh shift.mesh"] {
        let mut steps = steps_shown(&draw_text(&folder, &format!("{runs} --step 4"), "svg"));
        steps.sort_unstable();
        assert_eq!(steps, [3, 4]);
    }
}

#[test]
fn several_colourings_share_a_picture_without_a_title() {
    let folder = Folder::new();
    let arguments = "list_rank -p n=4 --steps 1,2 --colour rank,ahead --no-title";
    let svg = draw_text(&folder, arguments, "svg");
    assert_eq!(steps_shown(&svg), [1, 1, 2, 2]);
    // Two captions and a legend each.
    for (text, count) in [("rank", 3), ("ahead", 3), ("list_rank", 0)] {
        assert_eq!(texts(&svg).iter().filter(|it| *it == text).count(), count, "{text}");
    }
    folder.mesh("view list_rank --colour rank,ahead -o out.html").exits(2).says("one colouring");
}
