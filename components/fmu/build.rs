//! Compiles the one function that Rust cannot define.

fn main() {
    println!("cargo::rerun-if-changed=src/binding/logger.c");
    cc::Build::new().file("src/binding/logger.c").compile("simbraid_fmu_logger");
}
