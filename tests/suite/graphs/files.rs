//! A graph from a file, whose names for its vertices hold in every other file.

use crate::support::Folder;

const ROUTER: &str = "input const edges: Edge = [Edge(from: 0, to: 1)]
    machine graph(edges)
    record Packet { dest: node }
    input queue q: Packet
    input var weight: int = 0
    route p in q { toward p.dest }
    output q
    output weight
    output first = neighbour(port(0)) ?? here";

fn folder(edges: &str) -> Folder {
    let folder = Folder::new();
    folder.write("p.mesh", ROUTER).write("edges.csv", edges);
    folder
}

#[test]
fn names_go_in_and_come_out_as_given() {
    let folder = folder("from,to\nbo,ada\nbo,\"cy, jr\"\n\"cy, jr\",=1+1\n");
    folder.write("q.csv", "src,dest\nada,=1+1\n\"cy, jr\",bo\n");
    folder.write("w.csv", "vertex,weight\nbo,2\n\"cy, jr\",3\nada,1\n'=1+1,0\n");
    let inputs = "p.mesh -i edges=edges.csv -i q=q.csv -i weight=w.csv";
    let report = folder.report(&format!("{inputs} -o q=out.json -o weight=out.csv"));
    assert_eq!((&report["hops"], report.get("tables")), (&4.into(), None));
    assert_eq!(folder.read("out.csv"), "vertex,weight\n'=1+1,0\nada,1\nbo,2\n\"cy, jr\",3\n");
    assert!(folder.read("out.json").contains(r#"{"node": "bo", "id": 1, "dest": "bo"}"#));
    folder.mesh(&format!("run {inputs}")).exits(0).prints("(vertex ");
}

#[test]
fn numbers_from_one_are_not_taken_for_ids() {
    let folder = folder("1,2\n2,3\n");
    folder.write("q.csv", "src,dest\n1,3\n");
    let report = folder.report("p.mesh -i edges=edges.csv -i q=q.csv -o first=first.txt");
    assert_eq!(report["hops"], 2);
    assert_eq!(folder.read("first.txt"), "# vertex first\n1 2\n2 1\n3 2\n");
    folder.write("q.csv", "src,dest\n1,3\n2,0\n");
    folder
        .mesh("run p.mesh -i edges=edges.csv -i q=q.csv")
        .exits(2)
        .says("line 3")
        .says("no vertex 0");
}

#[test]
fn a_destination_out_of_reach_is_named_as_the_file_has_it() {
    let folder = folder("from,to\nada,bo\ncy,di\n");
    folder.write("q.csv", "src,dest\nada,di\n");
    let ran = folder.mesh("run p.mesh -i edges=edges.csv -i q=q.csv").exits(1);
    ran.says("no path leads to processor 3 (vertex di)").says("packet 0");
}

#[test]
fn vertices_without_edges_are_processors() {
    let folder = folder("");
    folder.write("g.dot", "graph { a -- b; z }");
    assert_eq!(folder.report("p.mesh -i edges=g.dot")["processors"], 3);
}

#[test]
fn edges_that_rules_read_are_a_free_table() {
    let folder = folder("0,1\n");
    folder.write("reads.mesh", format!("{ROUTER}\nvar x = edges[id % len(edges)].to"));
    assert_eq!(folder.report("reads.mesh")["tables"]["edges"], 1);
}

#[test]
fn a_misspelt_vertex_is_named() {
    let folder = folder("from,to\nada,bo\n");
    folder.write("q.csv", "src,dest\nada,bo\nbo,adda\n");
    let ran = folder.mesh("run p.mesh -i edges=edges.csv -i q=q.csv").exits(2);
    ran.says("line 3").says("no vertex `adda`");
}

#[test]
fn a_router_on_a_graph_from_a_file_is_checked_and_proved() {
    let folder = folder("from,to\na,b\nb,c\nc,d\nd,e\n");
    folder.write("ring.csv", folder.read("edges.csv") + "e,a\n").write(
        "r.mesh",
        "use \"std/traffic\"\ninput const edges: Edge\nmachine graph(edges, buffer: buffer)\n\
         under_load(p => { toward p.dest })",
    );
    folder.mesh("check r.mesh").exits(2).says("no edges");
    folder.mesh("check r.mesh -i edges.csv").exits(0);
    folder.mesh("verify r.mesh -i edges.csv").exits(0).prints("proved");
    folder.mesh("verify r.mesh -i ring.csv").exits(1).prints("refuted").prints("(vertex e)");
}

#[test]
fn what_a_hunt_finds_on_a_graph_can_be_replayed() {
    let folder = folder("10,20\n20,30\n");
    folder.write(
        "p.mesh",
        "input const edges: Edge = [Edge(from: 0, to: 1)]\nmachine graph(edges)\n\
         record Packet { dest: node }\ninput queue q: Packet = pattern(\"random\")\n\
         route p in q { toward p.dest }",
    );
    let hunt = "hunt p.mesh --all --maximize steps";
    folder.mesh(&format!("{hunt} -i edges=edges.csv")).exits(0).prints("\n30 20 10\n");
    let found = folder.mesh(&format!("{hunt} -i edges=edges.csv --json")).exits(0).json();
    assert_eq!(found["input"], serde_json::json!([30, 20, 10]));
    for (edges, steps) in [("-i edges=edges.csv", 2), ("", 1)] {
        let found = folder.mesh(&format!("{hunt} {edges} -o worst.txt")).exits(0).stdout;
        let (_, replay) = found.trim_end().split_once("replay it with: mesh run ").unwrap();
        assert_eq!(folder.report(replay)["steps"], steps);
    }
}

#[test]
fn the_repl_finds_a_vertex_by_its_name() {
    let folder = folder("from,to\nada,bo\n");
    let ran = folder.mesh_with_stdin("repl p.mesh -i edges=edges.csv", ":node bo\n");
    ran.exits(0).prints("processor 1 (vertex bo) at step 0");
}
