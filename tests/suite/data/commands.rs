//! Files as `mesh` meets them on the command line.

use crate::support::Folder;

/// A hard link is a second name that no comparison of paths can see, like `Prog.mesh` on a disk
/// that ignores case.
#[test]
fn an_output_may_not_replace_the_program_under_another_name() {
    let program = "machine mesh(2)\nvar x = id\noutput x\n";
    let folder = Folder::new();
    folder.write("prog.mesh", program);
    std::fs::hard_link(folder.path("prog.mesh"), folder.path("other.txt")).unwrap();
    folder.mesh("run prog.mesh -o other.txt").exits(2).says("the program's source");
    assert_eq!(folder.read("other.txt"), program);
}
