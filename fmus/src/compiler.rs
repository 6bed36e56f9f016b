//! Runs the C compiler, which is `$CC` or else `cc`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use crate::model::{Model, Version};
use crate::{ROOT, header};

const SHARED_PARTS: [&str; 4] = ["instance", "access", "simulation", "stepping"];

/// Makes the library of each model and version in `work`. The kit and each model are compiled only once.
pub fn compile(models: &[Model], work: &Path) -> io::Result<()> {
    for model in models {
        fs::write(work.join(format!("{}.h", model.name)), header::write(model))?;
    }
    let kit = SHARED_PARTS.iter().chain(&["fmi2", "fmi3"]).map(|part| source("kit", part));
    let equations = models.iter().filter(|model| !model.bare).map(|model| source("models", model.name));
    run(compiler(work).arg("-c").args(kit).args(equations))?;
    for model in models {
        for version in model.versions() {
            let interface = work.join(format!("fmi{}.o", version.number()));
            run(&mut linker(model, version, &interface, work, &library(model, version, work)))?;
        }
    }
    Ok(())
}

/// Where [`compile`] leaves a library.
pub fn library(model: &Model, version: Version, work: &Path) -> PathBuf {
    work.join(format!("{}.library", model.sample_name(version)))
}

/// Makes a library in which some functions go by other names.
pub fn link_without(model: &Model, version: Version, symbols: &[String], work: &Path, to: &Path) -> io::Result<()> {
    let interface = source("kit", &format!("fmi{}", version.number()));
    let renamings = symbols.iter().map(|symbol| format!("-D{symbol}=not_{symbol}"));
    run(linker(model, version, &interface, work, &std::path::absolute(to)?).args(renamings))
}

fn source(folder: &str, name: &str) -> PathBuf {
    Path::new(ROOT).join(format!("{folder}/{name}.c"))
}

fn compiler(work: &Path) -> Command {
    let mut command = Command::new(env::var_os("CC").unwrap_or_else(|| "cc".into()));
    // Without fused multiplication and addition, results are the same on every processor.
    command.args(["-std=gnu11", "-O2", "-ffp-contract=off", "-fPIC", "-fvisibility=hidden", "-Wall", "-I.", "-I"]);
    command.arg(Path::new(ROOT).join("kit")).current_dir(work);
    command
}

fn linker(model: &Model, version: Version, interface: &Path, work: &Path, library: &Path) -> Command {
    let mut command = compiler(work);
    command.args(["-shared", "-o"]).arg(library);
    if model.bare {
        command.arg(format!("-DFMI_VERSION={}", version.number())).arg(source("models", model.name));
    } else {
        command.arg(interface).args(SHARED_PARTS.iter().chain([&model.name]).map(|part| format!("{part}.o")));
        command.arg("-lm");
    }
    command
}

fn run(command: &mut Command) -> io::Result<()> {
    let program = command.get_program().display().to_string();
    let status = command.status().map_err(|error| io::Error::other(format!("cannot run {program}: {error}")))?;
    if status.success() { Ok(()) } else { Err(io::Error::other(format!("{program} failed"))) }
}
