//! The `simbraid` program.

fn main() -> std::process::ExitCode {
    simbraid::cli::main(&simbraid::Registry::builtin())
}
