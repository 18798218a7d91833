//! Both forms of trace, their filters, and reading one back.

use crate::support::{Folder, mesh};
use meshlang::ir::{FieldId, MemoryId};
use meshlang::machine::{Event, Sink};
use meshlang::trace::{End, Reader, State, Status};
use serde_json::{Value, json};

/// Between them they make every kind of event.
const ON_A_MESH: &str = "machine mesh(3)
record Packet { dest: node, weight: float }
record Pair { key: int, odd: bool }
queue q: Packet
queue done: Packet
var pair = Pair(key: 2 - id, odd: id == 1)
var x = 2 - id
counter turn[2] mod 2
proc linger() {
  var seen = 1
  step { seen = 2 }
}
each { if id == 0 { repeat 2 { push(q, Packet(dest: 2, weight: 0.5)) } } }
phase \"travel\" {
  route p in q {
    toward p.dest
    p.weight = 1.5
    if tick(turn[1]) == 1 { move p to done } else { drop p }
  }
}
exchange(pair, link: if id == 0 { next } else if id == 1 { prev } else { none }, low: id == 0, by: r => r.key)
exchange(x, link: if id == 1 { next } else if id == 2 { prev } else { none }, low: id == 1)
linger()
linger()
";
const ON_A_PRAM: &str = "machine pram(2, access: crew)
input rom a[2]: int = pattern(\"reverse\")
shared cell[2]: int
var x = 0
step { x = a[id] + 4 }
step { cell[id] = x }
step { if id == 0 { multicast [x, 4] to cell[0] } }
step { if id == 1 { x = decode(cell[0], [x]) } }
";
/// Written by the first release. Every later one must read them: never record them again.
const RELEASED: [&str; 2] =
    [include_str!("format1_mesh.jsonl"), include_str!("format1_pram.jsonl")];

fn trace(arguments: &str) -> Vec<Value> {
    let folder = Folder::new();
    folder.write("one.csv", "src,dest\n0,29\n");
    folder.mesh(&format!("run {arguments} --trace t.jsonl")).exits(0);
    folder.read("t.jsonl").lines().map(|line| line.parse().unwrap()).collect()
}

struct Replay(State, Vec<(u64, Event)>);

impl Sink for Replay {
    fn event(&mut self, t: u64, event: &Event) {
        self.0.apply(event);
        self.1.push((t, event.clone()));
    }
}

fn replay(text: &str) -> Result<(Replay, End), String> {
    let (recording, reader) = Reader::open("t.jsonl", text.as_bytes()).map_err(|it| it.message)?;
    let mut replay = Replay(State::new(&recording.program), Vec::new());
    let end = reader.replay(&recording, &mut replay).map_err(|it| it.message)?;
    Ok((replay, end))
}

#[test]
fn a_packets_path_can_be_read_from_the_trace() {
    let lines = trace("greedy -p n=8 --input one.csv");
    assert_eq!(
        json!([lines[0]["format"], lines[0]["machine"]["kind"], lines[0]["machine"]["dims"]]),
        json!([1, "mesh", [8, 8]])
    );
    let hops: Vec<_> = lines.iter().filter(|it| it["ev"] == "hop").map(|it| &it["to"]).collect();
    assert_eq!(hops, [1, 2, 3, 4, 5, 13, 21, 29]);
    let place = lines.iter().find(|it| it["ev"] == "place").unwrap();
    assert_eq!(json!([place["t"], place["queue"], place["fields"]]), json!([0, "q", {"dest": 29}]));
}

#[test]
fn filters_keep_exactly_what_they_name() {
    let all = trace("greedy -p n=4");
    let filtered = |filter: &str, keep: fn(&Value) -> bool| {
        let lines = trace(&format!("greedy -p n=4 --trace-only {filter}"));
        let kept: Vec<_> = all[1..all.len() - 1].iter().filter(|it| keep(it)).cloned().collect();
        assert!(!kept.is_empty());
        assert_eq!(lines[1..lines.len() - 1], kept, "{filter}");
    };
    filtered("steps=1..3", |it| it["t"] == 1 || it["t"] == 2);
    filtered("steps=..=1,packet=5", |it| it["t"].as_u64() <= Some(1) && it["packet"] == 5);
    filtered("node=6", |it| ["node", "from", "to"].iter().any(|&key| it[key] == 6));
    for bad in ["steps=3..3", "nodes=1", "packet=x", "node=64"] {
        mesh(&format!("run greedy --trace t.txt --trace-only {bad}")).exits(2);
    }
}

#[test]
fn replaying_a_trace_gives_the_output() {
    let folder = Folder::new();
    folder.mesh("run shearsort -p n=5 --trace t.jsonl --output traced.txt").exits(0);
    folder.mesh("run shearsort -p n=5 --output plain.txt").exits(0);
    let (Replay(state, _), _) = replay(&folder.read("t.jsonl")).unwrap();
    assert_eq!(state.field(FieldId(0)), folder.numbers::<i64>("plain.txt"));
    assert_eq!(folder.read("traced.txt"), folder.read("plain.txt"));
}

#[test]
fn released_traces_are_still_read() {
    let (Replay(state, _), end) = replay(RELEASED[0]).unwrap();
    assert_eq!([0, 1, 2].map(|id| state.field(FieldId(id))), [[1, 2, 0], [1, 0, 0], [2, 0, 1]]);
    let packets: Vec<_> = state.packets.values().map(|it| (it.node, &it.values[..])).collect();
    assert_eq!(packets, [(2, &[2, 1.5f64.to_bits() as i64][..])]);
    assert_eq!((end.status, end.t), (Status::Finished, 7));
    let (Replay(state, _), _) = replay(RELEASED[1]).unwrap();
    assert_eq!([state.field(FieldId(0)), state.memory(MemoryId(1))], [[5, 5], [1, 4]]);
}

#[test]
fn events_are_still_written_as_released() {
    let events = |text: &str| -> Vec<Value> {
        let lines = text.lines().skip(1).map(|line| line.parse::<Value>().unwrap());
        // A format may gain kinds of event, and keys.
        let later = ["end", "across", "clash"];
        let mut events: Vec<_> =
            lines.filter(|it| later.iter().all(|kind| it["ev"] != *kind)).collect();
        for verb in events.iter_mut().filter_map(|it| it.get_mut("verbs")?.as_array_mut()).flatten()
        {
            verb.as_object_mut().unwrap().retain(|key, _| key != "callers" && key != "idles");
        }
        events
    };
    for (program, released) in [ON_A_MESH, ON_A_PRAM].into_iter().zip(RELEASED) {
        let folder = Folder::new();
        folder.write("sample.mesh", program).mesh("run sample.mesh --trace t.jsonl").exits(0);
        assert_eq!(events(&folder.read("t.jsonl")), events(released));
    }
}

#[test]
fn the_text_form_draws_each_step() {
    let folder = Folder::new();
    folder.write("grid.mesh", ON_A_MESH).write("pram.mesh", ON_A_PRAM);
    let traces = [
        "grid.mesh",
        "pram.mesh",
        "grid.mesh --trace-only packet=1",
        "grid.mesh --trace-only steps=5",
    ];
    let traces = traces.map(|it| {
        format!("$ {it}\n{}", folder.mesh(&format!("run {it} --trace -")).exits(0).stdout)
    });
    insta::assert_snapshot!(traces.join("\n"));
    mesh("run greedy -p n=512 --trace t.txt").exits(2).says(".jsonl");
}

#[test]
fn a_cut_off_or_foreign_trace_is_named_as_such() {
    let whole = RELEASED[0];
    let error = |text: &str| replay(text).err().unwrap();
    for end in (20..whole.len() - 1).step_by(23).filter(|&end| whole.is_char_boundary(end)) {
        assert!(error(&whole[..end]).contains("cut off"), "{}", error(&whole[..end]));
    }
    assert!(error("{\"traceEvents\": []}\n").contains("not a Mesh trace"));
    assert!(error("").contains("not a Mesh trace"));
    assert!(error(&whole.replace("\"format\":1", "\"format\":2")).contains("format 2"));
    assert!(error(&whole.replace("\"to\":2", "\"to\":3")).contains("no processor 3"));
    assert!(error(&whole.replace("[3]", "[1000000,1000000]")).contains("damaged"));
    assert!(replay(&whole.replace("\"ev\":\"wait\"", "\"ev\":\"later\",\"more\":1")).is_ok());
}

#[test]
fn a_failed_run_closes_its_trace_with_the_reason() {
    let folder = Folder::new();
    folder.mesh("run greedy --max-steps 2 --trace t.jsonl").exits(1);
    let (_, end) = replay(&folder.read("t.jsonl")).unwrap();
    assert_eq!((end.status, end.t, end.error.is_some()), (Status::Failed, 2, true));
    folder.write("a.mesh", "machine mesh(2)\nvar x = 0\nstep { x = 1 / id }");
    folder.mesh("run a.mesh --trace t.jsonl").exits(1);
    assert!(replay(&folder.read("t.jsonl")).unwrap().1.error.unwrap().contains("zero"));
}
