//! The `laozhen` command.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    laozhen::cli::run(std::env::args_os()).into()
}
