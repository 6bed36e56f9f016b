//! How a pipeline may differ from the one that a checkpoint was saved by.

use std::collections::BTreeSet;
use std::path::Path;

use serde::Deserialize;
use serde_json::{Value as Json, json};
use simbraid_engine::{Error, Time};

use super::Checkpoint;
use crate::hash::{Hashes, input_hashes};
use crate::{Diagnostics, Pipeline};

/// The keys of a pipeline, nested or not, that the saved state depends on as a whole.
const FIXED: [&str; 8] = ["start", "date", "seed", "connections", "groups", "per", "inputs", "outputs"];

/// The settings whose keys are names of ports.
const PORT_MAPS: [&str; 2] = ["parameters", "start"];

struct Comparison<'a> {
    checkpoint: &'a Checkpoint,
    pipeline: &'a Pipeline,
    inputs: &'a Hashes,
    faults: Vec<String>,
    /// Changed start values of FMUs, which have no port until a change names them: the component and the variable.
    in_doubt: Vec<(String, String)>,
}

impl Checkpoint {
    /// Checks that a pipeline's settings and files let it go on from here.
    pub fn check_suits(&self, pipeline: &Pipeline) -> Result<(), Diagnostics> {
        self.continuation(pipeline, &input_hashes(pipeline)?).map(drop)
    }

    /// The pipeline that has come to this checkpoint, and goes on as `pipeline` says. A tunable setting
    /// with a new value keeps its old one, and gets the new one by a timed change.
    pub(crate) fn continuation(&self, pipeline: &Pipeline, inputs: &Hashes) -> Result<Pipeline, Diagnostics> {
        let mut comparison =
            Comparison { checkpoint: self, pipeline, inputs, faults: Vec::new(), in_doubt: Vec::new() };
        comparison.files();
        let (stated, mut revised) = (pipeline.resolved(), pipeline.resolved());
        if comparison.faults.is_empty() {
            comparison.scope("", &self.manifest.pipeline, &mut revised);
        }
        if comparison.faults.is_empty() {
            let revised = if revised == stated { Ok(pipeline.clone()) } else { pipeline.revised(&revised) };
            let is_tunable = |(component, name): &(String, String)| {
                let planned = revised.iter().flat_map(|one| one.plan().every_component());
                let mut ports = planned.filter(|one| one.path == *component).flat_map(|one| &one.interface.inputs);
                ports.any(|port| port.name == *name)
            };
            let fixed = comparison.in_doubt.iter().filter(|one| !is_tunable(one));
            comparison.faults =
                fixed.map(|(fmu, name)| format!("`{fmu}.start.{name}` differs, and is not tunable")).collect();
            if comparison.faults.is_empty() {
                return revised;
            }
        }
        let mut diagnostics = Diagnostics::default();
        for fault in comparison.faults {
            let error = Error::file(&self.path, format!("the checkpoint is of another run: {fault}"));
            diagnostics.push(error.help("only tunable settings, later `changes`, `duration` and `expect` may differ"));
        }
        Err(diagnostics)
    }
}

impl Comparison<'_> {
    fn files(&mut self) {
        let saved: BTreeSet<&String> = self.checkpoint.manifest.inputs.values().collect();
        for path in self.pipeline.plan().files().iter().map(|path| path.display().to_string()) {
            if self.inputs.get(&path).is_some_and(|hash| !saved.contains(hash)) {
                self.faults.push(format!("`{path}` is not the file that it was saved with"));
            }
        }
    }

    /// Whether two values are the same, wherever the files that they name lie now.
    fn same(&self, old: &Json, new: &Json) -> bool {
        match (old, new) {
            (Json::String(old), Json::String(new)) if old != new => match self.inputs.get(new) {
                Some(hash) => self.checkpoint.manifest.inputs.get(old) == Some(hash),
                None => {
                    let is_folder = self.pipeline.plan().files().iter().any(|path| path == Path::new(new));
                    is_folder && Path::new(old).file_name() == Path::new(new).file_name()
                }
            },
            (Json::Array(old), Json::Array(new)) => {
                old.len() == new.len() && old.iter().zip(new).all(|(old, new)| self.same(old, new))
            }
            (Json::Object(_), Json::Object(_)) => keys(old, new).iter().all(|key| self.same(&old[key], &new[key])),
            (Json::Number(old), Json::Number(new)) => {
                old == new || (old.is_f64() != new.is_f64() && old.as_f64() == new.as_f64())
            }
            _ => old == new,
        }
    }

    /// Compares a pipeline, or a nested one whose components' paths begin with `prefix`.
    fn scope(&mut self, prefix: &str, old: &Json, new: &mut Json) {
        for key in FIXED.into_iter().filter(|key| old[key] != new[key]) {
            self.faults.push(difference(&format!("{prefix}{key}"), &old[key], &new[key]));
        }
        self.past_changes(prefix, old, new);
        for name in keys(&old["components"], &new["components"]) {
            let (path, before) = (format!("{prefix}{name}"), &old["components"][&name]);
            match (&before["type"], &new["components"][&name]["type"]) {
                (Json::Null, _) => self.faults.push(format!("it has no component `{path}`")),
                (_, Json::Null) => self.faults.push(format!("it has a component `{path}` too")),
                (was, is) if was != is => self.faults.push(difference(&format!("{path}.type"), was, is)),
                (was, _) if was == "pipeline" => self.scope(&format!("{path}."), before, &mut new["components"][&name]),
                _ => {
                    for (port, value) in self.settings(&path, before, &mut new["components"][&name]) {
                        self.tune(new, format!("{name}.{port}"), value);
                    }
                }
            }
        }
    }

    fn is_past(&self, change: &Json) -> bool {
        Time::deserialize(&change["at"]).is_ok_and(|at| at < self.checkpoint.time())
    }

    /// The saved run may have had more of them, which made it a branch of an earlier checkpoint.
    fn past_changes(&mut self, prefix: &str, old: &Json, new: &mut Json) {
        let all = |pipeline: &Json| pipeline["changes"].as_array().cloned().unwrap_or_default();
        let saved: Vec<Json> = all(old).into_iter().filter(|change| self.is_past(change)).collect();
        let (past, future): (Vec<Json>, Vec<Json>) = all(new).into_iter().partition(|change| self.is_past(change));
        let is_tuning = |change: &Json| change["until"].is_null() && !change["value"].is_null();
        let missing = saved.iter().filter(|change| !past.contains(change) && !is_tuning(change));
        if let Some(change) = past.iter().find(|change| !saved.contains(change)).or(missing.into_iter().next()) {
            let [input, at] = ["input", "at"].map(|key| change[key].as_str().unwrap_or_default());
            self.faults.push(format!("the change of `{prefix}{input}` at {at} differs, and that time has passed"));
        } else if past != saved {
            new["changes"] = saved.into_iter().chain(future).collect();
        }
    }

    /// Puts a component's old settings back, and gives the new value of each tunable one that differs.
    fn settings(&mut self, path: &str, old: &Json, new: &mut Json) -> Vec<(String, Json)> {
        let mut differing = Vec::new();
        for key in keys(old, new).into_iter().filter(|key| !self.same(&old[key], &new[key])) {
            match PORT_MAPS.contains(&key.as_str()) && old[&key].is_object() && new[&key].is_object() {
                true => {
                    let names = keys(&old[&key], &new[&key]).into_iter();
                    let names = names.filter(|name| !self.same(&old[&key][name], &new[&key][name]));
                    differing.extend(names.map(|name| (Some(key.clone()), name)));
                }
                false => differing.push((None, key)),
            }
        }
        let components = self.pipeline.plan().every_component();
        let planned = components.into_iter().find(|one| one.path == path);
        let mut tuned = Vec::new();
        for (map, name) in differing {
            let (old, new) = match &map {
                Some(map) => (&old[map][&name], &mut new[map][&name]),
                None => (&old[&name], &mut new[&name]),
            };
            let port =
                planned.and_then(|one| Some((one, one.interface.inputs.iter().position(|port| port.name == name)?)));
            let is_tunable = match port {
                Some((one, input)) => one.interface.inputs[input].tunable && !one.connected.contains(&input),
                None => planned.is_some_and(|one| one.interface.equations) && map.is_some(),
            };
            if is_tunable && !new.is_null() {
                self.in_doubt.extend(port.is_none().then(|| (path.to_owned(), name.clone())));
                tuned.push((name, std::mem::replace(new, old.clone())));
            } else {
                let setting =
                    [Some(path), map.as_deref(), Some(&name)].into_iter().flatten().collect::<Vec<_>>().join(".");
                self.faults.push(difference(&setting, old, new));
            }
        }
        tuned
    }

    fn tune(&self, scope: &mut Json, input: String, value: Json) {
        let Some(changes) = scope["changes"].as_array_mut() else { return };
        let latest = changes.iter().rfind(|change| change["input"] == input && self.is_past(change));
        if latest.is_none_or(|change| change["value"] != value) {
            changes.push(json!({"at": self.checkpoint.time(), "input": input, "value": value}));
        }
    }
}

fn keys(old: &Json, new: &Json) -> BTreeSet<String> {
    [old, new].into_iter().filter_map(Json::as_object).flat_map(|map| map.keys().cloned()).collect()
}

fn difference(setting: &str, old: &Json, new: &Json) -> String {
    let shown = |value: &Json| match value {
        Json::Null => Some("not set".to_owned()),
        Json::String(text) => Some(text.clone()).filter(|text| !text.contains('\n')),
        Json::Array(_) | Json::Object(_) => None,
        scalar => Some(scalar.to_string()),
    };
    match shown(old).zip(shown(new)) {
        Some((old, new)) => format!("`{setting}` was {old}, and is {new} now"),
        None => format!("`{setting}` differs"),
    }
}
