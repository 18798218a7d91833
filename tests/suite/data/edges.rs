//! Edge files.

use crate::support::Folder;
use meshlang::data::Contents;
use meshlang::source::Diagnostic;

/// The vertices in order, and then the edges by their ids, as in `a b c: 0-1 1-2`.
fn graph(name: &str, text: &str) -> Result<String, Diagnostic> {
    let graph = Contents::of_file(name.as_ref(), text.into())?.graph()?;
    let vertices: Vec<_> = graph.vertices.iter().map(ToString::to_string).collect();
    let edges = graph.from.iter().zip(&graph.to).map(|(from, to)| format!(" {from}-{to}"));
    Ok(format!("{}:{}", vertices.join(" "), edges.collect::<String>()))
}

#[track_caller]
fn assert_reads(name: &str, text: &str, expected: &str) {
    let found = graph(name, text).unwrap_or_else(|error| panic!("{text:?}: {}", error.message));
    assert_eq!(found, expected, "{text:?}");
}

#[test]
fn numbered_vertices_get_their_ids_by_value() {
    for (name, text) in [
        ("a.txt", "100 9\n9 -4\n"),
        ("a.txt", "# FromNodeId\tToNodeId\r\n100\t9\r\n\r\n9\t-4\r\n"),
        ("a.txt", "100 9 {}\n9 -4 {'weight': 2, 'colour': 'red'}\n"),
        ("a.txt", "100 9 0.5\n9 -4 2 # dear\n"),
        ("a.csv", "here,there\n100,9\n9,-4\n"),
        ("a.csv", "sep=,\nv,u,note\n9,100,a\n-4,9,\n"),
        ("a.txt", "1.000000000000000000e+02 9.0e+00\n9E+00 -4.00\n"),
        ("a.csv", "Roads of 2027\n\nTarget;Length;Source\n9;1,5;100\n-4;;9\n"),
        ("a.csv", ",source,target\n0,100.0,9.0\n1,9.0,-4.0\n"),
        ("a.json", "[[100, 9], [9, -4]]"),
        ("a.json", r#"[{"target": 9, "source": 100}, {"target": -4, "source": 9}]"#),
        ("a.gv", "digraph { 100 -> 9 -> -4 }"),
    ] {
        assert_reads(name, text, "-4 9 100: 2-1 1-0");
    }
    assert_reads("a.txt", "b 10.5\n2.5 b\n007 3\n", "2.5 3 007 10.5 b: 4-3 0-4 2-1");
}

#[test]
fn named_vertices_get_their_ids_in_sorted_order() {
    const GRAPHML: &str = r#"<?xml version="1.0"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns"><graph edgedefault="undirected">
  <node id="Oslo"><data key="d0"><node id="not a vertex"/></data></node>
  <edge source="Oslo" target="C#"/> <edge target="A &amp; B" source="C#"></edge>
</graph></graphml>"#;
    const DOT: &str = r#"/* cities */ strict graph "G" {
  rankdir = LR; node [shape=box, label=<a <b>bold</b> one>]
  Oslo:n -- "C#" [weight=2] // a comment
  subgraph cluster { "C#" -- "A & " + "B" }
}"#;
    for (name, text) in [
        ("a.csv", "Oslo,C#\nC#,A & B\n"),
        ("a.txt", "from to\nOslo C#\nC# \"A & B\"\n"),
        ("a.graphml", GRAPHML),
        ("-", GRAPHML),
        ("a.dot", DOT),
        ("-", DOT),
    ] {
        assert_reads(name, text, "A & B C# Oslo: 2-1 1-0");
    }
}

#[test]
fn vertices_without_edges_are_kept() {
    let matrix = |kind: &str, body: &str| format!("%%MatrixMarket matrix {kind}\n{body}");
    let symmetric = matrix("coordinate pattern symmetric", "4 4 2\n2 1\n3 2\n");
    assert_reads("a.mtx", &symmetric, "1 2 3 4: 1-0 2-1");
    assert_reads(
        "a.mtx",
        &matrix("coordinate real general", "3 3 2\n1 2 0.5\n2 3 0.0\n"),
        "1 2 3: 0-1",
    );
    assert_reads("a.mtx", &matrix("array integer general", "2 2\n0\n0\n1\n0\n"), "1 2: 0-1");
    assert_reads("a.dot", "graph { z; a -- {b c b} }", "a b c z: 0-1 0-2");
}

#[test]
fn a_damaged_row_names_its_line() {
    let nested = format!("graph {}a{}", "{".repeat(5000), "}".repeat(5000));
    for (name, text, fact) in [
        ("a.txt", "1 2\n\n3\n4 5\n", "line 3: `3` is not an edge"),
        ("a.txt", "1 2\n3 4 5\n", "line 2"),
        ("a.txt", "1 2 7\n3 7\n", "line 2"),
        ("a.txt", "1 2\n3 4x\n", "line 2: `4x` is not a number"),
        ("a.csv", "from,to\n1,2\n3,\n", "line 3"),
        (
            "a.csv",
            "person,friend\nann,bob\nbob,cy\n",
            "line 1: `person` and `friend` are ambiguous",
        ),
        ("a.txt", "0 1 0\n1 0 1\n0 1 0\n", "line 1"),
        ("a.txt", "u v\nv w\n", "line 1: `u` and `v` are ambiguous"),
        ("a.txt", "1;3\n3;3.000\n", "line 2: `3.000` is ambiguous"),
        ("a.txt", "# nothing\n", "no edges"),
        ("a.json", "[[1, 2],\n[3, null]]", "line 2"),
        ("a.mtx", "%%MatrixMarket matrix coordinate pattern general\n2 3 1\n1 1\n", "square"),
        (
            "a.mtx",
            "%%MatrixMarket matrix coordinate pattern general\n20000000 20000000 0\n",
            "limit",
        ),
        (
            "a.graphml",
            "<graphml><graph>\n<edge source='a'/>\n</graph></graphml>",
            "line 2: the attribute `target`",
        ),
        ("a.graphml", "<graphml><graph>\n<node id='a'/>\n", "cut off"),
        ("a.dot", "graph {\na -- b\nb -- ;\n}", "line 3"),
        ("a.dot", &nested, "a.dot"),
    ] {
        let error = graph(name, text).expect_err(text);
        assert!(error.message.contains(fact), "{text:?}: {}", error.message);
    }
}

#[test]
fn a_program_reads_edges_as_a_table() {
    let program = "input const edges: Edge = [Edge(from: 0, to: 1)]
machine pram(shape_of(edges, 0) ?? 2)
output degree = count(e.from == id or e.to == id for e in edges)";
    let folder = Folder::new();
    folder.write("p.mesh", program).write("star.dot", "graph { hub -- {a b z}; lonely }");
    folder.mesh("run p.mesh -i star.dot -o out.txt").exits(0).says("`a` to `z` get 5 ids");
    assert_eq!(folder.numbers::<i64>("out.txt"), [1, 1, 3, 0, 1]);
}

#[test]
fn a_first_line_of_counts_is_not_taken_for_an_edge() {
    for text in ["\n4 3\n0 1\n1 2\n2 3\n", "\n4 3\n1 2\n2 3\n3 4\n", "\n9 3\n0 1\n1 2\n2 0\n"] {
        let message = graph("a.txt", text).unwrap_err().message;
        assert!(message.contains("line 2: this is ambiguous"), "{message}");
    }
    assert_reads("a.txt", "# 4 3\n0 1\n1 2\n2 3\n", "0 1 2 3: 0-1 1-2 2-3");
    assert_reads("a.txt", "from to\n4 3\n0 1\n1 2\n2 3\n", "0 1 2 3 4: 4-3 0-1 1-2 2-3");
    assert_reads("a.txt", "0 3\n0 1\n1 2\n2 3\n", "0 1 2 3: 0-3 0-1 1-2 2-3");
}
