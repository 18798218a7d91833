//! Routes that can never end are refused; those that only take long are not.

use super::{error, steps_and_hops};

#[test]
fn a_route_that_cannot_end_names_a_packet_and_its_place() {
    for (itinerary, how) in [
        ("toward p.dest; wait while true", "packet 0, now at processor 3, waits for ever"),
        ("wait while flag == 0; flag = 1", "packet 0, now at processor 1, waits for ever"),
        ("wait while count(q) > 0", "waits for ever"),
        ("wait while now >= 0", "waits for ever"),
        ("while true { hop if random(2) == 0 { next } else { prev } }", "a loop without an exit"),
        ("while here != 4 { hop next; hop next }", "goes round in circles"),
        (
            "while here != 4 { hop next; hop next; flag += 1; p.dest = here }",
            "goes round in circles",
        ),
        ("while flag == 0 { toward 0; toward 3 }", "goes round in circles"),
    ] {
        let message =
            error("torus(6)", &[(1, 3)], &format!("var flag = 0\nroute p in q {{ {itinerary} }}"));
        assert!(
            message.contains("can never end") && message.contains(how),
            "{itinerary}: {message}"
        );
    }
}

#[test]
fn a_route_that_ends_in_the_end_is_not_refused() {
    for (itinerary, steps) in [
        ("for lap in 0..600 { hop next }", 600),
        ("while flag < 100 { flag += 1; hop next }", 600),
        ("while now < 600 { hop next }", 600),
        ("wait while now % 600 != 599", 599),
        ("while true { hop next; if now == 600 { drop p } }", 600),
    ] {
        let code = format!("var flag = 0\nroute p in q {{ {itinerary} }}");
        assert_eq!(steps_and_hops("torus(6)", &[(1, 3)], &code).0, steps, "{itinerary}");
    }
}

#[test]
fn another_branch_may_still_free_a_packet() {
    let code = "var go = false
        queue r: Packet
        together { route p in q { while not go { hop next } } }
        and { route p in r lasting 500 {}; each { go = true } }";
    assert_eq!(steps_and_hops("torus(6)", &[(1, 3)], code).0, 501);
}
