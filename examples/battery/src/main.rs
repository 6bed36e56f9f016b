//! The whole `simbraid` command line, with one more type of component.

fn main() -> std::process::ExitCode {
    simbraid::cli::main(&battery::registry())
}
