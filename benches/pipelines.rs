//! Each example pipeline: checking it, and running it with its map already loaded.

#![allow(missing_docs, reason = "criterion's macros make public functions")]

use std::path::Path;

use criterion::{Criterion, criterion_group, criterion_main};
use simbraid::{Pipeline, Registry, RunOptions};

fn examples(criterion: &mut Criterion) {
    let (registry, folder) = (Registry::builtin(), tempfile::tempdir().unwrap());
    let options = RunOptions { out: Some(folder.path().into()), overwrite: true, ..RunOptions::default() };
    for name in ["city", "cruise-control", "slow-zone"] {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("pipelines/{name}.yaml"));
        let load = || Pipeline::load(&path, &[], &registry).unwrap();
        let pipeline = load();
        let mut group = criterion.benchmark_group(name);
        group.sample_size(20);
        group.bench_function("load", |bencher| bencher.iter(load));
        group.bench_function("run", |bencher| {
            bencher.iter(|| assert!(simbraid::run(&pipeline, &options).unwrap().passed()))
        });
    }
}

criterion_group!(benches, examples);
criterion_main!(benches);
