//! Belts and whole-route schedules against plain stepping: every packet in its place in its queue,
//! every variable, every figure and every error, at the end and at pauses on the way.

use meshlang::ir::{FieldId, QueueId, Storage};
use meshlang::machine::{Machine, Settings};
use meshlang::session::Script;

const GRIDS: [&str; 10] = [
    "mesh(16, 16)",
    "mesh(7, 19)",
    "mesh(70)",
    "mesh(1, 9)",
    "mesh(5, 4, 6)",
    "mesh(12, 12, queue: 5)",
    "torus(12, 12)",
    "torus(2, 11)",
    "torus(67)",
    "torus(5, 6, 3)",
];

const OTHERS: [&str; 4] =
    ["hypercube(7)", "hypercube(1)", "hypercube(6, queue: 4)", "butterfly(4)"];

/// How many packets a processor makes, and where each goes.
const TRAFFIC: [(&str, &str); 8] = [
    ("1", "random(size)"),
    ("1", "size - 1 - id"),
    ("1", "(id * 11 + 3) % size"),
    ("1", "(id + size / 2) % size"),
    ("1", "size / 3"),
    ("random(2)", "random(size)"),
    ("random(7)", "random(size)"),
    ("3", "if random(4) == 0 { size / 2 } else { random(size) }"),
];

const ANYWHERE: [&str; 23] = [
    "route p in q { toward p.dest }",
    "route p in q { toward p.dest priority -left }",
    "route p in q { toward p.dest priority (p.weight % 3, left + p.weight) }",
    "route p in q { toward p.dest priority -p.src }",
    "route p in q { toward p.dest priority (p.weight * (1 << 40), 0, 1, -left) }",
    "route p in q { toward p.dest priority (here * 7 + p.weight) % 5 }",
    "route p in q { toward p.dest priority (now + p.weight) % 3 }",
    "route p in q where p.weight % 2 == 0 { toward p.dest }; route p in q { toward p.src }",
    "route p in q lasting 40 { toward p.dest }",
    "phase \"out\" { route p in q { toward p.dest } }; phase \"back\" { route p in q { toward p.src } }",
    "each { if id % 3 == 0 { push(wide, Wide(a: 1, b: 2, c: 3, d: 4)) } }; route p in q { toward p.dest }",
    "route p in q { toward node_of(random(size)); toward p.dest }",
    "route p in q { toward p.dest; p.weight = tick(turn); toward p.src priority p.weight; x += now }",
    "route p in q { let start = random(20); wait while now < start; toward p.dest; move p to r }",
    "route p in q { toward p.dest; if count(r) > 0 { toward p.src }; move p to r }",
    "route p in q { toward p.dest priority count(q) + left; x = count(q) }",
    "route p in q { toward p.dest; for other in q { x = (x * 3 + other.weight) % 1000 } }",
    "together { route p in q where id % 2 == 0 { toward q[0].dest; move p to r } }
     and { step {}; route p in r where id < size / 2 { toward r[count(r) - 1].src } }",
    "route p in q { copy c { toward c.src / 2; move c to r }; toward p.dest; if p.weight % 2 == 0 { drop p } }",
    "each { for p in q { if p.weight % 2 == 0 { move p to r } } }
     together { route p in q { toward p.dest } }
     and { repeat 3 { step {} }; phase \"late\" { route p in r { toward p.dest priority (1, left) } } }",
    "together { route p in q { toward p.dest priority x + p.weight } }
     and { for t in 0..12 { step { if t % 4 == 0 { x = count(q) * id % 7 } } } }",
    "together { route p in q { toward p.dest } }
     and { repeat 4 { step {}; step {}; each { if id % 5 == 0 { push(q, Packet(dest: 0, weight: 9)) } } } }",
    "proc brief() { var a = 0; var b = 0; each { push(wide, Wide(a: a, b: b, c: 0, d: 0)) }; step {} }
     together { route p in q { toward p.dest } } and { repeat 5 { step {} }; brief() }",
];

const ON_PLANES: [&str; 7] = [
    "route p in q { toward p.dest order [0, 1] }",
    "within rows { route p in q { toward node_of(p.dest % size) } }",
    "route p in q { toward p.dest priority -(abs(row_of(p.dest) - row) + abs(col_of(p.dest) - col)) }",
    "route p in q {
       while here != p.dest {
         let across = if col_of(p.dest) > col { east } else { west }
         let along = if row_of(p.dest) > row { south } else { north }
         hop if row == row_of(p.dest) { across } else if col == col_of(p.dest) { along }
           else if (count(q)@across ?? 0) <= (count(q)@along ?? 0) { across } else { along }
       }
     }",
    "route p in q { toward p.dest; while x > 0 and col > 0 { hop west priority p.weight }; x += 1 }",
    "each { if col == 0 { push(r, Packet(dest: 0, weight: 0)) } }
     together { route p in q { toward p.dest } }
     and { repeat side(1) - 1 { step { x = x@north ?? id; for p in r { send p to east } } } }",
    "each { if col < 6 { for p in q { drop p }; push(r, Packet(dest: 0, weight: random(50))) } }
     together { route p in q { wait while now < 4; toward p.dest; x += count(r) } }
     and {
       within region(0..side(0), 0..6) { within rows { for t in 0..8 {
         let low = (id + t) % 2 == 0
         exchange(r, link: if low { next } else { prev }, low: low, by: p => p.weight, slots: 2)
       } } }
     }",
];

fn source(machine: &str, (count, dest): (&str, &str), code: &str) -> String {
    format!(
        "machine {machine}
         record Packet {{ dest: node, weight: int }}
         record Wide {{ a: int, b: int, c: int, d: int }}
         queue q: Packet
         queue r: Packet
         queue wide: Wide
         var x = 0
         counter turn mod 5
         each {{ for k in 0..({count}) {{ push(q, Packet(dest: node_of({dest}), weight: random(100))) }} }}
         {code}"
    )
}

/// Runs on until `until`, and describes all that can be seen then.
fn observe(machine: &mut Machine, until: u64) -> String {
    if let Err(fault) = machine.advance(until, None) {
        return format!("{} at {:?}", fault.diagnostic.message, fault.node);
    }
    let program = machine.program();
    let fields = (0..program.fields.len() as u32)
        .map(FieldId)
        .filter(|&field| machine.is_declared(Storage::Field(field)));
    let queues = (0..program.queues.len() as u32)
        .map(QueueId)
        .filter(|&queue| machine.is_declared(Storage::Queue(queue)));
    let mut lines = vec![format!("{:?}", machine.figures())];
    lines.extend(fields.map(|field| format!("{:?}", machine.field(field))));
    for queue in queues {
        let held =
            (0..program.topology.size() as u32).map(|node| (node, machine.packets(queue, node)));
        lines.extend(
            held.filter(|(_, packets)| !packets.is_empty())
                .map(|held| format!("{queue:?} {held:?}")),
        );
    }
    lines.join("\n")
}

#[track_caller]
fn compare(source: &str, seed: u64) {
    let script = Script::from_text("test", source).and_then(|script| script.compile(&[], &[]));
    let compiled = script.unwrap_or_else(|error| panic!("{}\n{source}", error.message()));
    let start = |fast_paths| {
        compiled.machine(Vec::new(), Settings { seed, fast_paths, ..Settings::default() })
    };
    let same = |fast: &str, plain: &str, when: &str| {
        let difference = fast.lines().zip(plain.lines()).find(|(fast, plain)| fast != plain);
        assert!(fast == plain, "{when}, seed {seed}: {difference:#?}\n{source}");
    };
    let (mut plain, mut paused) = (start(false), start(true));
    let pause = 2 + seed % 9;
    same(&observe(&mut paused, pause), &observe(&mut plain, pause), "paused");
    let end = observe(&mut plain, u64::MAX);
    same(&observe(&mut paused.clone(), u64::MAX), &end, "resumed");
    same(&observe(&mut start(true), u64::MAX), &end, "at the end");
}

/// Tries each program on each machine, with `kinds` kinds of traffic in rotation.
fn compare_all(machines: &[&str], programs: &[&str], kinds: usize) {
    for (m, machine) in machines.iter().enumerate() {
        for (p, code) in programs.iter().enumerate() {
            for kind in m + 3 * p..m + 3 * p + kinds {
                compare(&source(machine, TRAFFIC[kind % TRAFFIC.len()], code), (kind + m) as u64);
            }
        }
    }
}

#[test]
fn a_lone_toward_under_every_traffic() {
    compare_all(&[&GRIDS[..], &OTHERS].concat(), &ANYWHERE[..3], TRAFFIC.len());
}

#[test]
fn itineraries_on_grids() {
    compare_all(&GRIDS, &ANYWHERE[3..], 1);
}

#[test]
fn itineraries_on_other_machines() {
    compare_all(&OTHERS, &ANYWHERE[3..], 1);
}

#[test]
fn towards_in_a_loop_of_hops_on_butterflies() {
    let detours =
        "route p in q { repeat 3 { hop [cross, straight]; toward p.dest; toward p.src } }";
    compare_all(&["butterfly(1)", "butterfly(2)", "butterfly(5)"], &[detours], 4);
}

#[test]
fn itineraries_on_planes() {
    compare_all(&["mesh(16, 16)", "mesh(7, 19, words: 4)", "torus(12, 12)"], &ON_PLANES, 3);
}

#[test]
fn machines_large_enough_for_several_tasks() {
    for machine in ["mesh(130, 128)", "mesh(26, 25, 27)", "hypercube(15)"] {
        for traffic in [TRAFFIC[0], TRAFFIC[2]] {
            compare(&source(machine, traffic, ANYWHERE[0]), 1);
        }
    }
}

/// Code for lanes leaves out a test that the first values cannot pass. Later ones can.
#[test]
fn a_loop_of_hops_heeds_values_that_outgrow_its_first() {
    let tolls = |code: &str| {
        let source = format!(
            "machine torus(4, 4)
            record Packet {{ tolls: int }}
            queue q: Packet
            var paid = 0
            output paid
            var gate = 0
            each {{ push(q, Packet(tolls: 0)) }}
            {code}
            each {{ paid = sum(p.tolls for p in q) }}"
        );
        let machine = crate::support::run_source(&source, &[]).unwrap();
        crate::support::column(&machine, "paid").iter().sum::<i64>()
    };
    let latecomers = "route p in q {
      wait p.src / 8 * 3
      repeat 9 { hop east; if p.src >= 8 { p.tolls += 1 } }
    }";
    assert_eq!(tolls(latecomers), 8 * 9);
    let gate_in_step_4 = "together {
      route p in q { repeat 9 { hop east; if gate >= 8 { p.tolls += 1 } } }
    } and { wait 3; step { gate = 8 } }";
    assert_eq!(tolls(gate_in_step_4), 16 * 6);
}
