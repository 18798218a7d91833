//! The HTML player: one file that holds its style, its script and the film.

use super::colouring::Colouring;
use super::film::codec::{put, put_series};
use super::film::{Film, Mark, describe};
use super::layout::{Layout, Wire};
use super::{Options, still::mark_style};
use crate::ir::Kind;
use crate::picture::{Theme, escape};
use base64::Engine;
use serde_json::{Value, json};
use std::io::Write;

/// A page stays below this by sampling frames, unless its first, last and peak frame exceed it.
pub const MAX_PAGE_BYTES: usize = 20_000_000;

/// Places are stored as whole numbers of this part of a unit.
const GRAIN: f64 = 1.0 / 256.0;

/// The script's modules, each after those that it imports.
const MODULES: [&str; 14] = [
    include_str!("dom.js"),
    include_str!("film.js"),
    include_str!("colour.js"),
    include_str!("painter.js"),
    include_str!("pose.js"),
    include_str!("camera.js"),
    include_str!("stage.js"),
    include_str!("overlay.js"),
    include_str!("timeline.js"),
    include_str!("legend.js"),
    include_str!("inspector.js"),
    include_str!("source.js"),
    include_str!("player.js"),
    include_str!("main.js"),
];

/// Drops frames from `film` until the page is small enough.
pub fn page(film: &mut Film, colourings: &[Colouring], chosen: usize, options: &Options) -> String {
    let layout = Layout::new(&film.program.topology, &film.cast.memories);
    loop {
        let run = describe_run(film, &layout, colourings, chosen, options);
        let page = fill(film, &run, &pack(film, &layout));
        if page.len() < MAX_PAGE_BYTES {
            return page;
        }
        // Frames that lie further apart compress less well, so this may take another round.
        let target = film.reel.bytes() as f64 * 0.9 * MAX_PAGE_BYTES as f64 / page.len() as f64;
        let before = film.reel.frames.len();
        while film.reel.bytes() as f64 > target && film.reel.halve() {}
        if film.reel.frames.len() == before {
            return page;
        }
    }
}

fn fill(film: &Film, run: &Value, packed: &str) -> String {
    let report = &film.end.report;
    let steps = crate::data::counted(film.end.t as usize, "step");
    let hole = |name: &str| match name {
        "name" => escape(&film.program.name),
        "about" => escape(&format!("{} · seed {}", describe(&film.program), film.seed)),
        "sampling" => escape(&film.sampling().unwrap_or_default()),
        "failure" => escape(film.failure().unwrap_or_default()),
        "summary" => steps.clone(),
        "report" => report_rows(report),
        "style" => include_str!("page.css").into(),
        // In JSON, `<` stands only in strings, where this spelling cannot close the element.
        "run" => run.to_string().replace('<', "\\u003c"),
        "film" => packed.into(),
        // The modules share one scope, so their imports are not needed.
        "script" => (MODULES.iter().flat_map(|module| module.split_inclusive('\n')))
            .filter(|line| !line.starts_with("import "))
            .collect(),
        _ => unreachable!("page.html has no other holes"),
    };
    // One pass, so that what fills a hole is never searched for more.
    let mut pieces = include_str!("page.html").split("{{");
    let mut page = String::from(pieces.next().unwrap_or_default());
    for (name, rest) in pieces.filter_map(|piece| piece.split_once("}}")) {
        page.extend([&hole(name), rest]);
    }
    page
}

/// The report's figures and checks, as the terms of a description list.
fn report_rows(report: &Value) -> String {
    let members = |value: &'_ Value| value.as_object().cloned().into_iter().flatten();
    let counts = members(report).filter(|(name, value)| value.is_number() && name != "seed");
    let figures = counts.chain(members(&report["figures"]));
    let checks = report["checks"].as_array().into_iter().flatten().map(|check| {
        let verdict = if check["ok"] == true { "✓ holds" } else { "✗ fails" };
        (verdict.to_owned(), check["message"].as_str().unwrap_or_default().to_owned())
    });
    let rows = figures.map(|(name, value)| (name, value.to_string())).chain(checks);
    rows.map(|(name, value)| format!("<dt>{}</dt><dd>{}</dd>", escape(&name), escape(&value)))
        .collect()
}

/// The `Run` of types.js.
fn describe_run(
    film: &Film,
    layout: &Layout,
    colourings: &[Colouring],
    chosen: usize,
    options: &Options,
) -> Value {
    let (topology, frames) = (&film.program.topology, &film.reel.frames);
    let named_links = if topology.kind == Kind::Complete { 0 } else { topology.links() as i64 };
    let [light, dark] = [Theme::Light, Theme::Dark].map(Theme::palette);
    let marks = Mark::ALL.map(|mark| {
        let [(light, dashed), (dark, _)] = [light, dark].map(|palette| mark_style(mark, palette));
        json!({"name": mark.name(), "colour": {"light": light, "dark": dark}, "dashed": dashed})
    });
    let traffic = frames.iter().map(|it| it.tally.traffic as f64 / it.tally.steps as f64);
    let sources = film.program.sources.files.iter();
    json!({
        "machine": {
            "kind": topology.name(),
            "dims": topology.dims,
            "size": topology.size(),
            "links": (0..named_links).map(|link| topology.link_name(link)).collect::<Value>(),
        },
        "layout": layout,
        "cast": film.cast,
        "tracks": film.cast.tracks.iter().map(|track| track.len()).collect::<Value>(),
        "contexts": film.contexts,
        "frames": {
            "steps": frames.iter().map(|frame| frame.step).collect::<Value>(),
            "contexts": frames.iter().map(|frame| frame.context).collect::<Value>(),
            "queue": frames.iter().map(|frame| frame.tally.longest_queue).collect::<Value>(),
            "traffic": traffic.collect::<Value>(),
        },
        "peak": film.peak,
        "marks": marks,
        "colourings": colourings,
        "colouring": chosen,
        "palettes": {"light": light, "dark": dark},
        "theme": options.theme,
        "fps": options.fps,
        "sources": sources.map(|it| json!({"name": it.name, "text": it.text})).collect::<Value>(),
    })
}

/// The layout's places and the frames, compressed, in Base64. `Film` in film.js reads them.
fn pack(film: &Film, layout: &Layout) -> String {
    let mut bytes = Vec::with_capacity(film.reel.bytes());
    let grains = |place: f64| (place / GRAIN).round() as i32;
    let degree = layout.wires.len() / film.program.topology.size();
    put(&mut bytes, degree as u32);
    for axis in 0..2 {
        let places: Vec<_> = layout.sites.iter().map(|site| grains(site[axis])).collect();
        put_series(&mut bytes, &places, 1);
    }
    let mut put_wires = |part: &dyn Fn(usize, Wire) -> i32| {
        let wires = layout.wires.iter().enumerate();
        let parts: Vec<_> = wires.map(|(k, it)| it.map_or(-1, |it| part(k / degree, it))).collect();
        put_series(&mut bytes, &parts, degree);
    };
    for axis in 0..2 {
        put_wires(&|node, wire| grains(wire.end[axis] - layout.sites[node][axis]));
    }
    put_wires(&|_, wire| wire.far as i32);

    for frame in &film.reel.frames {
        put(&mut bytes, frame.changes.len() as u32);
        let changes = frame.changes.iter().map(|(track, changes)| (Some(*track), changes));
        for (track, pairs) in changes.chain(frame.marks.iter().map(|marks| (None, marks))) {
            track.into_iter().for_each(|track| put(&mut bytes, track as u32));
            put(&mut bytes, pairs.bytes().len() as u32);
            bytes.extend(pairs.bytes());
        }
    }
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::new(3));
    let packed = encoder.write_all(&bytes).and_then(|()| encoder.finish());
    base64::engine::general_purpose::STANDARD.encode(packed.expect("memory takes every write"))
}
