//! The `dbso` command.

fn main() -> std::process::ExitCode {
    dbso::cli::run(std::env::args_os())
}
