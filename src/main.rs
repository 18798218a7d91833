// Large runs spend much of their time in page faults, and mimalloc asks for huge pages.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    meshlang::cli::main()
}
