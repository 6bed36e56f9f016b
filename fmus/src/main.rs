//! Builds the sample FMUs, and prints their folder.

use std::process::ExitCode;

fn main() -> ExitCode {
    match simbraid_sample_fmus::build() {
        Ok(folder) => {
            println!("{}", folder.display());
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
