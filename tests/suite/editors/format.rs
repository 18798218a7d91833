//! The formatter's layout, and its promises on programs whose white space has been scrambled.

use meshlang::source::FileId;
use meshlang::syntax::{self, token};
use meshlang::tools::format::format;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const UNTIDY: &str = r#"

// Untidy.   
param n=4;machine mesh( n,n, );;
record Packet{dest:node,}
record Long { first_field_of_many: int, second_field_of_many: int, third_field_of_many: [int;n], last: (int,int) }
input queue q:Packet=pattern ("random")
counter turn [n/2] mod n
var x=- 1 // one
var longer : float=2.5e-1       // two



case "small"(n:4)
fn f(a:int,b=x=>x.0.1)->int{

        let(c,d)=(a,-a);return(c- -d)

}
proc p(){ each { x+=1
	x<<=2 } // after
    step{x=x @ west??0}
        // about the end
}
if n>2{p()}
    else{p()}
if n>2{
p()
}
else if n>1 and
n<9 {
p()
}
repeat 2{


}
together{p()}
and{p()}
together{
p()}
and{p()}
route p in q where not(p.dest==here)
lasting 4*n{toward p.dest order[0,1]
priority (left,0); wait while now<3}
let table=[
// first
1,2,
3+
4,
]
let total=sum(
i
for i in 0 .. n
if i>0
)
let choice=
if n>2{1}
else{2}
exchange(x,link:next,meet:(lo,hi)=>{
lo=hi})
locally("sort"){p()}
together after"a"{wait 3}
and{phase"a","b"{p()}}
together{
p()}
and after"a"{p()}
pardo i in 0..n{
d[i]=d[d[i]]}
use"std/sort"(sort_block,)
param way in[up,down]=down
private   record Point{x:int,
y:int}
override proc q(a,
b){
replaced(a,b)}
exchange(x, link: if (id + t) % 2 == 0 { next } else { prev }, low: (id + t) % 2 == 0, by: r => r.key + r.value)
let shade = if some_rather_long_condition and another_rather_long_condition { first_choice } else { second_choice }
check all(p.dest == here and p.src != here and row_of(p.dest) < n and col_of(p.dest) < n for p in q if p.id >= 0), "{n}  é"
"#;

fn formatted(text: &str) -> String {
    format(FileId(0), text).unwrap_or_else(|error| panic!("{error:?} in\n{text}"))
}

/// The syntax tree without its places, and the comments.
fn meaning(text: &str) -> (String, Vec<&str>) {
    let tree = format!("{:?}", syntax::parse(FileId(0), text).unwrap());
    let without_places =
        tree.split("Span {").map(|part| part.split_once('}').map_or(part, |it| it.1));
    let comments = token::tokens(text).into_iter().filter(|it| it.kind == token::Kind::Comment);
    (without_places.collect(), comments.map(|it| it.text(text).trim_end()).collect())
}

fn assert_promises(text: &str) {
    let once = formatted(text);
    assert!(meaning(&once) == meaning(text), "{text}\nbecame\n{once}");
    let twice = formatted(&once);
    assert!(twice == once, "{}", similar::TextDiff::from_lines(&once, &twice).unified_diff());
}

#[test]
fn layout() {
    assert_promises(UNTIDY);
    insta::assert_snapshot!(formatted(UNTIDY));
}

#[test]
fn line_ends_and_empty_files() {
    assert_eq!(formatted("\u{feff}x=1\r\n\r\ny=2 // é"), "x = 1\n\ny = 2 // é\n");
    assert_eq!(formatted(" \n;\n"), "");
    assert_eq!(formatted("// only"), "// only\n");
}

#[test]
fn spacing_never_changes_the_meaning() {
    for text in ["1 .5", "hop - \n x", "hop east; priority (1)", "a; -b", "x = - -1"] {
        assert_promises(text);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48, max_shrink_iters: 0, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    /// Each insertion stays if the program still parses, whatever it does to the meaning.
    #[test]
    fn scrambled_programs_keep_their_meaning(
        insertions in prop::collection::vec((any::<prop::sample::Index>(), 0..7usize), 30)
    ) {
        let long = format!(" + {}", "n".repeat(60));
        let mut text = UNTIDY.to_owned();
        for (place, what) in insertions {
            let mut changed = text.clone();
            let addition = ["\n", "\n\n\n", "  ", ";", " // remark\n", "\n// remark\n", &long][what];
            changed.insert_str(place.get(&token::tokens(&text)).start, addition);
            if syntax::parse(FileId(0), &changed).is_ok() {
                text = changed;
            }
        }
        assert_promises(&text);
    }
}
