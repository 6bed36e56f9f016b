//! The pipeline that repeats a live run, with all that the user did in it.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value as Json;
use simbraid_engine::{Error, Result};

use crate::Run;
use crate::paths::relative;

const REPLAY: &str = "replay.yaml";
const HEADING: &str = "# A live run, with what was done in it as `changes`. `simbraid run` on this file repeats it.\n";

/// Writes it into the result folder of a run that goes no further.
pub(super) fn write(run: &mut Run) -> Result<()> {
    let (end, pipeline, folder) = (run.simulation().now(), run.pipeline(), run.folder());
    let (mut replay, path) = (run.recorded().clone(), folder.join(REPLAY));
    let files =
        pipeline.plan().files().iter().filter_map(|file| Some((file.display().to_string(), relative(file, folder)?)));
    let files = files.collect();
    replay["parameters"] = Json::Null;
    if run.status().is_none() {
        replay["duration"] = (end - pipeline.plan().clock().start).to_string().into();
        replay["expect"] = Json::Null;
    }
    replay["folder"] = relative(pipeline.folder(), folder).into();
    rewrite(&mut replay, &files, folder);
    for change in replay["changes"].as_array_mut().into_iter().flatten().filter_map(Json::as_object_mut) {
        change.retain(|key, value| key != "cut" || *value == true);
    }
    // What came from outside comes from its recording now.
    for component in pipeline.plan().components().iter().filter(|one| one.interface.live) {
        let recording = component.interface.attachments.iter().find(|name| name.ends_with(".recording"));
        if let Some((recording, settings)) = recording.zip(replay["components"].get_mut(component.path.as_str())) {
            settings["replay"] = recording.as_str().into();
        }
    }
    let text = format!("{HEADING}{}", simbraid_viewer::to_yaml(&replay));
    std::fs::write(&path, text).map(|()| run.attach(REPLAY)).map_err(|error| Error::file(&path, error))
}

/// Leaves out what has no value, leads paths from the result folder, and keeps a `$` from naming a parameter.
fn rewrite(value: &mut Json, files: &BTreeMap<String, String>, folder: &Path) {
    match value {
        Json::String(text) => *text = files.get(text).unwrap_or(text).replace('$', "$$"),
        Json::Array(items) => items.iter_mut().for_each(|item| rewrite(item, files, folder)),
        Json::Object(map) => {
            map.retain(|_, value| !value.is_null());
            let is_nested = map.get("type").is_some_and(|kind| kind == "pipeline");
            if let Some(Json::String(own)) = map.get_mut("folder").filter(|_| is_nested) {
                *own = relative(Path::new(own), folder).unwrap_or_default();
            }
            map.values_mut().for_each(|value| rewrite(value, files, folder));
        }
        _ => {}
    }
}
