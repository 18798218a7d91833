//! Text, CSV and TSV as people and spreadsheets write them.

use super::*;

#[test]
fn ordinary_files_of_one_field_give_the_clean_result() {
    for text in [
        "3\n-1\n300\n0\n",
        "3\n-1\n300\n0",
        "\u{feff}3\r\n-1\r\n300\r\n0\r\n",
        "3\r-1\r300\r0\r",
        "\n\n 3 \n\n-1\n\t300\n0\n\n",
        "3 -1 300 0",
        "3, -1, 300, 0\n",
        "3;-1;300;0;\n",
        "3 -1\n300   0\n",
        "3\t-1\n300\t0\n",
        "3,-1\n,\n300,0\n,\n",
        ",3,-1\n,300,0\n",
        "\"3\"\n\"-1\"\n\"300\"\n\"0\"\n",
        "3.0\n-1.000\n3e2\n0.0\n",
        "+3\n−1\n3.0E+02\n-0\n",
        "# keys\n3 # the first\n-1\n// a note\n300\n% another\n0\n",
        "key\n3\n-1\n300\n0\n",
        " KEY \n3,0\n-1,0\n300,0\n0,0\n",
        "Keys of the second run\n\n3\n-1\n300\n0\n",
        "2027 results, final\n\nKeys\n3\n-1\n300\n0\n",
        "sep=;\nkey;\n3;\n-1;\n300;\n0;\n",
        ",key\n0,3\n1,-1\n2,300\n3,0\n",
        ",key\n7,3\n0,-1\n9,300\n1,0\n",
        ",key\nd,3\nc,-1\nb,300\na,0\n",
        ",0\n3,3\n2,-1\n1,300\n0,0\n",
        ",0,1\n0,3,-1\n1,300,0\n",
        "\"\",\"x\"\n\"1\",3\n\"2\",-1\n\"3\",300\n\"4\",0\n",
        "Values|||\nkey\n3\n-1\n300\n0\n",
        ", ,\n3\n-1\n300\n0\n",
        "Keys,,,\n3,-1,300,0\n",
        "# sorted keys\n3 -1\n300 0\n",
        "key # of the run\n3\n-1\n300\n0\n",
        "id,key\n3,0\n1,-1\n2,300\n0,3\n",
    ] {
        for name in ["a.txt", "a.csv"] {
            assert_eq!(columns(KEYS, name, text), [[3, -1, 300, 0]], "{text:?}");
        }
    }
}

#[test]
fn ordinary_files_of_records_give_the_clean_result() {
    for text in [
        "1 10\n2 20\n",
        "key,value\n1,10\n2,20\n",
        "Value, KEY\n10, 1\n20, 2\n",
        "\"key\";\"value\"\n1,0;1e1\n2;20,00\n",
        "key\tvalue\n1\t10\n\t\n2\t20\n",
        "key\t\tvalue\n1\t\t10\n2\t\t20\n",
        "key|value\n1|10\n2|20\n",
        "# value key\n10 1\n20 2\n",
        "My table,\nExported,today\n,\nvalue,key\n10,1\n20,2\n",
        "key,value,Remarks\n1,10,\"seen, twice\"\n2,20\n",
        "Name,key,value\nfirst,1,10\nsecond,2,20\n",
        "My table\n1,10\n2,20\n",
        "Year,2027\nName,key,value\nfirst,1,10\nsecond,2,20\n",
        "# value\t\tkey\n10,0\t\t1\n20\t\t2\n",
        "   1   1e1\n   2  20.0\n",
        "key,value,note,\n1,10,seen, //x\n2,20,,\n",
        "# value,key\n10 1\n20 2\n",
        "A longer title\n# columns: value key\n# in metres\n10 1\n20 2\n",
        "value key #swapped\n10 1\n20 2\n",
        "key,value # in order\n1,10 # \"one, ten\n#3,30\n2,20\n",
        "label,key,value\n\"#1\",1,10\nrun #2,2,20\n",
        "label,key,value\n\"run #1\",1,10\n# a note\nhttps://example.org,2,20\n",
        "key,note,value\n1,\"two\r\n# lines \"\"7\"\"\",10\n2,a;b,20\n",
        "key, note, value\n1, \"seen, twice\", 10\n2, once, 20\n",
        "key\tnote\tvalue\n1\t\t10\n2\tseen twice\t20\n",
        "key\tvalue\n1\t\t10\n2\t\t20\n",
        "key,value\n\"1,0\",10\n2,20\n",
    ] {
        assert_eq!(columns(PAIRS, "a.csv", text), [[1, 2], [10, 20]], "{text:?}");
    }
}

#[test]
fn utf16_from_a_spreadsheet_is_read() {
    let units = || "\u{feff}Key\tValue\r\n1\t10\r\n".encode_utf16();
    let little: Vec<u8> = units().flat_map(u16::to_le_bytes).collect();
    let big: Vec<u8> = units().flat_map(u16::to_be_bytes).collect();
    assert_eq!(columns(PAIRS, "a.txt", &little), [[1], [10]]);
    assert_eq!(columns(PAIRS, "a.txt", big), [[1], [10]]);
    assert_refused(PAIRS, "a.txt", &little[2..], "not a text file");
}

#[test]
fn floats_take_either_decimal_mark() {
    for text in ["1.5\n-2.25\n1e3\n", "x\n1,5\n-2,25\n1000\n", "1,500;-2,250;1000\n"] {
        assert_eq!(columns(FLOATS, "a.csv", text), [bits(&[1.5, -2.25, 1000.0])], "{text:?}");
    }
}

#[test]
fn thousands_are_read_where_the_file_leaves_no_doubt() {
    for text in [
        "x\n\"1,500.5\"\n\"2,000\"\n\"1,234,567\"\n",
        "1.500,5;2.000;1.234.567\n",
        "x\n1\u{a0}500,5\n2\u{a0}000\n1\u{a0}234\u{a0}567\n",
    ] {
        assert_eq!(
            columns(FLOATS, "a.csv", text),
            [bits(&[1500.5, 2000.0, 1234567.0])],
            "{text:?}"
        );
    }
    assert_refused(FLOATS, "a.csv", "1.5;12,34,5\n", "not a number");
    assert_refused(FLOATS, "a.txt", "x\n1,5\n1.250\n", "ambiguous");
}

#[test]
fn ints_are_exact_to_the_last_digit() {
    let text =
        "9007199254740993.0 9223372036854775807 -9223372036854775808 1.234567890123456789e18";
    let exact = [9007199254740993, i64::MAX, i64::MIN, 1234567890123456789];
    assert_eq!(columns(KEYS, "a.txt", text), [exact]);
}

#[test]
fn nothing_is_dropped_rounded_or_padded() {
    for (program, text, fact) in [
        (KEYS, "1\n2\n\n3.5\n4\n", "line 4: `3.5` is not a whole number"),
        (KEYS, "1\n2\n3.0000000000000000001\n4\n", "line 3"),
        (KEYS, "1\n2\n9223372036854775808\n4\n", "does not fit"),
        (KEYS, "1\n2\n1e999999999999\n4\n", "does not fit"),
        (KEYS, "1\n2\nthree\n4\n", "line 3: `three` is not a number"),
        (KEYS, "1O\n1\n2\n3\n4\n", "line 1: `1O` is not a number"),
        (KEYS, "oops\n1\n2\n3\n4\n", "line 1: `oops`"),
        (KEYS, "key\nn/a\n1\n2\n3\n4\n", "line 2: `n/a`"),
        (KEYS, "1\n2\n#N/A\n3\n4\n", "line 3: `#N/A`"),
        (KEYS, "1\n#DIV/0!\n3\n4\n", "line 2"),
        (KEYS, "1\n2\n3\n", "it has 3 values, and `key` needs 4"),
        (KEYS, "1 2\n3\n4\n", "line 2"),
        (KEYS, "1,,3,4\n", "line 1, value 2: a value is missing"),
        (KEYS, "1\n2\n3\n4\nTotal 10\n", "line 5"),
        (KEYS, "", "no values"),
        (KEYS, "key\n\"1,000\"\n2\n3\n4\n", "ambiguous"),
        (KEYS, "1.000;2;3;4\n", "ambiguous"),
        (KEYS, &"1,0\n".repeat(8), "laid out 8×2"),
        (KEYS, "1 2 3 4 5 6 7 8\n1 2 3 4 5 6 7 8\n", "laid out 2×8"),
        (FLOATS, "1\nnan\n", "line 2: `nan` is not a finite number"),
        (FLOATS, "1\n1e999\n", "not a finite number"),
        (FLOATS, "9007199254740993\n", "not exactly a float"),
        (PAIRS, "key,value\n1,10\n2\n", "line 3"),
        (PAIRS, "key,value\n1,10,100\n", "line 2"),
        (PAIRS, "key,value,weight\n1,10,100\n", "`weight`"),
        (PAIRS, "key,value,note\n1,10,seen\n2,20,7\n", "line 1: `note`"),
        (PAIRS, "key,value\n1,n/a\n2,20\n", "line 2, value 2: `n/a`"),
        (PAIRS, "key,value\n1,\n2,20\n", "line 2, value 2: a value is missing"),
        (PAIRS, "key,valeu\n1,10\n", "`valeu`"),
        (PAIRS, "key,key\n1,10\n", "repeats"),
        (PAIRS, "key\n1\n", "no column `value`"),
        (KEYS, "key\n3.0\n\"\"\n1.0\n0.0\n", "line 3: a value is missing"),
        (KEYS, "\"\"\n3\n1\n0\n", "line 1: a value is missing"),
        (KEYS, ",key\n0,3\n1,\n2,1\n3,0\n", "line 3: a value is missing"),
        (KEYS, "label,key\na,3\n#2,2\nc,1\nd,0\n", "line 3: `#2,2` is ambiguous"),
        (KEYS, "label,key\n#1,3\n#2,2\n", "line 2: `#1,3` is ambiguous"),
        (KEYS, "key,note\n1,a\n2,\"b\n3,c\n4,d\n", "line 3: a quote opens"),
        (KEYS, "key,note\r\n1,\"a\r\nb\"\r\n\r\nx,c\r\n", "line 5, value 1: `x`"),
        (KEYS, "key\n1\n\"2\n3\"\n4\n5\n", "line 3"),
        (KEYS, "label,kye\na,1\nb,2\n", "line 1: `label,kye` is neither a header"),
        (PAIRS, "# value,kye\n10 1\n", "`kye`"),
        (PAIRS, "# value\n10 1\n", "the header names 1 column"),
        (PAIRS, "1 2 3\n", "a row has 3 values"),
        (PACKETS, "# to\n0\n1\n4\n3\n", "line 4: `dest` is 4"),
        (PACKETS, "src,dest\n0,0\n-1,0\n", "line 3, value 1: `src` is -1"),
        (PACKETS, "id,dest\n0,0\n0,1\n", "line 3"),
    ] {
        assert_refused(program, "a.csv", text, fact);
    }
}

#[test]
fn a_queue_takes_its_sources_from_a_column() {
    let rows = load(PACKETS, "a.csv", "DEST,Src\n1,3\n2,3\n").unwrap();
    assert_eq!((rows.columns, rows.sources), (vec![vec![1, 2]], Some(vec![3, 3])));
}

#[test]
fn a_queue_that_was_written_reads_back_with_its_ids() {
    for empty in ["node,id,dest\n", "# node id dest\n", "dest\n"] {
        assert!(load(&PACKETS.replace("n, n", "2, 2"), "a.txt", empty).unwrap().is_empty());
    }
    for text in ["node,id,dest\n0,1,2\n3,0,1\n", "# node id dest\n0 1 2\n3 0 1\n"] {
        let rows = load(PACKETS, "a.txt", text).unwrap();
        assert_eq!((rows.columns, rows.sources), (vec![vec![1, 2]], Some(vec![3, 0])));
    }
}
