//! JSON, NumPy, Matrix Market and PNG, and every format's round trip.

use super::*;
use crate::support::{Folder, seeded};
use meshlang::data::{Sheet, write_table};
use meshlang::ir::{Column, Type};
use proptest::prelude::*;
use proptest::test_runner::TestRunner;

#[test]
fn json_takes_values_grids_rows_and_columns() {
    for text in ["[3, 1, 2.0, 0]", "[[3, 1], [2, 0]]", r#"{"Key": [3, 1, "2", 0]}"#] {
        assert_eq!(columns(KEYS, "a.json", text), [[3, 1, 2, 0]]);
    }
    for text in [
        "[[1, 10], [2, 20]]",
        r#"[{"key": 1, "value": 10}, {"value": 20, "key": 2}]"#,
        r#"{"value": [10, 20], "key": [1, 2]}"#,
    ] {
        assert_eq!(columns(PAIRS, "a.json", text), [[1, 2], [10, 20]]);
    }
}

#[test]
fn json_from_pandas_keeps_the_order_of_its_rows() {
    for (name, text) in [
        ("a.json", r#"{"key":{"7":3,"0":1,"2":2,"1":0}}"#),
        ("a.json", r#"{"7":3,"0":1,"2":2,"1":0}"#),
        ("a.jsonl", "{\"key\":3}\r\n{\"key\":1}\r\n\r\n{\"key\":2}\r\n{\"key\":0}"),
        ("a.json", "{\"key\":3}\n{\"key\":1}\n{\"key\":2}\n{\"key\":0}\n"),
        ("-", "\u{feff}{\"key\":3}\n{\"key\":1}\n{\"key\":2}\n{\"key\":0}\n"),
        ("a.ndjson", "3\n1\n2\n0\n"),
    ] {
        assert_eq!(columns(KEYS, name, text), [[3, 1, 2, 0]], "{text}");
    }
    let frame = r#"{"value":{"b":10,"a":20},"key":{"b":1,"a":2}}"#;
    assert_eq!(columns(PAIRS, "a.json", frame), [[1, 2], [10, 20]]);
    let crossed = r#"{"value":{"b":10,"a":20},"key":{"a":2,"b":1}}"#;
    assert_refused(PAIRS, "a.json", crossed, "the same labels");
    assert_refused(KEYS, "a.jsonl", "{\"key\":3}\n\n{\"key\":}\n", "line 3");
}

#[test]
fn bad_json_is_refused_by_line() {
    for (program, text, fact) in [
        (KEYS, "[1,\n2,\n3.5\n,4]", "line 3: 3.5 is not a whole number"),
        (KEYS, "[1,\nnull, 3, 4]", "line 2: `null`"),
        (KEYS, "[1, 2,\n3, 4", "line 2"),
        (KEYS, "[[1, 2], [3]]", "1 item"),
        (KEYS, "[[1, 2], 3, 4]", "mixed"),
        (KEYS, "[1, 2, 3, 9007199254740993.0]", "too large to be exact"),
        (KEYS, &"[".repeat(100_000), "recursion limit"),
        (PAIRS, "[{\"key\": 1, \"value\": 1},\n{\"key\": 2}]", "line 2: every row"),
        (PAIRS, r#"[{"key": 1, "key": 1}]"#, "every row"),
        (PAIRS, r#"{"key": [1, 2], "value": [1]}"#, "1 item"),
    ] {
        assert_refused(program, "a.json", text, fact);
    }
}

fn npy(descr: &str, fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': {descr}, 'fortran_order': {fortran}, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data]
        .concat()
}

#[test]
fn npy_takes_any_width_byte_order_and_layout() {
    let floats: Vec<u8> = [1f32, -2.0, 3.0, 4.0].iter().flat_map(|it| it.to_le_bytes()).collect();
    for file in [
        npy("'|i1'", "False", "(4,)", &[1, 254, 3, 4]),
        npy("'>i2'", "False", "(2, 2)", &[0, 1, 255, 254, 0, 3, 0, 4]),
        npy("'|i1'", "True", "(2, 2)", &[1, 3, 254, 4]),
        npy("'<f4'", "False", "(4,)", &floats),
    ] {
        assert_eq!(columns(KEYS, "a.npy", file), [[1, -2, 3, 4]]);
    }
    let records =
        npy("[('value', '|u1'), ('key', '<i2')]", "False", "(2,)", &[200, 1, 0, 20, 2, 0]);
    assert_eq!(columns(PAIRS, "a.npy", records), [[1, 2], [200, 20]]);
}

#[test]
fn bad_npy_is_refused() {
    let nested = format!("{}{}", "[(".repeat(400), ")]".repeat(400));
    for (file, fact) in [
        (npy("'<i8'", "False", "(1000000000000,)", &[]), "limit"),
        (npy("'<i8'", "False", "(4,)", &[0; 31]), "31 bytes"),
        (npy("'<u8'", "False", "(1,)", &[255; 8]), "element [0]"),
        (npy("'<c16'", "False", "(1,)", &[0; 16]), "not ints"),
        (npy("'<f2'", "False", "(1,)", &[0; 2]), "not ints"),
        (npy(&nested, "False", "(1,)", &[]), "not a NumPy"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff".into(), "not a NumPy"),
    ] {
        assert_refused(KEYS, "a.npy", file, fact);
    }
}

#[test]
fn floats_that_cannot_be_read_are_not_to_be_made_ints() {
    let error = load(FLOATS, "a.npy", npy("'<f2'", "False", "(1,)", &[0; 2])).unwrap_err();
    assert!(error.to_string().contains("float64") && !error.to_string().contains("int64"));
}

#[test]
fn an_array_is_a_matrix_unless_it_may_be_entries() {
    let array = |shape, data: &[u8]| npy("'|i1'", "False", shape, data);
    let dense = columns(ENTRIES, "a.npy", array("(2, 2)", &[5, 6, 7, 8]));
    assert_eq!(dense, [[0, 0, 1, 1], [0, 1, 0, 1], [5, 6, 7, 8]]);
    let entries = columns(ENTRIES, "a.npy", array("(2, 3)", &[0, 1, 5, 2, 3, 6]));
    assert_eq!(entries, [[0, 2], [1, 3], [5, 6]]);
    assert_refused(ENTRIES, "a.npy", array("(3, 3)", &[0, 1, 2, 1, 1, 0, 2, 0, 1]), "ambiguous");
}

/// As `numpy.savez` writes it, with no compression.
fn npz(arrays: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut archive = rawzip::ZipArchiveWriter::new(Vec::new());
    for (name, array) in arrays {
        let name = format!("{name}.npy");
        let (mut entry, checksum) = archive.new_file(name.as_str()).start().unwrap();
        let mut writer = checksum.wrap(&mut entry);
        std::io::Write::write_all(&mut writer, array).unwrap();
        let (_, descriptor) = writer.finish().unwrap();
        entry.finish(descriptor).unwrap();
    }
    archive.finish().unwrap()
}

fn list(values: &[u8]) -> Vec<u8> {
    npy("'|u1'", "False", &format!("({},)", values.len()), values)
}

#[test]
fn an_archive_gives_one_array_or_columns() {
    let keys = || list(&[3, 1, 2, 0]);
    assert_eq!(columns(KEYS, "a.npz", npz(&[("arr_0", keys())])), [[3, 1, 2, 0]]);
    assert_eq!(columns(KEYS, "-", npz(&[("other", list(&[9])), ("key", keys())])), [[3, 1, 2, 0]]);
    let pairs = npz(&[("value", list(&[10, 20])), ("key", list(&[1, 2]))]);
    assert_eq!(columns(PAIRS, "a.npz", &pairs), [[1, 2], [10, 20]]);
    assert_refused(PAIRS, "a.npz", &pairs[..pairs.len() - 30], "not a whole zip");
    assert_refused(KEYS, "a.npz", npz(&[("a", keys()), ("b", keys())]), "`a`, `b`");
    assert_refused(PAIRS, "a.npz", npz(&[("key", keys()), ("value", list(&[1]))]), "shape differs");
}

#[test]
fn sparse_matrices_from_scipy_are_read() {
    let matrix = |format: &str, first: (&str, &[u8]), second: (&str, &[u8])| {
        npz(&[
            (first.0, list(first.1)),
            (second.0, list(second.1)),
            ("format", npy("'|S3'", "False", "()", format.as_bytes())),
            ("shape", list(&[3, 4])),
            ("data", list(&[5, 6])),
        ])
    };
    for file in [
        matrix("csr", ("indices", &[1, 3]), ("indptr", &[0, 1, 1, 2])),
        matrix("csc", ("indices", &[0, 2]), ("indptr", &[0, 0, 1, 1, 2])),
        matrix("coo", ("row", &[0, 2]), ("col", &[1, 3])),
    ] {
        assert_eq!(columns(ENTRIES, "a.npz", file), [[0, 2], [1, 3], [5, 6]]);
    }
    let outside = matrix("csr", ("indices", &[1, 4]), ("indptr", &[0, 1, 1, 2]));
    assert_refused(ENTRIES, "a.npz", outside, "do not fit");
}

#[test]
fn matrices_are_read_as_scipy_reads_them() {
    const REALS: &str = "machine mesh(4)
record Entry { row: int, col: int, value: float }
input queue matrix: Entry";
    let file = |field, value| {
        format!("%%MatrixMarket matrix coordinate {field} general\n3 3 1\n1 1 {value}\n")
    };
    assert_eq!(columns(ENTRIES, "a.mtx", file("unsigned-integer", "2")), [[0], [0], [2]]);
    let large = columns(REALS, "a.mtx", file("real", "12345678901234567"));
    assert_eq!(large[2], bits(&[12345678901234568.0]));
    for start in ["\u{feff}", "\n"] {
        let text = format!("{start}{}", file("real", "2.5").to_lowercase());
        assert_eq!(columns(REALS, "-", text), [vec![0], vec![0], bits(&[2.5])]);
    }
}

#[test]
fn matrices_count_from_zero_and_are_expanded() {
    let entries = |kind: &str, body: &str| {
        let fields =
            columns(ENTRIES, "a.mtx", format!("%%MatrixMarket matrix {kind}\n% note\n{body}"));
        (0..fields[0].len())
            .map(|row| [0, 1, 2].map(|field| fields[field][row]))
            .collect::<Vec<_>>()
    };
    assert_eq!(entries("coordinate real general", "2 3 1\n2 3 5.0\n"), [[1, 2, 5]]);
    assert_eq!(
        entries("coordinate pattern symmetric", "2 2 2\n1 1\n2 1\n"),
        [[0, 0, 1], [1, 0, 1], [0, 1, 1]]
    );
    assert_eq!(
        entries("coordinate integer skew-symmetric", "2 2 1\n2 1 7\n"),
        [[1, 0, 7], [0, 1, -7]]
    );
    let values = |kind, body| entries(kind, body).iter().map(|entry| entry[2]).collect::<Vec<_>>();
    assert_eq!(entries("array integer general", "2 2\n1\n2\n3\n4\n")[1], [0, 1, 3]);
    assert_eq!(
        values("array integer symmetric", "3 3\n1\n2\n3\n4\n5\n6\n"),
        [1, 2, 3, 2, 4, 5, 3, 5, 6]
    );
    assert_eq!(
        values("array integer skew-symmetric", "3 3\n1\n2\n3\n"),
        [0, -1, -2, 1, 0, -3, 2, 3, 0]
    );
}

#[test]
fn bad_matrices_are_refused() {
    for (text, fact) in [
        ("coordinate real general\n1000000000000 1000000000000 1\n1 1 1\n", "limit"),
        ("coordinate real general\n2 2 1000000000000\n1 1 1\n", "limit"),
        ("coordinate real general\n2 2 2\n1 1 1\n", "calls for 2 entries"),
        ("coordinate real general\n2 2 1\n1 1 1\n2 2 1\n", "2 lines follow"),
        ("coordinate real general\n2 2 1\n0 1 1\n", "line 3: there is no row `0`"),
        ("coordinate real general\n2 2 1\n1 1\n", "line 3"),
        ("coordinate real general\n2 2 1\n1 1 0.5\n", "line 3, value 3"),
        ("coordinate real symmetric\n2 2 2\n1 2 1\n2 1 1\n", "mirror"),
        ("coordinate complex general\n1 1 1\n1 1 1 1\n", "`complex`"),
    ] {
        assert_refused(ENTRIES, "a.mtx", format!("%%MatrixMarket matrix {text}"), fact);
    }
}

fn png(colours: png::ColorType, samples: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, 2, 2);
    encoder.set_color(colours);
    encoder.write_header().unwrap().write_image_data(samples).unwrap();
    bytes
}

#[test]
fn images_give_grey_or_channels() {
    const PIXELS: &str = "machine mesh(2, 2)
record Pixel { b: int, g: int, r: int, a: int }
input var pixel: Pixel";
    let colour = png(png::ColorType::Rgb, &[255, 0, 0, 0, 255, 0, 0, 0, 255, 7, 7, 7]);
    assert_eq!(columns(KEYS, "a.png", &colour), [[76, 150, 29, 7]]);
    assert_eq!(
        columns(PIXELS, "a.png", &colour),
        [[0, 0, 255, 7], [0, 255, 0, 7], [255, 0, 0, 7], [255; 4]]
    );
    let veiled = png(png::ColorType::GrayscaleAlpha, &[200, 255, 200, 0, 200, 51, 0, 255]);
    assert_eq!(columns(KEYS, "a.png", veiled), [[200, 0, 40, 0]]);
    assert_refused(KEYS, "a.png", &colour[..colour.len() - 20], "not a whole PNG");
    assert_refused(PAIRS, "a.png", &colour, "it is an image");
}

#[test]
fn a_palette_must_hold_whole_colours() {
    let indexed = |palette: &[u8]| {
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, 2, 2);
        encoder.set_color(png::ColorType::Indexed);
        encoder.set_palette(palette);
        encoder.write_header().unwrap().write_image_data(&[0, 1, 1, 0]).unwrap();
        bytes
    };
    assert_eq!(columns(KEYS, "a.png", indexed(&[5, 5, 5, 9, 9, 9])), [[5, 9, 9, 5]]);
    assert_refused(KEYS, "a.png", indexed(&[5; 8]), "palette");
}

#[test]
fn black_and_white_images_are_bits() {
    const BOOLS: &str = "machine mesh(2, 2)\ninput var alive: bool";
    const COLOURS: &str = "machine mesh(2, 2)\nrecord P { r: int, g: int, b: int }\ninput var p: P";
    let mut bitmap = Vec::new();
    let mut encoder = png::Encoder::new(&mut bitmap, 2, 2);
    encoder.set_depth(png::BitDepth::One);
    encoder.write_header().unwrap().write_image_data(&[0b1000_0000, 0b0100_0000]).unwrap();
    assert_eq!(columns(KEYS, "a.png", &bitmap), [[1, 0, 0, 1]]);
    assert_eq!(columns(COLOURS, "a.png", &bitmap), [[255, 0, 0, 255]; 3]);
    let grey = png(png::ColorType::Grayscale, &[255, 0, 0, 255]);
    assert_eq!(columns(BOOLS, "a.png", grey), [[1, 0, 0, 1]]);
    let bools = [vec![0, 1, 1, 1]];
    assert_eq!(round_trip(BOOLS, "a.png", &[("alive", Type::Bool)], &bools), bools);
    let grey = png(png::ColorType::Grayscale, &[255, 0, 7, 255]);
    assert_refused(BOOLS, "a.png", grey, "the pixel in row 1, column 0: 7 is not a bool");
}

/// Writes `columns` to a file of this name, and reads it as the program's input.
fn round_trip(
    program: &str,
    name: &str,
    fields: &[(&str, Type)],
    values: &[Vec<i64>],
) -> Vec<Vec<i64>> {
    let folder = Folder::new();
    let fields: Vec<_> =
        fields.iter().map(|&(name, ty)| Column { name: name.into(), ty }).collect();
    let rows = Rows { columns: values.into(), sources: None };
    let sheet = Sheet {
        columns: &fields,
        rows: &rows,
        shape: Some(&[2, 2]),
        labelled: false,
        vertices: &[],
    };
    write_table(&folder.path(name), sheet).unwrap();
    columns(program, name, std::fs::read(folder.path(name)).unwrap())
}

#[test]
fn every_format_reads_back_what_it_wrote() {
    const MIXED: &str = "machine mesh(4)\nrecord R { n: int, x: float, b: bool }\ninput var r: R";
    let floats = prop::num::f64::NORMAL
        | prop::num::f64::SUBNORMAL
        | prop::num::f64::NEGATIVE
        | prop::num::f64::POSITIVE;
    let values = (any::<[i64; 4]>(), prop::array::uniform4(floats), any::<[bool; 4]>());
    let check = |(ints, floats, bools): ([i64; 4], [f64; 4], [bool; 4])| {
        let mixed = [ints.into(), bits(&floats), bools.map(i64::from).into()];
        for name in
            "a.txt a.csv a.tsv a.json a.jsonl a.npy a.npz a.mtx a.csv.gz a.npy.gz".split(' ')
        {
            let fields = [("n", Type::Int), ("x", Type::Float), ("b", Type::Bool)];
            assert_eq!(round_trip(MIXED, name, &fields, &mixed), mixed, "{name}");
            assert_eq!(
                round_trip(KEYS, name, &[("key", Type::Int)], &mixed[..1]),
                mixed[..1],
                "{name}"
            );
        }
        for samples in [1, 0xff, 0xffff].map(|mask| ints.map(|it| it & mask)) {
            assert_eq!(
                round_trip(KEYS, "a.png", &[("key", Type::Int)], &[samples.into()]),
                [samples]
            );
        }
        Ok(())
    };
    TestRunner::new(seeded(12)).run(&values, check).unwrap();
    let entries = [vec![0, 4], vec![2, 0], vec![-5, 6]];
    let fields = ["row", "col", "value"].map(|name| (name, Type::Int));
    assert_eq!(round_trip(ENTRIES, "a.mtx", &fields, &entries), entries);
}
