use super::{figure, for_all, read_queue, write_queue};
use crate::support::Folder;
use proptest::collection::vec;

/// A folder whose `test.mesh` is `body`, on a mesh with these options.
fn program(machine: &str, body: &str) -> Folder {
    let folder = Folder::new();
    let modules =
        ["counters", "local", "sort", "unshuffle"].map(|it| format!("use \"std/{it}\"\n"));
    folder.write("test.mesh", format!("{}machine mesh({machine})\n{body}\n", modules.concat()));
    folder
}

const SHAPES: [(&str, usize); 8] = [
    ("8", 8),
    ("1, 8", 8),
    ("8, 1", 8),
    ("2, 16", 32),
    ("16, 4", 64),
    ("16, 16", 256),
    ("4, 8, 4", 128),
    ("4, 4, 4, 4", 256),
];

#[test]
fn a_block_sort_orders_a_var_in_any_shape_and_either_direction() {
    for (shape, size) in SHAPES {
        for descending in [false, true] {
            let body =
                format!("input var x: int\noutput x\nsort_block(x, descending: {descending})");
            let folder = program(shape, &body);
            for_all(2, vec(0..1000i64, size), |mut keys| {
                folder.write_lines("in.txt", &keys);
                folder.report("test.mesh --input in.txt --output out.txt");
                keys.sort_by_key(|&key| if descending { -key } else { key });
                assert_eq!(folder.numbers::<i64>("out.txt"), keys, "{shape}");
            });
        }
    }
}

#[test]
fn a_block_sort_packs_uneven_queues_within_their_slots() {
    for (shape, size) in SHAPES {
        for slots in [1, 2, 3] {
            let body = format!(
                "record Item {{ key: int }}\ninput queue q: Item\noutput q\n\
                 sort_block(q, by: p => p.key, slots: {slots})"
            );
            let folder = program(&format!("{shape}, queue: {slots}"), &body);
            for_all(1, vec(vec(0..20usize, 0..=slots), size), |queues| {
                let at = |node: usize| queues[node].iter().map(move |&key| (node, key));
                let packets: Vec<_> = (0..size).flat_map(at).collect();
                write_queue(&folder, "key", &packets);
                folder.report("test.mesh --input in.csv --output out.csv");

                let mut keys = queues.concat();
                keys.sort_unstable();
                let wanted = keys.iter().enumerate().map(|(rank, &key)| (rank / slots, key));
                let found = read_queue(&folder).into_iter().map(|[node, _, key]| (node, key));
                assert!(found.eq(wanted), "{shape} with {slots} slots");
            });
        }
    }
}

#[test]
fn a_block_sort_takes_steps_in_proportion_to_the_side() {
    let body = "var x = -id\nsort_block(x)\ncheck x == id + 1 - size, \"sorted\"";
    for (shape, most) in [("4, 4", 7 * 4), ("128, 128", 7 * 128), ("16, 16, 16", 27 * 16)] {
        assert!(figure(&program(shape, body).report("test.mesh"), "steps") < most, "{shape}");
    }
}

#[test]
fn two_slots_cost_a_block_sort_what_one_does() {
    for slots in [2, 3, 8] {
        let body = format!(
            "record Item {{ key: int }}\ninput queue q: Item = pattern(\"reverse\", per: {slots})\n\
             sort_block(q, by: p => p.key, slots: {slots})"
        );
        let steps = figure(&program("32, 32", &body).report("test.mesh"), "steps");
        assert!(10 * steps <= 36 * slots * 32, "{slots} slots take {steps} steps");
    }
}

#[test]
fn an_unshuffle_deals_places_out_in_turn() {
    let body = "record Item { from: int }\ninput queue q: Item = pattern(\"identity\")\noutput q\n\
                unshuffle(q, axis: 0, k: 3)";
    let folder = program("12", body);
    folder.report("test.mesh --output out.csv");
    let order: Vec<usize> = read_queue(&folder).into_iter().map(|[_, _, from]| from).collect();
    assert_eq!(order, [0, 3, 6, 9, 1, 4, 7, 10, 2, 5, 8, 11]);
}

#[test]
fn the_check_of_lemma_3_1_fails_on_blocks_that_were_not_sorted() {
    let body = |sort: &str| {
        format!(
            "record Item {{ kind: int }}\nqueue q: Item\neach {{ push(q, Item(kind: col % 2)) }}\n\
             {sort}\ncheck_unshuffle(q, b: 4, m: 8, kind: p => p.kind, kinds: 2)"
        )
    };
    program("8, 8", &body("")).mesh("run test.mesh").exits(1);
    let sort = "within blocks(4, 4) { sort_block(q, by: p => p.kind) }";
    program("8, 8", &body(sort)).report("test.mesh");
}

#[test]
fn the_two_counters_of_a_band_skip_no_row() {
    // Five packets from above and three from below, for a band of four rows.
    let body = "record Packet { dest: node }\nqueue q: Packet\ncounter turn[1] mod 4\n\
                each { if id < 5 or id > 12 { push(q, Packet(dest: 8)) } }\n\
                route p in q { enter_band(turn, 0, 4, p.dest, axis: 0, a: 4) }\n\
                check count(q) == (if id / 4 == 2 { 2 } else { 0 }), \"two in each row\"";
    program("16", body).report("test.mesh");
}
