//! An FMU's settings, and the instance that follows from them.

use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use simbraid_engine::{
    Build, Component, Config, Describe, Error, InputFile, Interface, Period, Result, Span, Stepping, Timing, Value,
};

use super::messages::{Log, Messages};
use super::ports::{Ports, Usage};
use super::start::StartValues;
use super::wiring::Wiring;
use super::{Fmu, Instance};
use crate::Package;
use crate::description::Description;
use crate::protocol::{Setup, Solver};
use crate::schedule::exact_step;

/// The categories in which an FMU gives the reasons for its failures.
const STATUS_CATEGORIES: [&str; 4] = ["logStatusWarning", "logStatusDiscard", "logStatusError", "logStatusFatal"];

const DEFAULT_TIMEOUT: Span = Span::from_nanos(30_000_000_000);

/// Runs a Functional Mock-up Unit of FMI 2 or FMI 3. That runs its native code, with your rights.
///
/// Its ports are its variables, by name: inputs and tunable parameters can be set, and any variable
/// can be read. `x[2]` is an element of an array, a clock is an event stream, and `messages` is its log.
/// A bus terminal of FMI-LS-BUS has the streams `NAME.rx` and `NAME.tx`.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FmuConfig {
    /// The `.fmu` file, or the folder of an unpacked one.
    pub file: InputFile,
    /// The time between exchanges of inputs and outputs. By default, that of its default experiment.
    #[serde(default)]
    pub step: Option<Period>,
    /// `co-simulation`, which is the default if the FMU has it, or `model-exchange`.
    #[serde(default)]
    pub interface: Option<InterfaceType>,
    /// Start values of parameters, inputs and states, such as `{mass: 400kg, gear: reverse}`.
    #[serde(default)]
    pub start: IndexMap<String, Json>,
    /// The relative tolerance of its solver. By default that of its default experiment, or else 1e-6
    /// for Model Exchange.
    #[serde(default)]
    pub tolerance: Option<f64>,
    /// For Model Exchange: `rk45`, `bdf` for stiff models, or `auto`, which changes from the one to the other.
    #[serde(default)]
    pub solver: Solver,
    /// Whether FMI 3 Co-Simulation uses Event Mode. By default, for clocks and for `early_return`.
    #[serde(default)]
    pub event_mode: Option<bool>,
    /// Ends a step at each event, so that others see it at its time. By default, if the FMU has clocks.
    #[serde(default)]
    pub early_return: Option<bool>,
    /// Runs it in a process of its own, so that a crash or a hang is an error and results are kept.
    #[serde(default)]
    pub isolate: bool,
    /// How long an isolated FMU may take over one step before it counts as hanging; 30s by default.
    #[serde(default)]
    pub timeout: Option<Span>,
    /// Which of its messages are shown: `none`, `normal` or `debug`.
    #[serde(default)]
    pub log: Log,
    /// Lets outputs be NaN, which is otherwise an error.
    #[serde(default)]
    pub allow_nan: bool,
    /// Variables whose final values are metrics, for `expect` and sweeps.
    #[serde(default)]
    pub metrics: Vec<String>,
    /// The ports depend on the file, so it is read to describe them, and kept for building.
    #[serde(skip)]
    package: OnceLock<Result<Arc<Package>>>,
}

/// One of the ways in which an FMU can be run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum InterfaceType {
    /// With the FMU's own solver.
    CoSimulation,
    /// With Simbraid's.
    ModelExchange,
}

impl FmuConfig {
    /// An FMU with the default settings.
    pub fn new(file: InputFile) -> Self {
        let (start, solver, log, metrics, package) = Default::default();
        let (step, interface, tolerance, event_mode, early_return, timeout) = Default::default();
        Self {
            file,
            step,
            interface,
            start,
            tolerance,
            solver,
            event_mode,
            early_return,
            isolate: false,
            timeout,
            log,
            allow_nan: false,
            metrics,
            package,
        }
    }

    fn package(&self) -> Result<&Arc<Package>> {
        self.package.get_or_init(|| Package::open(self.file.path())).as_ref().map_err(Clone::clone)
    }

    fn usage<'a>(&self, description: &'a Description) -> Result<Usage<'a>> {
        let (capabilities, is_exchange) =
            match (self.interface, &description.co_simulation, &description.model_exchange) {
                (None | Some(InterfaceType::CoSimulation), Some(capabilities), _) => (capabilities, false),
                (None | Some(InterfaceType::ModelExchange), _, Some(capabilities)) => (capabilities, true),
                (_, Some(_), _) => {
                    return Err(Error::new("the FMU is for `co-simulation` only").in_setting("interface"));
                }
                (_, _, Some(_)) => {
                    return Err(Error::new("the FMU is for `model-exchange` only").in_setting("interface"));
                }
                (_, None, None) => {
                    return Err(Error::new("the FMU is for Scheduled Execution only, which is not supported")
                        .help("export it for Co-Simulation or Model Exchange"));
                }
            };
        self.package()?.library_entry(&capabilities.identifier)?;
        if let Some(unit) = description.other_unit_of_time() {
            let error = Error::new(format!("the FMU counts its time in {unit}, and only seconds are supported"));
            return Err(error.help("export it with its independent variable in `s`"));
        }
        let has_clocks = description.has_clocks();
        let (offered, needed) = (is_exchange || capabilities.event_mode, is_exchange || has_clocks);
        // Some exporters' results are wrong in Event Mode, so it is used only where it is needed.
        let event_mode = self.event_mode.unwrap_or(offered && (needed || self.early_return == Some(true)));
        if (event_mode && !offered) || (needed && !event_mode) {
            let cause = if offered { "Model Exchange and clocks need Event Mode" } else { "the FMU has no Event Mode" };
            return Err(Error::new(cause).in_setting("event_mode"));
        }
        let can_stop = is_exchange || capabilities.variable_step;
        if self.early_return == Some(true) && !can_stop {
            return Err(Error::new("the FMU cannot vary its step").in_setting("early_return"));
        }
        let early_return = self.early_return.unwrap_or(has_clocks && can_stop);
        Ok(Usage { description, capabilities, is_exchange, event_mode, early_return })
    }

    fn step(&self, usage: Usage) -> Result<Period> {
        let stated = usage.description.experiment.step.or(usage.capabilities.internal_step);
        self.step.or_else(|| exact_step(stated?).ok()).ok_or_else(|| {
            Error::new("the FMU suggests no step, so it needs a `step`").help("give it one, such as `step: 10ms`")
        })
    }

    fn check_settings(&self, usage: Usage, describe: &mut Describe) {
        let mut refuse = |setting, is_wrong: bool, cause: &str| {
            if is_wrong {
                describe.problem(setting, Error::new(cause));
            }
        };
        refuse(
            "tolerance",
            self.tolerance.is_some_and(|one| !(one > 0.0 && one < 1.0)),
            "a tolerance is between 0 and 1",
        );
        refuse(
            "solver",
            self.solver != Solver::Auto && !usage.is_exchange,
            "only `interface: model-exchange` takes a solver",
        );
        refuse("timeout", self.timeout.is_some() && !self.isolate, "only an FMU with `isolate: true` can be timed out");
        refuse("timeout", self.timeout == Some(Span::ZERO), "a timeout is longer than zero");
        refuse("isolate", self.isolate && !cfg!(unix), "FMUs can be isolated on Linux and macOS only");
    }
}

impl Config for FmuConfig {
    fn describe(&self, describe: &mut Describe) -> Option<Interface> {
        let package = describe.check("file", self.package())?;
        describe.file("file", &InputFile::new(package.source_file()))?;
        let usage = self.usage(&package.description);
        let usage = usage.map_err(|error| describe.problem(error.clone().setting().unwrap_or("file"), error)).ok()?;
        self.check_settings(usage, describe);
        let step = describe.check("", self.step(usage));
        let (starts, mistakes) = StartValues::read(&self.start, usage.description);
        mistakes.into_iter().for_each(|(name, error)| describe.problem(&format!("start.{name}"), error));
        describe.fill_in("interface", if usage.is_exchange { "model-exchange" } else { "co-simulation" }.into());
        describe.fill_in("step", step.map(|step| step.to_string()).into());

        let mut interface = Interface::new(step.map_or(Timing::OnEvents, Timing::Advance))
            .stepping(match (usage.early_return, usage.is_exchange || usage.capabilities.variable_step) {
                (true, _) => Stepping::EndsEarly,
                (false, true) => Stepping::ToTheEnd,
                (false, false) => Stepping::Fixed,
            })
            .metric("steps", "", "Steps that were made and kept.")
            .metric("events", "", "Events that Simbraid handled for it.")
            .metric("rollbacks", "", "Steps that its group took back.");
        interface.equations = true;
        interface.unsavable = (!(usage.capabilities.saves_state && usage.capabilities.serialises_state))
            .then_some("the FMU cannot serialise its state");
        interface.rolls_back =
            usage.capabilities.saves_state && (usage.is_exchange || usage.capabilities.variable_step);
        Ports { usage, starts: &starts, terminals: &package.terminals }.declare(
            &self.metrics,
            describe,
            &mut interface,
        );
        Some(interface)
    }

    fn interpret(&self, input: &str, written: &Value) -> Option<Result<Value>> {
        let description = &self.package().ok()?.description;
        StartValues::read(&self.start, description).0.changed(input, written, description)
    }

    fn build(&self, build: &mut Build) -> Result<Box<dyn Component>> {
        let package = self.package()?;
        let usage = self.usage(&package.description)?;
        let Usage { description, capabilities, is_exchange, event_mode, early_return } = usage;
        let (mut starts, terminals) = (StartValues::read(&self.start, description).0, &package.terminals[..]);
        for terminal in terminals.iter().filter(|terminal| terminal.is_on_a_bus(build)) {
            terminal.notifications.into_iter().for_each(|flag| starts.suggest(flag, true.into()));
        }
        let (wiring, exchanged) = Wiring::new(&Ports { usage, starts: &starts, terminals }, &self.metrics, build)?;
        let folder =
            std::path::absolute(package.unpacked().map_err(|error| error.in_setting("file"))?).map_err(Error::new)?;
        let clock = build.clock();
        let is_status = |category: &&String| self.log != Log::Debug && STATUS_CATEGORIES.contains(&category.as_str());
        let setup = Setup {
            name: build.path().into(),
            library: folder.join(package.library_entry(&capabilities.identifier)?),
            resources: folder.join("resources"),
            version: description.version,
            token: description.token.clone(),
            capabilities: capabilities.clone(),
            solver: is_exchange.then_some(self.solver),
            event_mode,
            early_return,
            rolls_back: matches!(build.interface().stepping, Stepping::RollsBack(_)),
            in_circle: build.is_in_circle(),
            start: clock.start.seconds(),
            // The sum of the last step's start and size may come out a little above the end.
            stop: clock
                .duration
                .map(|_| clock.end().seconds())
                .map(|end| end + 8.0 * f64::EPSILON * (end.abs() + clock.start.seconds().abs())),
            tolerance: self.tolerance.or(description.experiment.tolerance.filter(|tolerance| *tolerance > 0.0)),
            debug: self.log == Log::Debug,
            log_categories: description.log_categories.iter().filter(is_status).cloned().collect(),
            sizes: (description.states, description.event_indicators),
            starts: starts.by_state(description),
            exchanged,
        };
        let messages = Messages::new(build, self.log, package.clone());
        let fmu = Fmu::new(&setup, wiring, messages, self.step(usage)?, self.allow_nan, build);
        if build.is_checking() {
            return Ok(Box::new(fmu));
        }
        let instance = Instance::load(setup, self.isolate.then(|| self.timeout.unwrap_or(DEFAULT_TIMEOUT)));
        Ok(Box::new(Fmu { instance: instance.map_err(|error| error.in_setting("file"))?, ..fmu }))
    }
}
