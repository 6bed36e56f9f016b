//! A user's folder, in which the program is run.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value as Json;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_simbraid");

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// A script whose signal `n` is the time in seconds, logged to `log.csv`. Its metric is `last`.
pub const COUNTER: &str = "
version: 1
duration: 2s
components:
  counter:
    type: script
    step: 1s
    code: |
      parameter gain = 1;
      output n: float;
      metric last = 0.0;
      fn on_step() { n = gain * time; last = n; }
  log: {type: logger, format: csv}
connections:
  - counter.n -> log
";

pub struct Project(tempfile::TempDir);

/// What the program printed on both streams, and its exit status.
pub struct Outcome {
    pub status: Option<i32>,
    pub text: String,
}

impl Project {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let project = Self(tempfile::Builder::new().prefix("my études ").tempdir().unwrap());
        files.iter().for_each(|(name, text)| project.write(name, text));
        project
    }

    /// A project whose `p.yaml` is this.
    pub fn with(pipeline: &str) -> Self {
        Self::new(&[("p.yaml", pipeline)])
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn list(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<String> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub fn record(&self) -> Json {
        serde_json::from_str(&self.read("out/run.json")).unwrap()
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(PROGRAM);
        command.args(arguments.split_whitespace()).current_dir(self.0.path());
        command
    }

    pub fn simbraid(&self, arguments: &str) -> Outcome {
        self.command(arguments).output().unwrap().into()
    }

    /// Runs `p.yaml` into `out`, and gives `log.csv`.
    #[track_caller]
    pub fn log(&self, arguments: &str) -> String {
        self.simbraid(&format!("run p.yaml --out out --overwrite {arguments}")).exits(0);
        self.read("out/log.csv")
    }

    #[track_caller]
    pub fn inspect(&self, path: &str) -> Json {
        serde_json::from_str(&self.simbraid(&format!("inspect {path} --json")).exits(0).text).unwrap()
    }
}

impl From<Output> for Outcome {
    fn from(output: Output) -> Self {
        Self { status: output.status.code(), text: String::from_utf8([output.stdout, output.stderr].concat()).unwrap() }
    }
}

impl Outcome {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{}", self.text);
        self
    }

    #[track_caller]
    pub fn says(self, part: &str) -> Self {
        assert!(self.text.contains(part), "`{part}` is not in:\n{}", self.text);
        self
    }
}
