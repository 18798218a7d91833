//! Proofs of sorts that keep their keys in packets.

use super::{assert_proved, assert_refuted, folder_with};
use crate::support::mesh;

/// `body` sorts `q` on a mesh of this shape, with `per` packets at each processor.
fn program(shape: &str, per: usize, body: &str) -> String {
    format!(
        "use \"std/sort\"\nmachine mesh({shape})\nrecord Item {{ key: int }}\n\
         input queue q: Item = pattern(\"random\", per: {per})\noutput q\n\
         let by_key = p => p.key\n{body}\ncheck sorted(q, index: id, by: by_key)\n"
    )
}

#[test]
fn the_block_sort_of_one_key_each_is_proved() {
    for (shape, descending) in
        [("8, 8", false), ("16, 4", true), ("4, 16", false), ("4, 2, 4", true)]
    {
        let index = if descending { "-id" } else { "id" };
        assert_proved(&format!(
            "use \"std/sort\"\nmachine mesh({shape})\ninput var x: int\n\
             sort_block(x, descending: {descending})\ncheck sorted(x, index: {index})"
        ));
    }
}

#[test]
fn the_block_sort_of_several_slots_is_proved() {
    for (shape, slots) in [
        ("4, 4", 1),
        ("4, 4", 2),
        ("4, 4", 3),
        ("4, 4", 4),
        ("8, 4", 2),
        ("8, 2", 5),
        ("2, 2, 2", 3),
    ] {
        assert_proved(&program(shape, slots, &format!("sort_block(q, by_key, slots: {slots})")));
    }
}

#[test]
fn both_links_sort_a_line_in_half_the_steps_and_no_fewer() {
    for slots in [2, 3, 7] {
        let line = |rounds: usize| {
            program("12", slots, &format!("odd_even_at_once(q, {rounds}, by_key, slots: {slots})"))
        };
        assert_proved(&line(12));
        assert_refuted(&line(10), "");
    }
}

#[test]
fn the_halved_column_sort_has_no_round_to_spare() {
    let hasty = "override proc odd_even_at_once(q, rounds, by, slots, descending) {
        replaced(q, if size == 8 and rounds < 8 { rounds - 1 } else { rounds }, by, slots, descending)
    }";
    for slots in [1, 2] {
        let body = format!("{hasty}\nsort_block(q, by_key, slots: {slots})");
        assert_refuted(&program("8, 2", slots, &body), "");
    }
}

#[test]
fn packets_are_followed_into_free_slots() {
    assert_proved(&program("4, 4", 2, "sort_block(q, by_key, slots: 3)"));
    assert_refuted(&program("8", 2, "odd_even_packets(q, 4, by_key, slots: 3)"), "");
}

#[test]
fn schnorr_shamir_is_proved_both_ways() {
    for params in ["-p n=4", "-p n=8", "-p n=8 -p method=published"] {
        mesh(&format!("verify schnorr_shamir {params}")).exits(0).prints("proved");
    }
    let source = mesh("source schnorr_shamir").exits(0).stdout;
    assert_refuted(&source.replace("n / wide * spread", "0"), "-p n=8");
}

#[test]
fn the_proof_names_what_it_leaves_out() {
    let source = program("4", 2, "sort_block(q, by_key, slots: 2)\ncheck hops < 99");
    let report = folder_with(&source).mesh("verify p.mesh --json").exits(0).json();
    let outside = ["the check at p.mesh:8", "inputs without exactly 2 packets at each processor"];
    assert_eq!(report["outside_the_proof"], serde_json::json!(outside));
    let idle = report["never_trade"].as_array().unwrap();
    assert!(idle.iter().all(|it| it["processors"][0] != it["processors"][1]));
}

#[test]
fn what_travels_with_the_keys_decides_nothing() {
    let sort = "sort_line_packets(q, by: p => p.key)";
    let back = "each { key = q[0].key }";
    let cases = [
        (format!("{sort}\nsort_line_packets(q, by: p => p.place)\n{back}"), "has travelled"),
        (format!("{sort}\neach {{ if q[0].place >= 0 {{ key = q[0].key }} }}"), "has travelled"),
        (format!("{sort}\neach {{ if q[0].src == here {{ key = q[0].key }} }}"), "has travelled"),
        (format!("{sort}\nroute p in q {{ toward here }}\n{back}"), "serials"),
        (format!("{sort}\nsort_line_packets(q, p => p.place, slots: 2)\n{back}"), "serials"),
        (format!("together {{ {sort} }} and {{ wait 2; {back} }}"), "another branch"),
        (
            format!(
                "each {{ push(q, Item(key: key)) }}\nsort_line_packets(q, p => p.key, 2)\n{back}"
            ),
            "a copy",
        ),
        (format!("sort_line_packets(q, by: p => p.key % 3)\n{back}"), "cannot tell"),
        (sort.to_string(), "exactly once"),
    ];
    for (body, reason) in cases {
        let source = format!(
            "use \"std/line\"\nmachine mesh(4)\ninput var key: int\n\
             record Item {{ key: int, place: int }}\nqueue q: Item = Item(key: key, place: id)\n\
             {body}\ncheck sorted(key)"
        );
        folder_with(&source).mesh("verify p.mesh").exits(2).says(reason);
    }
}
