//! `mesh view`, as far as files show it. The page itself is tested in a browser, in tests/page.

mod comparing;
mod networks;
mod truth;

use crate::support::{Folder, mesh, report};
use proptest::prelude::*;
use resvg::usvg::roxmltree::Document;
use serde_json::Value;

const MACHINES: [(&str, &str); 8] = [
    ("cycles.mesh", include_str!("view/cycles.mesh")),
    ("tree.mesh", include_str!("view/tree.mesh")),
    ("butterfly.mesh", include_str!("view/butterfly.mesh")),
    ("complete.mesh", include_str!("view/complete.mesh")),
    ("markup.mesh", include_str!("view/markup.mesh")),
    ("ring.mesh", include_str!("view/ring.mesh")),
    ("slices.mesh", include_str!("view/slices.mesh")),
    ("torus.mesh", include_str!("view/torus.mesh")),
];

const PROGRAMS: [(&str, &str); 6] = [
    ("worms.mesh", include_str!("view/worms.mesh")),
    ("branches.mesh", include_str!("view/branches.mesh")),
    ("failing.mesh", include_str!("view/failing.mesh")),
    ("observing.mesh", include_str!("view/observing.mesh")),
    ("shift.mesh", include_str!("view/shift.mesh")),
    ("variant.mesh", include_str!("view/variant.mesh")),
];

fn folder() -> Folder {
    let folder = Folder::new();
    for (name, text) in MACHINES.into_iter().chain(PROGRAMS) {
        folder.write(name, text);
    }
    folder
}

/// The file that `mesh view ARGUMENTS` draws in this format.
#[track_caller]
fn draw(folder: &Folder, arguments: &str, extension: &str) -> Vec<u8> {
    folder.mesh(&format!("view {arguments} -o out.{extension}")).exits(0);
    std::fs::read(folder.path(&format!("out.{extension}"))).unwrap()
}

#[track_caller]
fn draw_text(folder: &Folder, arguments: &str, extension: &str) -> String {
    String::from_utf8(draw(folder, arguments, extension)).unwrap()
}

/// The texts in an SVG, which must be well formed.
fn texts(svg: &str) -> Vec<String> {
    let document = Document::parse(svg).unwrap();
    let texts = document.descendants().filter(|node| node.has_tag_name("text"));
    texts.map(|node| node.text().unwrap_or_default().to_owned()).collect()
}

/// An SVG without anything that says where the run came from.
fn untitled(folder: &Folder, arguments: &str) -> Vec<String> {
    let svg = draw_text(folder, &format!("{arguments} --no-title"), "svg");
    svg.lines().filter(|line| !line.starts_with("<title>")).map(Into::into).collect()
}

fn steps_shown(svg: &str) -> Vec<u64> {
    texts(svg).iter().filter_map(|text| text.strip_prefix("step ")?.parse().ok()).collect()
}

/// What a page knows of its run.
fn run_of(page: &str) -> Value {
    show_of(page)["runs"][0].take()
}

fn show_of(page: &str) -> Value {
    let (_, rest) = page.split_once("<script id=\"show\" type=\"application/json\">").unwrap();
    serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
}

#[test]
fn pictures_stay_as_reviewed() {
    let folder = folder();
    let routing = draw_text(&folder, "greedy -p n=2 --pattern reverse --step 1", "svg");
    insta::assert_snapshot!("routing_svg", routing);
    insta::assert_snapshot!("pram_tikz", draw_text(&folder, "list_rank -p n=3 --step 2", "tex"));
}

#[test]
fn every_machine_is_drawn_in_every_colouring() {
    let folder = folder();
    let bundled = ["greedy", "life -p n=4", "bitfix", "bitfix -p d=8", "list_rank", "odd_even"];
    for program in MACHINES.map(|(name, _)| name).into_iter().chain(bundled) {
        let run = run_of(&draw_text(&folder, program, "html"));
        for colouring in run["colourings"].as_array().unwrap() {
            let [name, title] = ["name", "title"].map(|key| colouring[key].as_str().unwrap());
            let svg = draw_text(&folder, &format!("{program} --frames 2 --colour {name}"), "svg");
            assert!(texts(&svg).iter().any(|text| text == title), "{program}: no legend of {name}");
        }
    }
}

#[test]
fn the_smallest_runs_are_drawn_in_every_format() {
    let folder = Folder::new();
    for machine in [
        "mesh(1)",
        "graph(1, links: v => [0])",
        "graph(3, links: v => [9], at: v => (0, 0))",
        "hypercube(0)",
        "butterfly(1)",
        "pram(1, access: erew)",
    ] {
        folder.write("tiny.mesh", format!("machine {machine}"));
        assert_eq!(steps_shown(&draw_text(&folder, "tiny.mesh", "svg")), [0]);
        for (extension, start) in
            [("html", "<!doctype"), ("gif", "GIF89a"), ("tex", "%"), ("pdf", "%PDF")]
        {
            assert!(draw(&folder, "tiny.mesh", extension).starts_with(start.as_bytes()));
        }
    }
}

#[test]
fn a_trace_gives_the_same_picture_as_its_run() {
    let folder = folder();
    for program in [
        "greedy -p n=4 --seed 3",
        "shearsort -p n=4",
        "list_rank",
        "sort_sum",
        "shift.mesh",
        "markup.mesh",
    ] {
        folder.mesh(&format!("run {program} --trace run.jsonl")).exits(0);
        let [stored, live] = ["run.jsonl", program].map(|it| untitled(&folder, it));
        assert!(stored == live, "{program}");
    }
    let trace = folder.read("run.jsonl");
    folder.mesh_with_stdin("view - -o piped.svg", &trace).exits(0);
    let piped = folder.read("piped.svg");
    assert!(piped.contains("trace standard input") && steps_shown(&piped) == [0, 1, 2]);
}

proptest! {
    #![proptest_config(crate::support::seeded(8))]

    /// The run is long enough that frames are merged while it is recorded.
    #[test]
    fn a_sampled_frame_shows_the_state_at_its_step(seed in 0..1000u64, frames in 3..9usize) {
        let folder = Folder::new();
        folder.write("walk.mesh", "param length = 3000\nmachine mesh(2, 2)\nvar x = 0\noutput x\n\
            repeat length { step { x += random(201) - 100 } }");
        let svg = draw_text(&folder, &format!("walk.mesh --seed {seed} --frames {frames}"), "svg");
        let steps = steps_shown(&svg);
        prop_assert_eq!((steps.len(), steps[0], steps[frames - 1]), (frames, 0, 3000));

        let step = steps[frames / 2];
        folder.mesh(&format!("run walk.mesh --seed {seed} -p length={step} --output x.txt")).exits(0);
        let after = texts(&svg).into_iter().skip_while(|text| *text != format!("step {step}"));
        let shown: Vec<i64> =
            after.skip(1).take(4).map(|text| text.replace('−', "-").parse().unwrap()).collect();
        prop_assert_eq!(shown, folder.numbers::<i64>("x.txt"));
    }
}

#[test]
fn steps_are_chosen_by_number_range_and_name() {
    let (folder, run) = (Folder::new(), "greedy -p n=12 --pattern uniform");
    let report = report(run);
    let [peak, last] =
        [&report["max_queue_at"]["step"], &report["steps"]].map(|it| it.as_u64().unwrap());
    for (choice, steps) in [
        ("--step 3", vec![3]),
        ("--steps 2..5,7..=8", vec![2, 3, 4, 7, 8]),
        ("--steps last,first", vec![0, last]),
        ("--step peak", vec![peak]),
        ("--steps 2..=10 --frames 3", vec![2, 6, 10]),
        ("--frames 1", vec![last]),
    ] {
        let svg = draw_text(&folder, &format!("{run} {choice}"), "svg");
        assert_eq!(steps_shown(&svg), steps, "{choice}");
    }
}

#[test]
fn a_page_measures_what_the_report_does() {
    for run in ["greedy -p n=12 --pattern uniform", "bitfix -p d=6 --pattern bitrev"] {
        let (report, page) = (report(run), run_of(&draw_text(&Folder::new(), run, "html")));
        assert_eq!(page["peak"]["packets"], report["max_queue"]);
        assert_eq!(page["peak"]["step"], report["max_queue_at"]["step"]);
        let traffic = page["frames"]["traffic"].as_array().unwrap();
        assert_eq!(traffic.iter().map(|it| it.as_f64().unwrap()).sum::<f64>(), report["hops"]);
    }
}

#[test]
fn a_long_run_is_sampled_and_says_so() {
    let folder = Folder::new();
    folder.write("long.mesh", "machine mesh(2)\nvar x = 0\nrepeat 50000 { step { x += 1 } }");
    folder.mesh("view long.mesh -o all.html").exits(0).says("sampled");
    let page = folder.read("all.html");
    let steps = run_of(&page)["frames"]["steps"].as_array().unwrap().clone();
    assert!(page.contains(&format!("sampled: {} of 50001 frames", steps.len())));
    assert!(steps.len() <= meshlang::tools::view::MAX_FRAMES && steps[steps.len() - 1] == 50000);
    assert!(!draw_text(&folder, "long.mesh --steps 40000..41000", "html").contains("sampled:"));
}

#[test]
fn a_large_machine_is_averaged_and_says_so() {
    let tex = draw_text(&Folder::new(), "life -p n=128 -p generations=1", "tex");
    assert!(tex.contains(r"mean colours of 2$\times$2 blocks"));
}

#[test]
fn a_programs_text_stays_text() {
    let folder = folder();
    let svg = draw_text(&folder, "markup.mesh --step 1", "svg");
    assert!(texts(&svg).iter().any(|text| text.starts_with("</script><img src=x")));

    let tex = draw_text(&folder, "markup.mesh --step 2", "tex");
    assert!(tex.contains(r"\textbackslash{}input\{x\} 5\% \$a\_b\textasciicircum{}c\$ \& \#1"));

    let page = draw_text(&folder, "markup.mesh", "html");
    assert_eq!(page.matches("<script").count(), 3);
    assert!(!page.contains("<img") && !page.contains("<!--") && !page.contains("<b>"));
    assert!(!page.contains("http:") && !page.contains("https:"));
}

#[test]
fn png_and_gif_decode() {
    let folder = Folder::new();
    let bytes = draw(&folder, "greedy -p n=4 --theme dark --width 500", "png");
    let mut png = png::Decoder::new(std::io::Cursor::new(bytes)).read_info().unwrap();
    let mut pixels = vec![0; png.output_buffer_size().unwrap()];
    assert_eq!(png.next_frame(&mut pixels).unwrap().width, 1000);
    assert_eq!(pixels[..4], [0x0f, 0x12, 0x18, 0xff]);

    let bytes = draw(&folder, "shearsort -p n=2 --fps 5", "gif");
    let frames = gif::DecodeOptions::new().read_info(&bytes[..]).unwrap().into_iter();
    let delays: Vec<u16> = frames.map(|frame| frame.unwrap().delay).collect();
    assert_eq!(delays, [120, 20, 20, 20, 20, 20, 120]);
}

#[test]
fn a_sorting_network_has_its_diagram() {
    let svg = draw_text(&Folder::new(), "odd_even -p n=6 --network", "svg");
    assert!(texts(&svg).iter().any(|text| text.starts_with("15 comparators, depth 6")));
    assert_eq!(svg.matches("<circle").count(), 30);
    mesh("view greedy --network -o x.svg").exits(2);
    mesh("view odd_even --network -o x.gif").exits(2).says(".svg");
}

#[test]
fn a_failed_run_is_drawn_up_to_its_fault() {
    let folder = Folder::new();
    folder
        .write("bad.mesh", "machine mesh(2)\nvar x = 3\nrepeat 5 { step { x -= min(6 / x, 1) } }");
    folder.mesh("view bad.mesh -o bad.svg").exits(1).says("zero");
    let svg = folder.read("bad.svg");
    assert!(steps_shown(&svg).contains(&3) && svg.contains("zero"));
}

#[test]
fn mistakes_are_explained_and_leave_the_old_file() {
    let folder = Folder::new();
    folder.mesh("run greedy -p n=4 --trace run.jsonl").exits(0);
    folder.mesh("run greedy -p n=4 --trace run.txt").exits(0);
    folder.mesh("run greedy -p n=4 --trace part.jsonl --trace-only node=3").exits(0);
    let trace = folder.read("run.jsonl");
    let hop = trace.lines().find(|line| line.contains("\"hop\"")).unwrap();
    folder
        .write("cut.jsonl", &trace[..trace.len() - 400])
        .write("twice.jsonl", trace.replacen(hop, &format!("{hop}\n{hop}"), 1))
        .write("foreign.jsonl", "{\"level\": \"info\"}\n")
        .write("empty.jsonl", "")
        .write("old.svg", "old");
    for (arguments, message) in [
        ("cut.jsonl", "cut off"),
        ("twice.jsonl", "is not where the trace says"),
        ("foreign.jsonl", "not a Mesh trace"),
        ("empty.jsonl", "not a Mesh trace"),
        ("run.txt", ".jsonl"),
        ("part.jsonl", "--trace-only"),
        ("absent.jsonl", "absent.jsonl"),
        ("run.jsonl -p n=8", "already"),
        ("run.jsonl --network", "program"),
        ("greedy --step 999", "there is no step 999"),
        ("greedy --step soon", "10..=20"),
        ("greedy --colour dset", "dest, source, queue"),
        ("greedy --step difference", "name two programs"),
        ("greedy greedy --step difference", "agree at every step"),
        ("- -", "standard input"),
        ("greedy --frames 257", "at most 256"),
        ("life -p n=2049", "too large to draw"),
    ] {
        folder.mesh(&format!("view {arguments} -o old.svg")).exits(2).says(message);
        assert_eq!(folder.read("old.svg"), "old");
    }
    mesh("view greedy -o x.jpg").exits(2).says(".html, .svg, .png, .pdf, .gif or .tex");
}
