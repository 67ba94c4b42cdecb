//! The `laozhen` command.

fn main() -> std::process::ExitCode {
    laozhen::cli::run(std::env::args_os()).into()
}
