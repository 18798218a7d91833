//! The HTML player: one file that holds its style, its script and the film.

use super::colouring::Colouring;
use super::film::codec::{put, put_series};
use super::film::{Film, Mark};
use super::layout::{Layout, Wire};
use super::{Show, heading, still::mark_style};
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
const MODULES: [&str; 25] = [
    include_str!("dom.js"),
    include_str!("codec.js"),
    include_str!("film.js"),
    include_str!("journey.js"),
    include_str!("colour.js"),
    include_str!("painter.js"),
    include_str!("pose.js"),
    include_str!("camera.js"),
    include_str!("stage.js"),
    include_str!("arrows.js"),
    include_str!("buffers.js"),
    include_str!("overlay.js"),
    include_str!("screen.js"),
    include_str!("phases.js"),
    include_str!("lane.js"),
    include_str!("timeline.js"),
    include_str!("legend.js"),
    include_str!("inspector.js"),
    include_str!("source.js"),
    include_str!("report.js"),
    include_str!("player.js"),
    include_str!("keys.js"),
    include_str!("fields.js"),
    include_str!("address.js"),
    include_str!("main.js"),
];

/// Drops frames from the films until the page is small enough.
pub fn page(films: &mut [Film], show: &Show) -> String {
    let layout = |film: &Film| Layout::new(&film.program.topology, &film.cast.memories);
    let layouts: Vec<_> = films.iter().map(layout).collect();
    loop {
        let runs = || films.iter().zip(&layouts);
        let described = runs()
            .zip(show.colourings)
            .map(|((film, layout), all)| describe_run(film, layout, all));
        let packed: Vec<_> = runs().map(|(film, layout)| pack(film, layout)).collect();
        let page = fill(films, &describe_show(described.collect(), show), &packed.join(" "));
        if page.len() < MAX_PAGE_BYTES {
            return page;
        }
        let mut is_smaller = false;
        for Film { reel, .. } in &mut *films {
            // Frames that lie further apart compress less well, so this may take another round.
            let target = reel.bytes() as f64 * 0.9 * MAX_PAGE_BYTES as f64 / page.len() as f64;
            let before = reel.frames.len();
            while reel.bytes() as f64 > target && reel.halve() {}
            is_smaller |= reel.frames.len() < before;
        }
        if !is_smaller {
            return page;
        }
    }
}

fn fill(films: &[Film], show: &Value, packed: &str) -> String {
    let (title, about) = heading(films);
    let longest = super::longest(films);
    let hole = |name: &str| match name {
        "name" => escape(&title),
        "about" => escape(&about),
        "excerpt" => escape(&longest.excerpt().unwrap_or_default()),
        "sampling" => escape(&longest.sampling().unwrap_or_default()),
        "style" => include_str!("page.css").into(),
        // In JSON, `<` stands only in strings, where this spelling cannot close the element.
        "show" => show.to_string().replace('<', "\\u003c"),
        "films" => packed.into(),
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

/// The report's figures and checks, each as a name and a text.
fn report_rows(report: &Value) -> Vec<(String, String)> {
    let members = |value: &'_ Value| value.as_object().cloned().into_iter().flatten();
    let counts = members(report).filter(|(name, value)| value.is_number() && name != "seed");
    let figures = counts.chain(members(&report["figures"]));
    let checks = report["checks"].as_array().into_iter().flatten().map(|check| {
        let verdict = if check["ok"] == true { "✓ holds" } else { "✗ fails" };
        (verdict.to_owned(), check["message"].as_str().unwrap_or_default().to_owned())
    });
    figures.map(|(name, value)| (name, value.to_string())).chain(checks).collect()
}

/// The `Show` of types.js.
fn describe_show(runs: Vec<Value>, show: &Show) -> Value {
    let [light, dark] = [Theme::Light, Theme::Dark].map(Theme::palette);
    let marks = Mark::ALL.map(|mark| {
        let [(light, dashed), (dark, _)] = [light, dark].map(|palette| mark_style(mark, palette));
        json!({"name": mark.name(), "colour": {"light": light, "dark": dark}, "dashed": dashed})
    });
    json!({
        "runs": runs,
        "comparison": show.comparison,
        "marks": marks,
        "colouring": show.chosen[0],
        "palettes": {"light": light, "dark": dark},
        "theme": show.options.theme,
        "fps": show.options.fps,
    })
}

/// The `Run` of types.js.
fn describe_run(film: &Film, layout: &Layout, colourings: &[Colouring]) -> Value {
    let topology = &film.program.topology;
    let frames = &film.reel.frames;
    let named_links = if topology.kind == Kind::Complete { 0 } else { topology.links() as i64 };
    let sources = film.program.sources.files.iter();
    let vertices = topology.vertices().iter();
    let phases = film.course.phases.iter();
    json!({
        "name": film.name,
        "machine": {
            "kind": topology.name(),
            "dims": topology.dims,
            "hasBuffers": topology.buffers.is_some(),
            "size": topology.size(),
            "vertices": vertices.map(|vertex| vertex.to_string()).collect::<Value>(),
            "links": (0..named_links).map(|link| topology.link_name(link)).collect::<Value>(),
        },
        "layout": layout,
        "cast": film.cast,
        "tracks": film.cast.tracks.iter().map(|track| track.len()).collect::<Value>(),
        "contexts": film.contexts,
        "frames": {
            "steps": frames.iter().map(|frame| frame.step).collect::<Value>(),
            "contexts": frames.iter().map(|frame| frame.context).collect::<Value>(),
            "queue": frames.iter().map(|frame| frame.reading.queue).collect::<Value>(),
            "traffic": frames.iter().map(|frame| frame.reading.traffic).collect::<Value>(),
            "words": frames.iter().map(|frame| frame.reading.words).collect::<Value>(),
        },
        "last": film.last,
        "length": film.length,
        "isBroken": film.is_broken,
        "isExcerpt": film.excerpt().is_some(),
        "bars": film.course.bars,
        "phases": phases.map(|(name, spans)| json!({"name": name, "spans": spans})).collect::<Value>(),
        "peak": film.peak,
        "has": film.has,
        "cuts": film.cuts,
        "histograms": film.histograms,
        "failures": film.failures,
        "report": report_rows(&film.report),
        "colourings": colourings,
        "sources": sources.map(|it| json!({"name": it.name, "text": it.text})).collect::<Value>(),
    })
}

/// The layout's places and the frames, compressed, in Base64. `Film` in film.js reads them.
fn pack(film: &Film, layout: &Layout) -> String {
    let mut bytes = Vec::with_capacity(film.reel.bytes());
    let grains = |place: f64| (place / GRAIN).round() as i32;
    // Where all processors have the same links, each wire is much like that of the one before.
    let period = (layout.wires.len() / film.program.topology.size()).max(1);
    put(&mut bytes, period as u32);
    let firsts: Vec<_> = layout.links.first.iter().map(|&first| first as i32).collect();
    put_series(&mut bytes, &firsts, 1);
    for axis in 0..2 {
        let places: Vec<_> = layout.sites.iter().map(|site| grains(site[axis])).collect();
        put_series(&mut bytes, &places, 1);
    }
    let mut put_wires = |part: &dyn Fn(Wire) -> i32| {
        let parts: Vec<_> = layout.wires.iter().map(|wire| wire.map_or(-1, part)).collect();
        put_series(&mut bytes, &parts, period);
    };
    for axis in 0..2 {
        put_wires(&|wire| grains(wire.end[axis] - layout.sites[wire.near as usize][axis]));
    }
    put_wires(&|wire| wire.far as i32);

    for frame in &film.reel.frames {
        put(&mut bytes, frame.changes.len() as u32);
        let changes = frame.changes.iter().map(|(track, changes)| (Some(*track), changes));
        for (track, pairs) in changes.chain(frame.happenings().map(|pairs| (None, pairs))) {
            track.into_iter().for_each(|track| put(&mut bytes, track as u32));
            put(&mut bytes, pairs.bytes().len() as u32);
            bytes.extend(pairs.bytes());
        }
    }
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::new(3));
    let packed = encoder.write_all(&bytes).and_then(|()| encoder.finish());
    base64::engine::general_purpose::STANDARD.encode(packed.expect("memory takes every write"))
}
