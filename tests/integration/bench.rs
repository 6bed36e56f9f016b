//! A test bench for the sample FMUs: short pipelines, and their logs as numbers.

use simbraid_sample_fmus::built;

use crate::project::{Outcome, Project};

/// Each version of the standard with each interface.
pub const KINDS: [(&str, &str); 4] =
    [("fmi2", "co-simulation"), ("fmi3", "co-simulation"), ("fmi2", "model-exchange"), ("fmi3", "model-exchange")];

/// A project whose pipeline is `yaml` with a CSV logger `log`. `@ball-fmi2` stands for the type and
/// file of a sample.
pub fn bench(yaml: &str) -> Project {
    let mut parts = yaml.split('@');
    let mut text = parts.next().unwrap().to_owned();
    for part in parts {
        let (name, rest) = part.split_at(part.find([',', '}']).unwrap());
        text += &format!("type: fmu, file: '{}/{name}.fmu'{rest}", built().display());
    }
    let text =
        text.replace("\n        ", "\n").replace("components:", "components:\n  log: {type: logger, format: csv}");
    Project::with(&format!("version: 1\n{text}"))
}

pub fn run(project: &Project) -> Outcome {
    project.simbraid("run p.yaml --out out --overwrite")
}

pub struct Log {
    names: Vec<String>,
    rows: Vec<Vec<String>>,
}

impl Log {
    #[track_caller]
    pub fn of(project: &Project, arguments: &str) -> Self {
        Self::parse(&project.log(arguments))
    }

    pub fn parse(csv: &str) -> Self {
        let cells = |line: &str| {
            let mut quoted = false;
            let ends_cell = |c: char| {
                quoted ^= c == '"';
                c == ',' && !quoted
            };
            line.split(ends_cell).map(|cell| cell.trim_matches('"').to_owned()).collect::<Vec<_>>()
        };
        Self { names: cells(csv.lines().next().unwrap()), rows: csv.lines().skip(1).map(cells).collect() }
    }

    #[track_caller]
    pub fn texts(&self, name: &str) -> Vec<&str> {
        let index = self.names.iter().position(|own| own == name).unwrap_or_else(|| panic!("{name}: {:?}", self.names));
        self.rows.iter().map(|row| row[index].as_str()).collect()
    }

    #[track_caller]
    pub fn column(&self, name: &str) -> Vec<f64> {
        self.texts(name).into_iter().map(|cell| cell.parse().unwrap_or(f64::NAN)).collect()
    }

    #[track_caller]
    pub fn at(&self, time: f64, name: &str) -> f64 {
        let row = self.column("time").iter().position(|own| (own - time).abs() < 1e-10);
        self.column(name)[row.unwrap_or_else(|| panic!("there is no row at {time}"))]
    }

    #[track_caller]
    pub fn last(&self, name: &str) -> f64 {
        *self.column(name).last().unwrap()
    }
}

#[track_caller]
pub fn assert_near(value: f64, expected: f64, tolerance: f64) {
    assert!((value - expected).abs() <= tolerance, "{value} is not within {tolerance} of {expected}");
}
