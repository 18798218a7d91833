//! Precedence, line ends, limits and the wording of syntax errors.

use meshlang::source::Sources;
use meshlang::syntax::ast::{Expr, ExprKind, Module, StmtKind, TextPart};
use meshlang::syntax::{self, MAX_DEPTH, MAX_NESTING, MAX_SOURCE_BYTES};

fn try_parse(text: &str) -> Result<Module, String> {
    let mut sources = Sources::default();
    let file = sources.add("test.mesh", text);
    syntax::parse(file, text).map_err(|error| error.render(&sources, false))
}

fn parse(text: &str) -> Module {
    try_parse(text).unwrap_or_else(|error| panic!("{error}"))
}

/// An expression with every operator's operands in parentheses.
fn grouped(expr: &Expr, text: &str) -> String {
    let show = |part: &Expr| grouped(part, text);
    match &expr.kind {
        ExprKind::Unary(op, a) => format!("({op:?} {})", show(a)),
        ExprKind::Binary(op, a, b) => format!("({} {} {})", show(a), op.symbol(), show(b)),
        ExprKind::Default { value, default } => format!("({} ?? {})", show(value), show(default)),
        ExprKind::Range { start, end, .. } => format!("({} .. {})", show(start), show(end)),
        ExprKind::At { value, link } => format!("({} @ {})", show(value), show(link)),
        ExprKind::Field(value, name) => format!("({} . {})", show(value), name.text),
        _ => text[expr.span.range()].to_owned(),
    }
}

fn expression(text: &str) -> Expr {
    match parse(text).stmts.remove(0).kind {
        StmtKind::Expr(expr) => expr,
        other => panic!("{text} is not an expression: {other:?}"),
    }
}

#[test]
fn precedence() {
    for (text, expected) in [
        ("1 + 2 * 3 - 4", "((1 + (2 * 3)) - 4)"),
        ("a | b ^ c & d << 1 + e", "(a | (b ^ (c & (d << (1 + e)))))"),
        ("x & 1 == 0", "((x & 1) == 0)"),
        ("a or b and not c < d", "(a or (b and (Not (c < d))))"),
        ("0..n - 1", "(0 .. (n - 1))"),
        ("2 * x@west ?? -1 < 3", "((2 * ((x @ west) ?? (Negate 1))) < 3)"),
        ("a ?? b ?? c", "(a ?? (b ?? c))"),
        ("r.key@plus(0).x", "(((r . key) @ plus(0)) . x)"),
        ("t.0.1", "((t . 0) . 1)"),
        ("(a < b) == c", "((a < b) == c)"),
        ("iffy + notes + order", "((iffy + notes) + order)"),
        ("inside - index", "(inside - index)"),
    ] {
        assert_eq!(grouped(&expression(text), text), expected);
    }
}

#[test]
fn literals() {
    assert_eq!(expression("1_000").kind, ExprKind::Int(1000));
    assert_eq!(expression("0xfe").kind, ExprKind::Int(254));
    assert_eq!(expression("0b101").kind, ExprKind::Int(5));
    assert_eq!(expression("2.5e-1").kind, ExprKind::Float(0.25));
    let text = r#""é\"{{ {n + 1} // }}""#;
    let ExprKind::Text(parts) = expression(text).kind else { panic!("not a string") };
    let [TextPart::Literal(before), TextPart::Value(value), TextPart::Literal(after)] = &parts[..]
    else {
        panic!("{parts:?}")
    };
    assert_eq!((&before[..], &text[value.span.range()], &after[..]), ("é\"{ ", "n + 1", " // }"));
}

#[test]
fn where_statements_end() {
    for (text, statements) in [
        ("a\n-b", 2),
        ("a -\n  b", 1),
        ("a; b;; c", 3),
        ("f(a\n, b) // c\n(d)", 2),
        ("f(x => { a\n b })", 1),
        ("if a { b }\n// why\nelse { c }\nd", 2),
        ("together { a }\nand { b }", 1),
        ("check a,\n  \"b\"", 1),
        ("route p in q lasting 4\n  where a bundles 2 by k { hop east\n priority 1 }", 1),
        ("\u{feff}a\r\nb\r\n", 2),
        ("record R {\n  a: int\n  b: [(int, node); 2],\n}", 1),
        ("", 0),
    ] {
        assert_eq!(parse(text).stmts.len(), statements, "{text}");
    }
}

#[test]
fn statement_words_are_names_elsewhere() {
    for word in
        ["step", "hop", "phase", "queue", "check", "output", "priority", "to", "copy", "case"]
    {
        for text in [format!("{word} = 1"), format!("{word} -= 1"), format!("{word}[0].x = {word}")]
        {
            assert!(matches!(parse(&text).stmts[0].kind, StmtKind::Assign { .. }), "{text}");
        }
        assert!(matches!(expression(&format!("{word} - 1")).kind, ExprKind::Binary(..)));
    }
}

#[test]
fn documentation() {
    let module =
        parse("/// A.\n/// B.\nparam n = 1 /// no\nvar x\n/// C.\nvar y\n/// lost\n\nvar z");
    assert_eq!(module.doc.as_deref(), Some("A.\nB."));
    let docs: Vec<_> = module.stmts.iter().map(|stmt| stmt.doc.as_deref()).collect();
    assert_eq!(docs, [None, None, Some("C."), None]);
}

#[test]
fn unfinished_entries() {
    let is_unfinished = |text: &str| {
        let mut entry = syntax::Entry::default();
        text.lines().for_each(|line| entry.add_line(line));
        entry.is_unfinished()
    };
    for text in ["each {", "f(1,", "x +", "a and // b", "let x =", "route p in q\n lasting 3"] {
        assert!(is_unfinished(text), "{text}");
    }
    for text in ["each { }", "x", "x;", "f(1]", "\"{", "// {", ")("] {
        assert!(!is_unfinished(text), "{text}");
    }
}

#[test]
fn limits() {
    let nested = |depth| format!("{}1{}", "(".repeat(depth), ")".repeat(depth));
    let chain = |length| format!("1{}", " + 1".repeat(length));
    parse(&nested(MAX_NESTING));
    parse(&chain(MAX_DEPTH - 1));
    for (text, reason) in [
        (nested(MAX_NESTING + 1), "nested more than 64"),
        (nested(100_000), "nested more than 64"),
        ("if ".repeat(100_000), "nested more than 64"),
        (chain(MAX_DEPTH), "more than 256"),
        (format!("{}1", "-".repeat(10_000)), "more than 256"),
        (format!("a{}", ".b".repeat(10_000)), "more than 256"),
        (format!("{}{{ }}", "if a { } else ".repeat(1_000)), "more than 256"),
        (" ".repeat(MAX_SOURCE_BYTES + 1), "longer than 4 MiB"),
    ] {
        let error = try_parse(&text).unwrap_err();
        assert!(error.contains(reason) && error.len() < 2000, "{error}");
    }
}

/// With backtracking, each of these would take 2³⁰ attempts.
#[test]
fn an_error_deep_inside_is_found_at_once() {
    for (open, close) in [
        ("hop (if a { ", " })"),
        ("[", "]"),
        ("f(x => { ", " })"),
        ("print -f(() => { ", " })"),
        ("g(a) { ", " }"),
        ("together for i in s { ", " }"),
        ("output (if a { ", " })"),
    ] {
        assert!(try_parse(&format!("{}1 1{}", open.repeat(30), close.repeat(30))).is_err());
    }
}

#[test]
fn mistakes() {
    let mistakes = [
        "check a && b",
        "if !done { x = 1 }",
        "# a comment",
        "proc f() {\n  each {\n    x = 1\n}\n\nf()",
        "repeat 3 {\n  step { x = 1 }\n\ncheck x == 1",
        "each { f(1 }",
        "each { x = 1 }\n}",
        "each { x = 1) }",
        "print \"abc",
        "print \"a\\qb\"",
        "print \"{n +}\"",
        "print \"a { b\"",
        "let x =",
        "let x 3",
        "let mut x = 3",
        "let in = 3",
        "let y = 2n",
        "let y = 9223372036854775808",
        "let y = .5",
        "param n",
        "param 3",
        "parm n = 3",
        "def f(x) { x }",
        "fn f { 1 }",
        "var x: = 1",
        "var x: [int]",
        "input key: int",
        "record P { dest node }",
        "record P { a: int b: int }",
        "let p = P { dest: 1 }",
        "for i 0..n { }",
        "for i in 0 to n { }",
        "for i in 0..n:",
        "repeat { }",
        "setp { x = 1 }",
        "while x < 3\n{ }",
        "if x = 1 { }",
        "if a { } elif b { }",
        "if 0 < x < n { }",
        "x = 1\n  + 2",
        "x = 1 2",
        "f(a b)",
        "exchange(x, link = next)",
        "sort(q, by: |p| p.key)",
        "print q.count()",
        "step { x = x@1 }",
        "send p east",
        "check x > 0 \"positive\"",
        "route p in q lasting 1 lasting 2 { }",
        "use std/line",
        "let é = 1\u{1b}[2J",
    ];
    let report = |text: &&str| {
        format!("{}\n{}\n", text.replace('\u{1b}', "␛"), try_parse(text).unwrap_err())
    };
    insta::assert_snapshot!(mistakes.iter().map(report).collect::<String>());
}
