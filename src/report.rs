//! What came of a run, and its record in `run.json`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value as Json, json};
use simbraid_engine::{Error, Failure, Interface, Simulation, Text, Time, Value, Work};

use crate::{Checked, Pipeline};

/// The version of `run.json`'s layout.
pub(crate) const RECORD_FORMAT: u64 = 1;

/// How a run ended.
#[derive(Clone, Debug)]
pub enum Status {
    /// It reached its end.
    Finished,
    /// It was told to stop.
    Interrupted,
    /// A component failed.
    Failed(Failure),
}

impl Status {
    /// Its name in `run.json`.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Finished => "finished",
            Self::Interrupted => "interrupted",
            Self::Failed(_) => "failed",
        }
    }
}

/// What came of a run.
#[derive(Clone, Debug)]
pub struct Report {
    /// How it ended.
    pub status: Status,
    /// The simulated time that it reached.
    pub time: Time,
    /// The component that ended it before its time, if one did.
    pub ended_by: Option<Text>,
    /// Each component's metrics.
    pub metrics: BTreeMap<Text, Vec<(Text, Value)>>,
    /// The expectations, which are evaluated only for a finished run.
    pub expectations: Vec<Checked>,
    /// The result folder.
    pub folder: PathBuf,
    /// The complete tables in it.
    pub files: Vec<String>,
    /// The other complete files in it, such as recordings.
    pub attachments: Vec<String>,
    /// The wall time for checking the pipeline, loading resources and building components.
    pub loading: Duration,
    /// The wall time for running.
    pub running: Duration,
    /// The time that each component took, on all threads together, sampled every millisecond.
    pub spent: BTreeMap<Text, Duration>,
    /// Each component's steps and events.
    pub work: BTreeMap<Text, Work>,
    /// The time of the checkpoint that it went on from.
    pub resumed: Option<Time>,
    /// The checkpoint that it saved when it was stopped, or why it could not.
    pub stopped: Option<Result<PathBuf, Failure>>,
}

impl Report {
    /// That of a run whose components have closed. `spent` goes by the monitor's numbers.
    pub(crate) fn of(
        pipeline: &Pipeline,
        simulation: &Simulation,
        status: Status,
        folder: &Path,
        spent: &[Duration],
    ) -> Self {
        let components = pipeline.plan().every_component();
        let complete = |names: fn(&Interface) -> &Vec<String>| {
            let names = components.iter().flat_map(|one| names(&one.interface));
            names.filter(|name| folder.join(name).is_file()).cloned().collect()
        };
        let paths = || components.iter().filter(|one| pipeline.type_of(&one.path).is_some()).map(|one| &one.path);
        let metrics = paths().map(|path| (path.clone(), simulation.metrics(path))).collect();
        let mut times: BTreeMap<Text, Duration> = paths().map(|path| (path.clone(), Duration::ZERO)).collect();
        for (component, time) in components.iter().zip(spent) {
            times.entry(component.path.clone()).and_modify(|sum| *sum += *time);
        }
        Self {
            expectations: if let Status::Finished = status { pipeline.check(&metrics) } else { Vec::new() },
            status,
            time: simulation.now(),
            ended_by: simulation.ended_by().map(Into::into),
            metrics,
            folder: folder.into(),
            files: complete(|interface| &interface.files),
            attachments: complete(|interface| &interface.attachments),
            loading: Duration::ZERO,
            running: Duration::ZERO,
            spent: times,
            work: paths().map(|path| (path.clone(), simulation.work(path))).collect(),
            resumed: None,
            stopped: None,
        }
    }

    /// Whether it finished, and every expectation holds.
    pub fn passed(&self) -> bool {
        matches!(self.status, Status::Finished) && self.expectations.iter().all(|checked| checked.holds)
    }

    /// One metric.
    pub fn metric(&self, component: &str, name: &str) -> Option<&Value> {
        self.metrics.get(component)?.iter().find(|(own, _)| own == name).map(|(_, value)| value)
    }

    /// Why it did not pass, a line for each reason.
    pub fn faults(&self) -> Vec<String> {
        match &self.status {
            Status::Finished => {
                self.expectations.iter().filter(|checked| !checked.holds).map(Checked::to_string).collect()
            }
            Status::Interrupted => vec![format!("interrupted at {}", self.time)],
            Status::Failed(failure) => vec![failure.to_string()],
        }
    }

    /// The same as errors, with their places.
    pub fn errors(&self) -> Vec<Error> {
        match &self.status {
            Status::Failed(Failure { component, time, error }) => {
                vec![error.clone().context(format!("`{component}` failed at {time}"))]
            }
            _ => self.faults().into_iter().map(Error::new).collect(),
        }
    }

    /// Records a failure that no component is to blame for, unless there is an earlier one.
    pub(crate) fn fail(&mut self, error: Error) {
        if !matches!(self.status, Status::Failed(_)) {
            self.status = Status::Failed(Failure { component: "the run".into(), time: self.time, error });
        }
    }

    /// Completes the draft of `run.json`.
    pub(crate) fn record(&self, mut record: Json, projections: Json) -> Json {
        fn object<K: ToString>(values: &[(K, Value)]) -> Json {
            values.iter().map(|(name, value)| (name.to_string(), Json::from(value.clone()))).collect()
        }
        let expectation =
            |one: &Checked| json!({"expression": one.expression, "holds": one.holds, "values": object(&one.values)});
        let spent: Json = self.spent.iter().map(|(name, time)| (name.as_str(), time.as_secs_f64())).collect();
        record["status"] = json!(self.status.name());
        record["time"] = json!(self.time.seconds());
        if let Some(component) = &self.ended_by {
            record["ended_by"] = json!(component);
        }
        if let Status::Failed(Failure { component, time, error }) = &self.status {
            record["error"] = json!({"component": component, "time": time.seconds(), "message": error.to_string()});
        }
        record["components"] = self.metrics.iter().map(|(name, metrics)| (name.as_str(), object(metrics))).collect();
        record["work"] = json!(self.work);
        record["expectations"] = self.expectations.iter().map(expectation).collect();
        record["projections"] = projections;
        record["files"] = json!(self.files);
        if !self.attachments.is_empty() {
            record["attachments"] = json!(self.attachments);
        }
        record["timing"] =
            json!({"loading": self.loading.as_secs_f64(), "running": self.running.as_secs_f64(), "components": spent});
        record
    }
}
