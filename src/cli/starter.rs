//! `simbraid new`: a project that runs, with the city example and all that it needs.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use simbraid_engine::{Error, Result};

use crate::Registry;

macro_rules! bundled {
    ($($path:literal),*) => {
        [$(($path, include_bytes!(concat!("../../", $path)).as_slice())),*]
    };
}

pub(super) fn create(folder: &Path, registry: &Registry) -> Result<String> {
    let schema = crate::schema::pipeline(registry);
    let generated = [("schemas/pipeline.schema.json", schema.as_bytes()), (".gitignore", b"/results\n")];
    let example = bundled![
        "pipelines/city.yaml",
        "scripts/road_closure.rhai",
        "snapshots/city.snap",
        "maps/helsinki.osm.pbf",
        "maps/README.md"
    ];
    let files: Vec<_> = example.into_iter().chain(generated).map(|(name, bytes)| (folder.join(name), bytes)).collect();
    if let Some((path, _)) = files.iter().find(|(path, _)| path.exists()) {
        return Err(Error::new(format!("`{}` exists already", path.display())).help("choose a new folder"));
    }
    let mut text = String::new();
    for (path, bytes) in files {
        let file = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| File::create_new(&path));
        file.and_then(|mut file| file.write_all(bytes)).map_err(|error| Error::file(&path, error))?;
        text += &format!("wrote {}\n", path.display());
    }
    Ok(format!(
        "{text}\nIn {}, try:\n  simbraid run pipelines/city.yaml\n  simbraid test pipelines\n",
        folder.display()
    ))
}
