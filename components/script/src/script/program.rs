//! A script that is checked, linked and ready to run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rhai::{Expr, ImmutableString, Module, Position};
use simbraid_engine::{Error, Field, Kind, Port, Result, Shape, Text};

use super::config::ScriptConfig;
use super::declarations::{Declaration, ME, Place, Role};
use super::files::Files;
use super::handlers::Handlers;
use super::link::{self, Uses};
use crate::host::fault::{line_and_column, within};

/// The variables that every script has. They are its first declarations.
pub(super) const CLOCK: [&str; 4] = ["time", "step", "run_start", "run_duration"];
/// The variable through which the `map` setting's resource is queried.
pub(super) const MAP: &str = "map";
/// The table that the instances' signal outputs are gathered to, and the metric that counts them.
pub(super) const INSTANCES: &str = "instances";
/// The metric that counts events and questions for entities that have no instance.
pub(super) const UNDELIVERED: &str = "undelivered";

/// Mistakes, each with the setting that it is shown at.
pub(super) struct Problems {
    text_setting: &'static str,
    list: Vec<(String, Error)>,
}

impl Problems {
    pub fn new(config: &ScriptConfig) -> Self {
        let text_setting = match (&config.file, &config.code) {
            (_, Some(_)) => "code",
            (Some(_), None) => "file",
            (None, None) => "",
        };
        Self { text_setting, list: Vec::new() }
    }

    /// The setting that holds or names the script.
    pub fn text_setting(&self) -> &'static str {
        self.text_setting
    }

    pub fn add(&mut self, setting: &str, error: Error) {
        self.list.push((setting.into(), error));
    }

    pub fn in_text(&mut self, error: Error) {
        self.add(self.text_setting, error);
    }

    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    /// The first of them as an error in building.
    pub fn first(&self) -> Result<()> {
        self.list.first().map_or(Ok(()), |(setting, error)| Err(error.clone().in_setting(setting)))
    }

    pub fn into_iter(self) -> impl Iterator<Item = (String, Error)> {
        self.list.into_iter()
    }
}

pub(super) fn placed(error: Error, path: Option<&Path>, position: Position) -> Error {
    let (line, column) = line_and_column(position);
    match path {
        Some(path) => error.at(path, line, column),
        None => within(error, position),
    }
}

/// A handler's block or a declaration's initial value.
#[derive(Clone)]
pub(super) struct Body {
    pub expr: Expr,
    pub place: Place,
}

/// Where a declared variable's value is kept.
#[derive(Clone, Copy, Debug)]
pub(super) enum Slot {
    /// With all instances, at the declaration's number.
    Common(usize),
    /// With each instance, at this number.
    Own(usize),
}

/// A place where the script reaches into a variable, rather than copying it.
#[derive(Clone, Copy)]
pub(super) struct Site {
    pub declaration: usize,
    pub slot: Slot,
    pub place: Place,
    /// Whether it is an output or a metric, whose new value must be checked and passed on.
    pub watched: bool,
}

#[derive(Default)]
pub(super) struct Program {
    pub paths: Vec<Option<PathBuf>>,
    pub declarations: Vec<Declaration>,
    /// The initial value of each declaration that has one.
    pub initial: Vec<Option<Body>>,
    /// The functions of all files, under names that are unique among them.
    pub library: Arc<Module>,
    pub file_of: BTreeMap<ImmutableString, usize>,
    pub handlers: Handlers,
    pub uses: Uses,
    /// Whether it has no mistakes. One that has is not linked in full, and must not run.
    pub is_sound: bool,
}

impl Program {
    /// Gives `None` if a mistake leaves even the declarations in doubt.
    pub fn compile(config: &ScriptConfig, pipeline_folder: &Path, problems: &mut Problems) -> Option<Self> {
        let Files { files, declarations: declared, .. } = Files::load(config, pipeline_folder, problems)?;
        let mut program = Self { paths: files.iter().map(|file| file.path.clone()).collect(), ..Self::default() };
        let clock = CLOCK.map(|name| Declaration::new(Role::Constant, Port::signal(Field::new(name, Kind::Float))));
        program.declarations.extend(clock);
        for mut declaration in declared {
            match program.admit(&mut declaration, config.per.is_some()) {
                Ok(()) => program.declarations.push(declaration),
                Err(error) => problems.in_text(program.place(error, declaration.place)),
            }
        }
        if !problems.is_empty() {
            return None;
        }
        if config.per.is_some() && program.find(0, ME).is_none() {
            let port = Port::table(ME, []).open().doc("The table with a row for each instance.");
            program.declarations.push(Declaration::new(Role::Input, port));
        }
        let mut mistakes = link::link(&mut program, &files, config);
        mistakes.sort_by_key(|&(_, place)| place);
        mistakes.into_iter().for_each(|(error, place)| problems.in_text(program.place(error, place)));
        program.is_sound = problems.is_empty();
        program.handlers.check_step(config, problems);
        Some(program)
    }

    /// Checks a declaration against the others, and gives an instance's events the field for its id.
    fn admit(&self, declaration: &mut Declaration, per: bool) -> Result<()> {
        let name = declaration.name().clone();
        let is_me = name == ME && declaration.is(Role::Input, Shape::Table);
        let reserved = match declaration.role {
            Role::Input => ["start", "finish", "leave", "timer"].contains(&name.as_str()),
            Role::Output | Role::Metric => per && [INSTANCES, UNDELIVERED, "id"].contains(&name.as_str()),
            _ => false,
        };
        if reserved || CLOCK.contains(&name.as_str()) || name == MAP || (name == ME && !is_me) {
            return Err(Error::new(format!("`{name}` has a meaning in every script")).help("choose another name"));
        }
        if self.find(declaration.place.file, &name).is_some() {
            return Err(Error::new(format!("`{name}` is declared twice")));
        }
        if !per && (is_me || declaration.by.is_some()) {
            return Err(needs_per(&format!("the declaration of `{name}`")));
        }
        if per && declaration.is(Role::Output, Shape::Table) {
            return Err(Error::new("an instance cannot publish a table")
                .help(format!("declare signal outputs, which are gathered to the table `{INSTANCES}`")));
        }
        let needs_id = declaration.is(Role::Output, Shape::Events) || declaration.by.is_some();
        if per && needs_id && declaration.port.field(declaration.id_field()).is_none() {
            let field = Field::text(declaration.id_field()).doc("The instance's id.");
            declaration.port.fields.insert(0, field);
        }
        Ok(())
    }

    /// The declaration that a name means in a file.
    pub fn find(&self, file: usize, name: &str) -> Option<usize> {
        self.visible(file).find(|(_, declared)| *declared == name).map(|(number, _)| number)
    }

    pub fn visible(&self, file: usize) -> impl Iterator<Item = (usize, &Text)> {
        let all = self.declarations.iter().enumerate();
        all.filter(move |(number, one)| *number < CLOCK.len() || one.place.file == file).map(|(n, one)| (n, one.name()))
    }

    /// The declarations that pass a test, with their numbers.
    pub fn those(&self, test: impl Fn(&Declaration) -> bool) -> impl Iterator<Item = (usize, &Declaration)> {
        self.declarations.iter().enumerate().filter(move |(_, declaration)| test(declaration))
    }

    /// How many declarations before this one pass a test.
    pub fn rank(&self, declaration: usize, test: fn(&Declaration) -> bool) -> usize {
        self.declarations[..declaration].iter().filter(|one| test(one)).count()
    }

    pub fn slot(&self, declaration: usize) -> Slot {
        match self.declarations[declaration].is_own() {
            true => Slot::Own(self.rank(declaration, Declaration::is_own)),
            false => Slot::Common(declaration),
        }
    }

    pub fn imported(&self) -> impl Iterator<Item = &Path> {
        self.paths.iter().skip(1).flatten().map(PathBuf::as_path)
    }

    pub fn place(&self, error: Error, place: Place) -> Error {
        let setting = if self.paths[0].is_some() { "file" } else { "code" };
        placed(error, self.paths[place.file].as_deref(), place.position).in_setting(setting)
    }
}

pub(super) fn needs_per(what: &str) -> Error {
    Error::new(format!("{what} is for a script with one instance per entity"))
        .help("give the component a `per`, such as `per: traffic.vehicles`")
}
