fn main() {
    // The programs are embedded, and a new file among them must trigger a build too.
    println!("cargo::rerun-if-changed=programs");
}
